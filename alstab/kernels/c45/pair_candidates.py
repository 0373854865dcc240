"""The quick search's `candidates`: the same scores, to the bit, from pairs."""

from typing import Any, NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.kernels.c45.candidates import (
    SMALLEST_GAP,
    TOLERANCE,
    binary_split,
    minimum_side,
    rounding_slack,
    threshold_cost,
)
from alstab.kernels.c45.impurity import Scale, dkm, phi, total_impurity, unrounded_impurity
from alstab.kernels.c45.pair_memory import ROW_SHIFT, Pairs
from alstab.kernels.c45.pair_tally import halves, pair_of
from alstab.kernels.c45.workspace import Rules, Workspace
from alstab.kernels.compiling import called, inline
from alstab.trees.coding import Coded

_ZERO = np.float32(0)
# Up to this many cuts are all scored. More are taken in blocks, of up to this many.
_FEW_CUTS, _LARGEST_BLOCK = 20, 32


class Totals(NamedTuple):
    """What all the candidates of a node share."""

    first: int
    second: int
    weight: np.float32
    before_cut: np.float32  # the node's impurity, which C4.5 rounds in two ways
    before_values: np.float32
    side: np.float32
    slack: float


@inline
def _totals(rules: Rules, scale: Scale, class_weights: Array, weight: np.float32) -> Totals:
    return Totals(
        int(class_weights[0]),
        int(class_weights[1]),
        weight,
        total_impurity(scale, class_weights) / weight,
        np.float32(unrounded_impurity(scale, class_weights, weight) / weight),
        minimum_side(weight, len(class_weights), rules.min_cases),
        rounding_slack(scale, weight),
    )


@called
def score_pairs(
    data: Coded,
    rules: Rules,
    work: Workspace,
    pairs: Pairs,
    scale: Scale,
    node: int,
    attributes: Array,
    tests: Array,
) -> int:
    """Fill `tests` with the candidates that these attributes offer, and return how many."""
    totals = _totals(rules, scale, work.class_weights[node], work.nodes[node].weight)
    span, homes, tables, lists = work.spans[node], work.homes, pairs.tables[0], pairs.lists
    sums, places, cuts, found = pairs.sums, pairs.places, pairs.cuts, 0
    first_level, is_nominal, codes = data.first_level, data.is_nominal, data.codes
    for attribute in attributes:
        home, test = homes[attribute], tests[found]
        test.attribute = attribute
        if home.table >= 0:
            end = home.table + first_level[attribute + 1] - first_level[attribute]
            if is_nominal[attribute]:
                found += _score_values(rules, scale, totals, tables[home.table + 1 : end], test)
                continue
            count = _sum_table(tables[home.table : end], sums, places)
        else:
            count = _sum_list(
                lists[span.depth & 1, home.place][span.start : span.end], sums, places
            )
        best = _score_cuts(rules, scale, totals, sums[:count], cuts, test)
        if best < 0:
            continue
        found += 1
        if home.table >= 0:
            test.below, test.above = places[best], places[best + 1]
        else:
            items = lists[span.depth & 1, home.place][span.start + places[best] :]
            test.below = codes[items[0].case >> ROW_SHIFT, attribute]
            test.above = codes[items[1].case >> ROW_SHIFT, attribute]
    return found


@inline
def _sum_table(table: Array, sums: Array, places: Array) -> int:
    """List the cuts, and return how many they are. A place that is none is overwritten."""
    count = below = 0
    for code in range(1, len(table)):
        pair = table[np.uint64(code)]
        below += pair
        sums[np.uint64(count)], places[np.uint64(count)] = below, code
        count += pair != 0
    return count - 1


@inline
def _sum_list(items: Array, sums: Array, places: Array) -> int:
    count = below = 0
    level, later = np.float64(items[0].level), items[1:]
    for index in range(len(later)):
        below += pair_of(np.int64(items[index].case))
        sums[np.uint64(count)], places[np.uint64(count)] = below, index
        next_level = np.float64(later[index].level)
        count += bool(level < next_level - SMALLEST_GAP)
        level = next_level
    return count


@inline
def _rounded(scale: Scale, first: int, second: int) -> np.float32:
    """`total_impurity` of two classes."""
    if scale.is_dkm:
        return np.float32(dkm(np.float32(first), np.float32(second)))
    x_log_x = scale.x_log_x
    terms = np.float32(np.float32(x_log_x[np.uint64(first)]) + x_log_x[np.uint64(second)])
    return np.float32(x_log_x[np.uint64(first + second)] - terms)


@inline
def _left_by(scale: Scale, totals: Totals, first: int, second: int) -> float:
    """The unrounded impurity that is left by a cut with these weights below it."""
    third, fourth = totals.first - first, totals.second - second
    if scale.is_dkm:
        return float(np.sqrt(2.0 * (first * second)) + np.sqrt(2.0 * (third * fourth)))
    x_log_x = scale.x_log_x
    sides = x_log_x[np.uint64(first + second)] + x_log_x[np.uint64(third + fourth)]
    below = x_log_x[np.uint64(first)] + x_log_x[np.uint64(second)]
    return float(sides - below - (x_log_x[np.uint64(third)] + x_log_x[np.uint64(fourth)]))


@inline
def _score_values(rules: Rules, scale: Scale, totals: Totals, table: Array, candidate: Any) -> bool:
    after = part_terms = _ZERO
    large_branches = 0
    for code in range(len(table)):
        first, second = halves(table[code])
        large_branches += first + second >= rules.min_cases
        after += _rounded(scale, first, second)
        part_terms = np.float32(part_terms + scale.x_log_x[np.uint64(first + second)])
    candidate.gain = totals.before_values - after / totals.weight
    candidate.split = np.float32(phi(scale, totals.weight) - part_terms) / totals.weight
    return bool(large_branches >= 2 and candidate.gain > -TOLERANCE)


@inline
def _weight(pair: int) -> np.float32:
    first, second = halves(pair)
    return np.float32(first + second)


@inline
def _trimmed(sums: Array, start: Any, end: int, side: Any, weight: Any) -> tuple[int, int]:
    """Those of these cuts that leave the weight `side` on either side."""
    while start < end and _weight(sums[np.uint64(start)]) < side:
        start += 1
    while start < end and _weight(sums[np.uint64(end - 1)]) > weight - side:
        end -= 1
    return start, end


@inline
def _score_cuts(
    rules: Rules, scale: Scale, totals: Totals, sums: Array, cuts: Array, candidate: Any
) -> int:
    """The best cut's place in `sums`, or -1 if none gains more than it costs."""
    weight = totals.weight
    start, end = _trimmed(sums, np.int64(0), len(sums), totals.side, weight)
    if start == end:
        return -1
    cost = threshold_cost(rules, end - start, weight)
    if rules.min_cases > totals.side:
        start, end = _trimmed(sums, start, end, np.float32(rules.min_cases), weight)
    worthless = np.float64(weight) * (np.float64(totals.before_cut) - cost)
    count, least = _list_contenders(scale, totals, sums[start:end], cuts, worthless)
    best, candidate.gain = -1, 0
    for index in range(count):
        if cuts[index].impurity > least + totals.slack:
            continue
        first, second = halves(sums[start + cuts[index].entry])
        after = _rounded(scale, first, second)
        after += _rounded(scale, totals.first - first, totals.second - second)
        gain = totals.before_cut - after / weight - cost
        if gain > candidate.gain:
            best, candidate.gain = start + cuts[index].entry, gain
    if best >= 0:
        lower = _weight(sums[best])
        candidate.split = binary_split(scale, _ZERO, lower, weight - lower) / weight
    return best


@inline
def _list_contenders(
    scale: Scale, totals: Totals, sums: Array, cuts: Array, least: float
) -> tuple[int, float]:
    """List in `cuts` all that may leave about the least impurity. Returns their count, and that.

    The impurity is concave in the two weights below a cut. So no cut of a block leaves less than
    the four corners of the box that holds the block, and most blocks need no closer look.
    """
    has_blocks = len(sums) > _FEW_CUTS
    step = min(4 + len(sums) // 16, _LARGEST_BLOCK) if has_blocks else _FEW_CUTS
    for index in range(step, len(sums) if has_blocks else 0, 2 * step):
        first, second = halves(sums[np.uint64(index)])
        least = min(least, _left_by(scale, totals, first, second))
    count = 0
    for start in range(0, len(sums), step):
        end = min(start + step, len(sums))
        if has_blocks:
            first, second = halves(sums[np.uint64(start)])
            last_first, last_second = halves(sums[np.uint64(end - 1)])
            bound = min(
                min(
                    _left_by(scale, totals, first, second),
                    _left_by(scale, totals, first, last_second),
                ),
                min(
                    _left_by(scale, totals, last_first, second),
                    _left_by(scale, totals, last_first, last_second),
                ),
            )
            if bound > least + totals.slack:
                continue
        for index in range(start, end):
            first, second = halves(sums[np.uint64(index)])
            cut, impurity = cuts[np.uint64(count)], _left_by(scale, totals, first, second)
            cut.entry, cut.impurity = index, impurity
            count += impurity <= least + totals.slack
            least = min(least, impurity)
    return count, least
