"""Two usual rivals from scikit-learn, made to take nominal columns and unknown values."""

from abc import abstractmethod
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from alstab.arrays import Array
from alstab.studies.classifiers.classifier import Task
from alstab.studies.classifiers.estimators import ScikitLearn
from alstab.trees.coding import LARGEST

_MOST_VALUES = 250  # of a nominal column; the rarer ones count as one


class _Baseline(ScikitLearn):
    heeds = ("balance",)

    @abstractmethod
    def pipeline(self, nominal: Array, numeric: Array, class_weight: str | None) -> Any: ...

    def inputs(self, task: Task, rows: Array) -> Array:
        """A number that is infinite, or nearly so, counts as unknown."""
        cells = task.dataset.cells[rows]
        return np.where(np.abs(cells) < LARGEST, cells, np.nan)

    def fresh(self, task: Task, training: Array) -> Any:
        is_used = ~np.isnan(self.inputs(task, training)).all(axis=0)
        if not is_used.any() or np.ptp(task.dataset.labels[training]) == 0:
            return DummyClassifier()
        is_nominal = np.array([values is not None for _, values in task.dataset.attributes])
        return self.pipeline(
            np.flatnonzero(is_used & is_nominal),
            np.flatnonzero(is_used & ~is_nominal),
            "balanced" if self.settings(task).balance else None,
        )


class Logistic(_Baseline):
    """An unknown number becomes the median, and is marked in a column of its own."""

    name = "logistic"

    def pipeline(self, nominal: Array, numeric: Array, class_weight: str | None) -> Any:
        values = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=_MOST_VALUES)
        numbers = make_pipeline(
            SimpleImputer(strategy="median", add_indicator=True), StandardScaler()
        )
        return make_pipeline(
            make_column_transformer((values, nominal), (numbers, numeric)),
            LogisticRegression(max_iter=1000, class_weight=class_weight),
        )


class GradientBoosting(_Baseline):
    """It never stops early, which needs two rows of each class and would begin at 10,000 rows."""

    name = "gradient-boosting"

    def pipeline(self, nominal: Array, numeric: Array, class_weight: str | None) -> Any:
        values = OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=_MOST_VALUES
        )
        return make_pipeline(
            make_column_transformer((values, nominal), ("passthrough", numeric)),
            HistGradientBoostingClassifier(
                categorical_features=np.arange(len(nominal) + len(numeric)) < len(nominal),
                early_stopping=False,
                class_weight=class_weight,
            ),
        )
