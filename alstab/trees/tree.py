"""A finished tree: flat arrays indexed by node, with the root at 0."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.trees.coding import Coded
from alstab.trees.node_tests import Side

LEAF = -1
# In a tree grown on other data: a nominal value that it never met.
NO_BRANCH = -2

NODE = np.dtype(
    [
        ("attribute", np.int32),  # or LEAF
        ("cut", np.int32),  # the highest code that takes the first branch; see `is_equality`
        ("first_child", np.int32),  # the children are consecutive
        ("branches", np.int32),  # 0 at a leaf
        ("label", np.int32),  # the class that C4.5 prints
        ("predicted", np.int32),  # the class that it predicts, which differs only at a tie
        ("weight", np.float32),
        ("errors", np.float64),  # in training; after pruning, the pessimistic estimate
    ],
    align=True,
)


class Tree(NamedTuple):
    """A parent always comes before its children."""

    nodes: Array  # of NODE
    class_weights: Array  # (nodes, classes)
    # By node, for a learner whose thresholds are not values of the data. NaN but at numeric tests.
    thresholds: Array | None = None
    # By node: whether it alone gets the rows with no value for its parent's test, as in CART.
    fallbacks: Array | None = None
    # By node, each a `Side`. The kernels know none, so such a tree is scored in its portable form.
    sides: Array | None = None
    # The class by whose risk it ranks rows, if it does. Its regions then have no class.
    ranks: int | None = None


def sides_of(sides: Sequence[Side]) -> Array | None:
    return np.fromiter(sides, object, len(sides)) if any(sides) else None


def is_equality(nodes: Array) -> Array:
    """Which nodes send the code `-cut` to their first child, and any other to the second."""
    result: Array = (nodes["cut"] < 0) & (nodes["branches"] > 0)
    return result


def leaf_shares(class_weights: Array, labels: Array, *, laplace: bool = False) -> Array:
    """By node, each class's share. `laplace` adds a case of each. An empty one has its label."""
    weights = class_weights.astype(np.float64)
    if laplace:
        weights += 1
    else:
        empty = np.flatnonzero(~class_weights.any(axis=1))
        weights[empty, labels[empty]] = 1
    shares: Array = weights / weights.sum(axis=1, keepdims=True)
    return shares


def training_errors(tree: Tree) -> Array:
    """By node, the weight that is not of its class."""
    right = tree.class_weights[np.arange(len(tree.nodes)), tree.nodes["predicted"]]
    errors: Array = tree.class_weights.sum(axis=1) - right
    return errors


def numbers(tree: Tree, cuts: Array) -> Array:
    """By node, from its `thresholds`: that, or the index of the value that `=` asks for, or NaN."""
    return np.where(is_equality(tree.nodes), -tree.nodes["cut"] - 1, cuts)


def thresholds(tree: Tree, data: Coded) -> Array:
    """Each node's threshold in the data's own figures; NaN where there is no numeric test."""
    if tree.thresholds is not None:
        return tree.thresholds
    attributes = tree.nodes["attribute"]
    is_numeric = attributes >= 0
    is_numeric[is_numeric] = ~data.is_nominal[attributes[is_numeric]]
    result = np.full(len(attributes), np.nan)
    levels = data.first_level[attributes[is_numeric]] + tree.nodes["cut"][is_numeric]
    result[is_numeric] = data.originals[levels]
    return result


def in_full_precision(tree: Tree, data: Coded) -> Tree:
    """With thresholds that part the original values as the tree parts their rounded ones."""
    if tree.thresholds is None:
        return tree
    given, tests = tree.thresholds.copy(), np.flatnonzero(~np.isnan(tree.thresholds))
    starts, cuts = data.first_level[tree.nodes["attribute"][tests]], tree.nodes["cut"][tests]
    given[tests] = np.fmax(given[tests], data.originals[starts + cuts])
    return tree._replace(thresholds=given)
