"""The record of the methods that made a study's results, and the commands that would resume it."""

from collections.abc import Iterable
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from alstab import registry
from alstab.errors import listing
from alstab.flags import format_flag
from alstab.registry import KINDS
from alstab.storage.sql import Record, column, database_path, literal, select, statement
from alstab.storage.store import Store
from alstab.storage.studies import REDO, Study


class Recorded(NamedTuple):
    """A method or a learner of a stored study, with its row of `stored_methods` if it has one."""

    kind: str  # the word of its flag
    name: str
    is_learner: bool  # its name is in the column `criterion`
    call: str | None  # None if it was an object in Python, or is from before format 0003
    row: Record

    @property
    def is_own(self) -> bool:
        """Whether it is the user's own code, and not built in."""
        return self.call is None or ":" in self.call.partition("(")[0]

    @property
    def typed(self) -> str:
        """How it is spelled on the command line."""
        return self.name if self.call in (None, self.name) else f"{self.name}={self.call}"

    @property
    def condition(self) -> str:
        """The SQL condition for its rows of `stored_series`."""
        return f"{'criterion' if self.is_learner else 'method'} = {literal(self.name)}"


def recorded(connection: DuckDBPyConnection, study: Study) -> list[Recorded]:
    """List a study's methods, and then its learners, but for those whose trees were imported."""
    rows = select(connection, f"from stored_methods where study_id = {study.study_id}").records
    word, found = KINDS[study.kind].method_word, []
    for is_learner, kind, names, built_in in (
        (False, word, study.methods, (*KINDS[study.kind].methods, "by")),
        (True, "learner", study.criteria, (*registry.LEARNERS, registry.NO_LEARNER)),
    ):
        own = {row["method"]: row for row in rows if (row["kind"] != word) == is_learner}
        for name in names:
            row = own.get(name, {})
            call = row.get("call", name if name in built_in else None)
            found.append(Recorded(row.get("kind", kind), name, is_learner, call, row))
    return [one for one in found if one.row.get("source") != registry.IMPORTED]


def imported_methods(connection: DuckDBPyConnection, study: Study) -> list[str]:
    """Name the methods and learners of a study whose trees were grown elsewhere."""
    mine = f"study_id = {study.study_id} and source = '{registry.IMPORTED}'"
    return column(connection, f"select method from stored_methods where {mine}")


def run_command(
    connection: DuckDBPyConnection,
    study: Study,
    methods: Iterable[Recorded],
    redo: str | None = None,
) -> str:
    """Spell the `alstab run` that resumes a study, naming `methods`."""
    is_default = study.name == "active" and redo is None
    words = ["alstab run", *format_flag("--study", None if is_default else study.name)]
    words += format_flag("--redo", redo)
    words += [word for one in methods for word in format_flag(f"--{one.kind}", one.typed)]
    if (path := database_path(connection)) and Store(path).path.resolve() != Store().path.resolve():
        words += format_flag("--db", path)
    return " ".join(words)


def finishing(connection: DuckDBPyConnection, study: Study) -> str:
    """Return a sentence with the command that computes all that a study lacks."""
    if study.name.endswith(REDO):
        return (
            f"The old results of {study.name.removesuffix(REDO)!r} stand until its --redo has "
            f"finished, for {listing(study.methods)} under {listing(study.criteria)}. Run that "
            f"again, or give it up by removing the study {study.name!r}."
        )
    every, named_again = recorded(connection, study), []
    for is_learner in (False, True):
        own = [one for one in every if one.is_learner == is_learner and one.call]
        named_again += own if any(one.is_own for one in own) else []
    text = f"To finish the study {study.name!r}: `{run_command(connection, study, named_again)}`"
    if objects := [one for one in every if one.call is None]:
        named = ", ".join(f"the {one.kind} {one.name!r}" for one in objects)
        text += f", and pass {named} again, from Python or as NAME=module:object."
    if imported := imported_methods(connection, study):
        text += f" Only `import trees --replace` gives more runs to {listing(imported)}."
    return text


def stale_notes(connection: DuckDBPyConnection, study: Study) -> list[str]:
    """Name each method whose source was edited before a sibling from the same object was run."""
    notes = []
    for row in select(connection, statement("stale_methods", study_id=study.study_id)).records:
        [stale] = (one for one in recorded(connection, study) if one.row == row["record"])
        command = run_command(connection, study, [stale], redo=stale.name)
        notes.append(
            f"The results of {stale.name!r} are of other code than those of {row['latest']!r}: "
            f"{stale.row['source']} was edited in between. You may keep both. To replace the "
            "older results instead: " + (f"`{command}`" if stale.call else f"redo={stale.name!r}")
        )
    return notes
