"""The stable tree as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from alstab import checks
from alstab.estimators.tree_classifier import TreeClassifier
from alstab.kernels.stable.grower import StableGrower, preference
from alstab.trees.portable import Portable, transplant


class StableTreeClassifier(TreeClassifier):
    """One decision tree, grown so that fresh rows are likely to give the same large rules.

    `X` is any table, array or sparse matrix. Categorical and text columns are nominal and NaN is
    unknown. Of columns that do about equally well, it uses the earliest.

    Parameters
    ----------
    prefer : column name or list of them, default None
        Columns to put first in that order. An array's columns are called x0, x1 and so on.
    min_cases : int, default 2
        Both branches of a test must have this many rows.
    prune : bool, default True
    class_weight : "balanced", dict or None, default None
        Multiplies each row's weight, and asks for more rows behind each rule to match. "balanced"
        gives every class the same total.
    random_state : int, RandomState or None, default 0
        For the forest that labels unlabelled rows. Nothing else is random.
    """

    def __init__(
        self,
        prefer: Any = None,
        min_cases: int = 2,
        prune: bool = True,
        class_weight: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.prefer = prefer
        self.min_cases = min_cases
        self.prune = prune
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, unlabelled: Any = None, groups: Any = None
    ) -> Self:
        """A weight counts as that many rows. Weights that average less than 1 are scaled up.

        `unlabelled` is more rows, with the columns of `X`. A forest labels them, and the tree then
        depends less on which rows were chosen for labelling. Rows with one value of `groups`, such
        as one patient's, count as evidence only as far as they differ.
        """
        return self._grow(None, X, y, sample_weight, unlabelled, groups)

    def update(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Change the tree only where the rows demand it. Pass all the rows, old and new."""
        check_is_fitted(self)
        before = dict(vars(self))
        try:
            return self._grow(self._portable(), X, y, sample_weight, None, groups)
        except BaseException:
            self.__dict__ = before
            raise

    def _grow(
        self, old: Portable | None, X: Any, y: Any, sample_weight: Any, unlabelled: Any, groups: Any
    ) -> Self:
        checks.whole("min_cases", self.min_cases, 1)
        checks.choice("prune", self.prune, (True, False))
        is_balanced = self.class_weight is not None
        given = X, y, sample_weight, unlabelled, groups
        table, rows, weights, pool = self._training(*given, spell_factors=not is_balanced)
        if isinstance(self.class_weight, Mapping):
            is_balanced = (
                len({self.class_weight.get(name, 1) for name in self.classes_.tolist()}) > 1
            )
        grower = StableGrower(
            table.coded,
            preference(table.attributes, [str(name) for name in checks.as_list(self.prefer)]),
            min_cases=self.min_cases,
            prune=self.prune,
            are_counts=not is_balanced,
            is_balanced=is_balanced,
            is_anchored=True,
            units=table.splitter.units,
        )
        previous = transplant(old, table) if old else None
        seed = check_random_state(self.random_state).randint(2**31) if len(pool) else 0
        self._tree = grower.fit(rows, weights, pool=pool, previous=previous, seed=seed)
        return self
