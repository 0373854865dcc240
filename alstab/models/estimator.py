"""A kept model as a fitted scikit-learn classifier."""

import os
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from alstab.data.matching import match
from alstab.data.readers.text import read_text
from alstab.errors import AlstabError, AlstabWarning
from alstab.models.expression import case_expression
from alstab.models.kept import Kept, from_json
from alstab.trees.compiling import Array
from alstab.trees.estimators.tree_classifier import TreeClassifier


class Model(TreeClassifier):
    """One version of a model, from `Warehouse.model` or `load_model`.

    It finds its columns in `X` by name, and reads their values as they were read in fitting.
    """

    _kept: Kept

    @classmethod
    def of(cls, kept: Kept) -> Self:
        model = cls()
        model._kept = kept
        model._adopt(kept.tree, typed_classes(kept.tree.classes))
        return model

    def fit(self, X: Any, y: Any) -> Self:
        raise AlstabError(
            "A kept model is already fitted. `Warehouse.update` makes its next version."
        )

    def predict_proba(self, X: Any) -> Array:
        """(rows, classes): each class's share of the training rows under the row's rule."""
        return self._by_sorted_class(self._kept.score(self._cells(X)).probabilities)

    def rules(self, X: Any) -> Array:
        """Each row's rule, or 0 if it meets an unknown value."""
        return self._kept.score(self._cells(X)).rules

    def to_sql(self) -> str:
        """The model as one CASE expression."""
        return case_expression(self._kept)

    def to_json(self) -> str:
        """The text that `load_model` reads."""
        return self._kept.to_json()

    def _cells(self, X: Any) -> Array:
        kept = self._kept
        matched = match(X, kept.tree.attributes, kept.habits, needed=kept.tested_columns)
        for note in matched.notes:
            warnings.warn(note, AlstabWarning, stacklevel=4)
        return kept.without_unseen(matched.cells)


def load_model(path: str | os.PathLike[str]) -> Model:
    """The model in a file from `alstab show --model NAME --as json`. It needs no warehouse."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise AlstabError(f"There is no file {file}.")
    return Model.of(from_json(read_text(file, None, []), str(file)))


def typed_classes(classes: Sequence[str]) -> Array:
    """Whole numbers and truth values as pandas would read them, so that they equal the labels."""
    if set(classes) == {"True", "False"}:
        return np.array([name == "True" for name in classes])
    if all(re.fullmatch("0|-?[1-9][0-9]{0,17}", name) for name in classes):
        return np.array(list(map(int, classes)))
    return np.array(classes, dtype=object)
