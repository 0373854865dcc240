"""scikit-learn's classifiers in a study: a user's own, and two baselines.

Each fit is seeded and kept to one thread. Importing this module takes seconds.
"""

import re
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from alstab.arrays import Array
from alstab.data.frames import cells_frame
from alstab.data.values import typed_classes
from alstab.errors import AlstabWarning
from alstab.learners.learner import Classifier, Predictions, Size
from alstab.learners.settings import Settings
from alstab.plugins import settings_for
from alstab.trees.coding import LARGEST, CodedTable

# Guesses, in cells read, at a classifier of which nothing is known.
_COST_OF_A_CELL = 30
_COST_OF_A_FIT = 2e6
_NOT_A_NUMBER = re.compile("could not convert|Cannot cast (object|str)|contains NaN")

_SCORE_METHODS = ("predict_proba", "decision_function")

_warned: set[str] = set()
# NumPy's global seed, the thread limits and the warnings are the process's, and Dask uses threads.
_PROCESS_LOCK = threading.Lock()

_MAX_CATEGORIES = 250  # of a nominal column; the rarer ones count as one


class ScikitLearn(Classifier, ABC):
    """Fits a new scikit-learn estimator for each fold."""

    # scikit-learn's global settings, which a user's file may change and a worker would lack.
    config: Mapping[str, Any] = {"transform_output": "default"}

    @abstractmethod
    def make_estimator(self, table: CodedTable, settings: Settings, train: Array) -> Any:
        """Return an unfitted estimator for the rows `train`."""

    def inputs(self, table: CodedTable, rows: Array) -> Any:
        """Return `X` for these rows."""
        return cells_frame(table.cells[rows], table.attributes)

    def fit_size(self, shape: tuple[int, ...], settings: Settings) -> Size:
        return Size(0, _COST_OF_A_CELL * shape[1] + _COST_OF_A_FIT / shape[0])

    def predict_held_out(
        self, table: CodedTable, settings: Settings, train: Array, test: Array, rng: Generator
    ) -> Predictions:
        estimator = _set_jobs_and_seeds(self.make_estimator(table, settings, train), rng)
        labels = typed_classes(table.classes, truths=False)  # for `class_weight` and such
        codes = table.coded.labels[train]
        if type(_last_step(estimator)).__module__.startswith("xgboost"):
            seen, declared = np.unique(codes), range(len(labels))  # it takes only 0 to k - 1
            labels = np.where(np.isin(declared, seen), seen.searchsorted(declared), -1)
        with _isolated(self.name, rng), config_context(**self.config):
            estimator.fit(self.inputs(table, train), labels[codes])
            X = self.inputs(table, test)
            if getattr(last := _last_step(estimator), "decision_function_shape", None) == "ovo":
                last.decision_function_shape = "ovr"  # a score for each class, and not each pair
            predicted = _class_codes(estimator.predict(X), labels)
            method = next((name for name in _SCORE_METHODS if hasattr(estimator, name)), None)
            scores = np.asarray(getattr(estimator, method)(X)) if method else np.empty(0)
        if len(predicted) != len(test):
            raise ValueError(f"it gave {len(predicted)} predictions for {len(test)} rows")
        columns = _class_codes(getattr(estimator, "classes_", np.unique(labels[codes])), labels)
        return _with_scores(predicted, scores, columns, len(labels), method != "predict_proba")


class UserClassifier(ScikitLearn):
    """A user's estimator. It gets a DataFrame, whose nominal columns are categoricals."""

    def __init__(self, name: str, estimator: Any) -> None:
        self.name, self._estimator = name, clone(estimator, safe=False)
        self.config = get_config()
        # How many threads it was told to use changes no result.
        self.fingerprinted = _set_jobs_and_seeds(clone(estimator, safe=False), None)

    def make_estimator(self, table: CodedTable, settings: Settings, train: Array) -> Any:
        return clone(self._estimator, safe=False)

    def inputs(self, table: CodedTable, rows: Array) -> Any:
        """Return `X`. A bare tree cannot take nominal columns, so it gets them one-hot."""
        frame = super().inputs(table, rows)
        is_bare_tree = isinstance(self._estimator, DecisionTreeClassifier)
        return pd.get_dummies(frame) if is_bare_tree else frame

    def predict_held_out(
        self, table: CodedTable, settings: Settings, train: Array, test: Array, rng: Generator
    ) -> Predictions:
        try:
            return super().predict_held_out(table, settings, train, test, rng)
        except ValueError as error:
            if not _NOT_A_NUMBER.search(str(error)):
                raise
            raise ValueError(
                f"{str(error).splitlines()[0].rstrip('.')}. A classifier gets nominal columns as "
                "categoricals and unknown values as NaN: put a OneHotEncoder and a SimpleImputer "
                "before it, in a pipeline."
            ) from None


class _Baseline(ScikitLearn):
    """A built-in rival from scikit-learn, made to take nominal columns and unknown values."""

    optional_settings = ("balance",)

    @abstractmethod
    def pipeline(self, nominal: Array, numeric: Array, class_weight: str | None) -> Any:
        """Return an estimator for the columns at the indexes `nominal` and `numeric`."""

    def inputs(self, table: CodedTable, rows: Array) -> Array:
        """Return the cells. A number that is infinite, or nearly so, counts as unknown."""
        cells = table.cells[rows]
        return np.where(np.abs(cells) < LARGEST, cells, np.nan)

    def make_estimator(self, table: CodedTable, settings: Settings, train: Array) -> Any:
        is_used = ~np.isnan(self.inputs(table, train)).all(axis=0)
        if not is_used.any() or np.ptp(table.coded.labels[train]) == 0:
            return DummyClassifier()
        is_nominal = np.array([values is not None for _, values in table.attributes])
        return self.pipeline(
            np.flatnonzero(is_used & is_nominal),
            np.flatnonzero(is_used & ~is_nominal),
            "balanced" if settings_for(self, settings).balance else None,
        )


class Logistic(_Baseline):
    """Logistic regression. An unknown number becomes the median, and is marked in a new column."""

    name = "logistic"

    def pipeline(self, nominal: Array, numeric: Array, class_weight: str | None) -> Any:
        values = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=_MAX_CATEGORIES)
        numbers = make_pipeline(
            SimpleImputer(strategy="median", add_indicator=True), StandardScaler()
        )
        return make_pipeline(
            make_column_transformer((values, nominal), (numbers, numeric)),
            LogisticRegression(max_iter=1000, class_weight=class_weight),
        )


class GradientBoosting(_Baseline):
    """Histogram gradient boosting, without early stopping, which needs two rows of each class."""

    name = "gradient-boosting"

    def pipeline(self, nominal: Array, numeric: Array, class_weight: str | None) -> Any:
        values = OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=_MAX_CATEGORIES
        )
        return make_pipeline(
            make_column_transformer((values, nominal), ("passthrough", numeric)),
            HistGradientBoostingClassifier(
                categorical_features=np.arange(len(nominal) + len(numeric)) < len(nominal),
                early_stopping=False,
                class_weight=class_weight,
            ),
        )


def _with_scores(
    predicted: Array, scores: Array, columns: Array, class_count: int, are_scores: bool
) -> Predictions:
    """Check an estimator's probabilities or scores, and give them a column for every class.

    `columns` holds the class code of each column of `scores`. Unusable scores are dropped.
    """
    if are_scores and scores.shape == predicted.shape:
        scores = np.column_stack([-scores, scores])
    is_valid = scores.shape == (len(predicted), len(columns)) and np.isfinite(scores).all()
    if not are_scores:
        if not (is_valid and scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1, atol=1e-3)):
            raise ValueError("predict_proba must give each row a share for each class, in all 1")
    elif not is_valid or (
        len(columns) != 2 and (columns[scores.argmax(axis=1)] == predicted).mean() <= 0.8
    ):
        return Predictions(predicted, None)
    by_class = np.full((len(predicted), class_count), scores.min() if are_scores else 0, float)
    by_class[:, columns] = scores
    return Predictions(predicted, by_class, are_scores)


def _class_codes(found: Any, labels: Array) -> Array:
    """Return the index in `labels` of each class that an estimator named."""
    codes = {label: code for code, label in enumerate(labels.tolist())}
    try:
        return np.array([codes[label] for label in np.ravel(found).tolist()], dtype=np.int64)
    except KeyError as label_error:
        raise ValueError(f"it predicted {label_error}, which is not a class") from None


def _last_step(estimator: Any) -> Any:
    """Return the estimator that predicts, inside any pipelines and fitted searches."""
    if hasattr(estimator, "best_estimator_"):
        return _last_step(estimator.best_estimator_)
    return _last_step(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def _set_jobs_and_seeds(estimator: Any, rng: Generator | None) -> Any:
    """Set one job, since the folds already fill the cores, and a seed wherever there is none.

    Without `rng`, it only resets the jobs to None.
    """
    settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
    changes: dict[str, int | None] = {}
    for path, value in sorted(settings.items()):
        owner, _, name = path.rpartition("__")
        # To other libraries than scikit-learn, None may mean all the cores.
        is_foreign = not type(settings.get(owner, estimator)).__module__.startswith("sklearn")
        if name == "n_jobs" and (value is not None or is_foreign):
            changes[path] = 1 if rng else None
        elif name == "random_state" and value is None and rng:
            changes[path] = int(rng.integers(2**31))
    if changes:
        estimator.set_params(**changes)
    return estimator


@contextmanager
def _isolated(name: str, rng: Generator) -> Iterator[None]:
    """Keep a fit to one thread, seed NumPy's global generator, and pass each warning on once.

    The seed is for what `get_params` misses, such as shuffled folds.
    """
    with _PROCESS_LOCK, threadpool_limits(1):
        state = np.random.get_state()
        np.random.seed(rng.integers(2**31))
        try:
            with warnings.catch_warnings(record=True) as caught:
                yield
        finally:
            np.random.set_state(state)
            for text in {f"{name} warns: {warning.message}" for warning in caught} - _warned:
                _warned.add(text)
                warnings.warn(text, AlstabWarning, stacklevel=1)
