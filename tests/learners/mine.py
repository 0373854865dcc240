"""A user's own file, as `--learner mine:shallow` finds it."""

import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from alstab import Learner, Sampler

shallow = DecisionTreeClassifier(max_depth=2)


class Median(Learner):
    """One test, at the median of the first column."""

    name = "median"

    def grow(self, sample):
        column = sample.X.iloc[:, 0]
        is_low = (column <= column.median()).to_numpy()
        sides = [{"class": pd.Series(sample.y[side]).mode()[0]} for side in (is_low, ~is_low)]
        return {"attribute": column.name, "threshold": column.median(), "children": sides}


class Dummies(Learner):
    name = "dummies"

    def grow(self, sample):
        tree = DecisionTreeClassifier(max_depth=3, random_state=sample.seed)
        return tree.fit(pd.get_dummies(sample.X), sample.y, sample_weight=sample.weights)


class Largest(Sampler):
    name = "largest"

    def score(self, state):
        return state.cells[state.pool, 0]
