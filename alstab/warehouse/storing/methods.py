"""The record of the methods that made a study's results, and the commands that would resume it."""

import shlex
from typing import NamedTuple

from alstab import registry
from alstab.errors import listing
from alstab.kinds import KINDS
from alstab.warehouse.file.store import Store
from alstab.warehouse.rows import Connection, Record, scalar, select
from alstab.warehouse.sql import literal, statement
from alstab.warehouse.storing.ownership import remove_series
from alstab.warehouse.storing.studies import REDO, Study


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
    def flag(self) -> str:
        return f"--{self.kind} {shlex.quote(self.typed)}"

    @property
    def condition(self) -> str:
        """The SQL condition for its rows of `stored_series`."""
        return f"{'criterion' if self.is_learner else 'method'} = {literal(self.name)}"


def recorded(connection: Connection, study: Study) -> list[Recorded]:
    """List a study's methods, and then its learners."""
    rows = select(connection, f"from stored_methods where study_id = {study.study_id}").records
    word, found = KINDS[study.kind].method_word, []
    usual = {
        False: (*KINDS[study.kind].methods, "by"),
        True: (*registry.LEARNERS, registry.NO_LEARNER),
    }
    for is_learner, names in ((False, study.methods), (True, study.criteria)):
        own = {row["method"]: row for row in rows if (row["kind"] != word) == is_learner}
        for name in names:
            row = own.get(name, {})
            call = row.get("call", name if name in usual[is_learner] else None)
            found.append(
                Recorded(
                    row.get("kind", "learner" if is_learner else word), name, is_learner, call, row
                )
            )
    return found


def forget(connection: Connection, study: Study, method: Recorded) -> None:
    """Delete all results of a method in a study, and the record of it."""
    mine = f"study_id = {study.study_id}"
    remove_series(connection, f"{mine} and {method.condition}")
    connection.execute(
        f"delete from stored_methods where {mine} and kind = {literal(method.kind)} and method = "
        f"{literal(method.name)};delete from stored_splits where {mine} and (dataset_id, split) "
        f"not in (select dataset_id, split from stored_series where {mine})"
    )


def run_command(connection: Connection, study: Study, *flags: str) -> str:
    """Spell the `alstab run` that resumes a study, with some further flags."""
    words = [
        "alstab run",
        *[f"--study {shlex.quote(study.name)}"]
        * (study.name != "active" or "--redo" in str(flags)),
        *flags,
    ]
    path = scalar(
        connection, "select path from duckdb_databases() where database_name = current_database()"
    )
    if path and Store(path).path.resolve() != Store().path.resolve():
        words.append(f"--db {shlex.quote(path)}")
    return " ".join(words)


def finishing(connection: Connection, study: Study) -> str:
    """Return a sentence with the command that computes all that a study lacks."""
    if study.name.endswith(REDO):
        return (
            f"The old results of {study.name.removesuffix(REDO)!r} stand until its --redo has "
            f"finished, for {listing(study.methods)} under {listing(study.criteria)}. Run that "
            f"again, or give it up by removing the study {study.name!r}."
        )
    every, flags = recorded(connection, study), []
    for is_learner in (False, True):
        own = [one for one in every if one.is_learner == is_learner and one.call]
        flags += [one.flag for one in own] if any(one.is_own for one in own) else []
    text = f"To finish the study {study.name!r}: `{run_command(connection, study, *flags)}`"
    if objects := [one for one in every if one.call is None]:
        named = ", ".join(f"the {one.kind} {one.name!r}" for one in objects)
        text += f", and pass {named} again, from Python or as NAME=module:object."
    return text


def stale_notes(connection: Connection, study: Study) -> list[str]:
    """Name each method whose source was edited before a sibling from the same object was run."""
    notes = []
    for row in select(connection, statement("stale_methods", study_id=study.study_id)).records:
        [stale] = (one for one in recorded(connection, study) if one.row == row["record"])
        command = run_command(connection, study, f"--redo {shlex.quote(stale.name)}", stale.flag)
        notes.append(
            f"The results of {stale.name!r} are of other code than those of {row['latest']!r}: "
            f"{stale.row['source']} was edited in between. To compute them again: "
            + (f"`{command}`" if stale.call else f"redo={stale.name!r}")
        )
    return notes
