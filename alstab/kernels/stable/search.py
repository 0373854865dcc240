"""The split search: finds each attribute's best test at one node.

G is a test's likelihood-ratio statistic, divided by its design effect. Its *evidence* is G less a
correction for the number of tests that were tried on its attribute.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.kernels.compiling import inline, kernel

# One attribute's best test. A number's first branch has the ranks up to `cut`.
SPLIT = np.dtype(
    [("evidence", np.float64), ("correction", np.float64), ("cut", np.int64), ("unknown", np.int64)]
)
_MAX_BINS = 2048
# The next threshold to be tried moves at least this share of the smaller branch's weight.
_STEP = 1 / 64
_TIE = 1e-7
# The correction, for each unit of the logarithm of the number of thresholds, or of sets of values.
_THRESHOLD_COST, _SET_COST = 1.4, 2.2
# Unknown values take the larger branch, unless the other raises G by this much.
SMALL_SIDE_COST = 4.0
# A nominal value's share of a class is shrunk towards its node's, by so many rows of that class.
_PRIOR_COUNT = 3.0


class Ranked(NamedTuple):
    """The training rows of one tree, with each value replaced by its rank among theirs."""

    ranks: Array  # (attributes, rows): from 1, and 0 if unknown. A nominal value keeps its code.
    labels: Array  # (rows,)
    weights: Array  # (rows,)
    rank_counts: Array  # (attributes,): the highest rank
    is_nominal: Array  # (attributes,): whether its values are in no order


class Limits(NamedTuple):
    """The weight that the branches of a test may have."""

    least: float  # of each branch
    # To fill a budget: a class, and the limits of the branch that has the larger share of it.
    focus: int = -1
    riskier: tuple[float, float] = (0.0, math.inf)


class Workspace(NamedTuple):
    """The search's results, and its scratch memory. `by_class` is all zero between uses."""

    splits: Array  # (attributes,) of SPLIT
    is_first: Array  # (attributes, nominal codes): whether the value takes the first branch
    by_class: Array  # (bins, classes): the weight of the rows
    by_bin: Array  # (bins,)
    filled: Array  # (bins,): a list of the bins of known values that have a row
    keys: Array  # (bins,), to sort those
    classes: Array  # (classes,): a list of those at the node
    left: Array  # (classes,): the known weight in the first branch


class _Column(NamedTuple):
    """One attribute at one node, once its rows are counted into the workspace."""

    counts: Array  # (classes,)
    classes: Array
    weight: float
    unknown_weight: float
    entropy: float  # of the node, times its weight
    design_effect: float
    limits: Limits


def allocate(rows: Ranked, class_count: int) -> Workspace:
    """Return a workspace for searches on these rows."""
    codes = int(rows.rank_counts[rows.is_nominal].max(initial=0)) + 1
    bins = max(codes, min(int(rows.rank_counts.max(initial=0)), _MAX_BINS) + 1)
    return Workspace(
        np.zeros(len(rows.ranks), SPLIT),
        np.zeros((len(rows.ranks), codes), bool),
        np.zeros((bins, class_count)),
        np.zeros(bins),
        np.zeros(bins, np.int64),
        np.zeros(bins),
        np.zeros(class_count, np.int64),
        np.zeros(class_count),
    )


@kernel
def search_node(
    data: Ranked, space: Workspace, rows: Array, counts: Array, effects: Array, limits: Limits
) -> None:
    """Fill `space.splits` for a node of these `rows`. An attribute with no test gets -inf.

    `counts` is the node's weight by class, and `effects` each attribute's design effect there.
    """
    class_count, weight, entropy = 0, 0.0, 0.0
    for label in range(len(counts)):
        if counts[label] > 0:
            space.classes[class_count] = label
            class_count += 1
            weight += counts[label]
            entropy -= _x_log_x(counts[label])
    classes, by_class = space.classes[:class_count], space.by_class
    entropy += _x_log_x(weight)
    for attribute in range(len(data.ranks)):
        ranks, highest, shift = data.ranks[attribute], data.rank_counts[attribute], 0
        while highest >> shift >= _MAX_BINS and not data.is_nominal[attribute]:
            shift += 1
        rounding, low, high = (1 << shift) - 1, len(by_class), 0
        for row in rows:  # at a large node this loop is most of the work
            code = (ranks[row] + rounding) >> shift
            by_class[code, data.labels[row]] += data.weights[row]
            space.by_bin[code] += data.weights[row]
            low, high = min(low, code), max(high, code)
        filled = 0
        for code in range(max(low, 1), high + 1):
            space.filled[filled] = code
            filled += space.by_bin[code] > 0
        unknown, order, best = space.by_bin[0], space.filled[:filled], space.splits[attribute]
        column = _Column(counts, classes, weight, unknown, entropy, effects[attribute], limits)
        best.evidence = -math.inf
        if data.is_nominal[attribute]:
            _best_set(space, column, order, best, space.is_first[attribute])
        else:
            _best_threshold(space, column, order, best)
            best.cut <<= shift
        if unknown and filled:  # the unknown values against all the others
            space.left[:] = 0
            if _improves(best, _statistic(space, column, 0.0, 0), 0.0, 0, 0):
                space.is_first[attribute] = False
        for slot in range(filled + 1):
            code = order[slot] if slot < filled else 0
            space.by_bin[code] = 0
            for label in classes:
                by_class[code, label] = 0


@inline
def _best_threshold(space: Workspace, column: _Column, order: Array, best: Any) -> None:
    correction = _THRESHOLD_COST * math.log(max(len(order) - 1, 1))
    known, left, last_tried = column.weight - column.unknown_weight, 0.0, 0.0
    space.left[:] = 0
    for slot in range(len(order) - 1):
        left += _move_left(space, column, order[slot])
        upcoming = space.by_bin[order[slot + 1]]
        if left + upcoming - last_tried > _STEP * min(left, known - left):
            last_tried = left
            _try(space, column, left, correction, order[slot], best)


@inline
def _best_set(space: Workspace, column: _Column, order: Array, best: Any, is_first: Array) -> None:
    """Try each value against the rest, and then each cut in the order of the values' risks."""
    if len(order) < 2:
        return
    correction = math.log(len(order)) if len(order) > 2 else 0.0
    for code in order:
        space.left[:] = 0
        _try(space, column, _move_left(space, column, code), correction, -code, best)
    if len(order) > 3:
        _sort_by_share(space, column, order)
        space.left[:] = 0
        left, log_sets = _move_left(space, column, order[0]), math.log(len(order))
        for size in range(2, len(order) - 1):
            left += _move_left(space, column, order[size - 1])
            log_sets += math.log((len(order) - size + 1) / size)
            _try(space, column, left, _SET_COST * log_sets, size, best)
    if best.evidence == -math.inf:
        return
    is_first[:] = False
    if best.cut < 0:
        is_first[-best.cut] = True
        return
    # A rule lists the first branch's values, so that gets the smaller set.
    is_swapped = 2 * best.cut > len(order)
    best.unknown ^= is_swapped
    for code in order[best.cut :] if is_swapped else order[: best.cut]:
        is_first[code] = True


@inline
def _move_left(space: Workspace, column: _Column, code: int) -> float:
    for label in column.classes:
        space.left[label] += space.by_class[code, label]
    return float(space.by_bin[code])


@inline
def _try(
    space: Workspace, column: _Column, left: float, correction: float, cut: int, best: Any
) -> None:
    """Keep a test if it is the best so far, with unknown values on either side."""
    larger = int(2 * left <= column.weight - column.unknown_weight)
    for is_switched in range(1 + (column.unknown_weight > 0)):
        side = larger ^ is_switched
        cost = correction + is_switched * SMALL_SIDE_COST
        _improves(best, _statistic(space, column, left, side), cost, cut, side)


@inline
def _improves(best: Any, statistic: float, correction: float, cut: int, unknown: int) -> bool:
    if not statistic - correction > best.evidence + _TIE:
        return False
    best.evidence, best.correction = statistic - correction, correction
    best.cut, best.unknown = cut, unknown
    return True


@inline
def _statistic(space: Workspace, column: _Column, left: float, unknown_side: int) -> float:
    """Return the G of the test that `space.left` holds, or -inf if it breaks the limits."""
    share, limits = 1 - unknown_side, column.limits
    first = left + share * column.unknown_weight
    second = column.weight - first
    if min(first, second) < limits.least - _TIE:
        return -math.inf
    if limits.focus >= 0:
        cases = space.left[limits.focus] + share * space.by_class[0, limits.focus]
        riskier = first if cases * column.weight > first * column.counts[limits.focus] else second
        if not limits.riskier[0] - _TIE <= riskier <= limits.riskier[1] + _TIE:
            return -math.inf
    gain = column.entropy - _x_log_x(first) - _x_log_x(second)
    for label in column.classes:
        own = space.left[label] + share * space.by_class[0, label]
        gain += _x_log_x(own) + _x_log_x(column.counts[label] - own)
    return 2 * gain / column.design_effect


@inline
def _sort_by_share(space: Workspace, column: _Column, order: Array) -> None:
    """Sort the codes in `order` by their shrunk share of the node's commonest class."""
    commonest = column.classes[0]
    for label in column.classes:
        commonest = label if column.counts[label] > column.counts[commonest] else commonest
    share, keys = column.counts[commonest] / column.weight, space.keys
    prior = _PRIOR_COUNT * column.design_effect / max(min(share, 1 - share), _TIE)
    for code in order:
        own = (space.by_class[code, commonest] + prior * share) / (space.by_bin[code] + prior)
        keys[code] = math.floor(own * 1e9) + code / len(keys)
    gap = len(order)
    while gap > 1:  # Shell's sort, since a kernel cannot allocate
        gap = gap // 3 + 1
        for start in range(gap, len(order)):
            code, slot = order[start], start
            while slot >= gap and keys[order[slot - gap]] > keys[code]:
                order[slot] = order[slot - gap]
                slot -= gap
            order[slot] = code


@inline
def _x_log_x(x: float) -> float:
    return x * math.log(x) if x > 1e-12 else 0.0


@kernel
def plausible_cuts(
    ranks: Array, gains: Array, weights: Array, least: float, limits: tuple[float, float, float]
) -> tuple[int, int, int]:
    """Find the best cut of some rows, and the cuts round it that the rows cannot tell from it.

    The rows are in order of their `ranks`. `gains` is how much a row adds to G by taking the first
    branch. A cut is plausible if it loses at most z standard errors of G, as the rows between the
    two cuts give them (Vuong, 1989). `limits` holds z, and the least and most loss that this
    allows. Returns the lowest plausible rank to cut at, the best, and the first that is too high.
    """
    z, floor, ceiling = limits
    total, left, weight, top, best = weights.sum(), 0.0, 0.0, -math.inf, -1
    for row in range(len(ranks) - 1):
        left, weight = left + gains[row] * weights[row], weight + weights[row]
        is_allowed = ranks[row] < ranks[row + 1] and min(weight, total - weight) >= least - _TIE
        if is_allowed and left > top + _TIE:
            top, best = left, row
    if best < 0:
        return 0, 0, 0
    low = high = best
    for step in (-1, 1):
        loss, variance, cut = 0.0, 0.0, best
        rest = weights[: best + 1].sum() if step < 0 else weights[best + 1 :].sum()
        while 0 <= cut + step < len(ranks) - 1:
            row = cut if step < 0 else cut + 1
            loss, rest = loss - step * gains[row] * weights[row], rest - weights[row]
            variance, cut = variance + gains[row] ** 2 * weights[row], cut + step
            if ranks[cut] < ranks[cut + 1]:
                if rest < least - _TIE or loss > min(max(z * math.sqrt(variance), floor), ceiling):
                    break
                low, high = min(low, cut), max(high, cut)
    return ranks[low], ranks[best], ranks[high + 1]


@kernel
def partition(
    data: Ranked, rows: Array, branches: Array, counts: Array, ends: Array, parted: Array
) -> None:
    """Sort `rows` into `parted` by their `branches`, and add up their weights in `counts`.

    `counts` is (branches, classes). `ends` starts as zeros, and gets where each branch's rows end.
    """
    for branch in branches:
        ends[branch] += 1
    start = 0
    for branch in range(len(ends)):
        ends[branch], start = start, start + ends[branch]
    for place, row in enumerate(rows):
        branch = branches[place]
        parted[ends[branch]] = row
        ends[branch] += 1
        counts[branch, data.labels[row]] += data.weights[row]
