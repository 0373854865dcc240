"""A faster split search for two classes, whole weights and no unknown values.

Every sum is then exact in any order, so it grows the very tree of the general search. A *pair* is
the two classes' weights in the halves of one integer. An attribute with few values has a table of
pairs by code. Any other has a list of its cases, sorted once and partitioned at each test.
"""

from typing import Any, NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.kernels.c45.search import (
    SMALLEST_GAP,
    TOLERANCE,
    NodeCriterion,
    binary_split_info,
    dkm,
    min_branch_weight,
    rounding_slack,
    threshold_cost,
    total_impurity,
    unrounded_impurity,
    x_log2_x,
)
from alstab.kernels.c45.workspace import CUT, LOCATION, Workspace
from alstab.kernels.compiling import called, inline
from alstab.trees.coding import Coded

_HALF_BITS = 32
_LOW_HALF = (1 << _HALF_BITS) - 1

# `case` holds a row's number, then one bit for its class, then its weight.
_ITEM = np.dtype([("level", np.float32), ("case", np.uint32)], align=True)
_WEIGHT_BITS = 7
_MAX_WEIGHT = (1 << _WEIGHT_BITS) - 1
_ROW_SHIFT = _WEIGHT_BITS + 1

_MAX_TABLED_CODES = 128
_SAVED_TABLES = 64
_MAX_ITEMS = 1 << 24  # 400 MB with their order
# Up to this many cuts are all scored. More are taken in blocks, of up to this many.
_FEW_CUTS, _LARGEST_BLOCK = 20, 32
_ZERO = np.float32(0)


class TwoClassMemory(NamedTuple):
    """The two-class search's arrays for one set of rows, which all trees on those rows reuse."""

    tables: Array  # (slots, codes) of pairs: the current node's, then those saved for the stack
    order: Array  # (lists, rows), ascending: a code in the high half, and its row in the low
    lists: Array  # (2, lists, rows) of _ITEM: a node's items lie in the half `depth & 1`
    branch_of_row: Array
    sums: Array  # the pair below each cut of one attribute
    places: Array  # the code, or the index in the list, below each of those cuts
    cuts: Array  # of CUT


def _allocate_pairs(order: Array, table_width: int) -> TwoClassMemory:
    list_count, row_count = order.shape
    return TwoClassMemory(
        tables=np.empty((1 + _SAVED_TABLES, table_width), np.int64),
        order=order,
        lists=np.empty((2, list_count, row_count + 1), _ITEM),
        branch_of_row=np.empty(row_count, np.uint8),
        sums=np.empty(row_count + _MAX_TABLED_CODES, np.int64),
        places=np.empty(row_count + _MAX_TABLED_CODES, np.uint32),
        cuts=np.empty(row_count + _MAX_TABLED_CODES, CUT),
    )


NO_TWO_CLASS_MEMORY = _allocate_pairs(np.empty((0, 0), np.uint64), 0)


class TwoClassLayout:
    """Decides which attributes of a dataset get tables and which get lists, and lays rows out."""

    def __init__(self, data: Coded) -> None:
        code_counts = np.diff(data.first_level)
        is_tabled = code_counts <= _MAX_TABLED_CODES
        # A table takes every two codes to have a cut between them.
        is_close = data.levels[:-1] >= data.levels[1:].astype(np.float64) - SMALLEST_GAP
        is_tabled[data.first_level.searchsorted(np.flatnonzero(is_close), "right") - 1] = False
        widths = code_counts * is_tabled
        self._tabled, self._listed = np.flatnonzero(is_tabled), np.flatnonzero(~is_tabled)
        self._width = int(widths.sum())
        self._locations = np.empty(len(widths), LOCATION)
        self._locations["table"] = np.where(is_tabled, np.cumsum(widths) - widths, -1)
        for group in (self._tabled, self._listed):
            self._locations["place"][group] = np.arange(len(group))
        self._starts = self._locations["table"][is_tabled].astype(np.uint16)
        self._data = data
        self._is_suitable = (
            data.class_count == 2
            and not data.has_unknown
            and not data.is_nominal[self._listed].any()
            and self._width <= np.iinfo(np.uint16).max
        )

    def takes(self, row_count: int) -> bool:
        """Return whether the two-class search can be used on so many of the dataset's rows."""
        return self._is_suitable and row_count * len(self._listed) <= _MAX_ITEMS

    def of_rows(self, rows: Array, work: Workspace) -> tuple[Coded, Workspace, TwoClassMemory]:
        """Return the kernel's data and memory for `rows`, which it numbers from 0."""
        codes = self._data.codes.take(rows, axis=0)
        tabled = codes.take(self._tabled, axis=1) if len(self._listed) else codes
        cells = tabled.astype(np.uint16)
        cells += self._starts
        order = np.left_shift(codes.T[self._listed], _HALF_BITS, dtype=np.uint64, order="C")
        order |= np.arange(len(rows), dtype=np.uint64)
        order.sort(axis=1)
        return (
            self._data._replace(codes=codes, labels=self._data.labels.take(rows)),
            work._replace(locations=self._locations, cells=cells),
            _allocate_pairs(order, self._width),
        )


# Keeping the tables and lists in step with the node that is being split


@called
def load_lists(
    data: Coded, work: Workspace, pairs: TwoClassMemory, attributes: Array, weights: Array
) -> bool:
    """Give the root its lists. Return False if the rows have no layout, or a weight is too big."""
    if len(pairs.order) == 0:
        return len(work.locations) > 0
    cases = pairs.places
    for row in range(len(data.labels)):
        weight = np.int64(weights[row])
        if not 0 <= weight <= _MAX_WEIGHT:
            return False
        cases[row] = (row << _ROW_SHIFT) + (data.labels[row] << _WEIGHT_BITS) + weight
    for attribute in attributes:
        location = work.locations[attribute]
        if location.table >= 0:
            continue
        first, last = data.first_level[attribute], data.first_level[attribute + 1]
        levels, is_in_training = data.levels[first:last], work.is_in_training[first:last]
        work.is_in_training_ready[attribute], is_in_training[:] = True, False
        keys, items = pairs.order[location.place], pairs.lists[0, location.place]
        count = 0
        for index in range(len(keys)):
            code, case = np.uint32(keys[index] >> _HALF_BITS), cases[np.uint32(keys[index])]
            item, is_drawn = items[np.uint32(count)], case & _MAX_WEIGHT > 0
            item.level, item.case = levels[code], case
            is_in_training[code] |= is_drawn
            count += is_drawn
    return True


@inline
def _pair_of(case: Any) -> int:
    """Return the pair that holds the weight of a list's item in its class's half."""
    return int((case & _MAX_WEIGHT) << (((case >> _WEIGHT_BITS) & 1) * _HALF_BITS))


@inline
def _unpack_pair(pair: int) -> tuple[int, int]:
    return pair & _LOW_HALF, pair >> _HALF_BITS


@inline
def _count_pairs(labels: Array, cells: Array, cases: Array, table: Array, sign: Any) -> None:
    """Add the cases to `table`, or with sign -1 take them out."""
    width = cells.shape[1]
    for index in range(len(cases) if width else 0):
        row = cases[index].row
        own, pair = cells[row], sign * np.int64(cases[index].weight) << labels[row] * _HALF_BITS
        for slot in range(width):
            table[own[slot]] += pair


@inline
def load_tables(data: Coded, work: Workspace, tables: Array, node: int, height: int) -> None:
    """Make the current tables those of a node that lay at this `height` of the stack."""
    span, current = work.spans[node], tables[0]
    if span.has_tables:
        saved = tables[1 + height]
        for cell in range(len(current)):
            current[cell] = saved[cell]
        return
    current[:] = 0
    _count_pairs(data.labels, work.cells, work.cases[span.start : span.end], current, np.int64(1))
    for attribute in range(len(work.locations) if node == 0 else 0):
        location = work.locations[attribute]
        if location.table >= 0:
            work.is_in_training_ready[attribute] = True
            table = current[location.table :]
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
def partition_tables(data: Coded, work: Workspace, tables: Array, bottom: int, top: int) -> bool:
    """Leave the tables to the child on top of the stack, by taking its siblings out of them.

    A large sibling's counts are saved for it. Return whether any child has both classes.
    """
    current, labels = tables[0], data.labels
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
            _count_pairs(labels, work.cells, cases, table, 1 if span.has_tables else -1)
            for cell in range(len(current) if span.has_tables else 0):
                current[cell] -= table[cell]
        elif height == top - 1:
            is_wanted = is_mixed
    return is_any_mixed


@inline
def partition_lists(work: Workspace, pairs: TwoClassMemory, attributes: Array, node: int) -> None:
    """Partition each of a node's lists among its children, keeping their order."""
    lists, branch_of_row = pairs.lists, pairs.branch_of_row
    if lists.shape[1] == 0:
        return
    record, span = work.nodes[node], work.spans[node]
    children = work.spans[record.first_child : record.first_child + record.branches]
    for branch in range(len(children)):
        cases = work.cases[children[branch].start : children[branch].end]
        for index in range(len(cases)):
            branch_of_row[cases[index].row] = branch
    for attribute in attributes:
        location = work.locations[attribute]
        if location.table >= 0:
            continue
        source = lists[span.depth & 1, location.place][span.start : span.end]
        target = lists[~span.depth & 1, location.place]
        if len(children) == 2:  # the two ends stay in registers
            low, high = children[0].start, children[1].start
            for index in range(len(source)):
                is_high = np.int64(branch_of_row[source[index].case >> np.uint64(_ROW_SHIFT)])
                target[np.uint64(low + ((high - low) & -is_high))] = source[index]
                low, high = low + 1 - is_high, high + is_high
            continue
        ends = work.branch_ends
        for branch in range(len(children)):
            ends[branch] = children[branch].start
        for index in range(len(source)):
            taken = branch_of_row[source[index].case >> np.uint64(_ROW_SHIFT)]
            target[np.uint64(ends[taken])] = source[index]
            ends[taken] += 1


# Scoring, with the same results as in `search`


class _PairTotals(NamedTuple):
    """The figures of a node that all its candidate tests share."""

    pair: int
    before_cut: np.float32  # the node's impurity, which C4.5 rounds in two ways
    before_values: np.float32
    min_branch: np.float32
    slack: float


@called
def score_pairs(
    data: Coded,
    work: Workspace,
    pairs: TwoClassMemory,
    criterion: NodeCriterion,
    node: int,
    attributes: Array,
    tests: Array,
) -> int:
    """Fill `tests` with the candidates that these attributes offer, and return their number."""
    by_class, weight = criterion.class_weights, criterion.weight
    totals = _PairTotals(
        int(by_class[0]) + (int(by_class[1]) << _HALF_BITS),
        total_impurity(criterion, by_class) / weight,
        np.float32(unrounded_impurity(criterion, by_class, weight) / weight),
        min_branch_weight(criterion, weight),
        rounding_slack(criterion, weight),
    )
    span, locations, tables = work.spans[node], work.locations, pairs.tables[0]
    lists, sums, places, found = pairs.lists[span.depth & 1], pairs.sums, pairs.places, 0
    first_level, is_nominal, codes = data.first_level, data.is_nominal, data.codes
    for attribute in attributes:
        location, test = locations[attribute], tests[found]
        test.attribute = attribute
        if location.table >= 0:
            end = location.table + first_level[attribute + 1] - first_level[attribute]
            if is_nominal[attribute]:
                found += _score_values(criterion, totals, tables[location.table + 1 : end], test)
                continue
            count = _sum_table(tables[location.table : end], sums, places)
        else:
            count = _sum_list(lists[location.place][span.start : span.end], sums, places)
        best = _score_cuts(criterion, totals, sums[:count], pairs.cuts, test)
        if best < 0:
            continue
        found += 1
        if location.table >= 0:
            test.below, test.above = places[best], places[best + 1]
        else:
            items = lists[location.place][span.start + places[best] :]
            test.below = codes[items[0].case >> _ROW_SHIFT, attribute]
            test.above = codes[items[1].case >> _ROW_SHIFT, attribute]
    return found


@inline
def _sum_table(table: Array, sums: Array, places: Array) -> int:
    """List a table's cuts in `sums` and `places`, and return their number."""
    count = below = 0
    for code in range(1, len(table)):
        pair = table[np.uint64(code)]
        below += pair
        sums[np.uint64(count)], places[np.uint64(count)] = below, code
        count += pair != 0
    return count - 1


@inline
def _sum_list(items: Array, sums: Array, places: Array) -> int:
    """List the cuts between a list's items in `sums` and `places`, and return their number."""
    count = below = 0
    level, later = np.float64(items[0].level), items[1:]
    for index in range(len(later)):
        below += _pair_of(np.int64(items[index].case))
        sums[np.uint64(count)], places[np.uint64(count)] = below, index
        next_level = np.float64(later[index].level)
        count += bool(level < next_level - SMALLEST_GAP)
        level = next_level
    return count


@inline
def _rounded_impurity(criterion: NodeCriterion, pair: int) -> np.float32:
    """Return `total_impurity` for a pair."""
    first, second = _unpack_pair(pair)
    if criterion.is_dkm:
        return np.float32(dkm(np.float32(first), np.float32(second)))
    x_log_x = criterion.x_log_x
    terms = np.float32(np.float32(x_log_x[np.uint64(first)]) + x_log_x[np.uint64(second)])
    return np.float32(x_log_x[np.uint64(first + second)] - terms)


@inline
def _impurity_after(criterion: NodeCriterion, totals: _PairTotals, pair: int) -> float:
    """Return the unrounded impurity that a cut leaves, with this pair below it."""
    first, second = _unpack_pair(pair)
    third, fourth = _unpack_pair(totals.pair - pair)
    if criterion.is_dkm:
        return float(np.sqrt(2.0 * (first * second)) + np.sqrt(2.0 * (third * fourth)))
    x_log_x = criterion.x_log_x
    sides = x_log_x[np.uint64(first + second)] + x_log_x[np.uint64(third + fourth)]
    below = x_log_x[np.uint64(first)] + x_log_x[np.uint64(second)]
    return float(sides - below - (x_log_x[np.uint64(third)] + x_log_x[np.uint64(fourth)]))


@inline
def _score_values(criterion: NodeCriterion, totals: _PairTotals, table: Array, test: Any) -> bool:
    """Do as `search._score_nominal` does, from a table of pairs."""
    after = part_terms = _ZERO
    large_branches, weight = 0, criterion.weight
    for code in range(len(table)):
        first, second = _unpack_pair(table[code])
        large_branches += first + second >= criterion.min_cases
        after += _rounded_impurity(criterion, table[code])
        part_terms = np.float32(part_terms + criterion.x_log_x[np.uint64(first + second)])
    test.gain = totals.before_values - after / weight
    test.split_info = np.float32(x_log2_x(criterion, weight) - part_terms) / weight
    return bool(large_branches >= 2 and test.gain > -TOLERANCE)


@inline
def _pair_weight(pair: int) -> np.float32:
    first, second = _unpack_pair(pair)
    return np.float32(first + second)


@inline
def _trim_cuts(sums: Array, start: Any, end: int, min_branch: Any, weight: Any) -> tuple[int, int]:
    """Narrow a range of cuts to those that leave the weight `min_branch` on each side."""
    while start < end and _pair_weight(sums[np.uint64(start)]) < min_branch:
        start += 1
    while start < end and _pair_weight(sums[np.uint64(end - 1)]) > weight - min_branch:
        end -= 1
    return start, end


@inline
def _score_cuts(
    criterion: NodeCriterion, totals: _PairTotals, sums: Array, cuts: Array, test: Any
) -> int:
    """Score the best cut, and return its index in `sums`, or -1 if none gains what it costs."""
    weight = criterion.weight
    start, end = _trim_cuts(sums, np.int64(0), len(sums), totals.min_branch, weight)
    if start == end:
        return -1
    cost = threshold_cost(criterion, end - start)
    if criterion.min_cases > totals.min_branch:
        start, end = _trim_cuts(sums, start, end, np.float32(criterion.min_cases), weight)
    break_even = np.float64(weight) * (np.float64(totals.before_cut) - cost)
    count, least = _list_contenders(criterion, totals, sums[start:end], cuts, break_even)
    best, test.gain = -1, 0
    for index in range(count):
        if cuts[index].impurity > least + totals.slack:
            continue
        pair = sums[start + cuts[index].entry]
        after = _rounded_impurity(criterion, pair)
        after += _rounded_impurity(criterion, totals.pair - pair)
        gain = totals.before_cut - after / weight - cost
        if gain > test.gain:
            best, test.gain = start + cuts[index].entry, gain
    if best >= 0:
        lower = _pair_weight(sums[best])
        test.split_info = binary_split_info(criterion, _ZERO, lower, weight - lower)
    return best


@inline
def _list_contenders(
    criterion: NodeCriterion, totals: _PairTotals, sums: Array, cuts: Array, least: float
) -> tuple[int, float]:
    """List in `cuts` all that may leave the least impurity. Return their number, and that least.

    The impurity is concave in the two weights below a cut. So no cut of a block leaves less than
    the four corners of the box that holds the block, and most blocks need no closer look.
    """
    has_blocks = len(sums) > _FEW_CUTS
    step = min(4 + len(sums) // 16, _LARGEST_BLOCK) if has_blocks else _FEW_CUTS
    for index in range(step, len(sums) if has_blocks else 0, 2 * step):
        least = min(least, _impurity_after(criterion, totals, sums[np.uint64(index)]))
    count = 0
    for start in range(0, len(sums), step):
        end = min(start + step, len(sums))
        if has_blocks:
            low, high = sums[np.uint64(start)], sums[np.uint64(end - 1)]
            rise = (high - low) & _LOW_HALF  # of the first class alone
            bound = min(
                _impurity_after(criterion, totals, low),
                _impurity_after(criterion, totals, low + rise),
                _impurity_after(criterion, totals, high - rise),
                _impurity_after(criterion, totals, high),
            )
            if bound > least + totals.slack:
                continue
        for index in range(start, end):
            impurity = _impurity_after(criterion, totals, sums[np.uint64(index)])
            cut = cuts[np.uint64(count)]
            cut.entry, cut.impurity = index, impurity
            count += impurity <= least + totals.slack
            least = min(least, impurity)
    return count, least
