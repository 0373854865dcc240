"""Dwyer & Holte's measures, one example at a time and in exact arithmetic.

Trees are grown again with `C45Classifier` and read from `to_dict`, so nothing here touches the
stored regions, their bitmaps or the SQL.
"""

import math
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import combinations
from statistics import mean, stdev

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, precision_score, recall_score

from alstab import C45Classifier

STABILITIES = ("prevstab", "finalstab", "runstab")
OF_CLASSES = ("balanced-error", "recall", "precision", "f1")


def as_decimal(number):
    """Return the decimal that the table shows, of which C4.5 holds the nearest float32."""
    return Fraction(str(np.float32(number)))


def leaf_paths(node, path=()):
    """List each leaf's (attribute, op, threshold or value) tests, from left to right."""
    if "class" in node:
        return [path]
    if "threshold" in node:
        steps = [(op, as_decimal(node["threshold"])) for op in ("<=", ">")]
        children = node["children"]
    else:
        steps, children = [("=", value) for value in node["children"]], node["children"].values()
    return [
        found
        for step, child in zip(steps, children, strict=True)
        for found in leaf_paths(child, (*path, (node["attribute"], *step)))
    ]


def without_implied(path):
    tests = {}
    for attribute, op, bound in path:
        tighter = min if op == "<=" else max
        tests[attribute, op] = tighter(bound, tests.get((attribute, op), bound))
    return tests


def passes(value, op, bound):
    if op in ("=", "!="):
        return not pd.isna(value) and (value == bound) == (op == "=")
    return not math.isnan(value) and (value <= float(bound)) == (op == "<=")


def point_inside(tests):
    """Return attribute values that lie in a region, which may hold no example."""
    cells = {name: float(bound) + 1 for (name, op), bound in tests.items() if op == ">"}
    cells |= {name: float(bound) for (name, op), bound in tests.items() if op == "<="}
    return cells | {name: bound for (name, op), bound in tests.items() if op == "="}


class Tree:
    """A C4.5 tree and its results on the evaluation rows. `X` and `y` are indexed by example."""

    is_paired = False  # its run is one of a disjoint pair

    def __init__(self, X, y, training, evaluation, **options):
        learner = C45Classifier(**options).fit(X.loc[training], y.loc[training])
        self.root = learner.to_dict()
        paths = leaf_paths(self.root)
        self.labelled = len(training)
        self.depths = [len(path) for path in paths]
        self.tests = [without_implied(path) for path in paths]
        rows = X.loc[evaluation].to_dict("records")
        points = [point_inside(tests) for tests in self.tests]
        predicted = learner.predict(pd.DataFrame(rows + points, columns=X.columns)).tolist()
        self.predicted, self.classes = predicted[: len(rows)], predicted[len(rows) :]
        self.actual = y.loc[evaluation].tolist()
        self.seen = sorted(set(self.actual))
        self.leaf_of = [self._leaf_of(row, paths) for row in rows]
        numeric = X.select_dtypes("number")
        self.spans = {n: as_decimal(X[n].max()) - as_decimal(X[n].min()) for n in numeric}

    @staticmethod
    def _leaf_of(row, paths):
        for leaf, path in enumerate(paths):
            if all(passes(row[name], op, bound) for name, op, bound in path):
                return leaf
        return None

    @property
    def error(self):
        return mean(Fraction(p != a) for p, a in zip(self.predicted, self.actual, strict=True))

    @property
    def is_one_class(self):
        return len(set(self.predicted)) == 1

    @cache  # noqa: B019
    def sklearn_score(self, statistic, classes=None):
        """Compute a per-class statistic with scikit-learn, as a mean over `classes` if given."""
        if statistic == "balanced-error":
            return 1 - recall_score(self.actual, self.predicted, average="macro", labels=self.seen)
        scorer = {"recall": recall_score, "precision": precision_score, "f1": f1_score}[statistic]
        labels = list(classes or ()) or ([self.rare] if len(self.seen) == 2 else self.seen)
        return scorer(self.actual, self.predicted, average="macro", labels=labels, zero_division=0)

    @property
    def size(self):
        return Fraction(len(self.tests))


@cache
def least_epsilon(a, leaf_a, b, leaf_b):
    """Return the least epsilon at which two regions are equivalent, or infinity."""
    tests_a, tests_b = a.tests[leaf_a], b.tests[leaf_b]
    if a.classes[leaf_a] != b.classes[leaf_b] or tests_a.keys() != tests_b.keys():
        return math.inf
    needed = [
        math.inf if op == "=" else abs(bound - tests_b[name, op]) * 100 / a.spans[name]
        for (name, op), bound in tests_a.items()
        if bound != tests_b[name, op]
    ]
    return max(needed, default=0)


def routed_in_both(a, b):
    return [pair for pair in zip(a.leaf_of, b.leaf_of, strict=True) if None not in pair]


def region_hits(a, b, epsilon):
    epsilon = Fraction(str(epsilon))
    return sum(least_epsilon(a, i, b, j) <= epsilon for i, j in routed_in_both(a, b))


def within_class(a, b, epsilon, label):
    """Return the region stability on one class, or None if both trees route none of its rows."""
    pairs = [
        (i, j)
        for i, j, actual in zip(a.leaf_of, b.leaf_of, a.actual, strict=True)
        if actual == label and None not in (i, j)
    ]
    if not pairs:
        return None
    hits = sum(least_epsilon(a, i, b, j) <= Fraction(str(epsilon)) for i, j in pairs)
    return Fraction(0 if a.is_one_class or b.is_one_class else hits, len(pairs))


@cache
def similarity(a, b, measure, epsilon=None):
    if measure == "rare-region":
        return within_class(a, b, epsilon, a.rare)
    if measure == "balanced-region":
        shares = [within_class(a, b, epsilon, label) for label in a.seen]
        return mean(share for share in shares if share is not None)
    if measure == "region":
        return Fraction(region_hits(a, b, epsilon), len(routed_in_both(a, b)))
    count = len(a.predicted)
    same = Fraction(sum(p == q for p, q in zip(a.predicted, b.predicted, strict=True)), count)
    if measure == "agreement":
        return same
    others = Counter(b.predicted)
    chance = Fraction(sum(others[label] for label in a.predicted), count**2)
    return (same - chance) / (1 - chance) if chance < 1 else Fraction(0)


def curve(runs, statistic, *measure):
    """Return {iteration: score}, where `runs` holds each run's trees in order."""
    last = len(runs[0]) - 1
    points = {}
    for i in range(last + 1):
        if statistic in ("error", "size"):
            values = [getattr(run[i], statistic) for run in runs]
        elif statistic in OF_CLASSES:
            values = [Fraction(run[i].sklearn_score(statistic)) for run in runs]
        elif statistic == "prevstab":
            values = [similarity(run[i], run[i - 1], *measure) for run in runs if i > 0]
        elif statistic == "finalstab":
            values = [similarity(run[i], run[last], *measure) for run in runs if i < last]
        else:
            pairs = (
                zip(runs[::2], runs[1::2], strict=True)
                if runs[0][0].is_paired
                else combinations(runs, 2)
            )
            values = [similarity(a[i], b[i], *measure) for a, b in pairs]
        if values:
            points[i + 1] = mean(values)
    return points


def weighted_average(points):
    n = len(points)
    return sum(Fraction(2 * i, n * (n + 1)) * s for i, s in enumerate(points.values(), 1))


def figures(runs, *what):
    """Return the curve, with its weighted average under the key None."""
    points = curve(runs, *what)
    return points | {None: weighted_average(points)} if points else {}


def with_errors(runs, statistic, *measure):
    """Return {iteration or None: (score, standard error)}. Too few runs give an error of None."""
    if statistic == "runstab" and runs[0][0].is_paired:
        parts, factor = [runs[r : r + 2] for r in range(0, len(runs), 2)], math.sqrt(2 / len(runs))
    elif statistic == "runstab":
        parts = [runs[:r] + runs[r + 1 :] for r in range(len(runs))]
        # The jackknife's variance is (n - 1) / n times the sum of squared deviations.
        factor = (len(runs) - 1) / math.sqrt(len(runs))
    else:
        parts, factor = [[run] for run in runs], 1 / math.sqrt(len(runs))
    partial = [found for part in parts if part and (found := figures(part, statistic, *measure))]
    return {
        key: (score, factor * stdev(p[key] for p in partial) if len(partial) > 1 else None)
        for key, score in figures(runs, statistic, *measure).items()
    }
