"""The round numbers that may be thresholds, and the bins between them."""

import math
from typing import NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.kernels.compiling import inline, kernel
from alstab.trees.coding import Coded, known_levels

_FEWEST_BINS, _MOST_BINS = 32, 1024
# Double precision tells no more figures apart.
_MOST_FIGURES = 16
_LARGEST, _LARGEST_POWER = float(np.finfo(np.float64).max), 300


class Grid(NamedTuple):
    """Bin 0 is unknown. A nominal attribute's bins are its codes.

    A number's bin b holds what is above threshold b - 1 and at most threshold b.
    """

    first: Array  # by attribute, and one past the last: where its threshold 1 lies
    thresholds: Array
    fineness: Array  # by threshold: -log2 of the share of the rows within one step of it

    def own(self, attribute: int) -> Array:
        return self.thresholds[self.first[attribute] : self.first[attribute + 1]]


def lay_grid(data: Coded, rows: Array, weights: Array) -> Grid:
    """The roundest number in each quantile of the rows' values."""
    bins = int(np.clip(2 * math.sqrt(weights.sum()), _FEWEST_BINS, _MOST_BINS))
    found, counts = [np.empty((2, 0))], np.zeros(len(data.is_nominal) + 1, dtype=np.int64)
    for attribute in np.flatnonzero(~data.is_nominal).tolist():
        by_code = np.bincount(data.codes[rows, attribute], weights)[1:]
        present = np.flatnonzero(by_code)
        values = known_levels(data, attribute)[present].astype(np.float64)
        made = np.empty((2, 2 * bins + 2))
        counts[attribute + 1] = count = _round_quantiles(
            values, by_code[present].cumsum(), bins, made
        )
        found.append(made[:, :count])
    thresholds, fineness = np.concatenate(found, axis=1)
    return Grid(counts.cumsum(), thresholds.copy(), fineness.copy())


def with_thresholds(grid: Grid, attributes: Array, thresholds: Array) -> Grid:
    """Add some thresholds. Those that are new count as perfectly round."""
    count = len(grid.first) - 1
    owners = np.append(np.repeat(np.arange(count), np.diff(grid.first)), attributes)
    joined = np.append(grid.thresholds, thresholds)
    fineness = np.append(grid.fineness, np.zeros(len(thresholds)))
    _, kept = np.unique(np.rec.fromarrays([owners, joined]), return_index=True)
    return Grid(owners[kept].searchsorted(np.arange(count + 1)), joined[kept], fineness[kept])


def binned(grid: Grid, data: Coded, rows: Array) -> Array:
    """(attributes, rows)."""
    bins = np.empty((len(data.is_nominal), len(rows)), dtype=np.uint32)
    for attribute, is_nominal in enumerate(data.is_nominal):
        codes = data.codes[rows, attribute]
        if not is_nominal:
            codes = np.append(
                0, grid.own(attribute).searchsorted(known_levels(data, attribute)) + 1
            )[codes]
        bins[attribute] = codes
    return bins


def as_coded(bins: Array, labels: Array, grid: Grid, data: Coded) -> Coded:
    """The bins as a table of their own, which has nothing of any other row."""
    widths = np.where(data.is_nominal, np.diff(data.first_level), np.diff(grid.first) + 2)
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
def _round_quantiles(values: Array, up_to: Array, bins: int, made: Array) -> int:
    """Fill `made` with thresholds and their fineness. `up_to` is the weight up to each value."""
    count = low = 0
    for high in range(1, len(values)):
        total = up_to[-1]
        is_infinite = math.isinf(values[low]) or (
            high == len(values) - 2 and math.isinf(values[-1])
        )
        is_new_quantile = int(up_to[high] / total * bins) > int(up_to[low] / total * bins)
        if len(values) <= bins or is_new_quantile or is_infinite:
            threshold, step = _roundest(values[low], values[high])
            near = _weight_up_to(values, up_to, threshold + step)
            near -= _weight_up_to(values, up_to, threshold - step)
            made[0, count] = threshold
            made[1, count] = -math.log2(max(near / total, 1 / bins))
            count += 1
            low = high
    return count


@inline
def _weight_up_to(values: Array, up_to: Array, limit: float) -> float:
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if values[middle] <= limit else (low, middle)
    return float(up_to[low - 1]) if low else 0.0


@inline
def _roundest(low: float, high: float) -> tuple[float, float]:
    """From `low` to below `high`: a multiple of the largest step (1, 2, 5, 10, 20...)."""
    if math.isinf(low):
        low = min(high, 0.0) - 2 * abs(high) - 1 if math.isfinite(high) else -1.0
    if math.isinf(high):
        high = max(low, 0.0) + 2 * abs(low) + 1
    if low <= 0 < high:
        return 0.0, math.inf
    low = max(low, -_LARGEST)
    top = int(min(math.log10(max(abs(low), abs(high))), _LARGEST_POWER)) + 1
    for power in range(top, max(top - _MOST_FIGURES, -_LARGEST_POWER) - 1, -1):
        # Dividing by a power of ten gives the decimal's own double. Multiplying by 0.1 would not.
        above, below = math.pow(10.0, max(power, 0)), math.pow(10.0, max(-power, 0))
        for digit in (5.0, 2.0, 1.0):
            step = digit * above / below
            for offset in (0.0, 1.0):
                multiple = (np.floor(low / step) + offset) * digit * above / below
                if low <= multiple < high:
                    return multiple, step
    return low, 0.0
