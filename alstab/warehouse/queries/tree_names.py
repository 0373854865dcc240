"""Finds a stored tree by its id, or by a path such as `wdbc/qbag/dkm/3`."""

import re
from collections.abc import Iterable
from numbers import Integral

from alstab.errors import AlstabError, listing
from alstab.kinds import TREE_KINDS
from alstab.warehouse.queries.arguments import choose_names
from alstab.warehouse.rows import Connection, Record, scalar, select
from alstab.warehouse.sql import literal
from alstab.warehouse.storing.studies import Study, all_studies

_PATH = "DATASET/METHOD/LEARNER/RUN/ITERATION"
_TREE_ID = re.compile("[0-9]{1,18}")


def find_tree(connection: Connection, tree: int | str, study: str | None = None) -> Record:
    """Find a tree by its id or path, and return its row of the view `trees`.

    A part of a path that is empty or left off means the first, and for the iteration the last.
    """
    if isinstance(tree, Integral) or _TREE_ID.fullmatch(str(tree)):
        found = select(connection, f"from trees where tree_id = {int(tree)}").records
        if not found:
            raise AlstabError(
                f"There is no tree {tree}. Take an id from the view trees, or name one as {_PATH}."
            )
        return found[0]
    path = _TreePath(str(tree))
    series = _find_series(connection, study, path)
    candidates = select(
        connection,
        "select tree_id, run, label, iteration from stored_trees join stored_units"
        f" using (series_id, run) where series_id = {series} order by run, iteration desc",
    ).records
    candidates = path.narrow(
        candidates, "run", "run" if candidates[0]["label"] is None else "label"
    )
    candidates = path.narrow(candidates, "iteration")
    if path.rest:
        raise AlstabError(f"{tree!r} has too many parts. Name a tree by its id, or as {_PATH}.")
    return find_tree(connection, candidates[0]["tree_id"])


def has_trees(connection: Connection, dataset: str) -> bool:
    """Whether any study has stored a tree for the dataset."""
    return bool(
        scalar(connection, f"select 1 from trees where dataset = {literal(dataset)} limit 1")
    )


class _TreePath:
    """A path that is read part by part against known names, since those may hold a slash too."""

    def __init__(self, text: str) -> None:
        self.rest = text

    def take(self, known: Iterable[str]) -> str:
        """Remove and return the next part: the longest known name, or else up to a slash."""
        matching = [name for name in known if f"{self.rest}/".startswith(f"{name}/")]
        part = max(matching, key=len, default=self.rest.partition("/")[0])
        self.rest = self.rest[len(part) + 1 :]
        return part

    def narrow(self, records: list[Record], part: str, column: str | None = None) -> list[Record]:
        """Keep the records that match the next part."""
        wanted = self.take(str(record[column or part]) for record in records)
        return _narrow(records, part, wanted, column)


def _find_series(connection: Connection, study: str | None, path: _TreePath) -> int:
    studies = all_studies(connection)
    candidates = select(
        connection,
        f"from series where list_contains({literal(TREE_KINDS)}, kind) and split = 1"
        " and series_id in (select series_id from stored_units)",
    ).records
    if not candidates:
        raise AlstabError("This warehouse holds no trees. Grow some with `alstab run`.")
    candidates.sort(key=lambda row: _series_order(row, studies[row["study"]]))
    dataset, method = (
        path.take(row[column] for row in candidates) for column in ("dataset", "method")
    )
    for column, wanted in (("study", study), ("dataset", dataset), ("method", method)):
        candidates = _narrow(candidates, column, wanted) if wanted else candidates
    names = list(dict.fromkeys(row["study"] for row in candidates))
    if len(names) > 1 and "active" not in names:
        raise AlstabError(f"Say which study to use with --study. Choose from: {listing(names)}.")
    candidates = _narrow(candidates, "study", "active" if "active" in names else names[0])
    candidates = _narrow(_narrow(candidates, "dataset", dataset), "method", method)
    return int(path.narrow(candidates, "learner", "criterion")[0]["series_id"])


def _series_order(series: Record, study: Study) -> tuple[str, int, int]:
    return (
        series["dataset"],
        study.methods.index(series["method"]),
        study.criteria.index(series["criterion"]),
    )


def _narrow(
    records: list[Record], part: str, wanted: str, column: str | None = None
) -> list[Record]:
    """Keep the records whose `column` is `wanted`, or is as in the first if `wanted` is empty."""
    values = [str(record[column or part]) for record in records]
    known = dict.fromkeys(values)
    chosen = choose_names(part, wanted, known)[0] if wanted else values[0]
    return [record for record, value in zip(records, values, strict=True) if value == chosen]
