"""Bins numbers between round candidate thresholds, and converts trees to and from those bins."""

import math
from typing import NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.kernels.compiling import inline, kernel
from alstab.trees.coding import Coded, known_levels
from alstab.trees.conditions import NO_SIDE
from alstab.trees.tree import Tree, pack_sides, thresholds, unpack_sides

_MIN_BINS, _MAX_BINS = 32, 1024
# Double precision tells no more figures apart.
_MAX_DIGITS = 16
_LARGEST, _LARGEST_POWER = float(np.finfo(np.float64).max), 300


class ThresholdGrid(NamedTuple):
    """The candidate thresholds of all numeric attributes, attribute after attribute.

    Bin b of a numeric attribute holds what is above its threshold b - 1 and at most its threshold
    b, counting from 1. A nominal attribute's bins are its codes. Bin 0 is unknown.
    """

    first_threshold: Array  # (attributes + 1,): where each attribute's thresholds start
    thresholds: Array
    # Low for a round threshold: -log2 of the share of rows within one step (see `_roundest`) of it.
    fineness: Array

    def thresholds_of(self, attribute: int) -> Array:
        start, end = self.first_threshold[attribute : attribute + 2]
        return self.thresholds[start:end]


def make_grid(data: Coded, rows: Array, weights: Array) -> ThresholdGrid:
    """Take the roundest number in each of about 2 sqrt(n) quantiles of the rows' values."""
    bins = int(np.clip(2 * math.sqrt(weights.sum()), _MIN_BINS, _MAX_BINS))
    found, counts = [np.empty((2, 0))], np.zeros(len(data.is_nominal) + 1, dtype=np.int64)
    for attribute in np.flatnonzero(~data.is_nominal).tolist():
        by_code = np.bincount(data.codes[rows, attribute], weights)[1:]
        present = np.flatnonzero(by_code)
        values = known_levels(data, attribute)[present].astype(np.float64)
        output = np.empty((2, 2 * bins + 2))
        count = _round_quantiles(values, by_code[present].cumsum(), bins, output)
        counts[attribute + 1] = count
        found.append(output[:, :count])
    numbers, fineness = np.concatenate(found, axis=1)
    return ThresholdGrid(counts.cumsum(), numbers.copy(), fineness.copy())


def bin_rows(grid: ThresholdGrid, data: Coded, rows: Array) -> Array:
    """Return the bin of each value of `rows`, as (attributes, rows)."""
    bins = np.empty((len(data.is_nominal), len(rows)), dtype=np.uint32)
    for attribute, is_nominal in enumerate(data.is_nominal):
        codes = data.codes[rows, attribute]
        if not is_nominal:
            below = grid.thresholds_of(attribute).searchsorted(known_levels(data, attribute))
            codes = np.append(0, below + 1)[codes]
        bins[attribute] = codes
    return bins


def bins_as_table(bins: Array, labels: Array, grid: ThresholdGrid, data: Coded) -> Coded:
    """Return `bins` as a coded table of their own. Rows beyond `labels` get the class 0."""
    widths = np.where(data.is_nominal, np.diff(data.first_level), np.diff(grid.first_threshold) + 2)
    first_level = np.append(0, widths.cumsum())
    levels = np.arange(first_level[-1]) - np.repeat(first_level[:-1], widths)
    return data._replace(
        codes=np.ascontiguousarray(bins.T),
        labels=np.pad(labels, (0, bins.shape[1] - len(labels))),
        first_level=first_level,
        levels=levels.astype(np.float32),
        originals=levels.astype(np.float64),
        has_unknown=not bins.all(),
    )


@kernel
def _round_quantiles(values: Array, cumulative: Array, bins: int, output: Array) -> int:
    """Fill the two rows of `output` with thresholds and their fineness, and return their number.

    `values` are distinct and ascending, and `cumulative` is the weight up to each of them.
    """
    count = low = 0
    for high in range(1, len(values)):
        total = cumulative[-1]
        is_before_infinity = high == len(values) - 2 and math.isinf(values[-1])
        is_new_quantile = int(cumulative[high] / total * bins) > int(cumulative[low] / total * bins)
        if len(values) <= bins or is_new_quantile or is_before_infinity or math.isinf(values[low]):
            threshold, step = _roundest(values[low], values[high])
            near = _cumulative_weight(values, cumulative, threshold + step)
            near -= _cumulative_weight(values, cumulative, threshold - step)
            output[0, count] = threshold
            output[1, count] = -math.log2(max(near / total, 1 / bins))
            count += 1
            low = high
    return count


@inline
def _cumulative_weight(values: Array, cumulative: Array, limit: float) -> float:
    """Return the weight of the values that are at most `limit`."""
    count = np.searchsorted(values, limit, side="right")
    return float(cumulative[count - 1]) if count else 0.0


@inline
def _roundest(low: float, high: float) -> tuple[float, float]:
    """Return the roundest number from `low` to below `high`, and the step that it is a multiple of.

    The steps are 1, 2, 5, 10, 20 and so on, and the largest wins.
    """
    if math.isinf(low):
        low = min(high, 0.0) - 2 * abs(high) - 1 if math.isfinite(high) else -1.0
    if math.isinf(high):
        high = max(low, 0.0) + 2 * abs(low) + 1
    if low <= 0 < high:
        return 0.0, math.inf
    low = max(low, -_LARGEST)
    top = int(min(math.log10(max(abs(low), abs(high))), _LARGEST_POWER)) + 1
    for power in range(top, max(top - _MAX_DIGITS, -_LARGEST_POWER) - 1, -1):
        # Dividing by a power of ten gives the decimal's own double. Multiplying by 0.1 would not.
        above, below = math.pow(10.0, max(power, 0)), math.pow(10.0, max(-power, 0))
        for digit in (5.0, 2.0, 1.0):
            step = digit * above / below
            for offset in (0.0, 1.0):
                multiple = (np.floor(low / step) + offset) * digit * above / below
                if low <= multiple < high:
                    return multiple, step
    return low, 0.0


# Moving a tree's cuts between bins and the table's codes


def cuts_to_bins(tree: Tree, grid: ThresholdGrid, data: Coded) -> tuple[ThresholdGrid, Tree]:
    """Return the grid with an old tree's thresholds added, and that tree with its cuts in bins.

    A risk tree's infinite threshold, which only sets unknown values apart, gets the cut 0.
    """
    nodes, numbers = tree.nodes.copy(), thresholds(tree, data)
    tests = _tests_on(nodes, ~data.is_nominal)
    if tree.ranks is not None:
        nodes["cut"][tests] = 0
        tests = tests[numbers[tests] < np.inf]
    attributes = nodes["attribute"][tests]
    grid = _add_thresholds(grid, attributes, numbers[tests])
    for attribute in np.unique(attributes):
        own = tests[attributes == attribute]
        nodes["cut"][own] = grid.thresholds_of(attribute).searchsorted(numbers[own]) + 1
    return grid, tree._replace(nodes=nodes)


def cuts_to_codes(tree: Tree, grid: ThresholdGrid, data: Coded) -> Tree:
    """Turn a tree's cuts from bins into the table's codes, in place, and give it its thresholds."""
    nodes, numbers = tree.nodes, np.full(len(tree.nodes), np.nan)
    tests = _tests_on(nodes, ~data.is_nominal)
    attributes, cuts = nodes["attribute"][tests], nodes["cut"][tests]
    indexes = np.where(cuts, grid.first_threshold[attributes] + cuts - 1, -1)
    numbers[tests] = np.append(grid.thresholds, np.inf)[indexes]
    for attribute in np.unique(attributes):
        own = tests[attributes == attribute]
        nodes["cut"][own] = known_levels(data, attribute).searchsorted(numbers[own], "right")
    return tree._replace(thresholds=numbers)


def _add_thresholds(grid: ThresholdGrid, attributes: Array, added: Array) -> ThresholdGrid:
    """Add a threshold to each of `attributes`. One that is new counts as perfectly round."""
    count = len(grid.first_threshold) - 1
    owners = np.append(np.repeat(np.arange(count), np.diff(grid.first_threshold)), attributes)
    joined = np.append(grid.thresholds, added)
    fineness = np.append(grid.fineness, np.zeros(len(added)))
    _, kept = np.unique(np.rec.fromarrays([owners, joined]), return_index=True)
    return ThresholdGrid(
        owners[kept].searchsorted(np.arange(count + 1)), joined[kept], fineness[kept]
    )


def _tests_on(nodes: Array, is_wanted: Array) -> Array:
    """Return the indexes of the nodes that test one of the attributes that `is_wanted` marks."""
    tests = np.flatnonzero(nodes["branches"])
    wanted: Array = tests[is_wanted[nodes["attribute"][tests]]]
    return wanted


# An ordered category is searched as the numbers of its values, and then tested as a set. So a value
# that no training row has goes with its neighbours in the order.


def ordinal_attributes(data: Coded, is_ordered: Array, previous: Tree | None) -> Array:
    """Mark the nominal attributes to search as numbers. Any that `previous` tests stay as there."""
    is_ordinal: Array = data.is_nominal & is_ordered
    if previous is None:
        return is_ordinal
    is_unordered, sides = np.zeros_like(is_ordinal), unpack_sides(previous)
    for node in np.flatnonzero(previous.nodes["branches"]):
        attribute, members = previous.nodes["attribute"][node], list((sides[node] or ())[1:])
        if not members or members != list(range(len(members))):
            is_unordered[attribute] = True
        elif previous.ranks is None:  # only a risk tree has another way to keep a set
            is_ordinal[attribute] = True
    return is_ordinal & ~is_unordered


def sets_to_thresholds(tree: Tree, is_ordinal: Array, data: Coded) -> Tree:
    """Rewrite a tree's tests of ordinal attributes as thresholds on their values' numbers."""
    numbers, sides = thresholds(tree, data).copy(), unpack_sides(tree)
    for node in _tests_on(tree.nodes, is_ordinal):
        unknown, *members = sides[node] or (NO_SIDE,)
        numbers[node], sides[node] = len(members) - 1, None if unknown == NO_SIDE else (unknown,)
    return tree._replace(thresholds=numbers, sides=pack_sides(sides))


def thresholds_to_sets(tree: Tree, is_ordinal: Array) -> Tree:
    """Rewrite a tree's tests of ordinal attributes as sets of values."""
    nodes, numbers, sides = tree.nodes.copy(), np.array(tree.thresholds), unpack_sides(tree)
    for node in _tests_on(nodes, is_ordinal):
        sides[node] = ((sides[node] or (NO_SIDE,))[0], *range(nodes["cut"][node]))
        nodes["cut"][node], numbers[node] = 1, np.nan
    return tree._replace(nodes=nodes, thresholds=numbers, sides=pack_sides(sides))
