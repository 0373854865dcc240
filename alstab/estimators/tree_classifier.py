"""All that one fitted tree offers, whichever learner grew it."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from alstab.arrays import Array
from alstab.data.frames import spelled
from alstab.errors import AlstabError
from alstab.estimators import inspection
from alstab.estimators.base import CodingClassifier
from alstab.estimators.training import in_sorted_order
from alstab.kernels import predicting
from alstab.trees.coding import CodedTable
from alstab.trees.indented import to_text
from alstab.trees.nested import to_dict
from alstab.trees.portable import Portable, own_scheme, portable, transplant
from alstab.trees.tree import LEAF, Tree, training_errors


class TreeClassifier(CodingClassifier):
    """One decision tree. A subclass's `fit` calls `_training`, and sets `_tree`."""

    _tree: Tree

    def fit(self, X: Any, y: Any) -> Self:
        raise AlstabError("This tree was grown elsewhere, and has no learner to fit it again.")

    def predict(self, X: Any) -> Array:
        """The most probable class of each row. A tie goes to the first declared, or else sorted."""
        data, rows = self._code(X)
        predicted: Array = self._classes[predicting.predict(self._tree, data, rows)]
        return predicted

    def predict_proba(self, X: Any) -> Array:
        """(rows, classes). An unknown or undeclared value takes every branch of a test."""
        data, rows = self._code(X)
        return self._by_sorted_class(predicting.probabilities(self._tree, data, rows))

    def apply(self, X: Any) -> Array:
        """Each row's leaf, as a node's number. An unknown value takes the heaviest branch."""
        data, rows = self._code(X)
        return inspection.leaves_reached(self._tree, data, rows)

    def decision_path(self, X: Any) -> Any:
        """A sparse matrix of rows by nodes, with 1 from the root to the leaf that `apply` gives."""
        leaves = self.apply(X)
        return inspection.paths(self._tree, leaves)

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the information that the tests gain on the training rows."""
        check_is_fitted(self)
        return inspection.importances(self._tree, len(self._attributes))

    def get_n_leaves(self) -> int:
        """Empty leaves count."""
        check_is_fitted(self)
        return int((self._tree.nodes["attribute"] == LEAF).sum())

    def get_depth(self) -> int:
        """The most tests on a path."""
        check_is_fitted(self)
        return inspection.depth(self._tree)

    def to_dict(self) -> dict[str, Any]:
        """The tree as nested dictionaries, each of one of four forms.

        A leaf is `{"class", "weight", "errors"}`, where `errors` is the pessimistic estimate if
        C4.5 has pruned. A numeric test is `{"attribute", "threshold", "children": [<=, >]}`. A
        nominal test is `{"attribute", "children": {value: tree}}`, with every declared value, or
        `{"attribute", "value", "children": [equal, other]}`.
        """
        check_is_fitted(self)
        return to_dict(self._tree, self._table()._replace(classes=self._classes.tolist()))

    def to_text(self) -> str:
        """One line for each branch. A leaf shows its class, its rows and its errors."""
        check_is_fitted(self)
        return to_text(self._portable(), self._tree)

    def _table(self) -> CodedTable:
        """Its coding, with no rows."""
        classes = [spelled(name) for name in self._classes]
        return CodedTable(self._scheme, np.empty(0), self._attributes, classes)

    def _portable(self) -> Portable:
        return portable(self._tree, self._table(), self._training_rows)

    def _adopt(self, source: Portable, classes: Sequence[Any] | Array) -> Self:
        """Become this tree, which then compares numbers in double precision.

        `classes` are what it predicts for each of `source.classes`. Nodes are numbered breadth
        first.
        """
        self._classes = np.asarray(classes)
        self.classes_ = in_sorted_order(self._classes)
        self._attributes, self._training_rows = tuple(source.attributes), source.labelled
        self.feature_names_in_ = np.array([name for name, _ in source.attributes], dtype=object)
        self.n_features_in_ = len(source.attributes)
        self._scheme = own_scheme(source)
        self._tree = transplant(source, self._table()._replace(classes=source.classes))
        self._tree.nodes["errors"] = training_errors(self._tree)
        return self
