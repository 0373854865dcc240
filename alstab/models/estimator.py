"""A stored model as a fitted scikit-learn classifier."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score

from alstab.arrays import Array
from alstab.data.load import match
from alstab.data.options import Reading
from alstab.data.readers.grid import read_text
from alstab.data.schema import InputSchema
from alstab.data.values import typed_classes
from alstab.errors import AlstabError, AlstabWarning
from alstab.estimators.tree_classifier import TreeClassifier
from alstab.models.sql_export import model_sql
from alstab.models.version import ModelVersion, from_json


class Model(TreeClassifier):
    """One version of a model, from `Warehouse.model` or `load_model`.

    It finds its columns in `X` by name, and reads their values as they were read in fitting.
    """

    _version: ModelVersion

    @classmethod
    def of(cls, version: ModelVersion) -> Self:
        """Wrap a version as a fitted classifier."""
        model = cls()
        model._version = version
        tree = replace(version.tree, predicted=version.decided)
        return model._adopt(tree, typed_classes(tree.classes))

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_kept" in state:  # its name before release 2.0
            state["_version"] = state.pop("_kept")
        if "habits" in (fields := vars(state["_version"])):  # as release 1.1 called it
            fields["table_format"] = fields.pop("habits")
        super().__setstate__(state)
        if not vars(self._version.tree):  # pickled when that was a tuple, which comes back empty
            self._version = replace(self._version, tree=self._portable())

    def fit(self, X: Any, y: Any) -> Self:
        raise AlstabError(
            "A kept model is already fitted. `Warehouse.update` makes its next version."
        )

    def predict(self, X: Any) -> Array:
        """Return each row's class. With a budget or a cost, a flagged row is positive."""
        predicted: Array = self._classes[self._version.score(self._cells(X)).predicted]
        return predicted

    def predict_proba(self, X: Any) -> Array:
        """Return (rows, classes): the shares of the training rows under each row's rule."""
        return self._sort_class_columns(self._version.score(self._cells(X)).probabilities)

    def rules(self, X: Any) -> Array:
        """Return each row's rule number, or 0 if it meets an unknown value."""
        return self._version.score(self._cells(X)).rules

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, with each label taken for its class as in `evaluate`."""
        target = self._version.target
        column = pd.Series(np.ravel(y) if np.ndim(y) > 1 else y).reset_index(drop=True)
        labels = column.to_frame(target.name)
        read = match(labels, InputSchema((), target, self._version.table_format), Reading()).dataset
        actual = np.take([*self._version.with_labels(read.classes)[1], -1], read.labels)
        predicted = self._version.score(self._cells(X)).predicted
        return float(accuracy_score(actual, predicted, sample_weight=sample_weight))

    def to_sql(self, dialect: str | None = None, table: str | None = None) -> str:
        """Return what `alstab show --as sql` prints, with the same `dialect` and `table`."""
        return model_sql(self._version, dialect, table)

    def to_json(self) -> str:
        """Return the text that `load_model` reads."""
        return self._version.to_json(is_export=True)

    def _cells(self, X: Any) -> Array:
        matched = match(X, self._version.input_schema(labelled=False), Reading())
        for note in matched.notes:
            warnings.warn(note, AlstabWarning, stacklevel=4)
        return self._version.without_unseen(matched.dataset.cells)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Load a file from `alstab show --model NAME --as json`. That needs no warehouse."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise AlstabError(f"There is no file {file}.")
    return Model.of(from_json(read_text(file, None, []), str(file)))
