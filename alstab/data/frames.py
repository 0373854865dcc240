"""Converts typed tables (pandas, polars, Arrow, arrays, Parquet) to cells or columns, and back.

`_classify` decides what a column holds by its values, whatever its dtype. The estimators then take
it as it is, through `encode_frame`. A warehouse reads it like a file, through `frame_table`.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alstab import limits
from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.data.dates import epoch_days
from alstab.data.table import (
    TEXT,
    RawColumn,
    RawTable,
    catch_corruption,
    clean_texts,
    shorten,
    to_floats,
    with_heading,
)
from alstab.data.values import Vocabulary, sorted_values, value_text
from alstab.errors import AlstabError, AlstabWarning, listing

_Kind = Literal["numbers", "dates", "booleans", "categorical", "text"]
_Series: TypeAlias = "pd.Series[Any]"
_BOOLEANS = (bool, np.bool_)
_DTYPE_KINDS: dict[str, _Kind] = {"b": "booleans", "M": "dates", **dict.fromkeys("iuf", "numbers")}
_FLOAT32_EXACT = 2**24
_ROWS_PER_BATCH = 65_536


class CellTypeError(AlstabError, TypeError):
    """The error for a cell of the wrong type. scikit-learn expects a TypeError there."""


def as_frame(table: Any) -> pd.DataFrame:
    """Convert any table to a DataFrame. Columns without names are called x0, x1 and so on."""
    frame = named_frame(table)
    if frame is None:
        array = _as_array(table)
        names = [f"x{number}" for number in range(array.shape[1])]
        frame = pd.DataFrame(array, columns=names, copy=False).infer_objects()
    if 0 in frame.shape:
        raise AlstabError(f"X has the shape {frame.shape}. It needs a row and a column.")
    return frame


def named_frame(table: Any) -> pd.DataFrame | None:
    """Convert pandas, Arrow, polars or records to a DataFrame. Return None for anything else."""
    if isinstance(table, pd.DataFrame):
        return table
    if type(table).__module__.startswith("polars.") and hasattr(table, "collect_schema"):
        return _from_polars(table)
    is_arrow = hasattr(type(table), "__arrow_c_stream__")
    if is_arrow and (hasattr(type(table), "columns") or hasattr(type(table), "schema")):
        return _from_arrow(table if isinstance(table, pa.Table) else pa.table(table))
    if isinstance(table, np.ndarray) and table.dtype.names:
        return pd.DataFrame(table)
    is_records = isinstance(table, list) and table and all(isinstance(r, Mapping) for r in table)
    return pd.DataFrame(table) if is_records or type(table) is dict else None


def encode_frame(frame: pd.DataFrame) -> tuple[tuple[Attribute, ...], NDArray[np.float64]]:
    """Return the frame's attributes, and its cells with the shape (rows, attributes).

    A categorical column keeps its declared values and their order. Text and booleans are nominal
    too, with their values sorted. Dates become days since 1970, and durations seconds.
    """
    attributes, cells = [], np.empty(frame.shape)
    for position, (name, column) in enumerate(frame.items()):
        kind, column = _classify(column)
        attributes.append(Attribute(str(name), _nominal_values(kind, column)))
        cells[:, position] = _encode(attributes[-1], kind, column)
    return tuple(attributes), cells


def recode_frame(frame: pd.DataFrame, attributes: Sequence[Attribute]) -> NDArray[np.float64]:
    """Return the (rows, attributes) cells of a frame whose columns are these attributes, in order.

    True is 1. A nominal value that the attribute does not declare is unknown, and a column that has
    only such values gets a warning.
    """
    if frame.shape[1] != len(attributes):
        raise AlstabError(f"Expected {len(attributes)} columns, but found {frame.shape[1]}.")
    cells = np.empty(frame.shape)
    for position, (_, column) in enumerate(frame.items()):
        name, values = attribute = attributes[position]
        cells[:, position] = _encode(attribute, *_classify(column))
        if values and np.isnan(cells[:, position]).all() and len(found := column.dropna()):
            warnings.warn(
                f"Column {name!r} has none of the values that it had in fitting "
                f"({listing(repr(shorten(value)) for value in values)}), so all of it is taken "
                f"as unknown. It has {shorten(value_text(found.iloc[0]))!r}, for one.",
                AlstabWarning,
                stacklevel=2,
            )
    return cells


def cells_frame(cells: NDArray[np.float64], attributes: Sequence[Attribute]) -> pd.DataFrame:
    """Convert (rows, attributes) cells to a DataFrame whose nominal columns are categoricals."""
    columns: dict[int, Any] = {}
    for position, (_, values) in enumerate(attributes):
        columns[position] = column = cells[:, position]
        if values is not None:
            codes = np.nan_to_num(column, nan=-1).astype(np.int64)
            columns[position] = pd.Categorical.from_codes(codes, pd.Index(values))
    frame = pd.DataFrame(columns, index=pd.RangeIndex(len(cells)))
    return frame.set_axis([attribute.name for attribute in attributes], axis=1)


def dataset_frame(dataset: Dataset) -> pd.DataFrame:
    """Convert a dataset to a DataFrame. The target is last, and NaN where a row has no label."""
    labels = np.where(dataset.labels == UNLABELLED, np.nan, dataset.labels)
    attributes = (*dataset.attributes, Attribute(dataset.target, dataset.classes))
    return cells_frame(np.column_stack([dataset.cells, labels]), attributes)


def frame_table(
    frame: pd.DataFrame, source: str = "the DataFrame", form: str = "given", first_row: int = 0
) -> RawTable:
    """Convert a DataFrame to an unparsed table, to which the options for a file then apply."""
    limits.check_shape(source, *frame.shape)
    if not frame.shape[1]:
        raise AlstabError(f"There are no columns in {source}.")
    titles = [" ".join(map(str, name)) if isinstance(name, tuple) else name for name in frame]
    names = _text_array(titles).to_pylist()
    columns = _index_columns(frame.index, names)
    for position, (_, series) in enumerate(frame.items()):
        column = with_heading(_to_column(series), names[position], position)
        if column.is_named or column.raw.null_count < len(frame):
            columns.append(replace(column, is_duration=series.dtype.kind == "m"))
    return RawTable(source, tuple(columns), np.arange(len(frame)) + first_row, form)


def read_parquet(path: Path) -> RawTable:
    """Read a Parquet file like a DataFrame, and keep its typed table for writing it again."""
    import pyarrow.parquet as pq  # which would slow the start of every other command

    with catch_corruption(path):
        _check_parquet_size(path)
        # In nanoseconds, the usual last date of 9999-12-31 would wrap round.
        with pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
            frame = _from_arrow(typed := file.read())
    return replace(frame_table(frame, path.name, "Parquet", first_row=1), parquet=typed)


def _check_parquet_size(path: Path) -> None:
    import pyarrow.parquet as pq

    metadata = pq.read_metadata(path)
    limits.check_shape(path.name, metadata.num_rows, metadata.num_columns)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    limits.check_unpacked(path.name, sum(group.total_byte_size for group in groups))
    # A long text that is stored once can fill every row, so measure before decoding it.
    columns = map(metadata.schema.column, range(metadata.num_columns))
    texts = [column.path for column in columns if column.physical_type == "BYTE_ARRAY"]
    size = 0
    with pq.ParquetFile(path, read_dictionary=texts) as file:
        for batch in file.iter_batches(_ROWS_PER_BATCH, columns=texts):
            for one in batch.columns:
                if pa.types.is_dictionary(one.type):
                    size += pc.sum(pc.binary_length(one.dictionary).take(one.indices)).as_py() or 0
                else:
                    size += one.nbytes
            limits.check_unpacked(path.name, size)


def _index_columns(index: "pd.Index[Any]", taken: list[str | None]) -> list[RawColumn]:
    """Return the index's levels as columns that name the rows, unless it only numbers them."""
    if index.names == [None] and index.dtype.kind in "iu":
        return []
    columns = []
    for level, title in enumerate(index.names):
        name = f"index{level + 1}" if title is None else str(title)
        if name not in taken:
            column = _to_column(pd.Series(index.get_level_values(level)))
            columns.append(replace(column, name=name, is_named=False))
    return columns


def _to_column(series: _Series) -> RawColumn:
    """Convert a Series to a nameless column. A numeric dtype stays numeric; the rest is text."""
    kind, series = _classify(series)
    if kind == "categorical":
        codes, categories = _factorize(kind, series)
        values = _text_array(categories)
        texts = values.take(pa.array(codes, mask=codes < 0))
        declared = tuple(values.drop_null().unique().to_pylist())
        return RawColumn("", texts, "nominal", declared, is_ordered=bool(series.cat.ordered))
    if (kind == "numbers" and series.dtype != object) or isinstance(series.dtype, pd.StringDtype):
        raw = pa.array(series, from_pandas=True)
        raw = raw.combine_chunks() if isinstance(raw, pa.ChunkedArray) else raw
        raw = raw if kind == "numbers" else clean_texts(raw)
    else:
        raw = _text_array(series.astype(object).where(series.notna(), None).tolist())
    if kind == "numbers":
        return RawColumn("", raw, "numeric")
    return RawColumn("", raw, "date" if kind == "dates" else "undeclared")


def _text_array(cells: list[Any]) -> pa.Array:
    # Arrow refuses half a surrogate pair, which a Python string may hold.
    texts = [None if cell is None else _text(cell).encode(errors="replace") for cell in cells]
    return clean_texts(pa.array(texts, TEXT))


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value_text(value)


def _from_polars(table: Any) -> pd.DataFrame:
    table = table.collect() if hasattr(table, "collect") else table
    frame = _from_arrow(table.to_arrow())
    for name, dtype in table.schema.items():
        # Unlike an Enum, a Categorical lists whatever polars has met, in the order of meeting.
        if type(dtype).__name__ == "Categorical":
            used = sorted_values(frame[name].dropna().unique())
            frame[name] = frame[name].cat.set_categories(used)
    return frame


def _from_arrow(table: pa.Table) -> pd.DataFrame:
    """Convert an Arrow table to a DataFrame without rounding its integers."""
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


def _nominal_values(kind: _Kind, column: _Series) -> tuple[str, ...] | None:
    """Return the values of a nominal column, or None for numbers and dates."""
    if kind in ("numbers", "dates") or column.dtype.kind == "c":
        return None
    texts = map(_text, _factorize(kind, column)[1])
    values = tuple(dict.fromkeys(texts)) if kind == "categorical" else sorted_values(texts)
    if len(values) > limits.MAX_NOMINAL_VALUES:
        what = f"Column {column.name!r}"
        raise limits.limit_error(what, limits.MAX_NOMINAL_VALUES, "distinct values", "Leave it out")
    return values


def _factorize(kind: _Kind, column: _Series) -> tuple[NDArray[np.integer[Any]], list[object]]:
    """Return each cell's index among the distinct values, or -1 if unknown, and those values."""
    if kind == "categorical":
        declared = pd.Series(column.cat.categories)
        plain = _to_float64(declared).tolist() if declared.dtype.kind == "f" else list(declared)
        return column.cat.codes.to_numpy(), plain
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:
        raise CellTypeError(
            f"Column {column.name!r} holds lists or the like. Each cell of the argument must be a "
            "string, a date or a number."
        ) from None
    return codes, list(distinct)


def _encode(attribute: Attribute, kind: _Kind, column: _Series) -> NDArray[np.float64]:
    if attribute.values is None:
        return _encode_numbers(attribute.name, kind, column)
    vocabulary = Vocabulary(attribute.values)

    def code(value: object) -> int | None:
        found = vocabulary.find(text := _text(value))
        # Text is left alone: version 1.10 is not version 1.1.
        if found is None and not isinstance(value, str):
            return vocabulary.find_number(text)
        return found

    codes, distinct = _factorize(kind, column)
    return np.array([*map(code, distinct), None], dtype=np.float64).take(codes)


def _encode_numbers(name: str, kind: _Kind, column: _Series) -> NDArray[np.float64]:
    if kind == "categorical":
        codes, declared = _factorize(kind, column.cat.remove_unused_categories())
        return np.append(_encode_numbers(name, *_classify(pd.Series(declared))), np.nan).take(codes)
    if kind == "dates":
        return _series_days(column)
    if column.dtype.kind == "c":
        raise AlstabError(f"Column {name!r} holds complex numbers. Complex data not supported.")
    if column.dtype == object or kind == "text":
        column = column.astype(object).where(column.notna(), np.nan)
    try:
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError, OverflowError) as error:
        raise CellTypeError(f"Column {name!r} should hold numbers: {error}") from None


def _classify(column: _Series) -> tuple[_Kind, _Series]:
    """Return the column's kind, and its values in a plain dtype. Durations become seconds."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(np.asarray(column), name=column.name)
    elif isinstance(column.dtype, pd.ArrowDtype):
        column = pd.Series(_from_arrow(pa.table({"": pa.array(column)}))[""], name=column.name)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "categorical", column
    if column.dtype == object:
        return _classify_objects(column)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    elif column.dtype.kind == "m":
        column = column.dt.total_seconds()
    elif column.dtype.kind == "f":
        column = pd.Series(_to_float64(column), name=column.name, copy=False)
    return _DTYPE_KINDS.get(column.dtype.kind, "text"), column


def _series_days(moments: _Series) -> NDArray[np.float64]:
    if moments.dtype == object:  # each may have its own zone, or lie beyond pandas' usual years
        codes, distinct = pd.factorize(moments)
        each = [pd.Timestamp(moment).to_datetime64().astype("M8[us]") for moment in distinct]
        return epoch_days(np.array([*each, "NaT"], dtype="M8[us]")[codes])
    return epoch_days(pd.to_datetime(moments, utc=True).dt.tz_localize(None).to_numpy("M8[us]"))


def _classify_objects(column: _Series) -> tuple[_Kind, _Series]:
    types = set(map(type, column.dropna().to_numpy()))

    def holds(*allowed: type) -> bool:
        return bool(types) and all(issubclass(one, allowed) for one in types)

    if holds(timedelta, np.timedelta64):
        return _classify(pd.to_timedelta(column.where(column.notna(), None)))
    if holds(*_BOOLEANS):
        return "booleans", column
    if holds(Real, Decimal, *_BOOLEANS):
        if not types <= {int, float, Decimal}:
            column = pd.Series([*map(_plain_number, column)], name=column.name, dtype=object)
        return "numbers", column
    return "dates" if holds(date, np.datetime64) else "text", column


def _plain_number(value: Any) -> object:
    if isinstance(value, (int, np.integer, *_BOOLEANS)):
        return int(value)
    if isinstance(value, np.float32):
        return float(str(value))
    return float(value) if isinstance(value, Real) else value


def _to_float64(column: _Series) -> NDArray[np.float64]:
    """Widen floats by their shortest decimal form, so that a float32 0.1 is a CSV file's 0.1."""
    doubles: NDArray[np.float64] = column.to_numpy(dtype=np.float64, na_value=np.nan)
    if column.dtype in (np.float32, pd.Float32Dtype()):
        is_exact = (doubles == np.round(doubles)) & (np.abs(doubles) <= _FLOAT32_EXACT)
        rest = ~is_exact & np.isfinite(doubles)
        doubles[rest] = to_floats(pa.array(doubles[rest].astype(np.float32)).cast(TEXT))
    return doubles
