"""Unpruned trees against a plain recursive learner that tries every test. No C4.5 has DKM."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from alstab import C45Classifier

MIN_CASES = 6
ROUNDING = 1e-6


def dkm(totals):
    return math.sqrt(2 * totals[0] * totals[1]) / totals.sum()


def entropy(totals):
    return -sum(share * math.log2(share) for share in totals / totals.sum() if share > 0)


class PlainLearner:
    """Every row has a weight at every node; 0 if it does not come there."""

    def __init__(self, X, y, criterion, gain_ratio=False, dkm_penalty=1):
        self.X, self.y, self.gain_ratio, self.penalty = X, y, gain_ratio, dkm_penalty
        self.impurity = {"dkm": dkm, "entropy": entropy}[criterion]

    def totals(self, weights):
        return np.bincount(self.y, weights)

    def scored(self, weights, masks, cost=0):
        """The net gain and the split information."""
        known, parts = weights * sum(masks), [weights * mask for mask in masks]
        before, *after = (
            w.sum() and w.sum() * self.impurity(self.totals(w)) for w in [known, *parts]
        )
        sizes = np.array([(weights - known).sum(), *(part.sum() for part in parts)])
        return (before - sum(after) - cost) / weights.sum(), entropy(sizes)

    def candidate(self, name, weights):
        """(gain, split information, threshold, branches) of the attribute's best test, or None."""
        if self.X[name].dtype == "category":
            masks = [(self.X[name] == value).to_numpy() for value in self.X[name].cat.categories]
            if sum(weights[mask].sum() >= MIN_CASES for mask in masks) < 2:
                return None
            return *self.scored(weights, masks), None, masks
        column = self.X[name].to_numpy()
        is_known = (weights > 0) & ~np.isnan(column)
        side = max(MIN_CASES, 0.1 * weights[is_known].sum() / len(self.totals(weights)))
        tests = []
        for low, high in pairwise(np.unique(column[is_known])):
            threshold = column[column <= (low + high) / 2].max()
            masks = [column <= threshold, column > threshold]
            if min(weights[mask].sum() for mask in masks) >= side:
                tests.append((threshold, masks))
        cost = self.penalty * math.log2(len(tests) or 1)
        scored = [(*self.scored(weights, test[1], cost), *test) for test in tests]
        return first_best([test for test in scored if test[0] > ROUNDING], lambda test: test[0])

    def grow(self, weights, inherited=None):
        """The tree, as (attribute, threshold, children) or a class, and its training errors."""
        totals = self.totals(weights)
        label = totals.argmax() if totals.any() else inherited
        errors = totals.sum() - totals.max()
        tests = {
            name: test for name in self.X if errors and (test := self.candidate(name, weights))
        }
        if not tests:
            return label, errors
        if self.gain_ratio:
            least = np.mean([test[0] for test in tests.values()]) - 0.001
            eligible = [name for name in tests if tests[name][0] >= least]
            name = first_best(eligible, lambda name: tests[name][0] / tests[name][1])
        else:
            name = first_best(list(tests), lambda name: tests[name][0])
        *_, threshold, masks = tests[name]
        known = weights * sum(masks)
        shares = [weights[mask].sum() / known.sum() for mask in masks]
        children, child_errors = zip(
            *(
                self.grow(weights * mask + (weights - known) * share, label)
                for mask, share in zip(masks, shares, strict=True)
            ),
            strict=True,
        )
        if sum(child_errors) >= errors - 0.001:
            return label, errors
        return (name, threshold, children), sum(child_errors)


def first_best(items, score):
    best = max(map(score, items), default=0)
    return next((item for item in items if score(item) >= best - ROUNDING), None)


def shape(node):
    if "class" in node:
        return node["class"]
    children = node["children"] if "threshold" in node else node["children"].values()
    return node["attribute"], node.get("threshold"), tuple(map(shape, children))


def sample(seed, class_count, unknown_share):
    rng = np.random.default_rng(seed)
    cells = rng.integers([40, 12, 3, 4], size=(160, 4)).astype(float)
    signal = cells @ [1 / 40, 1 / 12, 0, 0] + (cells[:, 2] == 1) / 2 + rng.normal(0, 0.25, 160)
    y = np.digitize(signal, np.quantile(signal, np.arange(1, class_count) / class_count))
    cells[rng.random(cells.shape) < unknown_share] = np.nan
    return pd.DataFrame(cells, columns=list("abcd")).astype(dict.fromkeys("cd", "category")), y


@pytest.mark.parametrize("unknown_share", [0, 0.1])
@pytest.mark.parametrize(
    ("class_count", "options"),
    [
        (2, {"criterion": "dkm"}),
        (2, {"criterion": "dkm", "dkm_penalty": 0}),
        (2, {"criterion": "dkm", "dkm_penalty": 0.707}),
        (2, {"criterion": "dkm", "gain_ratio": True}),
        (3, {"criterion": "entropy", "gain_ratio": True}),
        (3, {"criterion": "entropy", "gain_ratio": False}),
    ],
    ids=str,
)
def test_the_tree_is_the_one_that_trying_every_test_gives(class_count, options, unknown_share):
    # With other seeds two cuts can tie exactly, and then float32 rounding decides, as in C4.5.
    for seed in range(3):
        X, y = sample(seed, class_count, unknown_share)
        tree = C45Classifier(min_cases=MIN_CASES, prune=False, **options).fit(X, y)
        assert tree.get_n_leaves() > 2
        assert shape(tree.to_dict()) == PlainLearner(X, y, **options).grow(np.ones(len(y)))[0]
