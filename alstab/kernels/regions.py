"""A tree's leaves as regions: unordered sets of tests, with implied tests dropped, plus a class."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from alstab.arrays import Array
from alstab.kernels.compiling import inline, kernel
from alstab.trees.coding import Coded
from alstab.trees.conditions import ABOVE, AT_MOST, OTHER_THAN, Region
from alstab.trees.portable import nameless
from alstab.trees.tree import LEAF, Tree, is_equality, thresholds

# A `Condition`, with no padding, so that equal regions are equal bytes. Each region opens with one
# of these that holds its class as the outcome.
TEST = np.dtype([("attribute", np.int32), ("outcome", np.int32), ("threshold", np.float64)])


class Outline(NamedTuple):
    """A tree's shape and regions, with leaves in order from left to right."""

    preorder: Array  # node numbers
    leaves: Array  # node numbers
    tests: Array  # of TEST, region after region
    lengths: Array  # by leaf: how much of `tests` is its own
    thresholds: Array  # by node


def outline(tree: Tree, data: Coded) -> Outline:
    preorder, parents, depths, stack = np.empty((4, len(tree.nodes)), dtype=np.int32)
    _walk(tree.nodes, preorder, parents, depths, stack)
    leaves = preorder[tree.nodes["attribute"][preorder] == LEAF]
    if tree.sides is not None or tree.ranks is not None:
        regions = nameless(tree, data).regions((np.diff(data.first_level) - 1).tolist()).values()
        listed = [
            [(LEAF, code, 0.0), *((*one[:2], one.threshold or 0.0) for one in own)]
            for code, own in regions
        ]
        tests = np.array([test for own in listed for test in own], TEST)
        return Outline(
            preorder, leaves, tests, np.array(list(map(len, listed))), thresholds(tree, data)
        )
    most_tests = depths[leaves]
    if not is_equality(tree.nodes).any():
        most_tests = np.minimum(most_tests, 2 * (int(tree.nodes["attribute"].max()) + 1))
    tests = np.empty(most_tests.sum() + len(leaves), dtype=TEST)
    lengths = np.empty(len(leaves), dtype=np.int32)
    cuts = thresholds(tree, data)
    used = _list_tests(tree.nodes, cuts, data.first_level, parents, leaves, tests, lengths)
    return Outline(preorder, leaves, tests[:used], lengths, cuts)


def distinct_regions(
    outlines: Sequence[Outline], positions: Array
) -> tuple[Array, dict[str, pa.Array]]:
    """Each leaf's region, numbered by first appearance, and the columns that describe them."""
    tests = np.concatenate([shape.tests.view(np.uint8) for shape in outlines])
    lengths = np.concatenate([[0], *(shape.lengths for shape in outlines)])
    offsets = np.cumsum(lengths, dtype=np.int64) * TEST.itemsize
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(tests)]
    encoded = pa.Array.from_buffers(
        pa.large_binary(), len(lengths) - 1, buffers
    ).dictionary_encode()

    count = len(encoded.dictionary)
    _, offset_buffer, test_buffer = encoded.dictionary.buffers()
    starts = np.frombuffer(offset_buffer, np.int64, count + 1) // TEST.itemsize
    distinct = np.frombuffer(test_buffer, TEST, starts[-1])
    is_test = distinct["attribute"] != LEAF
    outcomes, test_counts = distinct["outcome"][is_test], np.diff(starts) - 1
    attributes = positions[distinct["attribute"][is_test]].astype(np.int32)
    is_nominal = (outcomes != ABOVE) & (outcomes != AT_MOST)
    return encoded.indices.to_numpy(), {
        "region_id": pa.array(np.arange(count)),
        "class_code": pa.array(distinct["outcome"][~is_test]),
        "attributes": lists(attributes, test_counts),
        "outcomes": lists(outcomes, test_counts),
        "thresholds": lists(distinct["threshold"][is_test], test_counts, is_nominal),
    }


def regions_of(tree: Tree, data: Coded) -> dict[int, Region]:
    """By the number of the leaf's node."""
    shape = outline(tree, data)
    places, columns = distinct_regions([shape], np.arange(len(data.is_nominal)))
    rows = pa.table(columns).take(places).to_pylist()
    return dict(zip(shape.leaves.tolist(), map(Region.of, rows), strict=True))


def lists(values: Array, lengths: Sequence[int] | Array, is_null: Array | None = None) -> pa.Array:
    """Cut `values` into consecutive lists."""
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
    return pa.LargeListArray.from_arrays(offsets, pa.array(values, mask=is_null))


@kernel
def _walk(nodes: Array, preorder: Array, parents: Array, depths: Array, stack: Array) -> None:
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
def _list_tests(
    nodes: Array,
    cuts: Array,
    first_level: Array,
    parents: Array,
    leaves: Array,
    tests: Array,
    lengths: Array,
) -> int:
    used = 0
    for index in range(len(leaves)):
        node = leaves[index]
        _fill(tests[used], LEAF, nodes[node].predicted, 0.0)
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
            count = _add_test(tests[used + 1 :], count, nodes[parent].attribute, outcome, threshold)
            node = parent
        if has_exclusions:
            count = _settle_exclusions(tests[used + 1 : used + 1 + count], first_level)
        lengths[index] = count + 1
        used += count + 1
    return used


@inline
def _fill(test: Any, attribute: int, outcome: int, threshold: float) -> None:
    test.attribute, test.outcome, test.threshold = attribute, outcome, threshold + 0.0  # no -0.0


@inline
def _add_test(tests: Array, count: int, attribute: int, outcome: int, threshold: float) -> int:
    """Insert in order, keeping the tighter of two like bounds. Returns the new count."""
    place = 0
    while place < count and (
        tests[place].attribute < attribute
        or (tests[place].attribute == attribute and tests[place].outcome < outcome)
    ):
        place += 1
    if place < count and tests[place].attribute == attribute and tests[place].outcome == outcome:
        held = tests[place].threshold
        tighter = max(held, threshold) if outcome == ABOVE else min(held, threshold)
        _fill(tests[place], attribute, outcome, tighter)
        return count
    for slot in range(count, place, -1):
        tests[slot] = tests[slot - 1]
    _fill(tests[place], attribute, outcome, threshold)
    return count + 1


@inline
def _settle_exclusions(tests: Array, first_level: Array) -> int:
    """Drop each `!=` that an `=` implies, and turn those that leave one value into an `=`.

    So a region has one spelling, whichever tests led to it. Returns how many tests remain.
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
