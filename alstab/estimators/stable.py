"""The stable tree and the risk tree as scikit-learn estimators."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from alstab import checks
from alstab.arrays import Array
from alstab.data.frames import recode_frame
from alstab.data.values import conventional_positive
from alstab.errors import AlstabError
from alstab.estimators.tree_classifier import TreeClassifier
from alstab.kernels.c45.grower import are_whole
from alstab.kernels.stable.grower import StableGrower
from alstab.trees.coding import CodedTable
from alstab.trees.portable import Portable, reencode, threshold_coding, to_portable
from alstab.trees.tree import Tree


class _UpdatableTree(TreeClassifier, ABC):
    """The base of the two trees that use the stable search."""

    prefer: Any
    min_cases: int
    _keeps_float64 = True

    def update(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Change the tree only where the rows demand it. Pass all the rows, old and new."""
        check_is_fitted(self)
        before = dict(vars(self))
        try:
            return self._grow(self._portable(), X, y, sample_weight, None, groups)
        except BaseException:
            self.__dict__ = before
            raise

    @abstractmethod
    def _grow(self, old: Portable | None, *given: Any) -> Self:
        """Fit the tree afresh, or as an update of `old`. `given` is for `_prepare_fit`."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_tree" in state:  # an older pickle lacks its thresholds among its levels
            self._set_tree(self._tree, self._table())

    def _grower(self, table: CodedTable, **own: Any) -> StableGrower:
        prefer = [str(name) for name in checks.as_list(self.prefer)]
        return StableGrower(table, prefer, self.min_cases, is_anchored=True, **own)

    def _scaled(self, weights: Array) -> Array:
        """Leave counts of rows as they are. Of any other weights, only the ratios count."""
        return weights if _are_counts(weights) else weights / weights.max()

    def _set_tree(self, tree: Tree, table: CodedTable) -> Self:
        """Keep a tree, coded by its own thresholds, so that any new number takes its branch."""
        source = to_portable(tree, table)
        self._scheme = threshold_coding(source)._replace(is_exact=table.coded.is_exact)
        self._tree = reencode(source, table._replace(coded=self._scheme))
        self._tree.nodes["errors"] = tree.nodes["errors"]
        return self


@dataclass(repr=False, eq=False)
class StableTreeClassifier(_UpdatableTree):
    """One decision tree, grown so that fresh rows are likely to give the same large rules.

    `X` is any table, array or sparse matrix. Categorical and text columns are nominal and NaN is
    unknown.

    Parameters
    ----------
    prefer : column name or list of them, default None
        Columns to use where others do about as well. An array's are called x0, x1 and so on.
    min_cases : int, default 2
        Both branches of a test must have this many rows.
    prune : bool, default True
    class_weight : "balanced", dict or None, default None
        Multiplies each row's weight, and asks for more rows behind each rule to match. "balanced"
        gives every class the same total.
    random_state : int, RandomState or None, default 0
        For the forest that labels unlabelled rows. Nothing else is random.
    """

    prefer: Any = None
    min_cases: int = 2
    prune: bool = True
    class_weight: Any = None
    random_state: Any = 0

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, unlabelled: Any = None, groups: Any = None
    ) -> Self:
        """Grow the tree.

        If the weights are whole numbers and some are 1, they count rows. Otherwise only their
        ratios matter.

        `unlabelled` is more rows, with the columns of `X`. A forest labels them, and the tree then
        depends less on which rows were chosen for labelling. Rows with one value of `groups`, such
        as one patient's, count as evidence only as far as they differ.
        """
        return self._grow(None, X, y, sample_weight, unlabelled, groups)

    def _grow(self, old: Portable | None, *given: Any) -> Self:
        checks.choice("prune", self.prune, (True, False))
        checks.whole("min_cases", self.min_cases, 1)
        is_balanced = self.class_weight is not None
        table, rows, weights, pool = self._prepare_fit(*given, repeat_for_classes=not is_balanced)
        if isinstance(self.class_weight, Mapping):
            factors = {self.class_weight.get(name, 1) for name in self.classes_.tolist()}
            is_balanced = len(factors) > 1
        are_counts = _are_counts(weights) and not is_balanced
        grower = self._grower(
            table, prune=self.prune, weights_are_counts=are_counts, is_balanced=is_balanced
        )
        previous = reencode(old, table) if old else None
        seed = check_random_state(self.random_state).randint(2**31) if len(pool) else 0
        tree = grower.fit(rows, weights, pool=pool, previous=previous, seed=seed)
        return self._set_tree(tree, table)


@dataclass(repr=False, eq=False)
class RiskTreeClassifier(_UpdatableTree):
    """A stable tree that ranks rows by risk. `predict_proba` gives the risks.

    It takes two classes. A test is a threshold or a set of values, and has a side for values that
    it has not seen. It has one for NaN too, if its column had any in fitting. Otherwise NaN takes
    both branches, and so gets their mean risk.

    Parameters
    ----------
    max_leaves : int or None, default None
        With no limit, the evidence sets the size.
    prefer : column name or list of them, default None
        Columns to use where others do about as well.
    min_cases : int, default 2
        A leaf must have this many rows.
    """

    max_leaves: int | None = None
    prefer: Any = None
    min_cases: int = 2

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the tree. Weights and `groups` are as in `StableTreeClassifier.fit`."""
        return self._grow(None, X, y, sample_weight, None, groups)

    def _grow(self, old: Portable | None, *given: Any) -> Self:
        if self.max_leaves is not None:
            checks.whole("max_leaves", self.max_leaves, 2)
        checks.whole("min_cases", self.min_cases, 1)
        table, rows, weights, _ = self._prepare_fit(*given)
        if len(table.classes) > 2:
            raise AlstabError(
                f"Only binary classification is supported, and y has {len(table.classes)} classes. "
                "Set one against the rest, as in y == 'failed'."
            )
        previous = reencode(old, table) if old else None
        positive = int(np.bincount(table.coded.labels[rows], weights).argmin())
        if spelled := conventional_positive(table.classes):
            positive = table.classes.index(spelled)
        grower = self._grower(
            table,
            weights_are_counts=_are_counts(weights),
            positive=previous.ranks or 0 if previous else positive,
            max_leaves=self.max_leaves,
        )
        return self._set_tree(grower.fit(rows, weights, previous=previous), table)

    def _cells(self, X: Any) -> Array:
        frame = self._frame(X, reset=False)
        cells = recode_frame(frame, self._attributes)
        for place, (_, values) in enumerate(self._attributes):
            if values is not None:  # a value that is new is not an unknown one
                cells[np.isnan(cells[:, place]) & frame.iloc[:, place].notna(), place] = len(values)
        return cells


def _are_counts(weights: Array | None) -> bool:
    return weights is None or (are_whole(weights) and bool((weights == 1).any()))
