"""Learners that wrap an estimator: scikit-learn's tree, or one that has `to_dict`."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from alstab.arrays import Array
from alstab.learners.learner import Learner, Sample
from alstab.learners.settings import Settings
from alstab.trees.coding import LARGEST, CodedTable
from alstab.trees.formats import ColumnOrigin, from_one_hot
from alstab.trees.tree import Grower, Tree

# A sparse matrix is slower, and is used only where a dense one would be this many times the data.
_SPARSE_FROM = 20


# The names of these two classes and of their attributes are part of stored fingerprints.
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


class ScikitLearnTree(Estimator):
    """A user's unfitted tree. Unless it has a `random_state`, it gets one from the study's seed."""

    def on(self, table: CodedTable, settings: Settings) -> Grower:
        return _OneHotGrower(self.estimator, table)


class Cart(Learner):
    """scikit-learn's tree with its defaults: Gini's impurity, and no pruning."""

    name = "cart"

    def on(self, table: CodedTable, settings: Settings) -> Grower:
        min_leaf = settings.min_cases if settings.min_cases > Settings.min_cases else 1
        return _OneHotGrower(DecisionTreeClassifier(min_samples_leaf=min_leaf), table)


class _OneHotGrower:
    """Fits a scikit-learn tree, with the nominal columns one-hot."""

    def __init__(self, estimator: Any, table: CodedTable) -> None:
        self.data, self._estimator, self._table = table.coded, estimator, table

    def fit(self, rows: Array, weights: Array | None = None, *, seed: int = 0, **_: Any) -> Tree:
        if weights is not None and (weights == np.round(weights)).all():
            # `min_samples_leaf` counts rows, whatever they weigh.
            rows, weights = np.repeat(rows, weights.astype(np.intp)), None
        estimator = clone(self._estimator)
        if estimator.random_state is None:
            estimator.random_state = seed % 2**32
        if isinstance(estimator.class_weight, dict):
            by_name = {str(name): weight for name, weight in estimator.class_weight.items()}
            named = enumerate(self._table.classes)
            estimator.class_weight = {code: by_name.get(name, 1) for code, name in named}
        columns, origins = self._one_hot(self._table.cells[rows])
        estimator.fit(columns, self.data.labels[rows], sample_weight=weights)
        classes = [self._table.classes[code] for code in estimator.classes_]
        return from_one_hot(estimator, origins, classes, self._table)

    def _one_hot(self, cells: Array) -> tuple[Any, list[ColumnOrigin]]:
        """Return a matrix to fit on, and the origin of each of its columns.

        Only the values that occur get a column. An unknown value is 0 in all of them.
        """
        origins: list[ColumnOrigin] = []
        indices = np.zeros(cells.shape, dtype=np.int32)
        for position, is_nominal in enumerate(self.data.is_nominal):
            indices[:, position] = len(origins)
            present = [-1]
            if is_nominal:
                column = cells[:, position]
                known = np.nan_to_num(column, nan=np.nanmin(column, initial=0))
                values, ranks = np.unique(known, return_inverse=True)
                indices[:, position] += ranks
                present = values.astype(int).tolist()
            origins += [(position, value) for value in present]
        entries = np.where(self.data.is_nominal, ~np.isnan(cells), cells.clip(-LARGEST, LARGEST))
        starts = np.arange(0, cells.size + 1, cells.shape[1], dtype=np.int32)
        parts = entries.ravel().astype(np.float32), indices.ravel(), starts
        columns = sparse.csr_matrix(parts, (len(cells), len(origins)))
        is_wide = len(origins) > _SPARSE_FROM * cells.shape[1] and not np.isnan(entries).any()
        return (columns.tocsc() if is_wide else columns.toarray()), origins
