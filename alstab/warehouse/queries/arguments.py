"""Checks what a query was asked for, and chooses the study that answers it."""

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
    """The study called `name`; without one, the usual study or the only one that can answer.

    `kinds` are those that can answer. The usual study is the one named after the first of them.
    """
    if name is not None:
        study = get_study(connection, name)
        if study.kind not in kinds:
            raise AlstabError(
                f"The study {name!r} is of kind {study.kind}, and this query needs one of kind "
                f"{' or '.join(kinds)}. `alstab status` lists the studies."
            )
        return study
    able = {key: study for key, study in all_studies(connection).items() if study.kind in kinds}
    if wanted := set(checks.as_list(datasets)):
        having = {k: s for k, s in able.items() if wanted <= set(study_datasets(connection, [s]))}
        able = having or able
    offered = [study for study in able.values() if KINDS[study.kind].is_offered]
    if kinds[0] in able:
        return able[kinds[0]]
    if len(offered) == 1:
        return offered[0]
    if able:
        raise AlstabError(f"Say which study to use with --study. Choose from: {listing(able)}.")
    cure = f"`alstab run {kinds[0]}`" if kinds[0] != "active" else "`alstab run`"
    if "scores" in kinds:
        cure += ", or bring your own with `alstab import scores`"
    raise AlstabError(f"No study in this warehouse can answer this query. Start one with {cure}.")


def choose_names(kind: str, wanted: Names, known: Iterable[str]) -> list[str]:
    """The names asked for, once each. An unknown one is refused."""
    names = list(dict.fromkeys(checks.as_list(wanted)))
    choices = list(known)
    for name in names:
        if name not in choices:
            raise unknown_name(kind, str(name), choices)
    return names


def check_alpha(alpha: float) -> float:
    checks.number("--alpha", alpha, at_least=_LEAST_ALPHA, below=1)
    return float(alpha)


def check_epsilon(epsilon: float) -> float:
    checks.number("--epsilon, a percentage,", epsilon, at_least=0)
    return abs(float(epsilon))


def check_rope(rope: float) -> float:
    checks.number("--rope, a difference of scores,", rope, at_least=0)
    return abs(float(rope))


def check_decimals(decimals: int) -> int:
    checks.whole("--round", decimals, 0, 15)
    return int(decimals)


def among(column: str, names: Sequence[str]) -> list[str]:
    """The condition that `column` is one of `names`. No names make no condition."""
    return [f"{column} in ({', '.join(map(literal, names))})"] if names else []


def position(column: str, order: Sequence[str]) -> str:
    """A sort key that puts `column` in the given order."""
    return f"list_position({literal(order)}::varchar[], {column})"
