"""A kept model as a fitted scikit-learn classifier."""

import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from alstab.arrays import Array
from alstab.data.columns.values import typed_classes
from alstab.data.matching import match
from alstab.data.readers.text import read_text
from alstab.errors import AlstabError, AlstabWarning
from alstab.estimators.tree_classifier import TreeClassifier
from alstab.kernels.regions import regions_of
from alstab.models.expression import case_expression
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
        model._adopt(kept.tree, typed_classes(kept.tree.classes))
        return model

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if not vars(self._kept.tree):  # pickled when that was a tuple, which comes back empty
            self._kept = replace(self._kept, tree=self._portable())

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
        regions = regions_of(self._tree, self._scheme).items()
        return case_expression(self._kept, {self._kept.rules[leaf]: one for leaf, one in regions})

    def to_json(self) -> str:
        """The text that `load_model` reads."""
        return self._kept.to_json()

    def _cells(self, X: Any) -> Array:
        matched = match(X, self._kept.plan(labelled=False))
        for note in matched.notes:
            warnings.warn(note, AlstabWarning, stacklevel=4)
        return self._kept.without_unseen(matched.dataset.cells)


def load_model(path: str | os.PathLike[str]) -> Model:
    """The model in a file from `alstab show --model NAME --as json`. It needs no warehouse."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise AlstabError(f"There is no file {file}.")
    return Model.of(from_json(read_text(file, None, []), str(file)))
