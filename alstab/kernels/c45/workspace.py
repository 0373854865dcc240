"""The memory that C4.5's kernels work in, and how they send training cases down a tree in it.

A node's cases are a slice of one array, sorted in place into its branches. A branch that also
inherits cases with an unknown value gets a copy of its own, after the array's used part.
"""

from typing import Any, NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.kernels.compiling import inline
from alstab.kernels.nodes import branch_of
from alstab.trees.coding import UNKNOWN, Coded
from alstab.trees.tree import NODE

OUT_OF_ROOM = -1
TOO_DEEP = -2

# An attribute gets a contingency table if that has at most this many cells per case at the node.
CELLS_PER_CASE = 4
_LARGEST_TABLE = 1 << 15
RADIX_BITS = 11

# A training row, or the fraction of one that an unknown value sends down a branch.
CASE = np.dtype([("row", np.uint32), ("weight", np.float32)], align=True)

# The weight of cases that have one class and one value of an attribute.
_ENTRY = np.dtype([("code", np.uint32), ("weight", np.float32), ("label", np.uint16)], align=True)

# Where a node's cases lie in `Workspace.cases`.
_SPAN = np.dtype(
    [
        ("start", np.int64),
        ("end", np.int64),
        ("unknown_start", np.int64),  # the parent's cases with no value for its test
        ("unknown_end", np.int64),
        ("top", np.int64),  # everything from here on is free for this subtree
        ("known_weight", np.float32),
        ("share", np.float32),  # of each of those unknown cases
        ("depth", np.int32),
        ("is_weighed", np.bool_),  # the node's weights and its children's spans are up to date
        ("is_counted", np.bool_),  # `weigh_branches` has given the node its class weights
        ("has_tables", np.bool_),  # the two-class search has saved its tables for this node
    ],
    align=True,
)

# The best test that one attribute offers at a node.
_CANDIDATE = np.dtype(
    [
        ("attribute", np.int32),
        ("below", np.int32),  # the codes on either side of a numeric cut
        ("above", np.int32),
        ("gain", np.float32),
        ("split_info", np.float32),
    ],
    align=True,
)

# An attribute, and where its columns start in `SearchMemory.table`.
_TABLED = np.dtype([("attribute", np.uint32), ("start", np.uint32)], align=True)

# Where the two-class search keeps an attribute.
LOCATION = np.dtype(
    [
        ("table", np.int32),  # where its table starts, or -1 if it has a list
        ("place", np.int32),  # among the columns of `Workspace.cells`, or else among the lists
    ]
)

# A candidate cut: the first entry above it, and the impurity that it leaves.
CUT = np.dtype([("entry", np.int64), ("impurity", np.float64)], align=True)


class KernelOptions(NamedTuple):
    """A learner's options, in the types that the kernels are compiled for."""

    is_dkm: bool
    uses_ratio: bool
    prunes: bool
    has_fractions: bool  # some row's own weight is no whole number
    min_cases: int
    threshold_cost: float
    confidence: float
    z_squared: float
    max_features: int  # attributes drawn at each node; 0 tries them all
    best_tests: int  # the test is drawn from this many of the best; 0 takes C4.5's choice
    max_depth: int


class Workspace(NamedTuple):
    """The tree under construction, and its cases. A grower reuses it for every tree."""

    nodes: Array  # of NODE
    class_weights: Array  # (nodes, classes)
    spans: Array  # (nodes,) of _SPAN
    stack: Array  # the nodes that wait to be grown or pruned
    cases: Array  # of CASE
    spare_cases: Array
    branch_of_case: Array
    branch_ends: Array  # where each branch's cases end, after `partition_cases`
    candidates: Array  # (attributes,) of _CANDIDATE, for the current node
    classes: Array  # a list of those present at the current node
    raised_weights: Array  # (classes,): what a leaf would hold if its subtree were raised
    is_in_training_ready: Array  # (attributes,): whether its part of `is_in_training` is filled
    is_in_training: Array  # for each of `Coded.levels`, whether a training row has it
    x_log_x: Array  # x log2 x, for whole numbers up to the training set's weight
    random_state: Array  # one integer
    locations: Array  # (attributes,) of LOCATION; empty without the two-class search
    cells: Array  # (rows, attributes with a table): each value's index in the two-class tables


class SearchMemory(NamedTuple):
    """The general search's arrays. In `Workspace` they would slow the compiling of kernels."""

    tabled: Array  # of _TABLED: the attributes that `table` holds for the current node
    table: Array  # (classes, codes of all attributes): the weight of the cases
    table_start: Array  # (attributes,); -1 if it has too many values for a table
    entries: Array  # of _ENTRY, for one attribute, in order of value
    spare_entries: Array
    buckets: Array  # for the radix sort
    cuts: Array  # of CUT
    known: Array  # (classes,): the weight with a known value
    left: Array  # (classes,): the part of that below the current cut
    right: Array  # (classes,): the part above it
    terms: Array  # (classes,): x log2 x of `left`, plus that of `right`


def allocate_workspace(data: Coded, case_count: int, room: int, x_log_x: Array) -> Workspace:
    """Allocate for `case_count` training cases. `room` scales the arrays of unknown size."""
    attribute_count = len(data.is_nominal)
    widest = int(np.diff(data.first_level)[data.is_nominal].max(initial=3))
    node_count = room * (min(case_count, (1 << 22) // data.class_count) + widest)
    return Workspace(
        nodes=np.zeros(node_count, NODE),
        class_weights=np.zeros((node_count, data.class_count), np.float32),
        spans=np.zeros(node_count, _SPAN),
        stack=np.zeros(2 * node_count, np.int32),
        cases=np.zeros(room * case_count, CASE),
        spare_cases=np.zeros(case_count, CASE),
        branch_of_case=np.zeros(case_count, np.uint32),
        branch_ends=np.zeros(widest + 1, np.int64),
        candidates=np.zeros(attribute_count, _CANDIDATE),
        classes=np.zeros(data.class_count, np.uint16),
        raised_weights=np.zeros(data.class_count, np.float32),
        is_in_training_ready=np.zeros(attribute_count, np.bool_),
        is_in_training=np.zeros(len(data.levels), np.bool_),
        x_log_x=x_log_x,
        random_state=np.zeros(1, np.uint64),
        locations=np.zeros(0, LOCATION),
        cells=np.zeros((0, 0), np.uint16),
    )


def allocate_search_memory(data: Coded, case_count: int) -> SearchMemory:
    """Allocate the general search's arrays for `case_count` training cases."""
    code_counts = np.diff(data.first_level)
    widths = np.where(code_counts * data.class_count > _LARGEST_TABLE, 0, code_counts)
    entry_count = max(case_count, int(widths.max(initial=0)) * data.class_count) + 1
    return SearchMemory(
        tabled=np.zeros(len(widths), _TABLED),
        table=np.zeros((data.class_count, widths.sum()), np.float32),
        table_start=np.where(widths > 0, np.cumsum(widths) - widths, -1),
        entries=np.zeros(entry_count, _ENTRY),
        spare_entries=np.zeros(entry_count, _ENTRY),
        buckets=np.zeros(1 << RADIX_BITS, np.uint32),
        cuts=np.zeros(entry_count, CUT),
        known=np.zeros(data.class_count, np.float32),
        left=np.zeros(data.class_count, np.float32),
        right=np.zeros(data.class_count, np.float32),
        terms=np.zeros(data.class_count, np.float64),
    )


# Sending cases down a tree


@inline
def start_span(work: Workspace, node: int, start: int, end: int) -> None:
    """Give a node the cases from `start` to `end`, after which the array is free."""
    span = work.spans[node]
    span.start, span.end, span.top = start, end, end
    span.unknown_start = span.unknown_end = 0
    span.is_weighed = span.is_counted = span.has_tables = False


@inline
def load_cases(work: Workspace, rows: Array, weights: Array) -> float:
    """Give the root the rows whose weight is above 0, and return their total weight."""
    count, total = 0, 0.0
    for index in range(len(rows)):
        case = work.cases[np.uint32(count)]
        case.row, case.weight = rows[index], weights[index]
        count += weights[index] > 0
        total += weights[index]
    start_span(work, 0, 0, count)
    return total


@inline
def copy_cases(work: Workspace, start: int, end: int, share: np.float32, to: int) -> int:
    """Copy a slice of cases with its weights times `share`, and return where the copy ends."""
    source, copy = work.cases[start:end], work.cases[to:]
    for index in range(len(source)):
        copy[index].row = source[index].row
        copy[index].weight = source[index].weight * share
    return to + end - start


@inline
def gather_cases(work: Workspace, node: int) -> bool:
    """Join a node's share of unknown cases to its own cases. Return False if there is no room."""
    span = work.spans[node]
    if span.unknown_end == span.unknown_start:
        return True
    start = span.top
    if start + span.end - span.start + span.unknown_end - span.unknown_start > len(work.cases):
        return False
    end = copy_cases(work, span.unknown_start, span.unknown_end, span.share, start)
    end = copy_cases(work, span.start, span.end, np.float32(1), end)
    start_span(work, node, start, end)
    return True


@inline
def add_to_pair(
    first: np.float32, second: np.float32, label: int, weight: np.float32
) -> tuple[np.float32, np.float32]:
    """Add one case to the weights of two classes. Adding zero is cheaper than a branch."""
    to_second = weight * np.float32(label)
    return first + (weight - to_second), second + to_second


@inline
def add_classes(data: Coded, cases: Array, class_weights: Array) -> np.float32:
    """Add the cases to `class_weights`, and return their weight."""
    total = np.float32(0)
    if data.class_count == 2:  # sums in registers, where each need not wait for a store
        first, second = class_weights[0], class_weights[1]
        for index in range(len(cases)):
            case = cases[index]
            first, second = add_to_pair(first, second, data.labels[case.row], case.weight)
            total += case.weight
        class_weights[0], class_weights[1] = first, second
        return total
    for index in range(len(cases)):
        case = cases[index]
        class_weights[data.labels[case.row]] += case.weight
        total += case.weight
    return total


@inline
def majority_class(class_weights: Array, incumbent: int) -> int:
    """Return the heaviest class. A tie keeps the incumbent, or else goes to the earliest."""
    best = incumbent
    for label in range(len(class_weights)):
        if class_weights[label] > class_weights[best]:
            best = label
    return best


@inline
def weigh_node(data: Coded, work: Workspace, node: int) -> None:
    """Set a node's weight, class weights and class from its cases."""
    span, record, class_weights = work.spans[node], work.nodes[node], work.class_weights[node]
    if span.is_counted:
        record.weight = span.known_weight
    else:
        class_weights[:] = 0
        record.weight = add_classes(data, work.cases[span.start : span.end], class_weights)
    record.label = majority_class(class_weights, np.int64(record.label))  # type: ignore[arg-type]


@inline
def partition_cases(data: Coded, work: Workspace, node: int) -> None:
    """Sort a node's cases by branch, those with no value last, and give each child its span."""
    record, span = work.nodes[node], work.spans[node]
    cases = work.cases[span.start : span.end]
    ends = work.branch_ends[: record.branches + 1]
    values = data.codes[:, record.attribute]
    if record.branches == 2 and not data.has_unknown:
        # The two-class search's cells are more likely than the codes to be in the cache.
        if len(work.locations) and work.locations[record.attribute].table >= 0:
            location = work.locations[record.attribute]
            cells = work.cells[:, location.place]
            ends[0] = _partition_in_two(cases, work.spare_cases, cells, location.table + record.cut)
        else:
            ends[0] = _partition_in_two(cases, work.spare_cases, values, record.cut + 0)
        ends[1] = len(cases)
    else:
        _sort_by_branch(work, record, cases, values, ends)
    _set_child_spans(work, node, data.has_unknown)


@inline
def _partition_in_two(cases: Array, spare: Array, values: Array, cut: int) -> int:
    """Move the cases at or below the cut to the front, in order, and return their number."""
    low = high = 0
    for index in range(len(cases)):
        # Written to both sides and kept on one, so that there is no branch to mispredict.
        is_high = values[cases[index].row] > cut
        spare[np.uint64(high)] = cases[index]
        cases[np.uint64(low)] = cases[index]
        low, high = low + 1 - is_high, high + is_high
    upper = cases[low:]
    for index in range(high):
        upper[index] = spare[index]
    return low


@inline
def _sort_by_branch(work: Workspace, record: Any, cases: Array, values: Array, ends: Array) -> None:
    """Sort the cases by counting, and leave in `ends` where each branch's cases end."""
    ends[:] = 0
    for index in range(len(cases)):
        code = values[cases[index].row]
        branch = np.uint32(record.branches if code == UNKNOWN else branch_of(record, code))
        work.branch_of_case[index] = branch
        work.spare_cases[index] = cases[index]
        ends[branch] += 1
    start = 0
    for slot in range(len(ends)):
        start, ends[slot] = start + ends[slot], start
    for index in range(len(cases)):
        branch = work.branch_of_case[index]
        cases[np.uint32(ends[branch])] = work.spare_cases[index]
        ends[branch] += 1


@inline
def _set_child_spans(work: Workspace, node: int, has_unknown: bool) -> None:
    """Give each child its slice of the sorted cases, and its share of the unknown ones."""
    record, span = work.nodes[node], work.spans[node]
    children = work.spans[record.first_child : record.first_child + record.branches]
    unknown_start = span.start + work.branch_ends[record.branches - 1]
    start = span.start
    for branch in range(len(children)):
        child = children[branch]
        child.start, child.end = start, span.start + work.branch_ends[branch]
        child.unknown_start, child.unknown_end = unknown_start, span.end
        child.top, child.depth = span.top, span.depth + 1
        child.is_weighed = child.is_counted = False
        if has_unknown:  # or else `weigh_branches` does it
            child.known_weight = _weight_of(work.cases[start : child.end])
        start = child.end
    if unknown_start < span.end:
        known = _weight_of(work.cases[span.start : span.end])
        known -= _weight_of(work.cases[unknown_start : span.end])
        for branch in range(len(children)):
            children[branch].share = children[branch].known_weight / known


@inline
def weigh_branches(data: Coded, work: Workspace, node: int) -> None:
    """Weigh the children of a weighed node. The one with most cases gets what the others leave.

    That needs exact sums, so it does nothing if there are unknown values.
    """
    if data.has_unknown:
        return
    record, spans = work.nodes[node], work.spans
    most: int = record.first_child + 0
    children = range(most, most + record.branches)
    for child in children:
        if spans[child].end - spans[child].start > spans[most].end - spans[most].start:
            most = child
    rest, spans[most].known_weight = work.class_weights[most], record.weight
    for label in range(len(rest)):
        rest[label] = work.class_weights[node, label]
    for child in children:
        span, own = spans[child], work.class_weights[child]
        span.is_counted = True
        if child != most:
            own[:] = 0
            span.known_weight = add_classes(data, work.cases[span.start : span.end], own)
            spans[most].known_weight -= span.known_weight
            for label in range(len(rest)):
                rest[label] -= own[label]


@inline
def _weight_of(cases: Array) -> np.float32:
    total = np.float32(0)
    for index in range(len(cases)):
        total += cases[index].weight
    return total


@inline
def largest_branch(work: Workspace, node: int) -> int:
    """Return the child with the most known weight. The last wins a tie."""
    first: int = work.nodes[node].first_child + 0
    best = first
    for child in range(first, first + work.nodes[node].branches):
        if work.spans[child].known_weight >= work.spans[best].known_weight:
            best = child
    return best
