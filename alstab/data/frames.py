"""Tables in memory as cells, and back. Text is taken as it is, with no guessing."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from alstab import limits
from alstab.data.columns.values import Vocabulary, in_order, spelled
from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.data.dtypes import Typed, categories, days_since_1970, from_arrow, typed
from alstab.data.table import shortened
from alstab.errors import AlstabError, AlstabWarning, listing

__all__ = [
    "as_frame",
    "cells_frame",
    "dataset_frame",
    "encode_frame",
    "in_order",
    "named_frame",
    "recode_frame",
    "spelled",
]


class CellTypeError(AlstabError, TypeError):
    """scikit-learn expects a TypeError for a cell that is no single value."""


def as_frame(table: Any) -> pd.DataFrame:
    """Any table as a DataFrame. Columns without names are called x0, x1 and so on."""
    frame = named_frame(table)
    if frame is None:
        array = _as_array(table)
        names = [f"x{number}" for number in range(array.shape[1])]
        frame = pd.DataFrame(array, columns=names, copy=False).infer_objects()
    if 0 in frame.shape:
        raise AlstabError(f"X has the shape {frame.shape}. It needs a row and a column.")
    return frame


def named_frame(table: Any) -> pd.DataFrame | None:
    """A table that names its columns: pandas, Arrow, polars or records. None for all else."""
    if isinstance(table, pd.DataFrame):
        return table
    if type(table).__module__.startswith("polars.") and hasattr(table, "collect_schema"):
        return _from_polars(table)
    is_arrow = hasattr(type(table), "__arrow_c_stream__")
    if is_arrow and (hasattr(type(table), "columns") or hasattr(type(table), "schema")):
        return from_arrow(table if isinstance(table, pa.Table) else pa.table(table))
    if isinstance(table, np.ndarray) and table.dtype.names:
        return pd.DataFrame(table)
    is_records = isinstance(table, list) and table and all(isinstance(r, Mapping) for r in table)
    return pd.DataFrame(table) if is_records or type(table) is dict else None


def encode_frame(frame: pd.DataFrame) -> tuple[tuple[Attribute, ...], NDArray[np.float64]]:
    """The frame's attributes and cells.

    A categorical column keeps its declared values and their order. Text and truth values are
    nominal too, with their values sorted. Dates count days since 1970, and durations seconds.
    """
    attributes, cells = [], np.empty(frame.shape)
    for position, (name, column) in enumerate(frame.items()):
        held = typed(column)
        attributes.append(Attribute(str(name), _values(held)))
        cells[:, position] = _cells(held, attributes[-1])
    return tuple(attributes), cells


def recode_frame(frame: pd.DataFrame, attributes: Sequence[Attribute]) -> NDArray[np.float64]:
    """The cells of a frame whose columns are, by position, those attributes.

    True is 1. A nominal value that the attribute does not declare is unknown, and a column that
    has only such values gets a warning.
    """
    if frame.shape[1] != len(attributes):
        raise AlstabError(f"Expected {len(attributes)} columns, but found {frame.shape[1]}.")
    cells = np.empty(frame.shape)
    for position, (_, column) in enumerate(frame.items()):
        name, values = attribute = attributes[position]
        cells[:, position] = _cells(typed(column), attribute)
        if values and np.isnan(cells[:, position]).all() and len(found := column.dropna()):
            warnings.warn(
                f"Column {name!r} has none of the values that it had in fitting "
                f"({listing(repr(shortened(value)) for value in values)}), so all of it is taken "
                f"as unknown. It has {shortened(spelled(found.iloc[0]))!r}, for one.",
                AlstabWarning,
                stacklevel=2,
            )
    return cells


def cells_frame(cells: NDArray[np.float64], attributes: Sequence[Attribute]) -> pd.DataFrame:
    """Cells as a DataFrame: nominal columns are categoricals, and unknown is NaN."""
    columns: dict[int, Any] = {}
    for position, (_, values) in enumerate(attributes):
        columns[position] = column = cells[:, position]
        if values is not None:
            codes = np.nan_to_num(column, nan=-1).astype(np.int64)
            columns[position] = pd.Categorical.from_codes(codes, pd.Index(values))
    frame = pd.DataFrame(columns, index=pd.RangeIndex(len(cells)))
    return frame.set_axis([attribute.name for attribute in attributes], axis=1)


def dataset_frame(dataset: Dataset) -> pd.DataFrame:
    """The dataset's cells, and last its target, which is NaN where a row has no label."""
    labels = np.where(dataset.labels == UNLABELLED, np.nan, dataset.labels)
    attributes = (*dataset.attributes, Attribute(dataset.target, dataset.classes))
    return cells_frame(np.column_stack([dataset.cells, labels]), attributes)


def _from_polars(table: Any) -> pd.DataFrame:
    table = table.collect() if hasattr(table, "collect") else table
    frame = from_arrow(table.to_arrow())
    for name, dtype in table.schema.items():
        # Unlike an Enum, a Categorical lists whatever polars has met, in the order of meeting.
        if type(dtype).__name__ == "Categorical":
            used = in_order(frame[name].dropna().unique())
            frame[name] = frame[name].cat.set_categories(used)
    return frame


def _as_array(table: Any) -> NDArray[Any]:
    from scipy import sparse  # these two are slow to import, and files need neither
    from sklearn.utils.validation import check_array

    if sparse.issparse(table) and table.ndim == 2:
        limits.check_shape("X, with its zeros filled in,", *table.shape)
        table = table.toarray()
    elif isinstance(table, np.ma.MaskedArray):
        table = np.ma.filled(table.astype(np.result_type(table.dtype, float)), np.nan)
    elif isinstance(table, list | tuple) and np.ndim(table) == 2:
        is_of_arrays = all(isinstance(row, np.ndarray) for row in table)
        # Each value keeps its own type, or else one word would turn every number into text.
        table = np.array(table, dtype=None if is_of_arrays else object)
    return np.asarray(check_array(table, dtype=None, ensure_all_finite=False))


def _values(held: Typed) -> tuple[str, ...] | None:
    kind, column = held
    if kind in ("numbers", "dates") or column.dtype.kind == "c":
        return None
    if kind == "categories":
        values = tuple(dict.fromkeys(map(_text, categories(column))))
    else:
        values = in_order(map(_text, _factorized(held)[1]))
    if len(values) > limits.MAX_NOMINAL_VALUES:
        what = f"Column {column.name!r}"
        raise limits.beyond(what, limits.MAX_NOMINAL_VALUES, "distinct values", "Leave it out")
    return values


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else spelled(value)


def _factorized(held: Typed) -> tuple[NDArray[np.integer[Any]], list[object]]:
    """Each cell's place among the distinct values. An unknown cell has -1."""
    kind, column = held
    if kind == "categories":
        return column.cat.codes.to_numpy(), categories(column)
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:
        raise CellTypeError(
            f"Column {column.name!r} holds lists or the like. Each cell of the argument must be a "
            "string, a date or a number."
        ) from None
    return codes, list(distinct)


def _cells(held: Typed, attribute: Attribute) -> NDArray[np.float64]:
    if attribute.values is None:
        return _numbers(attribute.name, held)
    vocabulary = Vocabulary(attribute.values)

    def code(value: object) -> int | None:
        found = vocabulary.spelled_alike(text := _text(value))
        # Text is left alone: version 1.10 is not version 1.1.
        return (
            found if found is not None or isinstance(value, str) else vocabulary.same_number(text)
        )

    codes, distinct = _factorized(held)
    return np.array([*map(code, distinct), None], dtype=np.float64).take(codes)


def _numbers(name: str, held: Typed) -> NDArray[np.float64]:
    kind, column = held
    if kind == "categories":
        codes, declared = _factorized(Typed(kind, column.cat.remove_unused_categories()))
        return np.append(_numbers(name, typed(pd.Series(declared))), np.nan).take(codes)
    if kind == "dates":
        return days_since_1970(column)
    if column.dtype.kind == "c":
        raise AlstabError(f"Column {name!r} holds complex numbers. Complex data not supported.")
    if column.dtype == object or kind == "text":
        column = column.astype(object).where(column.notna(), np.nan)
    try:
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError, OverflowError) as error:
        raise CellTypeError(f"Column {name!r} should hold numbers: {error}") from None
