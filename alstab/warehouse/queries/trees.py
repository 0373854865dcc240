"""One stored tree node by node, and two trees region by region."""

from itertools import repeat

import duckdb

from alstab.errors import AlstabError
from alstab.trees.conditions import Column, Columns
from alstab.trees.node_tests import stored_test
from alstab.warehouse.queries.options import check_epsilon
from alstab.warehouse.queries.steps import with_steps
from alstab.warehouse.rows import Connection, Record, Rows, select
from alstab.warehouse.sql import literal, statement

_LEAF = -1
_LEAF_COLUMNS = ("region_id", "class", "support", "recurrence", "runs", "accuracy")
NODE_COLUMNS = ["node", "parent", "depth", "branch", "attribute", *_LEAF_COLUMNS]


def tree_nodes(connection: Connection, tree_id: int, epsilon: float = 0.0) -> Rows:
    """A stored tree as one row per node, in preorder.

    `branch` is the outcome of its parent's test that leads to it, such as `<= 3`. A test has an
    `attribute`. A leaf has the rest, where `recurrence` is the share of runs that hold its region.
    """
    leaves = select(
        connection,
        "select region_id, class, support, share as recurrence, runs, accuracy\n"
        f"from regions\njoin region_recurrence({tree_id}, at_epsilon := "
        f"{literal(check_epsilon(epsilon))}) using (region_id)\n"
        f"where tree_id = {tree_id}\norder by leaf",
    )
    owner = "select dataset_id from stored_series join stored_trees using (series_id)"
    columns = columns_of(connection, f"dataset_id = ({owner} where tree_id = {tree_id})")
    nodes = stored_nodes(connection, tree_id, leaves.records, columns)
    return Rows(NODE_COLUMNS, nodes, sql=leaves.sql)


def stored_nodes(
    connection: Connection, tree_id: int, leaves: list[Record], columns: Columns
) -> list[Record]:
    """Walk a stored tree in preorder. `leaves` has the figures of each leaf, from left to right."""
    [(attributes, thresholds, sides)] = connection.execute(
        "select node_attributes, node_thresholds, node_sides from stored_trees"
        f" where tree_id = {tree_id}"
    ).fetchall()
    if not attributes:
        raise AlstabError("That is a classifier with no tree to show. Name a learner's tree.")
    records: list[Record] = []
    pending: list[tuple[int | None, int, str | None]] = [(None, 0, None)]
    next_leaf = iter(leaves)
    for index, threshold, side in zip(attributes, thresholds, sides or repeat(None), strict=False):
        parent, depth, branch = pending.pop()
        record: Record = dict.fromkeys(NODE_COLUMNS)
        record.update(node=len(records), parent=parent, depth=depth, branch=branch)
        if index >= 0:
            column = columns[index]
            below = stored_test(index, column.values, threshold, side).bounds(column.values)
            unnamed = column._replace(name="")
            pending += [(len(records), depth + 1, one.text(unnamed)) for one in reversed(below)]
            records.append(record | {"attribute": column.name})
        elif index == _LEAF:  # any other is a value that has no branch
            records.append(record | next(next_leaf))
    return records


def columns_of(connection: Connection, dataset: str) -> Columns:
    """The attributes of one dataset, which `dataset` picks as a condition on `stored_datasets`."""
    rows = connection.execute(
        "select name, nominal_values, is_date from stored_attributes where dataset_id ="
        f" (select dataset_id from stored_datasets where {dataset}) order by position"
    ).fetchall()
    return [Column(*row) for row in rows]


def first_trees(connection: Connection, series: Record, count: int) -> list[Record]:
    """The first rows of the view `trees` for a record's study, dataset, learner and method."""
    conditions = [f"{key} = {literal(series[key])}" for key in ("study", "dataset", "criterion")]
    where = " and ".join([*conditions, f"sampler = {literal(series['method'])}"])
    sql = f"from trees where {where} order by split, run, iteration limit {count}"
    return select(connection, sql).records


def diff(connection: Connection, a: int, b: int, epsilon: float = 0.0) -> Rows:
    """Compare two trees: a row per pair of equivalent regions, and per region that has none.

    Every row also carries the two trees' region stability and agreement.
    """
    both = f"{a}, {b}"
    tolerance = f"at_epsilon := {literal(check_epsilon(epsilon))}"
    sql = with_steps(
        {
            "a": f"from regions where tree_id = {a}",
            "b": f"from regions where tree_id = {b}",
            "shared": f"from shared_regions({both}, {tolerance})",
        },
        statement(
            "region_differences",
            a=a,
            b=b,
            epsilon=literal(check_epsilon(epsilon)),
            both=both,
            tolerance=tolerance,
        ),
    )
    try:
        return select(connection, sql)
    except duckdb.InvalidInputException as error:
        cause = str(error).removeprefix("Invalid Input Error: ")
        raise AlstabError(f"{cause} Choose two trees of one study and dataset.") from None
