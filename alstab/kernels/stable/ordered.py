"""An ordered category is searched as the numbers of its values, and then tested as a set.

So a value that no training row has goes with its neighbours in the order.
"""

import numpy as np

from alstab.arrays import Array
from alstab.trees.coding import Coded, CodedTable
from alstab.trees.node_tests import NO_SIDE, Side
from alstab.trees.tree import Tree, sides_of, thresholds


def ordered_columns(table: CodedTable) -> Array:
    return np.array([name in table.ordered for name, _ in table.attributes], dtype=bool)


def cut_in_order(data: Coded, is_ordered: Array | bool, previous: Tree | None) -> Array:
    """Marks the attributes to search so. Those that a previous tree tests go on as they were."""
    is_cut: Array = data.is_nominal & is_ordered
    if previous is None:
        return is_cut
    is_other, sides = np.zeros_like(is_cut), _sides(previous)
    for node in np.flatnonzero(previous.nodes["branches"]):
        attribute, members = previous.nodes["attribute"][node], list((sides[node] or ())[1:])
        if not members or members != list(range(len(members))):
            is_other[attribute] = True
        elif previous.ranks is None:  # which has no other way to keep a set
            is_cut[attribute] = True
    return is_cut & ~is_other


def with_thresholds_for(tree: Tree, is_cut: Array, data: Coded) -> Tree:
    limits, sides = thresholds(tree, data).copy(), _sides(tree)
    for node in _tests(tree, is_cut):
        unknown, *members = sides[node] or (NO_SIDE,)
        limits[node], sides[node] = len(members) - 1, None if unknown == NO_SIDE else (unknown,)
    return tree._replace(thresholds=limits, sides=sides_of(sides))


def with_sets_for(tree: Tree, is_cut: Array) -> Tree:
    nodes, limits, sides = tree.nodes.copy(), np.array(tree.thresholds), _sides(tree)
    for node in _tests(tree, is_cut):
        sides[node] = ((sides[node] or (NO_SIDE,))[0], *range(nodes["cut"][node]))
        nodes["cut"][node], limits[node] = 1, np.nan
    return tree._replace(nodes=nodes, thresholds=limits, sides=sides_of(sides))


def _tests(tree: Tree, is_cut: Array) -> Array:
    tests = np.flatnonzero(tree.nodes["branches"])
    own: Array = tests[is_cut[tree.nodes["attribute"][tests]]]
    return own


def _sides(tree: Tree) -> list[Side]:
    return [None] * len(tree.nodes) if tree.sides is None else list(tree.sides)
