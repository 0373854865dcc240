"""Classifies coded rows with a finished tree."""

import numpy as np

from alstab.trees.coding import UNKNOWN, Coded
from alstab.trees.compiling import Array, kernel
from alstab.trees.tree import LEAF, NO_BRANCH, Tree, branch_taken

# Few enough rows to stay in the fastest cache from one level to the next.
_BLOCK = 256

# A row on its way down: where its cells start, its place in the answer, and its node.
_WALKER = np.dtype([("cells", np.uint64), ("place", np.uint32), ("node", np.uint32)], align=True)


@kernel
def _route(
    nodes: Array, cells: Array, width: int, rows: Array, stops: Array, moving: Array
) -> None:
    # A level at a time: rows do not wait for each other, and no branch depends on their values.
    stops[:] = 0
    if nodes[0].branches == 0:
        return
    for first in range(0, len(rows), len(moving)):
        count = min(len(moving), len(rows) - first)
        for slot in range(count):
            walker = moving[slot]
            walker.cells, walker.place, walker.node = rows[first + slot] * width, first + slot, 0
        while count:
            still = 0
            for slot in range(count):
                start, place, node = (
                    moving[slot].cells,
                    moving[slot].place,
                    nodes[moving[slot].node],
                )
                code = cells[start + np.uint32(node.attribute)]
                if code != UNKNOWN:
                    stops[place] = child = np.uint32(node.first_child + branch_taken(node, code))
                    walker = moving[np.uint32(still)]
                    walker.cells, walker.place, walker.node = start, place, child
                    still += nodes[child].branches > 0
            count = still


def route(tree: Tree, data: Coded, rows: Array) -> Array:
    """For each row its leaf, or else the node whose test it has no value for."""
    stops, moving = np.empty(len(rows), dtype=np.uint32), np.empty(_BLOCK, dtype=_WALKER)
    rows = np.ascontiguousarray(rows, dtype=np.int64)
    _route(tree.nodes, data.codes.ravel(), data.codes.shape[1], rows, stops, moving)
    return stops


@kernel
def _mix(
    nodes: Array,
    fallbacks: Array,
    codes: Array,
    by_leaf: Array,
    stack: Array,
    shares: Array,
    result: Array,
) -> None:
    for row in range(len(codes)):
        stack[0], shares[0] = 0, 1.0
        pending = 1
        while pending:
            pending -= 1
            index, share = stack[pending], shares[pending]
            node = nodes[index]
            if node.branches == 0:
                for label in range(by_leaf.shape[1]):
                    result[row, label] += share * by_leaf[index, label]
                continue
            code = codes[row, node.attribute]
            child = node.first_child + branch_taken(node, code)
            if code != UNKNOWN and nodes[child].attribute != NO_BRANCH:
                stack[pending] = child
                pending += 1
                continue
            for child in range(node.first_child, node.first_child + node.branches):
                stack[pending] = child
                if len(fallbacks):
                    shares[pending] = share * fallbacks[child]
                elif node.weight > 0:
                    shares[pending] = share * nodes[child].weight / node.weight
                else:  # a tree that came without its weights
                    shares[pending] = share / node.branches
                pending += nodes[child].attribute != NO_BRANCH


def _leaf_probabilities(tree: Tree, laplace: bool) -> Array:
    weights = tree.class_weights.astype(np.float64)
    if laplace:
        weights += 1
    else:
        empty = np.flatnonzero(tree.nodes["weight"] == 0)
        weights[empty, tree.nodes["label"][empty]] = 1
    probabilities: Array = weights / weights.sum(axis=1, keepdims=True)
    return probabilities


def _mixed(tree: Tree, data: Coded, rows: Array, by_leaf: Array) -> Array:
    """Probabilities for rows that go down every branch of some test."""
    result = np.zeros((len(rows), by_leaf.shape[1]))
    stack, shares = np.empty(len(tree.nodes), dtype=np.int64), np.empty(len(tree.nodes))
    fallbacks = np.array(() if tree.fallbacks is None else tree.fallbacks, dtype=bool)
    _mix(tree.nodes, fallbacks, data.codes[rows], by_leaf, stack, shares, result)
    # Stored weights are float32, so the shares of a test sum to 1 only roughly.
    result /= result.sum(axis=1, keepdims=True)
    return result


def _stuck(tree: Tree, data: Coded, stops: Array) -> Array:
    """The rows that lack a tested value, or have one with no branch."""
    kinds = tree.nodes["attribute"]
    if not data.has_unknown and kinds.min() != NO_BRANCH:
        return np.empty(0, dtype=np.intp)
    return np.flatnonzero((kinds != LEAF).take(stops))


def probabilities(tree: Tree, data: Coded, rows: Array, *, laplace: bool = False) -> Array:
    """(rows, classes). `laplace` adds one case of each class to every leaf."""
    by_leaf = _leaf_probabilities(tree, laplace)
    stops = route(tree, data, rows)
    result = by_leaf.take(stops, axis=0)
    if len(stuck := _stuck(tree, data, stops)):
        result[stuck] = _mixed(tree, data, rows[stuck], by_leaf)
    return result


def predict(tree: Tree, data: Coded, rows: Array, stops: Array | None = None) -> Array:
    """The most probable class of each row; the earliest wins a tie. `stops` saves a `route`."""
    if stops is None:
        stops = route(tree, data, rows)
    result: Array = tree.nodes["predicted"].take(stops)
    if len(stuck := _stuck(tree, data, stops)):
        by_leaf = _leaf_probabilities(tree, laplace=False)
        result[stuck] = _mixed(tree, data, rows[stuck], by_leaf).argmax(axis=1)
    return result


@kernel
def add_votes(votes: Array, predicted: Array, weight: float) -> None:
    """Add one member's vote to `votes`, which is (rows, classes)."""
    for row in range(len(predicted)):
        votes[row, np.uint32(predicted[row])] += weight
