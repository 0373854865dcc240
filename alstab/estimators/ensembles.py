"""Ensembles of C4.5 trees as scikit-learn estimators. Each fits on one core."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from alstab import checks
from alstab.arrays import Array
from alstab.estimators.base import CodingClassifier
from alstab.estimators.tree_classifier import (
    TreeClassifier,
    apply_tree,
    decision_paths,
    feature_importances,
    normalise,
)
from alstab.kernels.committees import ENSEMBLES, LG, EnsembleRecipe, count_votes
from alstab.trees.options import TreeOptions


@dataclass(repr=False, eq=False)
class _Ensemble(CodingClassifier):
    """The base of the ensembles. `_name` is a subclass's key in `ENSEMBLES`."""

    _name: ClassVar[str]

    n_estimators: int = 1000
    _: KW_ONLY
    min_cases: int = 2
    prune: bool = False
    random_state: Any = None
    class_weight: Any = None

    def _recipe(self) -> EnsembleRecipe:
        return ENSEMBLES[self._name]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees. A weight counts as that many rows, so a resample draws by weight."""
        checks.whole("n_estimators", self.n_estimators, 1)
        recipe, options = self._recipe(), TreeOptions(min_cases=self.min_cases, prune=self.prune)
        table, rows, weights, _ = self._prepare_fit(X, y, sample_weight)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        size = int(self.n_estimators)
        self._members = list(recipe.grow(table.coded, rows, options, size, rng, weights))
        return self

    def _vote_shares(self, X: Any) -> Array:
        data, rows = self._code(X)
        votes = count_votes(self._members, data, rows)
        shares: Array = votes / votes.sum(axis=1, keepdims=True)
        return shares

    def predict_proba(self, X: Any) -> Array:
        """Return each class's share of the vote, as (rows, classes)."""
        return self._sort_class_columns(self._vote_shares(X))

    def predict(self, X: Any) -> Array:
        """Return the class with most votes. A tie goes to the first declared or sorted."""
        winners = self._vote_shares(X).argmax(axis=1)
        predicted: Array = self._classes[winners]
        return predicted

    def apply(self, X: Any) -> Array:
        """Return each row's leaf in each tree, as (rows, trees)."""
        data, rows = self._code(X)
        return np.column_stack([apply_tree(tree, data, rows) for tree, _ in self._members])

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """Return the trees' `decision_path` side by side, and the column at which each starts."""
        by_tree = zip(self.apply(X).T, self._members, strict=True)
        parts = [decision_paths(member.tree, leaves) for leaves, member in by_tree]
        return sparse.hstack(parts, "csr"), np.cumsum([0, *(part.shape[1] for part in parts)])

    @property
    def feature_importances_(self) -> Array:
        """The trees' `feature_importances_`, averaged by their votes."""
        check_is_fitted(self)
        count, total = len(self._attributes), np.zeros(len(self._attributes))
        for tree, vote in self._members:
            total += vote * feature_importances(tree, count)
        return normalise(total)

    @property
    def estimators_(self) -> list[TreeClassifier]:
        """Each tree as a fitted classifier of its own."""
        check_is_fitted(self)
        not_shared = {*self.get_params(), "_members"}
        shared = {name: value for name, value in vars(self).items() if name not in not_shared}
        trees = [TreeClassifier() for _ in self._members]
        for one, member in zip(trees, self._members, strict=True):
            one.__dict__.update(shared, _tree=member.tree)
        return trees

    def to_text(self) -> str:
        """Return every tree's `to_text`, under its number and its vote."""
        return "\n\n".join(
            f"Tree {place + 1}, with a vote of {self._members[place].vote:.3g}\n{tree.to_text()}"
            for place, tree in enumerate(self.estimators_)
        )


class C45BaggingClassifier(_Ensemble):
    """C4.5 trees on bootstrap samples (Breiman, 1996)."""

    _name = "bagging"


class C45BoostingClassifier(_Ensemble):
    """AdaBoost.M1 by resampling (Freund & Schapire, 1996).

    A tree with error 1/2 or more gets no vote, and one with error 0 votes as if it had missed half
    a row. After either, the weights start again from even.
    """

    _name = "boosting-1000"


class C45SubspaceClassifier(_Ensemble):
    """Random subspaces (Ho, 1998): each tree sees all rows and half the attributes, rounded up."""

    _name = "random-subspaces"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on scikit-learn's test, each tree gets one column
        return tags


class C45RandomTreesClassifier(_Ensemble):
    """Random trees B: each test is drawn from the best tests of the 20 best attributes."""

    _name = "random-trees-b"


@dataclass(repr=False, eq=False, kw_only=True)
class C45ForestClassifier(_Ensemble):
    """A random forest (Breiman, 2001) of C4.5 trees.

    `max_features` attributes are drawn at each node: a number, or "lg" for floor(log2 n) + 1. If
    none of them can split the node, more are drawn until one can or none is left.
    """

    max_features: int | str = "lg"

    def _recipe(self) -> EnsembleRecipe:
        if self.max_features != "lg":
            checks.whole('max_features, if not "lg",', self.max_features, 1)
        tried = LG if self.max_features == "lg" else int(self.max_features)
        return ENSEMBLES["random-forest-lg"]._replace(max_features=tried)
