"""Keeps the quick search's tables and lists in step with the node that is being split."""

from typing import Any

import numpy as np

from alstab.arrays import Array
from alstab.kernels.c45.pair_memory import (
    HALF_BITS,
    LOW_HALF,
    MOST_WEIGHT,
    ROW_SHIFT,
    WEIGHT_BITS,
    Pairs,
)
from alstab.kernels.c45.workspace import Workspace
from alstab.kernels.compiling import called, inline
from alstab.trees.coding import Coded


@called
def load_lists(
    data: Coded, work: Workspace, pairs: Pairs, attributes: Array, repeats: Array
) -> bool:
    """Give the root its lists. False if a weight does not fit in them."""
    if len(pairs.order) == 0:
        return True
    cases = pairs.places
    for row in range(len(data.labels)):
        weight = np.int64(repeats[row])
        if not 0 <= weight <= MOST_WEIGHT:
            return False
        cases[row] = (row << ROW_SHIFT) + (data.labels[row] << WEIGHT_BITS) + weight
    for attribute in attributes:
        home = work.homes[attribute]
        if home.table >= 0:
            continue
        first, last = data.first_level[attribute], data.first_level[attribute + 1]
        levels, is_in_training = data.levels[first:last], work.is_in_training[first:last]
        work.is_marked[attribute], is_in_training[:] = True, False
        keys, items = pairs.order[home.place], pairs.lists[0, home.place]
        count = 0
        for index in range(len(keys)):
            code, case = np.uint32(keys[index] >> HALF_BITS), cases[np.uint32(keys[index])]
            item, is_drawn = items[np.uint32(count)], case & MOST_WEIGHT > 0
            item.level, item.case = levels[code], case
            is_in_training[code] |= is_drawn
            count += is_drawn
    return True


@inline
def pair_of(case: Any) -> int:
    """The weight of a list's item, in its class's half."""
    return int((case & MOST_WEIGHT) << (((case >> WEIGHT_BITS) & 1) * HALF_BITS))


@inline
def halves(pair: int) -> tuple[int, int]:
    return pair & LOW_HALF, pair >> HALF_BITS


@inline
def _count(labels: Array, cells: Array, cases: Array, table: Array, sign: Any) -> None:
    width = cells.shape[1]
    for index in range(len(cases) if width else 0):
        row = cases[index].row
        own, pair = cells[row], sign * np.int64(cases[index].weight) << labels[row] * HALF_BITS
        for slot in range(width):
            table[own[slot]] += pair


@inline
def take_tables(data: Coded, work: Workspace, tables: Array, node: int, height: int) -> None:
    """Make the tables those of a node that lay at this height of the stack."""
    span, current = work.spans[node], tables[0]
    if span.has_tables:
        saved = tables[1 + height]
        for cell in range(len(current)):
            current[cell] = saved[cell]
        return
    current[:] = 0
    _count(data.labels, work.cells, work.cases[span.start : span.end], current, np.int64(1))
    for attribute in range(len(work.homes) if node == 0 else 0):
        home = work.homes[attribute]
        if home.table >= 0:
            work.is_marked[attribute] = True
            table = current[home.table :]
            marks = work.is_in_training[data.first_level[attribute] :]
            for code in range(data.first_level[attribute + 1] - data.first_level[attribute]):
                marks[code] = table[code] != 0


@inline
def _is_mixed(labels: Array, cases: Array) -> bool:
    index = 1
    while index < len(cases) and labels[cases[index].row] == labels[cases[0].row]:
        index += 1
    return index < len(cases)


@inline
def part_tables(labels: Array, work: Workspace, tables: Array, bottom: int, top: int) -> bool:
    """Leave the tables to the child on top of the stack, by taking its siblings out of them.

    A large sibling keeps what is counted for it. Returns whether any child has both classes.
    """
    current = tables[0]
    is_wanted = is_any_mixed = False
    for height in range(top - 1, bottom - 1, -1):
        span = work.spans[work.stack[height]]
        cases = work.cases[span.start : span.end]
        is_mixed = _is_mixed(labels, cases)
        is_any_mixed |= is_mixed
        is_large = 2 * len(cases) * work.cells.shape[1] > len(current)
        span.has_tables = is_wanted and is_mixed and is_large and height + 1 < len(tables)
        if is_wanted:
            table = tables[1 + height if span.has_tables else 0]
            if span.has_tables:
                table[:] = 0
            _count(labels, work.cells, cases, table, 1 if span.has_tables else -1)
            for cell in range(len(current) if span.has_tables else 0):
                current[cell] -= table[cell]
        elif height == top - 1:
            is_wanted = is_mixed
    return is_any_mixed


@inline
def part_lists(
    work: Workspace, lists: Array, branch_of_row: Array, attributes: Array, node: int
) -> None:
    """Deal each of a node's lists out to its children, in order."""
    if lists.shape[1] == 0:
        return
    record, span = work.nodes[node], work.spans[node]
    children = work.spans[record.first_child : record.first_child + record.branches]
    for branch in range(len(children)):
        cases = work.cases[children[branch].start : children[branch].end]
        for index in range(len(cases)):
            branch_of_row[cases[index].row] = branch
    for attribute in attributes:
        home = work.homes[attribute]
        if home.table >= 0:
            continue
        source = lists[span.depth & 1, home.place][span.start : span.end]
        target = lists[~span.depth & 1, home.place]
        if len(children) == 2:  # the two ends stay in registers
            low, high = children[0].start, children[1].start
            for index in range(len(source)):
                is_high = np.int64(branch_of_row[source[index].case >> np.uint64(ROW_SHIFT)])
                target[np.uint64(low + ((high - low) & -is_high))] = source[index]
                low, high = low + 1 - is_high, high + is_high
            continue
        ends = work.branch_ends
        for branch in range(len(children)):
            ends[branch] = children[branch].start
        for index in range(len(source)):
            taken = branch_of_row[source[index].case >> np.uint64(ROW_SHIFT)]
            target[np.uint64(ends[taken])] = source[index]
            ends[taken] += 1
