"""The ensembles of the second study as scikit-learn estimators. Each fits on one core."""

from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from alstab import checks
from alstab.trees.committees import count_votes
from alstab.trees.compiling import Array
from alstab.trees.ensembles import ENSEMBLES, LG, Recipe
from alstab.trees.estimators.base import CodingClassifier
from alstab.trees.options import TreeOptions


class _Ensemble(CodingClassifier):
    _name: str

    def __init__(
        self,
        n_estimators: int = 1000,
        *,
        min_cases: int = 2,
        prune: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.min_cases = min_cases
        self.prune = prune
        self.random_state = random_state

    def _recipe(self) -> Recipe:
        return ENSEMBLES[self._name]

    def fit(self, X: Any, y: Any) -> Self:
        checks.whole("n_estimators", self.n_estimators, 1)
        recipe, options = self._recipe(), TreeOptions(min_cases=self.min_cases, prune=self.prune)
        data = self._code_training_set(X, y)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        rows = np.arange(len(data.labels))
        self._members = list(recipe.grow(data, rows, options, int(self.n_estimators), rng))
        return self

    def predict_proba(self, X: Any) -> Array:
        """(rows, classes): each class's share of the vote."""
        data, rows = self._code(X)
        votes = count_votes(self._members, data, rows)
        shares: Array = votes / votes.sum(axis=1, keepdims=True)
        return shares

    def predict(self, X: Any) -> Array:
        """The class with most votes; the earliest in `classes_` wins a tie."""
        winners = self.predict_proba(X).argmax(axis=1)
        predicted: Array = self.classes_[winners]
        return predicted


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


class C45ForestClassifier(_Ensemble):
    """A random forest (Breiman, 2001) of C4.5 trees.

    `max_features` attributes are drawn at each node: a number, or "lg" for floor(log2 n) + 1. If
    none of them can split the node, more are drawn until one can or none is left.
    """

    def __init__(
        self,
        n_estimators: int = 1000,
        *,
        max_features: int | str = "lg",
        min_cases: int = 2,
        prune: bool = False,
        random_state: Any = None,
    ) -> None:
        super().__init__(n_estimators, min_cases=min_cases, prune=prune, random_state=random_state)
        self.max_features = max_features

    def _recipe(self) -> Recipe:
        if self.max_features != "lg":
            checks.whole('max_features, if not "lg",', self.max_features, 1)
        tried = LG if self.max_features == "lg" else int(self.max_features)
        return ENSEMBLES["random-forest-lg"]._replace(tried_per_node=tried)
