"""Checks what a query was asked for, and chooses the study that answers it."""

import math
from collections.abc import Iterable, Sequence
from numbers import Real

from alstab.errors import AlstabError, listing, unknown_name
from alstab.warehouse.literals import literal
from alstab.warehouse.rows import Connection
from alstab.warehouse.studies import Study, all_studies, get_study, study_datasets

Names = str | Sequence[str] | None

DEFAULT_ALPHA = 0.05
_LEAST_ALPHA = 1e-100
_ONLY_BY_NAME = ("suggest", "trees")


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
    if datasets:
        wanted = {datasets} if isinstance(datasets, str) else set(datasets)
        having = {k: s for k, s in able.items() if wanted <= set(study_datasets(connection, [s]))}
        able = having or able
    offered = [study for study in able.values() if study.kind not in _ONLY_BY_NAME]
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
    names = list(dict.fromkeys([wanted] if isinstance(wanted, str) else wanted or ()))
    choices = list(known)
    for name in names:
        if name not in choices:
            raise unknown_name(kind, str(name), choices)
    return names


def check_alpha(alpha: float) -> float:
    if not _is_number(alpha) or not _LEAST_ALPHA <= alpha < 1:
        raise AlstabError(f"--alpha must lie between 0 and 1, such as 0.05, but is {alpha!r}.")
    return float(alpha)


def check_epsilon(epsilon: float) -> float:
    if not _is_number(epsilon) or not 0 <= epsilon < math.inf:
        raise AlstabError(
            f"--epsilon must be a percentage of 0 or more, such as 5, but is {epsilon!r}."
        )
    return abs(float(epsilon))


def check_decimals(decimals: int) -> int:
    if not _is_number(decimals) or decimals not in range(16):
        raise AlstabError(f"--round must be a whole number from 0 to 15, but is {decimals!r}.")
    return int(decimals)


def among(column: str, names: Sequence[str]) -> list[str]:
    """The condition that `column` is one of `names`. No names make no condition."""
    return [f"{column} in ({', '.join(map(literal, names))})"] if names else []


def position(column: str, order: Sequence[str]) -> str:
    """A sort key that puts `column` in the given order."""
    return f"list_position({literal(order)}::varchar[], {column})"


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
