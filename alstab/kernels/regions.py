"""A tree's leaves as regions: unordered sets of tests, with implied tests dropped, plus a class."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from alstab.arrays import Array
from alstab.kernels.compiling import inline, kernel
from alstab.trees.coding import Coded
from alstab.trees.conditions import ABOVE, AT_MOST, OTHER_THAN, Region
from alstab.trees.portable import unnamed_portable
from alstab.trees.tree import LEAF, Tree, is_equality, thresholds

# A `Condition`, with no padding, so that equal regions are equal bytes. Each region opens with one
# of these that holds its class as the outcome.
_CONDITION = np.dtype([("attribute", np.int32), ("outcome", np.int32), ("threshold", np.float64)])


class TreeOutline(NamedTuple):
    """A tree's shape and regions, with leaves in order from left to right."""

    preorder: Array  # (nodes,): their indexes, depth first
    leaves: Array  # (leaves,): their indexes
    conditions: Array  # of _CONDITION, region after region
    lengths: Array  # (leaves,): how many of `conditions` each one has
    thresholds: Array  # (nodes,)


def outline_tree(tree: Tree, data: Coded, has_unknown: Array | None = None) -> TreeOutline:
    """Return a tree's nodes in preorder, and the conditions of each of its leaves.

    `has_unknown` is as in `Portable.regions`.
    """
    preorder, parents, depths, stack = np.empty((4, len(tree.nodes)), dtype=np.int32)
    _walk(tree.nodes, preorder, parents, depths, stack)
    leaves = preorder[tree.nodes["attribute"][preorder] == LEAF]
    cuts = thresholds(tree, data)
    may_need_sets = has_unknown is not None and _excludes_several(tree, data)
    if tree.sides is not None or tree.ranks is not None or may_need_sets:
        # The kernels know no sets and no branches for unknown values.
        regions = unnamed_portable(tree, data).regions(has_unknown).values()
        listed = [
            [(LEAF, code, 0.0), *((*one[:2], one.threshold or 0.0) for one in own)]
            for code, own in regions
        ]
        tests = np.array([test for own in listed for test in own], _CONDITION)
        return TreeOutline(preorder, leaves, tests, np.array(list(map(len, listed))), cuts)
    max_tests = depths[leaves]
    if not is_equality(tree.nodes).any():
        max_tests = np.minimum(max_tests, 2 * (int(tree.nodes["attribute"].max()) + 1))
    tests = np.empty(max_tests.sum() + len(leaves), dtype=_CONDITION)
    lengths = np.empty(len(leaves), dtype=np.int32)
    used = _list_conditions(tree.nodes, cuts, data.first_level, parents, leaves, tests, lengths)
    return TreeOutline(preorder, leaves, tests[:used], lengths, cuts)


def _excludes_several(tree: Tree, data: Coded) -> bool:
    """Tell whether a path may rule out three values of a column, and still leave two."""
    tested = tree.nodes["attribute"][tree.nodes["cut"] < 0]
    if len(tested := tested[tested >= 0]) < 3:
        return False
    counts = np.bincount(tested, minlength=len(data.is_nominal))
    return bool(((counts >= 3) & (np.diff(data.first_level) - 1 >= 5)).any())


def distinct_regions(
    outlines: Sequence[TreeOutline], positions: Array
) -> tuple[Array, dict[str, pa.Array]]:
    """Return the region id of every leaf of the trees, and the columns that store the regions.

    Regions are numbered by first appearance. `positions` holds each attribute's position in the
    dataset.
    """
    tests = np.concatenate([shape.conditions.view(np.uint8) for shape in outlines])
    lengths = np.concatenate([[0], *(shape.lengths for shape in outlines)])
    offsets = np.cumsum(lengths, dtype=np.int64) * _CONDITION.itemsize
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(tests)]
    as_bytes = pa.Array.from_buffers(pa.large_binary(), len(lengths) - 1, buffers)
    encoded = as_bytes.dictionary_encode()

    count = len(encoded.dictionary)
    _, offset_buffer, test_buffer = encoded.dictionary.buffers()
    starts = np.frombuffer(offset_buffer, np.int64, count + 1) // _CONDITION.itemsize
    distinct = np.frombuffer(test_buffer, _CONDITION, starts[-1])
    is_test = distinct["attribute"] != LEAF
    outcomes, test_counts = distinct["outcome"][is_test], np.diff(starts) - 1
    attributes = positions[distinct["attribute"][is_test]].astype(np.int32)
    is_nominal = (outcomes != ABOVE) & (outcomes != AT_MOST)
    return encoded.indices.to_numpy(), {
        "region_id": pa.array(np.arange(count)),
        "class_code": pa.array(distinct["outcome"][~is_test]),
        "attributes": list_array(attributes, test_counts),
        "outcomes": list_array(outcomes, test_counts),
        "thresholds": list_array(distinct["threshold"][is_test], test_counts, is_nominal),
    }


def regions_of(tree: Tree, data: Coded) -> dict[int, Region]:
    """Return each leaf's region, by the index of its node."""
    shape = outline_tree(tree, data)
    places, columns = distinct_regions([shape], np.arange(len(data.is_nominal)))
    rows = pa.table(columns).take(places).to_pylist()
    return dict(zip(shape.leaves.tolist(), map(Region.of, rows), strict=True))


def list_array(
    values: Array, lengths: Sequence[int] | Array, is_null: Array | None = None
) -> pa.Array:
    """Cut `values` into consecutive lists of these `lengths`, as an Arrow array."""
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
    return pa.LargeListArray.from_arrays(offsets, pa.array(values, mask=is_null))


@kernel
def _walk(nodes: Array, preorder: Array, parents: Array, depths: Array, stack: Array) -> None:
    """Fill `preorder`, `parents` and `depths`."""
    stack[0] = depths[0] = 0
    pending = 1
    for place in range(len(nodes)):
        pending -= 1
        node = preorder[place] = stack[pending]
        first = nodes[node].first_child
        for child in range(first + nodes[node].branches - 1, first - 1, -1):
            parents[child], depths[child] = node, depths[node] + 1
            stack[pending] = child
            pending += 1


@kernel
def _list_conditions(
    nodes: Array,
    cuts: Array,
    first_level: Array,
    parents: Array,
    leaves: Array,
    tests: Array,
    lengths: Array,
) -> int:
    """Write each leaf's region into `tests` and its length into `lengths`. Return the total."""
    used = 0
    for index in range(len(leaves)):
        node = leaves[index]
        _set_condition(tests[used], LEAF, nodes[node].predicted, 0.0)
        count, has_exclusions = 0, False
        while node != 0:
            parent = parents[node]
            outcome, threshold = node - nodes[parent].first_child, cuts[parent]
            if nodes[parent].cut < 0:
                value, has_exclusions = -nodes[parent].cut - 1, True
                outcome, threshold = OTHER_THAN - value if outcome else value, 0.0
            elif np.isnan(threshold):
                threshold = 0.0
            else:
                outcome = ABOVE if outcome else AT_MOST
            count = _add_condition(
                tests[used + 1 :], count, nodes[parent].attribute, outcome, threshold
            )
            node = parent
        if has_exclusions:
            count = _simplify_exclusions(tests[used + 1 : used + 1 + count], first_level)
        lengths[index] = count + 1
        used += count + 1
    return used


@inline
def _set_condition(test: Any, attribute: int, outcome: int, threshold: float) -> None:
    test.attribute, test.outcome, test.threshold = attribute, outcome, threshold + 0.0  # no -0.0


@inline
def _add_condition(tests: Array, count: int, attribute: int, outcome: int, threshold: float) -> int:
    """Insert a condition in order, keeping the tighter of two like bounds. Return the new count."""
    place = 0
    while place < count and (
        tests[place].attribute < attribute
        or (tests[place].attribute == attribute and tests[place].outcome < outcome)
    ):
        place += 1
    if place < count and tests[place].attribute == attribute and tests[place].outcome == outcome:
        current = tests[place].threshold
        tighter = max(current, threshold) if outcome == ABOVE else min(current, threshold)
        _set_condition(tests[place], attribute, outcome, tighter)
        return count
    for slot in range(count, place, -1):
        tests[slot] = tests[slot - 1]
    _set_condition(tests[place], attribute, outcome, threshold)
    return count + 1


@inline
def _simplify_exclusions(tests: Array, first_level: Array) -> int:
    """Drop each `!=` that an `=` implies, and turn those that leave one value into an `=`.

    So a region has one spelling, whichever tests led to it. Return how many conditions remain.
    """
    kept = start = 0
    while start < len(tests):
        attribute, end = tests[start].attribute, start + 1
        while end < len(tests) and tests[end].attribute == attribute:
            end += 1
        values = first_level[attribute + 1] - first_level[attribute] - 1
        if tests[end - 1].outcome >= 0:
            start = end - 1
        elif tests[start].outcome <= OTHER_THAN and end - start == values - 1:
            left = values * (values - 1) // 2
            for place in range(start, end):
                left -= OTHER_THAN - tests[place].outcome
            start = end - 1
            tests[start].outcome = left
        for place in range(start, end):
            tests[kept] = tests[place]
            kept += 1
        start = end
    return kept
