"""C4.5 as a scikit-learn estimator."""

from dataclasses import dataclass, fields
from typing import Any, Self

from alstab.estimators.tree_classifier import TreeClassifier
from alstab.kernels.c45.grower import C45
from alstab.trees.options import TreeOptions


@dataclass(repr=False, eq=False)
class C45Classifier(TreeClassifier):
    """Quinlan's C4.5 Release 8, with the DKM criterion as an option.

    `X` is any table, array or sparse matrix. Categorical and text columns are nominal and NaN is
    unknown. The declared order of a categorical column or `y` decides ties.

    Parameters
    ----------
    criterion : "entropy" or "dkm", default "entropy"
        DKM needs two classes.
    gain_ratio : bool or None, default None
        None means a ratio under entropy and plain gain under DKM.
    min_cases : int, default 2
        At least two branches of a test must have this many cases (C4.5's -m).
    confidence : float, default 0.25
        Lower prunes more (C4.5's -c, as a fraction).
    prune : bool, default True
    dkm_penalty : float, default 1.0
        Under DKM, multiplies what C4.5 charges for the choice of a threshold.
    class_weight : "balanced", dict or None, default None
        Multiplies each row's weight. "balanced" gives every class the same total.
    """

    criterion: str = "entropy"
    gain_ratio: bool | None = None
    min_cases: int = 2
    confidence: float = 0.25
    prune: bool = True
    dkm_penalty: float = 1.0
    class_weight: Any = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.criterion != "dkm"
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree. A weight counts as that many rows, once scaled to average at least 1."""
        options = TreeOptions(**{one.name: getattr(self, one.name) for one in fields(TreeOptions)})
        table, rows, weights, _ = self._prepare_fit(X, y, sample_weight)
        self._tree = C45(table.coded, options).fit(rows, weights)
        return self
