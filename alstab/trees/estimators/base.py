"""What the scikit-learn estimators share: checking and coding their input."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from alstab import limits
from alstab.data.frames import encode_frame, recode_frame
from alstab.errors import AlstabError
from alstab.trees.coding import Coded, code, recode
from alstab.trees.compiling import Array


def as_frame(table: Any) -> pd.DataFrame:
    """A DataFrame as it is. An array gets the column names x0, x1 and so on."""
    if isinstance(table, pd.DataFrame):
        if 0 in table.shape:
            raise AlstabError(f"X has the shape {table.shape}. It needs a row and a column.")
        return table.infer_objects()
    if isinstance(table, list | tuple) and np.asarray(table).dtype.kind == "U":
        table = np.array(table, dtype=object)  # or else its numbers would become text
    array = check_array(table, dtype=None, ensure_all_finite=False)
    frame = pd.DataFrame(array, columns=[f"x{number}" for number in range(array.shape[1])])
    if array.dtype == object:
        for name, values in frame.items():
            if not any(isinstance(value, str) for value in values):
                frame[name] = np.asarray(values.where(values.notna(), np.nan), dtype=np.float64)
    return frame


class CodingClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Categorical and text columns are nominal, and NaN is unknown."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _code_training_set(self, X: Any, y: Any) -> Coded:
        frame = as_frame(X)
        validate_data(
            self, X if hasattr(X, "columns") else frame.to_numpy(), y, skip_check_array=True
        )
        self.classes_, labels = _code_classes(y)
        check_consistent_length(frame, labels)
        self._attributes, cells = encode_frame(frame)
        data = code(cells, self._attributes, labels, len(self.classes_))
        self._scheme = data._replace(codes=data.codes[:0].copy(), labels=data.labels[:0].copy())
        self._training_rows = len(labels)
        return data

    def _code(self, X: Any) -> tuple[Coded, Array]:
        """Coded rows to classify, and their numbers."""
        check_is_fitted(self)
        frame = as_frame(X)
        validate_data(
            self,
            X if hasattr(X, "columns") else frame.to_numpy(),
            reset=False,
            skip_check_array=True,
        )
        # Arrays that were unpickled read-only would be another type to the kernels.
        parts = [np.array(part) if isinstance(part, np.ndarray) else part for part in self._scheme]
        data = recode(recode_frame(frame, self._attributes), Coded._make(parts))
        return data, np.arange(len(frame))


def _code_classes(y: Any) -> tuple[Array, Array]:
    """A categorical keeps its declared classes and their order, which C4.5's tie rules use."""
    if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        declared = pd.Categorical(y)
        classes, labels = declared.categories.to_numpy(), declared.codes
        is_missing = labels < 0
    else:
        y = column_or_1d(y, warn=True)
        is_missing = pd.isna(y)
    if is_missing.any():
        raise AlstabError(
            f"Input y contains NaN, as in row {is_missing.argmax()}. Drop those rows."
        )
    if isinstance(y, np.ndarray):
        check_classification_targets(check_array(y, dtype=None, ensure_2d=False, input_name="y"))
        classes, labels = np.unique(y, return_inverse=True)
    if len(classes) > limits.MAX_CLASSES:
        raise limits.beyond("y", limits.MAX_CLASSES, "classes", "Merge the rare ones")
    return classes, labels.astype(np.int64)
