"""What the scikit-learn estimators share: checking and coding their input."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from alstab.arrays import Array
from alstab.data.frames import as_frame, encode_frame, named_frame, recode_frame, spelled
from alstab.data.splitter import ByGroup
from alstab.estimators import training
from alstab.estimators.training import Training
from alstab.trees.coding import Coded, CodedTable, code, recode


class CodingClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Categorical and text columns are nominal, and NaN is unknown.

    Trees number the classes as in `_classes`, whose order decides ties. `classes_` is sorted, as
    scikit-learn's scorers assume.
    """

    class_weight: Any = None
    _is_exact = False  # C4.5 rounds numbers to single precision

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "classes_" in state and "_classes" not in state:  # pickled before the two were apart
            declared = state["classes_"]
            state = state | {"_classes": declared, "classes_": training.in_sorted_order(declared)}
        super().__setstate__(state)

    def _training(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        unlabelled: Any = None,
        groups: Any = None,
        *,
        spell_factors: bool = True,
    ) -> Training:
        """Check and code the arguments of `fit`, and remember the columns and the classes."""
        frame = self._frame(X, y=y)
        classes, labels = training.code_classes(y)
        check_consistent_length(frame, labels)
        weights = training.checked_weights(sample_weight, len(labels))
        factors = training.class_factors(self.class_weight, classes, labels, weights)[labels]
        self.classes_ = training.in_sorted_order(classes[np.unique(labels)])
        if not (is_kept := weights * factors > 0).all():
            frame, labels = frame[is_kept], labels[is_kept]
        # C4.5 counts every declared class when it sets the least size of a branch.
        if not (training.is_categorical(y) and self.__sklearn_tags__().classifier_tags.multi_class):
            present, labels = np.unique(labels, return_inverse=True)
            classes = classes[present]
        self._classes = classes
        self._attributes, cells = encode_frame(frame)
        if unlabelled is not None:
            cells = np.concatenate([cells, self._cells(unlabelled)])
        pool = np.arange(len(labels), len(cells))
        padded = np.pad(labels, (0, len(pool)))
        data = code(cells, self._attributes, padded, len(classes), exact=self._is_exact)
        self._scheme = data._replace(codes=data.codes[:0].copy(), labels=data.labels[:0].copy())
        self._training_rows = len(labels)
        table = CodedTable(data, cells, self._attributes, [spelled(name) for name in classes])
        ordered = [str(name) for name, kind in frame.dtypes.items() if getattr(kind, "ordered", 0)]
        table = table._replace(ordered=ordered)
        if groups is not None:
            codes = training.code_groups(groups, len(is_kept))[is_kept]
            table = table._replace(splitter=ByGroup(codes))
        cases = training.as_cases(weights[is_kept], factors[is_kept], spell_factors)
        return Training(table, *cases, pool)

    def _frame(self, X: Any, **checks: Any) -> pd.DataFrame:
        named = named_frame(X)
        frame = as_frame(X if named is None else named)
        columns = np.empty((1, frame.shape[1])) if named is None else named
        validate_data(self, columns, skip_check_array=True, **checks)
        return frame

    def _cells(self, X: Any) -> Array:
        return recode_frame(self._frame(X, reset=False), self._attributes)

    def _code(self, X: Any) -> tuple[Coded, Array]:
        """Coded rows to classify, and their numbers."""
        check_is_fitted(self)
        # Arrays that were unpickled read-only would be another type to the kernels.
        parts = [np.array(part) if isinstance(part, np.ndarray) else part for part in self._scheme]
        data = recode(self._cells(X), Coded._make(parts))
        return data, np.arange(len(data.codes))

    def _by_sorted_class(self, shares: Array) -> Array:
        """Columns that follow `_classes`, made to follow `classes_`."""
        places = {name: place for place, name in enumerate(self._classes.tolist())}
        columns = [places.get(name, -1) for name in self.classes_.tolist()]
        return np.pad(shares, ((0, 0), (0, 1))).take(columns, axis=1)
