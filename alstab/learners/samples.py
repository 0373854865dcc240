"""Lets a user's learner work on DataFrames, and takes back the tree in whichever form it gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from alstab.data.frames import cells_frame, spelled
from alstab.errors import AlstabError, listing
from alstab.learners.cart import from_one_hot
from alstab.learners.learner import Learner, Sample
from alstab.learners.nested import from_dict
from alstab.learners.reshaping import weighed
from alstab.learners.settings import Settings
from alstab.trees.coding import CodedTable
from alstab.trees.compiling import Array
from alstab.trees.estimators.export import to_dict
from alstab.trees.portable import transplant
from alstab.trees.tree import Tree


class Estimator(Learner):
    """Any unfitted estimator that has `to_dict`, such as a `C45Classifier` with its own options."""

    def __init__(self, name: str, estimator: Any) -> None:
        self.name = name
        self.estimator = clone(estimator)

    def grow(self, sample: Sample) -> Any:
        estimator = clone(self.estimator)
        if estimator.get_params().get("random_state", 0) is None:
            estimator.set_params(random_state=sample.seed)
        return estimator.fit(sample.X, sample.y, sample_weight=sample.weights)


class SampleGrower:
    def __init__(self, learner: Learner, table: CodedTable, settings: Settings) -> None:
        self.data = table.coded
        self._learner = learner
        self._table = table
        self._settings = settings

    def fit(
        self,
        rows: Array,
        repeats: Array | None = None,
        *,
        pool: Array | None = None,
        previous: Tree | None = None,
        seed: int = 0,
    ) -> Tree:
        data, cells, attributes, classes = self._table
        weights = np.ones(len(rows)) if repeats is None else repeats.astype(np.float64)
        rows, weights = rows[weights > 0], weights[weights > 0]
        grown = self._learner.grow(
            Sample(
                X=cells_frame(cells[rows], attributes),
                y=np.array(classes, dtype=object)[data.labels[rows]],
                weights=weights.copy(),
                pool=cells_frame(cells[:0] if pool is None else cells[pool], attributes),
                previous=None if previous is None else to_dict(previous, data, attributes, classes),
                seed=seed % 2**32,
                settings=self._settings,
            )
        )
        if isinstance(grown, DecisionTreeClassifier):
            return self._from_scikit_learn(grown)
        nested = grown.to_dict() if hasattr(grown, "to_dict") else grown
        if not isinstance(nested, Mapping):
            raise AlstabError(
                f"The learner {self._learner.name!r} gave a {type(grown).__name__}. Its `grow` "
                "must return a fitted tree, or nested dictionaries as `to_dict()` gives them."
            )
        tree = transplant(from_dict(nested, attributes, classes), data, attributes, classes)
        return weighed(tree, data, rows, weights)

    def _from_scikit_learn(self, fitted: Any) -> Tree:
        meanings = {
            name if values is None else f"{name}_{value}": (
                position,
                -1 if values is None else code,
            )
            for position, (name, values) in enumerate(self._table.attributes)
            for code, value in enumerate(values or [""])
        }
        names = list(getattr(fitted, "feature_names_in_", ["its columns, which have no names"]))
        if strange := [name for name in names if name not in meanings]:
            raise AlstabError(
                f"The tree of the learner {self._learner.name!r} uses {listing(strange)}. Fit it "
                "on `sample.X`, or on `pandas.get_dummies(sample.X)` if a column is nominal."
            )
        classes = [spelled(name) for name in fitted.classes_]
        return from_one_hot(fitted, [meanings[name] for name in names], classes, self._table)
