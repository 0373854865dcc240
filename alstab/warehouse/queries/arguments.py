"""Checks single arguments of a query, and chooses the study that answers it."""

from collections.abc import Iterable, Sequence

from alstab import checks
from alstab.errors import AlstabError, listing, unknown_name
from alstab.kinds import KINDS
from alstab.warehouse.queries.options import Names
from alstab.warehouse.rows import Connection
from alstab.warehouse.sql import literal
from alstab.warehouse.storing.studies import Study, all_studies, get_study, study_datasets

_LEAST_ALPHA = 1e-100


def choose_study(
    connection: Connection, name: str | None, kinds: Sequence[str], datasets: Names = None
) -> Study:
    """The study called `name`, which must be of one of `kinds`.

    Without a name it is the study named after the first kind, or else the only candidate. Studies
    that have all the `datasets` are preferred.
    """
    if name is not None:
        study = get_study(connection, name)
        if study.kind not in kinds:
            raise AlstabError(
                f"The study {name!r} is of kind {study.kind}, and this query needs one of kind "
                f"{' or '.join(kinds)}. `alstab status` lists the studies."
            )
        return study
    candidates = {
        key: study for key, study in all_studies(connection).items() if study.kind in kinds
    }
    if wanted := set(checks.as_list(datasets)):
        having = {
            key: study
            for key, study in candidates.items()
            if wanted <= set(study_datasets(connection, [study]))
        }
        candidates = having or candidates
    offered = [study for study in candidates.values() if KINDS[study.kind].is_offered]
    if kinds[0] in candidates:
        return candidates[kinds[0]]
    if len(offered) == 1:
        return offered[0]
    if candidates:
        raise AlstabError(
            f"Say which study to use with --study. Choose from: {listing(candidates)}."
        )
    cure = f"`alstab run {kinds[0]}`" if kinds[0] != "active" else "`alstab run`"
    if "scores" in kinds:
        cure += ", or bring your own with `alstab import scores`"
    raise AlstabError(f"No study in this warehouse can answer this query. Start one with {cure}.")


def choose_names(kind: str, wanted: Names, known: Iterable[str]) -> list[str]:
    """The wanted names as a list without repeats. One that is not `known` is refused."""
    names = list(dict.fromkeys(checks.as_list(wanted)))
    choices = list(known)
    for name in names:
        if name not in choices:
            raise unknown_name(kind, str(name), choices)
    return names


def choose_datasets(connection: Connection, studies: Sequence[Study], wanted: Names) -> list[str]:
    """The wanted datasets as a list. One that none of the studies covers is refused."""
    names = checks.as_list(wanted)
    return choose_names("dataset", names, study_datasets(connection, studies)) if names else []


def check_alpha(alpha: float) -> float:
    checks.number("--alpha", alpha, at_least=_LEAST_ALPHA, below=1)
    return float(alpha)


def check_rope(rope: float) -> float:
    checks.number("--rope, a difference of scores,", rope, at_least=0)
    return abs(float(rope))


def sql_in(column: str, names: Sequence[str]) -> list[str]:
    """A list of the one condition that `column` is among `names`, or of none if they are empty."""
    return [f"{column} in ({', '.join(map(literal, names))})"] if names else []


def sql_position(column: str, order: Sequence[str]) -> str:
    """A sort key that puts `column` in the given order."""
    return f"list_position({literal(order)}::varchar[], {column})"
