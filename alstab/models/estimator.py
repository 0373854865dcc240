"""A kept model as a fitted scikit-learn classifier."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score

from alstab.arrays import Array
from alstab.data.columns.plan import Plan
from alstab.data.columns.values import typed_classes
from alstab.data.matching import match
from alstab.data.options import Reading
from alstab.data.readers.text import read_text
from alstab.errors import AlstabError, AlstabWarning
from alstab.estimators.tree_classifier import TreeClassifier
from alstab.models.expression import model_sql
from alstab.models.kept import Kept, from_json


class Model(TreeClassifier):
    """One version of a model, from `Warehouse.model` or `load_model`.

    It finds its columns in `X` by name, and reads their values as they were read in fitting.
    """

    _kept: Kept

    @classmethod
    def of(cls, kept: Kept) -> Self:
        model = cls()
        model._kept = kept
        model._adopt(replace(kept.tree, predicted=kept.decided), typed_classes(kept.tree.classes))
        return model

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if not vars(self._kept.tree):  # pickled when that was a tuple, which comes back empty
            self._kept = replace(self._kept, tree=self._portable())

    def fit(self, X: Any, y: Any) -> Self:
        raise AlstabError(
            "A kept model is already fitted. `Warehouse.update` makes its next version."
        )

    def predict(self, X: Any) -> Array:
        """Each row's class. With a budget or a cost, that is the positive one if it is flagged."""
        predicted: Array = self._classes[self._kept.score(self._cells(X)).predicted]
        return predicted

    def predict_proba(self, X: Any) -> Array:
        """(rows, classes): each class's share of the training rows under the row's rule."""
        return self._by_sorted_class(self._kept.score(self._cells(X)).probabilities)

    def rules(self, X: Any) -> Array:
        """Each row's rule, or 0 if it meets an unknown value."""
        return self._kept.score(self._cells(X)).rules

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of right answers, with each label taken for its class as in `evaluate`."""
        target = self._kept.target
        labels = pd.DataFrame(
            {target.name: pd.Series(np.ravel(y) if np.ndim(y) > 1 else y).reset_index(drop=True)}
        )
        read = match(labels, Plan((), target, self._kept.habits), Reading()).dataset
        actual = np.take([*self._kept.widened(read.classes)[1], -1], read.labels)
        return float(
            accuracy_score(
                actual, self._kept.score(self._cells(X)).predicted, sample_weight=sample_weight
            )
        )

    def to_sql(self, dialect: str | None = None, table: str | None = None) -> str:
        """What `alstab show --as sql` prints, with those of its flags."""
        return model_sql(self._kept, dialect, table)

    def to_json(self) -> str:
        """The text that `load_model` reads."""
        return self._kept.to_json(is_export=True)

    def _cells(self, X: Any) -> Array:
        matched = match(X, self._kept.plan(labelled=False), Reading())
        for note in matched.notes:
            warnings.warn(note, AlstabWarning, stacklevel=4)
        return self._kept.without_unseen(matched.dataset.cells)


def load_model(path: str | os.PathLike[str]) -> Model:
    """The model in a file from `alstab show --model NAME --as json`. It needs no warehouse."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise AlstabError(f"There is no file {file}.")
    return Model.of(from_json(read_text(file, None, []), str(file)))
