"""What a column in memory holds. That depends on its values, and not on how they are stored."""

from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

Kind = Literal["numbers", "dates", "truths", "categories", "text"]

_TRUTHS = (bool, np.bool_)
_DURATIONS = (timedelta, np.timedelta64)
_OBJECT_KINDS: dict[Kind, tuple[type, ...]] = {
    "truths": _TRUTHS,
    "numbers": (Real, Decimal, *_TRUTHS),
    "dates": (date, np.datetime64),
}
_DTYPE_KINDS: dict[str, Kind] = {"b": "truths", "M": "dates", **dict.fromkeys("iuf", "numbers")}
_FLOAT32_WHOLE = 2**24
_POWERS_OF_TEN = np.array([float(10**power) for power in range(19)])


class Typed(NamedTuple):
    kind: Kind
    column: "pd.Series[Any]"


def typed(column: "pd.Series[Any]") -> Typed:
    """The column's kind, and its values in a plain dtype. Durations become seconds."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(np.asarray(column), name=column.name)
    elif isinstance(column.dtype, pd.ArrowDtype):
        column = pd.Series(from_arrow(pa.table({"": pa.array(column)}))[""], name=column.name)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return Typed("categories", column)
    if column.dtype == object:
        return _typed_objects(column)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    elif column.dtype.kind == "m":
        column = column.dt.total_seconds()
    elif column.dtype.kind == "f":
        column = pd.Series(_doubles(column), name=column.name, copy=False)
    return Typed(_DTYPE_KINDS.get(column.dtype.kind, "text"), column)


def from_arrow(table: pa.Table) -> pd.DataFrame:
    # polars numbers its categories without a sign, which pyarrow cannot convert before 23.
    for place, (field, column) in enumerate(zip(table.schema, table.columns, strict=True)):
        kind = field.type
        if pa.types.is_dictionary(kind) and pa.types.is_unsigned_integer(kind.index_type):
            signed = pa.dictionary(pa.int32(), kind.value_type, kind.ordered)
            table = table.set_column(place, field.with_type(signed), column.cast(signed))
    # One null would otherwise turn long integers into floats, and round them.
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    frame: pd.DataFrame = table.to_pandas(types_mapper=nullable.get)
    return frame


def categories(column: "pd.Series[Any]") -> list[Any]:
    """The values that a categorical column declares, in order."""
    declared = pd.Series(column.cat.categories)
    return list(typed(declared).column if declared.dtype.kind == "f" else declared)


def days_since_1970(moments: "pd.Series[Any]") -> NDArray[np.float64]:
    if moments.dtype == object:  # each may have its own zone, or lie beyond pandas' usual years
        codes, distinct = pd.factorize(moments)
        each = [pd.Timestamp(moment).to_datetime64().astype("M8[us]") for moment in distinct]
        elapsed = np.array([*each, "NaT"], dtype="M8[us]")[codes]
    else:
        elapsed = pd.to_datetime(moments, utc=True).dt.tz_localize(None).to_numpy("M8[us]")
    return np.asarray((elapsed - np.datetime64(0, "us")) / np.timedelta64(1, "D"))


def _typed_objects(column: "pd.Series[Any]") -> Typed:
    held = set(map(type, column.dropna().to_numpy()))
    if not held:
        return Typed("text", column)
    if all(issubclass(one, _DURATIONS) for one in held):
        return typed(pd.to_timedelta(column.where(column.notna(), None)))
    for kind, allowed in _OBJECT_KINDS.items():
        if all(issubclass(one, allowed) for one in held):
            if kind == "numbers" and not held <= {int, float, Decimal}:
                plain = [_plain_number(value) for value in column]
                column = pd.Series(plain, name=column.name, dtype=object)
            return Typed(kind, column)
    return Typed("text", column)


def _plain_number(value: Any) -> object:
    if isinstance(value, (int, np.integer, *_TRUTHS)):
        return int(value)
    if isinstance(value, np.float32):
        return float(str(value))
    return float(value) if isinstance(value, Real) else value


def _doubles(column: "pd.Series[Any]") -> NDArray[np.float64]:
    """By way of its shortest text, a float32 0.1 becomes the 0.1 of a CSV file."""
    doubles: NDArray[np.float64] = column.to_numpy(dtype=np.float64, na_value=np.nan)
    if column.dtype not in (np.float32, pd.Float32Dtype()):
        return doubles
    is_done = (doubles == np.round(doubles)) & (np.abs(doubles) <= _FLOAT32_WHOLE)
    rest = np.flatnonzero(~is_done & np.isfinite(doubles))
    shortest = _rounded_shortest(doubles[rest])
    is_hard = np.isnan(shortest)
    texts = pa.array(doubles[rest[is_hard]].astype(np.float32)).cast(pa.large_string())
    shortest[is_hard] = np.asarray(texts.cast(pa.float64()))
    doubles[rest] = shortest
    return doubles


def _rounded_shortest(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Far quicker than printing and reading. NaN for sizes and ties at which the two may differ."""
    shortest = np.full(len(values), np.nan)
    sizes = np.abs(values)
    rest = np.flatnonzero((sizes > 1e-12) & (sizes < 1e6) & (np.frexp(sizes)[0] != 0.5))
    scales = _POWERS_OF_TEN[5 - np.floor(np.log10(sizes[rest])).astype(np.intp)]
    for _ in range(6, 10):  # digits
        scaled = values[rest] * scales
        whole = np.round(scaled)
        fits = (whole / scales).astype(np.float32) == values[rest]
        is_sure = fits & (np.abs(scaled - whole) < 0.4999)
        shortest[rest[is_sure]] = (whole / scales)[is_sure]
        rest, scales = rest[~fits], scales[~fits] * 10
    return shortest
