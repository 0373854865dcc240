"""Sends training cases down a tree. Growing and pruning share these steps.

A node's cases are a slice of one array, sorted in place into its branches. A branch that also
inherits cases with an unknown value gets a copy of its own, on top of the part in use.
"""

from typing import Any

import numpy as np

from alstab.arrays import Array
from alstab.kernels.c45.workspace import Workspace
from alstab.kernels.compiling import inline
from alstab.kernels.nodes import branch_of
from alstab.trees.coding import UNKNOWN, Coded


@inline
def start_span(work: Workspace, node: int, start: int, end: int) -> None:
    """Give a node the cases at the top of the part in use."""
    span = work.spans[node]
    span.start, span.end, span.top = start, end, end
    span.unknown_start = span.unknown_end = 0
    span.is_weighed = span.has_tables = False


@inline
def load_cases(work: Workspace, rows: Array, repeats: Array) -> float:
    """Give the root the rows that have some weight. Returns their weight."""
    count, total = 0, 0.0
    for index in range(len(rows)):
        case = work.cases[np.uint32(count)]
        case.row, case.weight = rows[index], repeats[index]
        count += repeats[index] > 0
        total += repeats[index]
    start_span(work, 0, 0, count)
    return total


@inline
def copy_cases(work: Workspace, start: int, end: int, share: np.float32, to: int) -> int:
    """Copy a slice with its weights scaled by `share`. Returns where the copy ends."""
    source, copy = work.cases[start:end], work.cases[to:]
    for index in range(len(source)):
        copy[index].row = source[index].row
        copy[index].weight = source[index].weight * share
    return to + end - start


@inline
def gather(work: Workspace, node: int) -> bool:
    """Join a node's share of unknown cases to its own. False if there is no room."""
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
    """The weights of two classes with one more case. Adding zero is cheaper than a branch."""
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
def heaviest(class_weights: Array, incumbent: int) -> int:
    """The heaviest class. A tie keeps the incumbent, or else goes to the earliest."""
    best = incumbent
    for label in range(len(class_weights)):
        if class_weights[label] > class_weights[best]:
            best = label
    return best


@inline
def weigh(data: Coded, work: Workspace, node: int) -> None:
    """Take a node's weight, class weights and class from its cases."""
    span, record, class_weights = work.spans[node], work.nodes[node], work.class_weights[node]
    class_weights[:] = 0
    record.weight = add_classes(data, work.cases[span.start : span.end], class_weights)
    record.label = heaviest(class_weights, np.int64(record.label))  # type: ignore[arg-type]


@inline
def scatter(data: Coded, work: Workspace, node: int) -> None:
    """Sort a node's cases by branch, those with no value last, and give each child its span."""
    record, span = work.nodes[node], work.spans[node]
    cases = work.cases[span.start : span.end]
    ends = work.branch_ends[: record.branches + 1]
    values = data.codes[:, record.attribute]
    if record.branches == 2 and not data.has_unknown:
        if len(work.homes) and work.homes[record.attribute].table >= 0:  # more likely in the cache
            home = work.homes[record.attribute]
            cells = work.cells[:, home.place]
            ends[0] = _part_in_two(cases, work.spare_cases, cells, home.table + record.cut)
        else:
            ends[0] = _part_in_two(cases, work.spare_cases, values, record.cut + 0)
        ends[1] = len(cases)
    else:
        _sort_by_branch(work, record, cases, values, ends)
    _hand_down(work, node)


@inline
def _part_in_two(cases: Array, spare: Array, values: Array, cut: int) -> int:
    """Move the cases at or below the cut to the front, in order. Returns how many they are."""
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
def _hand_down(work: Workspace, node: int) -> None:
    record, span = work.nodes[node], work.spans[node]
    children = work.spans[record.first_child : record.first_child + record.branches]
    unknown_start = span.start + work.branch_ends[record.branches - 1]
    start = span.start
    for branch in range(len(children)):
        child = children[branch]
        child.start, child.end = start, span.start + work.branch_ends[branch]
        child.unknown_start, child.unknown_end = unknown_start, span.end
        child.top, child.depth, child.is_weighed = span.top, span.depth + 1, False
        child.known_weight = _weight_of(work.cases[start : child.end])
        start = child.end
    if unknown_start < span.end:
        known = _weight_of(work.cases[span.start : span.end])
        known -= _weight_of(work.cases[unknown_start : span.end])
        for branch in range(len(children)):
            children[branch].share = children[branch].known_weight / known


@inline
def _weight_of(cases: Array) -> np.float32:
    total = np.float32(0)
    for index in range(len(cases)):
        total += cases[index].weight
    return total


@inline
def largest_branch(work: Workspace, node: int) -> int:
    """The child with the most known weight. The last wins a tie."""
    first: int = work.nodes[node].first_child + 0
    best = first
    for child in range(first, first + work.nodes[node].branches):
        if work.spans[child].known_weight >= work.spans[best].known_weight:
            best = child
    return best
