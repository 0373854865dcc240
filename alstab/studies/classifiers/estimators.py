"""Any scikit-learn classifier or pipeline, seeded and kept to one thread."""

import re
import threading
import warnings
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from alstab.arrays import Array
from alstab.data.columns.values import typed_classes
from alstab.data.frames import cells_frame
from alstab.errors import AlstabWarning
from alstab.studies.classifiers.classifier import Classifier, Predictions, Task

# Guesses, in cells read, at a classifier of which nothing is known.
_COST_OF_A_CELL = 30
_COST_OF_A_FIT = 2e6
_NOT_A_NUMBER = re.compile("could not convert|Cannot cast (object|str)|contains NaN")

_CHANCES = ("predict_proba", "decision_function")

_warned: set[str] = set()
# NumPy's global seed, the thread limits and the warnings are the process's, and Dask uses threads.
_ALONE = threading.Lock()


class ScikitLearn(Classifier):
    # scikit-learn's global settings, which a user's file may change and a worker would lack.
    config: Mapping[str, Any] = {"transform_output": "default"}

    @abstractmethod
    def fresh(self, task: Task, training: Array) -> Any:
        """An unfitted estimator."""

    def inputs(self, task: Task, rows: Array) -> Any:
        return cells_frame(task.dataset.cells[rows], task.dataset.attributes)

    def effort(self, task: Task) -> tuple[int, float]:
        dataset = task.dataset
        return 0, _COST_OF_A_CELL * len(dataset.attributes) + _COST_OF_A_FIT / len(dataset)

    def predict(self, task: Task, training: Array, held: Array, rng: Generator) -> Predictions:
        estimator = _tamed(self.fresh(task, training), rng)
        labels = typed_classes(task.dataset.classes, truths=False)  # for `class_weight` and such
        codes = task.dataset.labels[training]
        if type(_last_step(estimator)).__module__.startswith("xgboost"):
            seen = np.unique(codes)  # it takes no classes but 0 to k - 1
            labels = np.where(
                np.isin(range(len(labels)), seen), seen.searchsorted(range(len(labels))), -1
            )
        with (
            _ALONE,
            threadpool_limits(1),
            config_context(**self.config),
            _numpy_seeded(rng),
            _warning_once(self.name),
        ):
            estimator.fit(self.inputs(task, training), labels[codes])
            X = self.inputs(task, held)
            if getattr(last := _last_step(estimator), "decision_function_shape", None) == "ovo":
                last.decision_function_shape = "ovr"  # a score for each class, and not each pair
            predicted = _codes(estimator.predict(X), labels)
            method = next((name for name in _CHANCES if hasattr(estimator, name)), None)
            given = np.asarray(getattr(estimator, method)(X)) if method else np.empty(0)
        if len(predicted) != len(held):
            raise ValueError(f"it gave {len(predicted)} predictions for {len(held)} rows")
        columns = _codes(getattr(estimator, "classes_", np.unique(labels[codes])), labels)
        if (are_scores := method != _CHANCES[0]) and given.shape == (len(held),):
            given = np.column_stack([-given, given])
        fits = given.shape == (len(held), len(columns)) and np.isfinite(given).all()
        # Three classes have three pairs too, but scores of pairs do not point at the prediction.
        if are_scores and not (
            fits
            and (len(columns) == 2 or (columns[given.argmax(axis=1)] == predicted).mean() > 0.8)
        ):
            return Predictions(predicted, None)
        if not (
            are_scores
            or (fits and given.min() >= 0 and np.allclose(given.sum(axis=1), 1, atol=1e-3))
        ):
            raise ValueError("predict_proba must give each row a share for each class, in all 1")
        probabilities = np.full((len(held), len(labels)), given.min() if are_scores else 0, float)
        probabilities[:, columns] = given
        return Predictions(predicted, probabilities, are_scores)


class Own(ScikitLearn):
    """A user's. It gets a DataFrame, whose nominal columns are categoricals."""

    def __init__(self, name: str, estimator: Any) -> None:
        self.name, self._estimator = name, clone(estimator, safe=False)
        self.config = get_config()
        # How many threads it was told to use changes no result.
        self.fingerprinted = _tamed(clone(estimator, safe=False), None)

    def fresh(self, task: Task, training: Array) -> Any:
        return clone(self._estimator, safe=False)

    def inputs(self, task: Task, rows: Array) -> Any:
        """A bare tree has no way to take names, and gets them one-hot."""
        frame = super().inputs(task, rows)
        return (
            pd.get_dummies(frame) if isinstance(self._estimator, DecisionTreeClassifier) else frame
        )

    def predict(self, task: Task, training: Array, held: Array, rng: Generator) -> Predictions:
        try:
            return super().predict(task, training, held, rng)
        except ValueError as error:
            if not _NOT_A_NUMBER.search(str(error)):
                raise
            raise ValueError(
                f"{str(error).splitlines()[0].rstrip('.')}. A classifier gets nominal columns as "
                "categoricals and unknown values as NaN: put a OneHotEncoder and a SimpleImputer "
                "before it, in a pipeline."
            ) from None


def _last_step(estimator: Any) -> Any:
    """What predicts, inside any pipelines and fitted searches."""
    if hasattr(estimator, "best_estimator_"):
        return _last_step(estimator.best_estimator_)
    return _last_step(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def _tamed(estimator: Any, rng: Generator | None) -> Any:
    """With one job, since the folds already fill the cores, and a seed wherever it lacks one."""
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
def _numpy_seeded(rng: Generator) -> Iterator[None]:
    """For what `get_params` does not reach, such as a search's shuffled folds."""
    state = np.random.get_state()
    np.random.seed(rng.integers(2**31))
    try:
        yield
    finally:
        np.random.set_state(state)


@contextmanager
def _warning_once(name: str) -> Iterator[None]:
    """A classifier that warns does so on every fold, and does not say who it is."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            yield
    finally:
        for text in {f"{name} warns: {warning.message}" for warning in caught} - _warned:
            _warned.add(text)
            warnings.warn(text, AlstabWarning, stacklevel=1)


def _codes(found: Any, labels: Array) -> Array:
    codes = {label: code for code, label in enumerate(labels.tolist())}
    try:
        return np.array([codes[label] for label in np.ravel(found).tolist()], dtype=np.int64)
    except KeyError as stray:
        raise ValueError(f"it predicted {stray}, which is not a class") from None
