"""C4.5 as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from alstab.trees import predicting
from alstab.trees.c45 import C45
from alstab.trees.compiling import Array
from alstab.trees.estimators import export
from alstab.trees.estimators.base import CodingClassifier
from alstab.trees.options import TreeOptions


class C45Classifier(CodingClassifier):
    """Quinlan's C4.5 Release 8, with the DKM criterion as an option.

    `X` is a DataFrame or an array. Categorical and text columns are nominal and NaN is unknown. A
    categorical column or `y` keeps its declared values and their order, which decides ties.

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
    """

    def __init__(
        self,
        criterion: str = "entropy",
        gain_ratio: bool | None = None,
        min_cases: int = 2,
        confidence: float = 0.25,
        prune: bool = True,
        dkm_penalty: float = 1.0,
    ) -> None:
        self.criterion = criterion
        self.gain_ratio = gain_ratio
        self.min_cases = min_cases
        self.confidence = confidence
        self.prune = prune
        self.dkm_penalty = dkm_penalty

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.criterion != "dkm"
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        options = TreeOptions(**self.get_params())
        data = self._code_training_set(X, y)
        self._tree = C45(data, options).fit(np.arange(len(data.labels)))
        return self

    def predict(self, X: Any) -> Array:
        """The most probable class of each row; the earliest in `classes_` wins a tie."""
        data, rows = self._code(X)
        predicted: Array = self.classes_[predicting.predict(self._tree, data, rows)]
        return predicted

    def predict_proba(self, X: Any) -> Array:
        """(rows, classes). An unknown or undeclared value takes every branch of a test."""
        data, rows = self._code(X)
        return predicting.probabilities(self._tree, data, rows)

    def get_n_leaves(self) -> int:
        """Empty leaves count."""
        check_is_fitted(self)
        return int((self._tree.nodes["branches"] == 0).sum())

    def to_dict(self) -> dict[str, Any]:
        """The tree as nested dictionaries, each of one of three forms.

        A leaf is `{"class", "weight", "errors"}`, where `errors` is the pessimistic estimate if the
        tree is pruned. A numeric test is `{"attribute", "threshold", "children": [<=, >]}`. A
        nominal test is `{"attribute", "children": {value: tree}}`, with every declared value.
        """
        check_is_fitted(self)
        return export.to_dict(self._tree, self._scheme, self._attributes, self.classes_.tolist())
