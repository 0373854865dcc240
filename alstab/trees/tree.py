"""A finished tree: flat arrays indexed by node, with the root at 0."""

from typing import Any, NamedTuple

import numpy as np

from alstab.trees.coding import Coded
from alstab.trees.compiling import Array, inline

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


def is_equality(nodes: Array) -> Array:
    """Which nodes send the code `-cut` to their first child, and any other to the second."""
    result: Array = (nodes["cut"] < 0) & (nodes["branches"] > 0)
    return result


@inline
def branch_of(node: Any, code: int) -> int:
    """The branch that a known value takes. A nominal test has cut 1, so one rule serves both."""
    branch: int = min(max(code - node.cut, 0), node.branches - 1)
    return branch


@inline
def branch_taken(node: Any, code: int) -> int:
    """`branch_of`, in a tree that may also test `=` against `!=`."""
    return int(code != -node.cut) if node.cut < 0 else branch_of(node, code)


@inline
def make_leaf(node: Any) -> None:
    node.attribute = LEAF
    node.branches = 0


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
