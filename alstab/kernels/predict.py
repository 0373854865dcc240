"""Sends coded rows down a finished tree, for their leaves, probabilities, classes or votes.

A row's *stop* is its leaf, or else the node at which it has no branch: its value there is unknown,
or is one that the tree never met. Such a row is *unrouted*, and takes every branch in part.
"""

from dataclasses import replace

import numpy as np

from alstab.arrays import Array
from alstab.kernels.compiling import inline, kernel
from alstab.kernels.nodes import branch_taken
from alstab.trees.coding import UNKNOWN, Coded
from alstab.trees.portable import portable_on_codes
from alstab.trees.tree import LEAF, NO_BRANCH, Tree, leaf_probabilities

# Few enough rows to stay in the fastest cache from one pass to the next.
_BLOCK = 256
_FEW_CODES = 1 << 14
_LEVELS_PER_PASS = 3
_SHIFT = 32

# A test as arithmetic, with no branch to mispredict: the child is (code * factor + term) >> _SHIFT.
# A leaf leads to itself.
_ATTRIBUTE, _FACTOR, _TERM, _IS_TEST, _STEP = map(np.uint64, range(5))


def route(tree: Tree, data: Coded, rows: Array) -> Array:
    """Return each row's stop, as the index of a node."""
    if tree.sides is not None:
        source, cells = portable_on_codes(tree, data, rows)
        return source.stops(cells)
    stops = np.empty(len(rows), dtype=np.int64)
    spare = np.empty(_BLOCK + int(_STEP) * len(tree.nodes), dtype=np.int64)
    rows = np.ascontiguousarray(rows, dtype=np.int64)
    _route(tree.nodes, data.codes, data.first_level, data.has_unknown, rows, stops, spare)
    return stops


def route_by_default(tree: Tree, data: Coded, rows: Array, defaults: Array) -> Array:
    """Return a leaf for each row. A row with no branch at node i goes on to `defaults[i]`."""
    if tree.sides is not None:
        source, cells = portable_on_codes(tree, data, rows)
        tests = list(source.tests)
        for node, test in enumerate(tests):
            if test and test.unknown is None:
                tests[node] = replace(test, unknown=source.children[node].index(defaults[node]))
        return replace(source, tests=tests).stops(cells)
    stops = np.zeros(len(rows), dtype=np.int64)
    _route_by_default(tree.nodes, data.codes[rows], defaults, stops)
    return stops


def probabilities(tree: Tree, data: Coded, rows: Array, *, laplace: bool = False) -> Array:
    """Return (rows, classes). `laplace` adds one case of each class to every leaf."""
    by_leaf = leaf_probabilities(tree.class_weights, tree.nodes["label"], laplace=laplace)
    stops = route(tree, data, rows)
    result = by_leaf.take(stops, axis=0)
    if len(unrouted := _unrouted_rows(tree, data, stops)):
        result[unrouted] = _mixed_probabilities(tree, data, rows[unrouted], by_leaf)
    return result


def predict(tree: Tree, data: Coded, rows: Array, stops: Array | None = None) -> Array:
    """Return each row's likeliest class, or the earliest of a tie. `stops` saves a `route`."""
    if stops is None:
        stops = route(tree, data, rows)
    result: Array = tree.nodes["predicted"].take(stops)
    if len(unrouted := _unrouted_rows(tree, data, stops)):
        by_leaf = leaf_probabilities(tree.class_weights, tree.nodes["label"])
        result[unrouted] = _mixed_probabilities(tree, data, rows[unrouted], by_leaf).argmax(axis=1)
    return result


def add_votes(votes: Array, tree: Tree, data: Coded, rows: Array, weight: float) -> None:
    """Add one tree's vote to `votes`, which is (rows, classes)."""
    stops = route(tree, data, rows)
    if _vote_at_leaves(votes, tree.nodes, stops, float(weight)):
        unrouted = _unrouted_rows(tree, data, stops)
        votes[unrouted, predict(tree, data, rows[unrouted], stops[unrouted])] += weight


def pack_rows(data: Coded, rows: Array) -> tuple[Coded, Array]:
    """Return a compact table of rows that many trees will classify, and their indexes in it."""
    codes = data.codes.take(rows, axis=0)
    if codes.size > _FEW_CODES and np.diff(data.first_level).max() <= np.iinfo(np.uint8).max:
        codes = codes.astype(np.uint8)
    return data._replace(codes=codes, labels=data.labels.take(rows)), np.arange(len(rows))


def _unrouted_rows(tree: Tree, data: Coded, stops: Array) -> Array:
    """Return the indexes of the `stops` that are not leaves."""
    kinds = tree.nodes["attribute"]
    if not data.has_unknown and kinds[kinds.argmin()] != NO_BRANCH:
        return np.empty(0, dtype=np.intp)
    return np.flatnonzero((kinds != LEAF).take(stops))


def _mixed_probabilities(tree: Tree, data: Coded, rows: Array, by_leaf: Array) -> Array:
    """Return the probabilities of unrouted rows, as (rows, classes)."""
    if tree.sides is not None:
        source, cells = portable_on_codes(tree, data, rows)
        return source.shares(cells, source.stops(cells))
    result = np.zeros((len(rows), by_leaf.shape[1]))
    stack, shares = np.empty(len(tree.nodes), dtype=np.int64), np.empty(len(tree.nodes))
    fallbacks = np.array(() if tree.fallbacks is None else tree.fallbacks, dtype=bool)
    _mix_leaves(
        tree.nodes, fallbacks, data.codes[rows].astype(np.uint32), by_leaf, stack, shares, result
    )
    # Stored weights are float32, so the shares of a test sum to 1 only roughly.
    result /= result.sum(axis=1, keepdims=True)
    return result


@kernel
def _route(
    nodes: Array,
    codes: Array,
    first_level: Array,
    has_unknown: bool,
    rows: Array,
    stops: Array,
    spare: Array,
) -> None:
    # In passes over a block, so that rows do not wait for each other.
    stops[:] = 0
    if nodes[0].branches == 0:
        return
    moving, steps = spare[:_BLOCK], spare[_BLOCK:]
    has_steps = not has_unknown and _list_steps(nodes, first_level, steps)
    for first in range(0, len(rows), _BLOCK):
        count = min(_BLOCK, len(rows) - first)
        for slot in range(count):
            moving[slot] = first + slot
        while count:
            if has_steps:
                count = _advance(steps, codes, rows, stops, moving[:count])
            else:
                count = _advance_any(nodes, codes, rows, stops, moving[:count])


@inline
def _list_steps(nodes: Array, first_level: Array, steps: Array) -> bool:
    """Write each node's test into `steps` as arithmetic. Return False if one does not fit."""
    fits = True
    for index in range(len(nodes)):
        node, step = nodes[index], steps[index * np.int64(_STEP) :]
        step[_ATTRIBUTE], step[_FACTOR], step[_TERM], step[_IS_TEST] = 0, 0, index << _SHIFT, 0
        if node.branches == 0:
            continue
        step[_ATTRIBUTE], step[_IS_TEST] = node.attribute, 1
        if node.branches == 2:
            step[_FACTOR], step[_TERM] = 1, ((node.first_child + 1) << _SHIFT) - 1 - node.cut
            fits &= node.cut >= 0
        else:
            step[_FACTOR], step[_TERM] = 1 << _SHIFT, (node.first_child - 1) << _SHIFT
            values = first_level[node.attribute + 1] - first_level[node.attribute] - 1
            fits &= node.branches == values
    return fits


@inline
def _advance(steps: Array, codes: Array, rows: Array, stops: Array, moving: Array) -> int:
    """Move the rows listed in `moving` down. Keep there those not yet at a leaf, and count them."""
    still = 0
    for slot in range(len(moving)):
        place = np.uint64(moving[slot])
        own, node = codes[np.uint64(rows[place])], stops[place]
        for _ in range(_LEVELS_PER_PASS):
            at = np.uint64(node) * _STEP
            code = np.int64(own[np.uint64(steps[at + _ATTRIBUTE])])
            node = (code * steps[at + _FACTOR] + steps[at + _TERM]) >> _SHIFT
        stops[place], moving[np.uint64(still)] = node, place
        still += steps[np.uint64(node) * _STEP + _IS_TEST]
    return still


@inline
def _advance_any(nodes: Array, codes: Array, rows: Array, stops: Array, moving: Array) -> int:
    """Do as `_advance` does, by one level, whatever the tests and the values."""
    still = 0
    for slot in range(len(moving)):
        place = np.uint64(moving[slot])
        node = nodes[np.uint64(stops[place])]
        code = codes[np.uint64(rows[place]), np.uint32(node.attribute)]
        if code != UNKNOWN:
            stops[place] = child = np.uint32(node.first_child + branch_taken(node, code))
            moving[np.uint64(still)] = place
            still += nodes[child].branches > 0
    return still


@kernel
def _route_by_default(nodes: Array, codes: Array, defaults: Array, stops: Array) -> None:
    for row in range(len(codes)):
        while nodes[stops[row]].branches:
            node = nodes[stops[row]]
            code = codes[row, node.attribute]
            child = node.first_child + branch_taken(node, code)
            has_branch = code != UNKNOWN and nodes[child].attribute != NO_BRANCH
            stops[row] = child if has_branch else defaults[stops[row]]


@kernel
def _mix_leaves(
    nodes: Array,
    fallbacks: Array,
    codes: Array,
    by_leaf: Array,
    stack: Array,
    shares: Array,
    result: Array,
) -> None:
    """Add to each row of `result` the probabilities of every leaf that it reaches in part."""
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


@kernel
def _vote_at_leaves(votes: Array, nodes: Array, stops: Array, weight: float) -> int:
    """Add the votes for the rows that reached a leaf, and return how many did not."""
    unrouted = 0
    for row in range(len(stops)):
        node = nodes[np.uint64(stops[row])]
        if node.attribute == LEAF:
            votes[row, np.uint32(node.predicted)] += weight
        else:
            unrouted += 1
    return unrouted
