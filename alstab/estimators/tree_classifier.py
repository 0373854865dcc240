"""`TreeClassifier`: all that one fitted tree offers, whichever learner grew it."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse, special
from sklearn.utils.validation import check_is_fitted

from alstab.arrays import Array
from alstab.data.values import value_text
from alstab.errors import AlstabError
from alstab.estimators.base import CodingClassifier, sort_classes
from alstab.kernels import predict
from alstab.trees.coding import Coded, CodedTable
from alstab.trees.conditions import Column
from alstab.trees.formats import to_dict
from alstab.trees.indented import branch_line
from alstab.trees.portable import Portable, reencode, threshold_coding, to_portable
from alstab.trees.tree import LEAF, NO_BRANCH, Tree, parents_of, training_errors


class TreeClassifier(CodingClassifier):
    """One decision tree. A subclass's `fit` calls `_prepare_fit`, and sets `_tree`."""

    _tree: Tree

    def fit(self, X: Any, y: Any) -> Self:
        raise AlstabError("This tree was grown elsewhere, and has no learner to fit it again.")

    def predict(self, X: Any) -> Array:
        """Return each row's likeliest class. A tie goes to the first declared or sorted."""
        data, rows = self._code(X)
        predicted: Array = self._classes[predict.predict(self._tree, data, rows)]
        return predicted

    def predict_proba(self, X: Any) -> Array:
        """Return (rows, classes). An unknown or undeclared value takes every branch of a test."""
        data, rows = self._code(X)
        return self._sort_class_columns(predict.probabilities(self._tree, data, rows))

    def apply(self, X: Any) -> Array:
        """Return the number of each row's leaf. An unknown value takes the heaviest branch."""
        data, rows = self._code(X)
        return apply_tree(self._tree, data, rows)

    def decision_path(self, X: Any) -> Any:
        """Return a sparse (rows, nodes) matrix, with 1 from the root to the leaf of `apply`."""
        leaves = self.apply(X)
        return decision_paths(self._tree, leaves)

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the information that the tests gain on the training rows."""
        check_is_fitted(self)
        return feature_importances(self._tree, len(self._attributes))

    def get_n_leaves(self) -> int:
        """Return the number of leaves, with those that no training row reached."""
        check_is_fitted(self)
        return int((self._tree.nodes["attribute"] == LEAF).sum())

    def get_depth(self) -> int:
        """Return the largest number of tests on a path."""
        check_is_fitted(self)
        depths = [0]
        for parent in parents_of(self._tree.nodes)[1:].tolist():
            depths.append(depths[parent] + 1)
        return max(depths)

    def to_dict(self) -> dict[str, Any]:
        """Return the tree as nested dictionaries, which docs/trees.md describes.

        A leaf's `errors` are the pessimistic estimate, if C4.5 has pruned the tree.
        """
        check_is_fitted(self)
        return to_dict(self._tree, self._table()._replace(classes=self._classes.tolist()))

    def to_text(self) -> str:
        """Return one line for each branch. A leaf shows its class, its rows and its errors."""
        check_is_fitted(self)
        tree, source = self._tree, self._portable()
        errors, lines, pending = training_errors(tree), [], [(0, 0, "")]
        while pending:
            node, depth, condition = pending.pop()
            leaf, weight = "", tree.nodes["weight"][node]
            if test := source.tests[node]:
                column = Column(*source.attributes[test.attribute])
                texts = (bounds.text(column) for bounds in test.bounds(column.values))
                below = zip(source.children[node], texts, strict=True)
                pending += [(child, depth + 1, text) for child, text in below if child >= 0][::-1]
            elif source.ranks is not None:
                risk = tree.class_weights[node, source.ranks] / (weight or 1)
                leaf = f"{risk:.1%} {source.classes[source.ranks]} ({_weight_text(weight)})"
            else:
                wrong = f"/{_weight_text(errors[node])}".removesuffix("/0")
                leaf = f"{source.classes[source.predicted[node]]} ({_weight_text(weight)}{wrong})"
            if condition or leaf:
                lines.append(branch_line(depth, condition, leaf))
        return "\n".join(lines)

    def _table(self) -> CodedTable:
        """Return the tree's coding and names, as a table with no rows."""
        classes = [value_text(name) for name in self._classes]
        return CodedTable(self._scheme, np.empty(0), self._attributes, classes)

    def _portable(self) -> Portable:
        return to_portable(self._tree, self._table(), self._training_rows)

    def _adopt(self, source: Portable, classes: Sequence[Any] | Array) -> Self:
        """Become this tree, which then compares numbers in double precision.

        `classes` are what it predicts for each of `source.classes`. Nodes are numbered breadth
        first.
        """
        self._classes = np.asarray(classes)
        self.classes_ = sort_classes(self._classes)
        self._attributes, self._training_rows = tuple(source.attributes), source.labelled
        self.feature_names_in_ = np.array([name for name, _ in source.attributes], dtype=object)
        self.n_features_in_ = len(source.attributes)
        self._scheme = threshold_coding(source)
        self._tree = reencode(source, self._table()._replace(classes=source.classes))
        self._tree.nodes["errors"] = training_errors(self._tree)
        return self


def apply_tree(tree: Tree, data: Coded, rows: Array) -> Array:
    """Return one leaf for each row. Where a test has no branch for it, it takes the heaviest."""
    nodes, above = tree.nodes, parents_of(tree.nodes)
    priorities = nodes["weight"] if tree.fallbacks is None else tree.fallbacks
    keys = np.where(nodes["attribute"] == NO_BRANCH, 1, -1.0 * priorities)
    children = 1 + keys[1:].argsort(kind="stable")
    tests, firsts = np.unique(above[children], return_index=True)
    heaviest = np.zeros(len(nodes), dtype=np.intp)
    heaviest[tests] = children[firsts]
    return predict.route_by_default(tree, data, rows, heaviest)


def decision_paths(tree: Tree, leaves: Array) -> Any:
    """Return a sparse (leaves, nodes) matrix, which marks each of `leaves` and its ancestors."""
    above = parents_of(tree.nodes)
    nodes, of_row = np.unique(leaves, return_inverse=True)
    shape = len(nodes), len(tree.nodes)
    marks = [np.stack([np.arange(len(nodes)), nodes])]
    while (below_root := marks[-1][:, marks[-1][1] > 0]).size:
        marks.append(np.stack([below_root[0], above[below_root[1]]]))
    places = np.concatenate(marks, axis=1)
    return sparse.csr_matrix((np.ones(places.shape[1], dtype=np.intp), places), shape)[of_row]


def feature_importances(tree: Tree, attribute_count: int) -> Array:
    """Return each attribute's share of the fall in entropy. All are 0 if there is no test."""
    by_class = tree.class_weights.astype(np.float64)
    entropies = special.entr(by_class).sum(axis=1) - special.entr(by_class.sum(axis=1))
    gains = entropies - np.bincount(parents_of(tree.nodes)[1:], entropies[1:], len(entropies))
    is_test = tree.nodes["branches"] > 0
    tested = tree.nodes["attribute"][is_test]
    return normalise(np.bincount(tested, gains[is_test].clip(0), attribute_count))


def normalise(amounts: Array) -> Array:
    """Scale amounts to sum to 1, unless all are 0."""
    shares: Array = amounts / (amounts.sum() or 1.0)
    return shares


def _weight_text(weight: float) -> str:
    return f"{weight:.1f}".removesuffix(".0")
