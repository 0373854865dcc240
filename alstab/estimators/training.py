"""The classes and weights that an estimator is given, as its learner takes them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from alstab import limits
from alstab.arrays import Array
from alstab.errors import AlstabError, listing
from alstab.kernels.c45.grower import are_whole
from alstab.trees.coding import CodedTable

# Whole weights are spelled out as rows while that makes no more than this many, or this many times.
_FEW_ROWS, _FEW_TIMES = 100_000, 10


class Training(NamedTuple):
    """The arguments of `Grower.fit`. A row may be listed several times."""

    table: CodedTable
    rows: Array
    weights: Array | None
    pool: Array


def is_categorical(y: Any) -> bool:
    return isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)


def code_classes(y: Any) -> tuple[Array, Array]:
    """The classes in the order that decides ties, and each row's place among them."""
    if is_categorical(y):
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


def code_groups(groups: Any, count: int) -> Array:
    codes: Array = pd.factorize(column_or_1d(np.asarray(groups, dtype=object)))[0]
    if len(codes) != count or (codes < 0).any():
        raise AlstabError(f"groups must name a group for each of the {count:,} rows, with no NaN.")
    return codes


def in_sorted_order(classes: Array) -> Array:
    try:
        return np.sort(classes)
    except TypeError:  # a categorical may mix numbers and text
        return np.array(sorted(classes, key=str), dtype=object)


def checked_weights(sample_weight: Any, count: int) -> Array:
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
    return _amounts("sample_weight", np.broadcast_to(weights, count))


def class_factors(class_weight: Any, classes: Array, labels: Array, weights: Array) -> Array:
    """By class, what `class_weight` multiplies a row's weight by."""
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
        strange = next(name for name in class_weight if name not in given)
        raise AlstabError(
            f"class_weight names {strange!r}, but the classes are "
            f"{listing(map(repr, classes.tolist()))}."
        )
    factors = np.array([given.get(name, 1) for name in classes.tolist()], dtype=np.float64)
    _amounts("class_weight", factors[totals > 0])
    return factors


def _amounts(name: str, weights: Array) -> Array:
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise AlstabError(f"Each {name} must be a finite number, and none may be negative.")
    if not weights.any():
        raise AlstabError(f"Every {name} is zero, which leaves no row to learn from.")
    return weights


def as_cases(weights: Array, factors: Array, spell_factors: bool) -> tuple[Array, Array | None]:
    """Rows and their weights, from two positive weights for each row. None if all weigh 1.

    A learner counts weight as rows, so weights that average less than 1 are scaled up to that.
    Whole ones become repeated rows, so that random draws and rounding are those of repeated rows.
    """
    rows, weights = _spelled_out(np.arange(len(weights)), weights)
    weights = weights * factors[rows]
    total = np.clip(weights.sum(), len(rows), max(limits.MAX_ROWS // 2, len(rows)))
    if total != weights.sum():
        weights = np.round(weights / weights.sum() * total, 12)
    if spell_factors:
        rows, weights = _spelled_out(rows, weights)
    return rows, None if (weights == 1).all() else weights


def _spelled_out(rows: Array, weights: Array) -> tuple[Array, Array]:
    most = min(max(_FEW_ROWS, _FEW_TIMES * len(rows)), limits.MAX_ROWS)
    if weights.sum() > most or not are_whole(weights):
        return rows, weights
    rows = rows.repeat(weights.astype(np.intp))
    return rows, np.ones(len(rows))
