"""A tree as flat arrays, the figures of its nodes, and the interface of what grows one."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from alstab.arrays import Array
from alstab.trees.coding import Coded
from alstab.trees.conditions import Side

LEAF = -1
# In a tree grown on other data: a nominal value that it never met.
NO_BRANCH = -2
# At this likelihood-ratio statistic per degree of freedom, a child's risk is shrunk half way.
_HALF_WEIGHT_STATISTIC = 6.0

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
    """A tree on one coded table. A parent always comes before its children."""

    nodes: Array  # (nodes,) of NODE
    class_weights: Array  # (nodes, classes)
    # (nodes,), if the thresholds are not values of the data. NaN but at numeric tests.
    thresholds: Array | None = None
    # (nodes,): whether it alone gets the rows with no value for its parent's test, as in CART.
    fallbacks: Array | None = None
    # (nodes,) of `Side`. The kernels know no sides, so such a tree is scored in its portable form.
    sides: Array | None = None
    # In a risk tree, the class by whose risk it ranks rows. Its regions then have no class.
    ranks: int | None = None


class Grower(Protocol):
    """Grows any number of trees on rows of one coded table. Use one per thread."""

    data: Coded

    def fit(
        self,
        rows: Array,
        weights: Array | None = None,
        *,
        pool: Array | None = None,
        previous: Tree | None = None,
        seed: int = 0,
    ) -> Tree:
        """Grow a tree on `rows`, which are indexes into `data`. It reads no others but the pool.

        `weights` has one for each of `rows`: 1 by default, and 0 leaves the row out. `pool` lists
        rows whose labels must not be read. `previous` is the run's last tree, which a learner may
        update. `seed` is for every random choice.
        """
        ...


def child_slices(nodes: Array) -> list[slice]:
    """Return, for each node, where its children lie."""
    links = zip(nodes["first_child"].tolist(), nodes["branches"].tolist(), strict=True)
    return [slice(first, first + count) for first, count in links]


def parents_of(nodes: Array) -> Array:
    """Return the index of each node's parent. The root is its own."""
    parents, branches = np.zeros(len(nodes), dtype=np.intp), nodes["branches"]
    offsets = nodes["first_child"] - (branches.cumsum() - branches)
    children = offsets.repeat(branches) + np.arange(branches.sum())
    parents[children] = np.arange(len(nodes)).repeat(branches)
    return parents


def pack_sides(sides: Sequence[Side]) -> Array | None:
    """Return the nodes' sides as `Tree.sides` holds them, which is None if no node has one."""
    return np.fromiter(sides, object, len(sides)) if any(sides) else None


def unpack_sides(tree: Tree) -> list[Side]:
    """Return a new list of each node's side."""
    return [None] * len(tree.nodes) if tree.sides is None else list(tree.sides)


def with_unknown_sides(tree: Tree, has_unknown: Array) -> Tree:
    """Turn a tree's `fallbacks` into sides, so that a row with an unknown value has a region.

    `has_unknown` is (attributes,). Tests of the other attributes stay as they are.
    """
    if tree.fallbacks is None:
        return tree
    nodes, sides = tree.nodes.copy(), unpack_sides(tree)
    tests = np.flatnonzero(nodes["branches"] == 2)
    for node in tests[has_unknown[nodes["attribute"][tests]]].tolist():
        if sides[node] is None:
            branch, cut = int(tree.fallbacks[nodes["first_child"][node] + 1]), nodes["cut"][node]
            sides[node] = (branch,) if cut >= 0 else (branch, int(-cut - 1))
            nodes["cut"][node] = cut if cut >= 0 else 1
    return tree._replace(nodes=nodes, sides=pack_sides(sides))


def is_equality(nodes: Array) -> Array:
    """Mark the nodes that test `=`, where only the code `-cut` takes the first branch."""
    result: Array = (nodes["cut"] < 0) & (nodes["branches"] > 0)
    return result


def leaf_probabilities(class_weights: Array, labels: Array, *, laplace: bool = False) -> Array:
    """Return each node's class probabilities, as (nodes, classes).

    `laplace` adds one case of each class. Without it, an empty node is certain of its label.
    """
    weights = class_weights.astype(np.float64)
    if laplace:
        weights += 1
    else:
        empty = np.flatnonzero(~class_weights.any(axis=1))
        weights[empty, labels[empty]] = 1
    shares: Array = weights / weights.sum(axis=1, keepdims=True)
    return shares


def training_errors(tree: Tree) -> Array:
    """Return the weight at each node that is not of the node's class."""
    right = tree.class_weights[np.arange(len(tree.nodes)), tree.nodes["predicted"]]
    errors: Array = tree.class_weights.sum(axis=1) - right
    return errors


def stored_numbers(tree: Tree, cuts: Array) -> Array:
    """Return the one number that stores each node's test, given the nodes' thresholds as `cuts`.

    It is the threshold, or the index of the value that `=` asks for, or else NaN.
    """
    return np.where(is_equality(tree.nodes), -tree.nodes["cut"] - 1, cuts)


def thresholds(tree: Tree, data: Coded) -> Array:
    """Return each node's threshold in the data's own figures, or NaN if it has no numeric test."""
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
    """Move the thresholds so that they split the original values as they do the rounded ones."""
    if tree.thresholds is None:
        return tree
    raised, tests = tree.thresholds.copy(), np.flatnonzero(~np.isnan(tree.thresholds))
    starts, cuts = data.first_level[tree.nodes["attribute"][tests]], tree.nodes["cut"][tests]
    raised[tests] = np.fmax(raised[tests], data.originals[starts + cuts])
    return tree._replace(thresholds=raised)


def shrunk_risks(
    children: Sequence[Sequence[int]],
    sizes: Array,
    positives: Array,
    design_effects: Array | None = None,
) -> Array:
    """Return each node's risk. The weaker a test's evidence, the nearer its children stay to it.

    Every argument has one item for each node, with parents first. `design_effects` are those of the
    nodes' tests, if rows are clustered.
    """
    risks = np.full(len(sizes), positives[0] / sizes[0])
    deviances = list(map(deviance, sizes.tolist(), positives.tolist()))
    for node, listed in enumerate(children):
        below = [child for child in listed if child >= 0]
        risks[below], filled = risks[node], [child for child in below if sizes[child]]
        if len(filled) > 1:
            statistic = max(deviances[node] - sum(deviances[child] for child in filled), 0)
            effect = 1 if design_effects is None else design_effects[node]
            prior = _HALF_WEIGHT_STATISTIC * (len(filled) - 1) * effect
            gaps = positives[filled] / sizes[filled] - risks[node]
            risks[filled] += gaps * statistic / (statistic + prior)
    return risks


def deviance(size: float, positives: float) -> float:
    """Return the binomial deviance of a node of `size` rows."""
    return -2 * sum(
        count * math.log(count / size) for count in (positives, size - positives) if count > 0
    )
