"""Finds a stored tree by its id, or by a path such as `wdbc/qbag/dkm/3`."""

import re
from numbers import Integral

from alstab.errors import AlstabError, listing
from alstab.kinds import TREE_KINDS
from alstab.warehouse.literals import literal
from alstab.warehouse.queries.arguments import choose_names
from alstab.warehouse.rows import Connection, Record, select
from alstab.warehouse.studies import Study, all_studies

PATH = "DATASET/METHOD/LEARNER/RUN/ITERATION"
_ID = re.compile("[0-9]{1,18}")


def find_tree(connection: Connection, tree: int | str, study: str | None = None) -> Record:
    """The tree's row of the view `trees`.

    A part of a path that is empty or left off means the first, and for the iteration the last.
    """
    if isinstance(tree, Integral) or _ID.fullmatch(str(tree)):
        found = select(connection, f"from trees where tree_id = {int(tree)}").records
        if not found:
            raise AlstabError(
                f"There is no tree {tree}. Take an id from the view trees, or name one as {PATH}."
            )
        return found[0]
    parts = str(tree).split("/")
    if len(parts) > len(PATH.split("/")):
        raise AlstabError(f"{tree!r} has too many parts. Name a tree by its id, or as {PATH}.")
    dataset, method, criterion, run, iteration = (*parts, "", "", "", "")[:5]
    series = _find_series(connection, study, dataset, method, criterion)
    held = select(
        connection,
        "select tree_id, run, label, iteration from stored_trees join stored_units"
        f" using (series_id, run) where series_id = {series} order by run, iteration desc",
    ).records
    held = _narrowed(held, "run", run, "run" if held[0]["label"] is None else "label")
    return find_tree(connection, _narrowed(held, "iteration", iteration)[0]["tree_id"])


def tree_name(tree: Record) -> str:
    """Such as `tree 7 (study active, wdbc/qbag/dkm/3/12)`."""
    path = [tree["dataset"], tree["sampler"], tree["criterion"], tree["label"] or tree["run"]]
    return (
        f"tree {tree['tree_id']} (study {tree['study']}, "
        f"{'/'.join(map(str, path))}/{tree['iteration']})"
    )


def _find_series(
    connection: Connection, study: str | None, dataset: str, method: str, criterion: str
) -> int:
    studies = all_studies(connection)
    held = select(
        connection,
        f"from series where list_contains({literal(TREE_KINDS)}, kind)"
        " and series_id in (select series_id from stored_units)",
    ).records
    if not held:
        raise AlstabError("This warehouse holds no trees. Grow some with `alstab run`.")
    held.sort(key=lambda row: _usual_order(row, studies[row["study"]]))
    for column, wanted in (("study", study), ("dataset", dataset), ("method", method)):
        held = _narrowed(held, column, wanted) if wanted else held
    names = list(dict.fromkeys(row["study"] for row in held))
    if len(names) > 1 and "active" not in names:
        raise AlstabError(f"Say which study to use with --study. Choose from: {listing(names)}.")
    held = _narrowed(held, "study", "active" if "active" in names else names[0])
    held = _narrowed(_narrowed(held, "dataset", dataset), "method", method)
    return int(_narrowed(held, "criterion", criterion)[0]["series_id"])


def _usual_order(series: Record, study: Study) -> tuple[str, int, int]:
    return (
        series["dataset"],
        study.methods.index(series["method"]),
        study.criteria.index(series["criterion"]),
    )


def _narrowed(
    records: list[Record], part: str, wanted: str, column: str | None = None
) -> list[Record]:
    """The records that have the wanted value, or without one the first record's."""
    values = [str(record[column or part]) for record in records]
    known = dict.fromkeys(values)
    chosen = choose_names(part, wanted, known)[0] if wanted else values[0]
    return [record for record, value in zip(records, values, strict=True) if value == chosen]
