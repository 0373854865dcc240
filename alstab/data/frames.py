"""DataFrames as cells, for the estimators: each column is taken at its type, with no guessing."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from alstab import limits
from alstab.data.dataset import Attribute
from alstab.errors import AlstabError


def encode_frame(frame: pd.DataFrame) -> tuple[tuple[Attribute, ...], NDArray[np.float64]]:
    """The frame's attributes and cells.

    A categorical column keeps its declared values and their order. Text, object and bool columns
    are nominal too, with their values sorted. Dates count days since 1970.
    """
    attributes = tuple(Attribute(str(name), _values(column)) for name, column in frame.items())
    return attributes, recode_frame(frame, attributes)


def recode_frame(frame: pd.DataFrame, attributes: Sequence[Attribute]) -> NDArray[np.float64]:
    """The cells of a frame whose columns are, by position, those attributes.

    A nominal value that the attribute does not declare is unknown.
    """
    if frame.shape[1] != len(attributes):
        raise AlstabError(f"Expected {len(attributes)} columns, but found {frame.shape[1]}.")
    cells = np.empty(frame.shape)
    for position, (_, column) in enumerate(frame.items()):
        name, values = attributes[position]
        cells[:, position] = _numbers(name, column) if values is None else _codes(column, values)
    return cells


def spelled(value: object) -> str:
    """A nominal value as text. 1.0 is 1, since one NaN turns a column of integers into floats."""
    if isinstance(value, float | np.floating):
        number = float(value)
        if number.is_integer() and abs(number) < 2**53:
            return str(int(number))
    return str(value)


def in_order(values: Iterable[str]) -> tuple[str, ...]:
    """The order of values that nobody declared: numbers by size, then words by code point."""

    def key(value: str) -> tuple[float, str]:
        try:
            number = float(value)
        except ValueError:
            return np.inf, value
        return (number if number == number else np.inf), value

    return tuple(sorted(set(values), key=key))


def days_since_1970(moments: "pd.Series[Any]") -> NDArray[np.float64]:
    elapsed = pd.to_datetime(moments, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    return np.asarray((elapsed - np.datetime64(0, "us")) / np.timedelta64(1, "D"))


def _values(column: "pd.Series[Any]") -> tuple[str, ...] | None:
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = tuple(dict.fromkeys(map(spelled, column.dtype.categories)))
    elif types.is_bool_dtype(column) or column.dtype.kind not in "iufcMm":
        values = in_order(map(spelled, _factorized(column)[1]))
    else:
        return None
    if len(values) > limits.MAX_NOMINAL_VALUES:
        what = f"Column {column.name!r}"
        raise limits.beyond(what, limits.MAX_NOMINAL_VALUES, "distinct values", "Leave it out")
    return values


def _factorized(column: "pd.Series[Any]") -> tuple[NDArray[np.intp], list[object]]:
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:
        raise AlstabError(
            f"Column {column.name!r} holds lists or the like. Give each cell a single value."
        ) from None
    return codes, list(distinct)


def _codes(column: "pd.Series[Any]", values: tuple[str, ...]) -> NDArray[np.float64]:
    index = {value: code for code, value in enumerate(values)}
    codes, distinct = _factorized(column)
    # An unknown cell has the code -1, which takes the last element.
    return np.array([*(index.get(spelled(value), np.nan) for value in distinct), np.nan])[codes]


def _numbers(name: str, column: "pd.Series[Any]") -> NDArray[np.float64]:
    if column.dtype.kind == "M":
        return days_since_1970(column)
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype.kind == "c":
        raise AlstabError(f"Column {name!r} holds complex numbers. Complex data not supported.")
    try:
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise AlstabError(f"Column {name!r} should hold numbers: {error}") from None
