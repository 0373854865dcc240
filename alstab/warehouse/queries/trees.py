"""One stored tree node by node, and two trees region by region."""

from collections.abc import Iterable
from itertools import repeat

import duckdb

from alstab.errors import AlstabError
from alstab.trees.conditions import Column, Columns
from alstab.trees.node_tests import NodeTest, stored_test
from alstab.warehouse.queries.arguments import check_epsilon
from alstab.warehouse.queries.steps import chain
from alstab.warehouse.rows import Connection, Record, Rows, select
from alstab.warehouse.sql import literal, statement

_LEAF = -1
_LEAF_COLUMNS = ("region_id", "class", "support", "recurrence", "runs", "accuracy")
NODE_COLUMNS = ["node", "parent", "depth", "branch", "attribute", *_LEAF_COLUMNS]


def tree_nodes(connection: Connection, tree_id: int, epsilon: float = 0.0) -> Rows:
    """One row per node, in preorder.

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
    series = f"(select series_id from stored_trees where tree_id = {tree_id})"
    columns = columns_of(
        connection,
        f"dataset_id = (select dataset_id from stored_series where series_id = {series})",
    )
    return Rows(
        NODE_COLUMNS, stored_nodes(connection, tree_id, leaves.records, columns), sql=leaves.sql
    )


def stored_nodes(
    connection: Connection, tree_id: int, leaves: list[Record], columns: Columns
) -> list[Record]:
    [(places, numbers, sides)] = connection.execute(
        "select node_attributes, node_thresholds, node_sides from stored_trees"
        f" where tree_id = {tree_id}"
    ).fetchall()
    if not places:
        raise AlstabError("That is a classifier with no tree to show. Name a learner's tree.")
    next_leaf = iter(leaves)
    preorder = (
        stored_test(place, columns[place][1], number, side)
        if place >= 0
        else next(next_leaf)
        if place == _LEAF
        else None
        for place, number, side in zip(places, numbers, sides or repeat(None), strict=False)
    )
    return node_records(preorder, columns)


def columns_of(connection: Connection, dataset: str) -> Columns:
    """The attributes of the dataset that meets a condition."""
    rows = connection.execute(
        "select name, nominal_values, is_date from stored_attributes where dataset_id ="
        f" (select dataset_id from stored_datasets where {dataset}) order by position"
    ).fetchall()
    return [Column(*row) for row in rows]


def node_records(preorder: Iterable[NodeTest | Record | None], columns: Columns) -> list[Record]:
    """From each node's test, or a leaf's figures, or None for a value that has no branch."""
    records: list[Record] = []
    awaited: list[tuple[int | None, int, str | None]] = [(None, 0, None)]
    for node in preorder:
        parent, depth, branch = awaited.pop()
        record: Record = dict.fromkeys(NODE_COLUMNS)
        record.update(node=len(records), parent=parent, depth=depth, branch=branch)
        if isinstance(node, NodeTest):
            column = columns[node.attribute]
            record["attribute"], unnamed = column.name, column._replace(name="")
            below = reversed(node.bounds(column.values))
            awaited += [(len(records), depth + 1, one.text(unnamed)) for one in below]
            records.append(record)
        elif node:
            records.append(record | node)
    return records


def diff(connection: Connection, a: int, b: int, epsilon: float = 0.0) -> Rows:
    """One row per pair of equivalent regions, and per region that has no equivalent.

    Every row also carries the figures of the two trees as a whole.
    """
    both = f"{a}, {b}"
    tolerance = f"at_epsilon := {literal(check_epsilon(epsilon))}"
    sql = chain(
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
