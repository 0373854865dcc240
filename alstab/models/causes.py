"""Finds where the cases lie that a model has begun to miss.

Among the rows that are not given a class, it tries each value and threshold of each column, used
by the model or not. The cause is the test under which the class has risen most, beyond the rise
that all those rows share.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.data.dataset import Dataset
from alstab.trees.conditions import Bounds, Column

_LEVEL = 0.1  # for all columns together; a cause counts only if the misses have risen too
_TESTS_IN_A_NUMBER = 10  # neighbouring thresholds are nearly one test
_PERCENTILES = np.linspace(0, 1, 101)[1:-1]
_PRIOR_CASES = 5  # spread evenly over the rows of fitting, which may have had no miss at all
_MOST_ROWS = 200_000
_ITERATIONS = 25


class PredictedRows(NamedTuple):
    """Labelled rows, with each one's class and the class that the model gives it."""

    dataset: Dataset
    actual: Array
    predicted: Array

    def not_given(self, code: int) -> "_Unflagged":
        """Take the rows that the model does not give this class, thinned out if they are many."""
        rows = np.flatnonzero(self.predicted != code)
        rows = rows[:: len(rows) // _MOST_ROWS + 1]
        cells, clusters = self.dataset.cells[rows], self.dataset.splitter.clusters
        is_case = self.actual[rows] == code
        return _Unflagged(cells, is_case, None if clusters is None else clusters[rows])


class Cause(NamedTuple):
    """A test on one column that marks where the new misses of a class lie."""

    class_code: int
    text: str
    is_met: Array  # by new row


class _Unflagged(NamedTuple):
    cells: Array
    is_case: Array
    clusters: Array | None


def find_new_cause(training: PredictedRows, new: PredictedRows, classes: list[int]) -> Cause | None:
    """Look for a cause of the misses of whichever of `classes` has gained most of them."""
    excess = {code: _excess(training, new, code) for code in classes}
    if excess[code := max(excess, key=excess.__getitem__)] < 1.5:
        return None
    before, after, dataset = training.not_given(code), new.not_given(code), new.dataset
    tests, counts, test_count = [], [], 0
    for place, (name, values) in enumerate(dataset.attributes):
        if name not in dataset.dates:  # any later date is new
            own, found = _candidates(before, after, place, values is not None)
            tests += [(place, bounds) for bounds in own]
            counts.append(found)
            test_count += min(len(own), _TESTS_IN_A_NUMBER) if values is None else len(own)
    if not tests:
        return None
    evidence = _interactions(np.concatenate(counts, axis=-1), before, after)
    place, bounds = tests[int(evidence.argmax())]
    effect = max(_design_effect(one, place, bounds) for one in (before, after))
    if evidence.max() / effect < NormalDist().inv_cdf(_LEVEL / test_count) ** 2:
        return None
    text = bounds.text(Column(*dataset.attributes[place]))
    return Cause(code, text, _meets(dataset.cells[:, place], bounds))


def _excess(training: PredictedRows, new: PredictedRows, code: int) -> float:
    """Measure how far the misses of a class exceed those expected, in standard errors."""
    before, after = (one.actual[one.predicted != code] == code for one in (training, new))
    expected = len(after) * (before.sum() + 0.5) / (len(before) + 1)
    return float((after.sum() - expected) / np.sqrt(expected)) if len(before) and expected else 0.0


def _candidates(
    before: _Unflagged, after: _Unflagged, place: int, is_nominal: bool
) -> tuple[list[Bounds], Array]:
    """List a column's tests, and count who passes each: (training or new, other or case, tests)."""
    column = after.cells[:, place]
    known = column[np.isfinite(column)]
    if is_nominal:
        points = np.unique(known[after.is_case[np.isfinite(column)]])
        tests = [Bounds(among=frozenset([int(point)])) for point in points]
    else:
        points = np.quantile(known, _PERCENTILES, method="lower") if len(known) else known
        if len(known) and (spread := points[74] - points[24]) > 0:  # no more digits than matter
            points = points.round(1 - int(np.floor(np.log10(spread))))
        points = np.unique(points)
        tests = [Bounds(at_most=point) for point in points.tolist()]
        tests += [Bounds(above=point) for point in points.tolist()]

    def passing(cells: Array) -> Array:
        ordered = np.sort(cells[~np.isnan(cells)])
        below, up_to = ordered.searchsorted(points), ordered.searchsorted(points, "right")
        by_test = [up_to - below] if is_nominal else [up_to, len(ordered) - up_to]
        return np.concatenate([*by_test, [len(cells) - len(ordered)]])

    counts = [
        [passing(one.cells[one.is_case == side, place]) for side in (0, 1)]
        for one in (before, after)
    ]
    return [*tests, Bounds(among=frozenset(), takes_unknown=True)], np.array(counts)


def _interactions(inside: Array, before: _Unflagged, after: _Unflagged) -> Array:
    """Return each test's likelihood-ratio statistic, against one shift of the odds on both sides.

    It is 0 unless the test marks at most two thirds of the rows and most of the new cases, and the
    other rows have risen far less. A general rise may hit some rows harder, but it lifts them all.
    """
    totals = np.array([np.bincount(one.is_case, minlength=2) for one in (before, after)])
    # (training or new, other or case, inside or outside, tests)
    seen = np.stack([inside, totals[:, :, None] - inside], axis=2).astype(np.float64)
    seen[0, 0] += 1  # a value may be new
    seen[0, 1] += _PRIOR_CASES * seen[0].sum(axis=0) / seen[0].sum(axis=(0, 1))
    fitted = np.ones_like(seen)
    for axis in (0, 1, 2) * _ITERATIONS:  # iterative proportional fitting
        sums = fitted.sum(axis, keepdims=True)
        fitted *= seen.sum(axis, keepdims=True) / np.where(sums > 0, sums, 1)
    ratios = np.divide(seen, fitted, out=np.ones_like(seen), where=seen * fitted > 0)
    log_odds = np.log((seen[:, 1] + 0.5) / (seen[:, 0] + 0.5))
    lifts, rows = log_odds[1] - log_odds[0], seen.sum(axis=1)
    new = seen[1, 1] - rows[1] * seen[0, 1] / rows[0]
    is_telling = (rows[1, 0] <= 2 * rows[1, 1]) & (new[0] > np.maximum(new[1], 0))
    is_telling &= (ratios[1, 1, 0] > 1) & (lifts[0] > 4 * lifts[1])
    evidence: Array = 2 * (seen * np.log(ratios)).sum(axis=(0, 1, 2)) * is_telling
    return evidence


def _meets(cells: Array, bounds: Bounds) -> Array:
    if bounds.takes_unknown:
        return np.isnan(cells)
    if bounds.among:
        return np.isin(cells, list(bounds.among))
    is_met: Array = cells > bounds.above if bounds.at_most is None else cells <= bounds.at_most
    return is_met


def _design_effect(rows: _Unflagged, place: int, bounds: Bounds) -> float:
    """Estimate the design effect of groups or periods on a comparison of a test's two sides."""
    if rows.clusters is None:
        return 1.0
    is_met = _meets(rows.cells[:, place], bounds)
    rates = np.bincount(is_met, rows.is_case, 2) / np.bincount(is_met, minlength=2).clip(1)
    scores = (rows.is_case - rates[is_met.astype(np.intp)]) * (is_met - is_met.mean())
    by_cluster = np.bincount(rows.clusters, scores)
    return max(float(by_cluster @ by_cluster / (scores @ scores or 1)), 1.0)
