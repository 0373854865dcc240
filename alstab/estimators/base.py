"""What the scikit-learn estimators share: checking and coding their rows, classes and weights."""

from collections.abc import Mapping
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
from alstab.arrays import Array
from alstab.data.frames import as_frame, encode_frame, named_frame, recode_frame
from alstab.data.splitter import ByGroup
from alstab.data.values import value_text
from alstab.errors import AlstabError, listing
from alstab.kernels.c45.grower import are_whole
from alstab.trees.coding import Coded, CodedTable, encode_table, recode

# Integer weights become repeated rows, up to this many rows or this many times the table.
_MAX_REPEATED_ROWS, _MAX_REPEAT_RATIO = 100_000, 10


class CodingClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The base of every estimator. Categorical and text columns are nominal; NaN is unknown.

    Trees number the classes as in `_classes`, whose order decides ties. `classes_` is sorted, as
    scikit-learn's scorers assume. A subclass declares its parameters as the fields of a dataclass.
    """

    class_weight: Any = None
    _keeps_float64 = False  # C4.5 rounds numbers to single precision

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "classes_" in state and "_classes" not in state:  # an older pickle has only one
            declared = state["classes_"]
            state = state | {"_classes": declared, "classes_": sort_classes(declared)}
        super().__setstate__(state)

    def _prepare_fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        unlabelled: Any = None,
        groups: Any = None,
        *,
        repeat_for_classes: bool = True,
    ) -> tuple[CodedTable, Array, Array | None, Array]:
        """Check and code the arguments of `fit`, and remember the columns and the classes.

        Return the table, and for `Grower.fit` the rows, their weights and the unlabelled rows.
        A row with an integer weight may be repeated.
        """
        frame = self._frame(X, y=y)
        classes, labels = _code_classes(y)
        check_consistent_length(frame, labels)
        weights = self._scaled(_check_sample_weight(sample_weight, len(labels)))
        factors = _class_factors(self.class_weight, classes, labels, weights)[labels]
        self.classes_ = sort_classes(classes[np.unique(labels)])
        if not (is_kept := weights * factors > 0).all():
            frame, labels = frame[is_kept], labels[is_kept]
        # C4.5 counts every declared class when it sets the least size of a branch.
        if not (_is_categorical(y) and self.__sklearn_tags__().classifier_tags.multi_class):
            present, labels = np.unique(labels, return_inverse=True)
            classes = classes[present]
        self._classes = classes
        self._attributes, cells = encode_frame(frame)
        if unlabelled is not None:
            cells = np.concatenate([cells, self._cells(unlabelled)])
        pool = np.arange(len(labels), len(cells))
        padded = np.pad(labels, (0, len(pool)))
        exact = self._keeps_float64
        data = encode_table(cells, self._attributes, padded, len(classes), exact=exact)
        # The coding without the rows, for `_code` to apply to new ones.
        self._scheme = data._replace(codes=data.codes[:0].copy(), labels=data.labels[:0].copy())
        self._training_rows = len(labels)
        names = [value_text(name) for name in classes]
        ordered = [str(name) for name, kind in frame.dtypes.items() if getattr(kind, "ordered", 0)]
        table = CodedTable(data, cells, self._attributes, names, ordered=ordered)
        if groups is not None:
            table = table._replace(splitter=ByGroup(_code_groups(groups, len(is_kept))[is_kept]))
        return table, *_weighted_rows(weights[is_kept], factors[is_kept], repeat_for_classes), pool

    def _scaled(self, weights: Array) -> Array:
        """Return `sample_weight` as the learner takes it."""
        return weights

    def _frame(self, X: Any, **checks: Any) -> pd.DataFrame:
        named = named_frame(X)
        frame = as_frame(X if named is None else named)
        columns = np.empty((1, frame.shape[1])) if named is None else named
        validate_data(self, columns, skip_check_array=True, **checks)
        return frame

    def _cells(self, X: Any) -> Array:
        return recode_frame(self._frame(X, reset=False), self._attributes)

    def _code(self, X: Any) -> tuple[Coded, Array]:
        """Return `X` in the coding of the training rows, and the indexes of all its rows."""
        check_is_fitted(self)
        # Arrays that were unpickled read-only would be another type to the kernels.
        parts = [np.array(part) if isinstance(part, np.ndarray) else part for part in self._scheme]
        data = recode(self._cells(X), Coded._make(parts))
        return data, np.arange(len(data.codes))

    def _sort_class_columns(self, shares: Array) -> Array:
        """Put columns that follow `_classes` in the order of `classes_`."""
        places = {name: place for place, name in enumerate(self._classes.tolist())}
        columns = [places.get(name, -1) for name in self.classes_.tolist()]
        return np.pad(shares, ((0, 0), (0, 1))).take(columns, axis=1)


def sort_classes(classes: Array) -> Array:
    try:
        return np.sort(classes)
    except TypeError:  # a categorical may mix numbers and text
        return np.array(sorted(classes, key=str), dtype=object)


def _is_categorical(y: Any) -> bool:
    return isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)


def _code_classes(y: Any) -> tuple[Array, Array]:
    """Return the classes in the order that decides ties, and each row's index among them."""
    if _is_categorical(y):
        declared = pd.Categorical(y)
        classes, labels = declared.categories.to_numpy(), declared.codes
        is_missing = labels < 0
    else:
        y = column_or_1d(y, warn=True)
        is_missing = pd.isna(y)
    if is_missing.any():
        row = is_missing.argmax()
        raise AlstabError(f"Input y contains NaN, as in row {row}. Drop those rows.")
    if isinstance(y, np.ndarray):
        check_classification_targets(check_array(y, dtype=None, ensure_2d=False, input_name="y"))
        classes, labels = np.unique(y, return_inverse=True)
    if len(classes) > limits.MAX_CLASSES:
        raise limits.limit_error("y", limits.MAX_CLASSES, "classes", "Merge the rare ones")
    return classes, labels.astype(np.int64)


def _code_groups(groups: Any, count: int) -> Array:
    """Return a number for each row's group."""
    codes: Array = pd.factorize(column_or_1d(np.asarray(groups, dtype=object)))[0]
    if len(codes) != count or (codes < 0).any():
        raise AlstabError(f"groups must name a group for each of the {count:,} rows, with no NaN.")
    return codes


def _check_sample_weight(sample_weight: Any, count: int) -> Array:
    """Return one valid weight for each of `count` rows."""
    if sample_weight is None:
        return np.ones(count)
    try:
        weights = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise AlstabError(f"sample_weight must hold numbers: {error}") from None
    if weights.shape not in ((), (count,)):
        raise AlstabError(
            f"sample_weight has the shape {weights.shape}. Give one weight for each of the "
            f"{count:,} rows."
        )
    return _check_amounts("sample_weight", np.broadcast_to(weights, count))


def _class_factors(class_weight: Any, classes: Array, labels: Array, weights: Array) -> Array:
    """Return, for each class, what `class_weight` multiplies a row's weight by."""
    totals = np.bincount(labels, weights, len(classes))
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        share = float(totals.sum() / np.count_nonzero(totals))
        return share / np.where(totals > 0, totals, np.inf)
    if not isinstance(class_weight, Mapping):
        raise AlstabError(
            'class_weight must be None, "balanced" or a dictionary of weights by class, not '
            f"{class_weight!r}."
        )
    # As in scikit-learn, a fold may lack a class that has a weight, if each of its own has one.
    given = {name: class_weight[name] for name in classes.tolist() if name in class_weight}
    if len(given) < len(class_weight) and len(given) < len(set(labels.tolist())):
        unknown = next(name for name in class_weight if name not in given)
        raise AlstabError(
            f"class_weight names {unknown!r}, but the classes are "
            f"{listing(map(repr, classes.tolist()))}."
        )
    factors = np.array([given.get(name, 1) for name in classes.tolist()], dtype=np.float64)
    _check_amounts("class_weight", factors[totals > 0])
    return factors


def _check_amounts(name: str, weights: Array) -> Array:
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise AlstabError(f"Each {name} must be a finite number, and none may be negative.")
    if not weights.any():
        raise AlstabError(f"Every {name} is zero, which leaves no row to learn from.")
    return weights


def _weighted_rows(
    weights: Array, factors: Array, repeat_for_classes: bool
) -> tuple[Array, Array | None]:
    """Combine each row's weight and class factor into rows and weights, or None if all are 1.

    A learner takes a weight for a count of rows, so a mean weight below 1 is scaled up to 1.
    Integer weights become repeated rows, so that they give the same tree as repeating the rows.
    With `repeat_for_classes`, so do weights that are integers after the class factors.
    """
    rows, weights = _repeat_rows(np.arange(len(weights)), weights)
    weights = weights * factors[rows]
    total = np.clip(weights.sum(), len(rows), max(limits.MAX_ROWS // 2, len(rows)))
    if total != weights.sum():
        weights = np.round(weights / weights.sum() * total, 12)
    if repeat_for_classes:
        rows, weights = _repeat_rows(rows, weights)
    return rows, None if (weights == 1).all() else weights


def _repeat_rows(rows: Array, weights: Array) -> tuple[Array, Array]:
    most = min(max(_MAX_REPEATED_ROWS, _MAX_REPEAT_RATIO * len(rows)), limits.MAX_ROWS)
    if weights.sum() > most or not are_whole(weights):
        return rows, weights
    rows = rows.repeat(weights.astype(np.intp))
    return rows, np.ones(len(rows))
