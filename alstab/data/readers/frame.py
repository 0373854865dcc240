"""Tables that are already in memory: DataFrames, and the built-in datasets."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from alstab import limits
from alstab.data.columns.values import spelled
from alstab.data.dataset import Attribute, Dataset
from alstab.data.dtypes import categories, typed
from alstab.data.readers.layout import named_column
from alstab.data.table import TEXT, Column, Table, mask, tidy
from alstab.errors import AlstabError


def frame_table(
    frame: pd.DataFrame, source: str = "the DataFrame", form: str = "given", first_row: int = 0
) -> Table:
    limits.check_shape(source, *frame.shape)
    if not frame.shape[1]:
        raise AlstabError(f"There are no columns in {source}.")
    titles = [" ".join(map(str, name)) if isinstance(name, tuple) else name for name in frame]
    names = tidy(_as_texts(titles)).to_pylist()
    columns = _index_columns(frame.index, names)
    for position, (_, series) in enumerate(frame.items()):
        column = named_column(names[position], position, _column(series))
        column = replace(column, is_duration=series.dtype.kind == "m")
        if column.is_named or column.texts.null_count < len(frame):
            columns.append(column)
    return Table(source, tuple(columns), np.arange(len(frame)) + first_row, form)


def without_empty_rows(table: Table) -> Table:
    is_filled = np.zeros(len(table), dtype=np.bool_)
    for column in table.columns:
        is_filled |= mask(column.texts.is_valid())
    return table if is_filled.all() else table.take(np.flatnonzero(is_filled))


def dataset_table(dataset: Dataset) -> Table:
    """A dataset spelled out again, so that every option applies to it as to a file."""
    attributes = (*dataset.attributes, Attribute(dataset.target, dataset.classes))
    columns = []
    for (name, values), cells in zip(attributes, (*dataset.cells.T, dataset.labels), strict=True):
        numbers = pa.array(cells, from_pandas=True)
        if values is None:
            columns.append(Column(name, numbers.cast(TEXT), "numeric"))
        else:
            texts = pa.array(values, TEXT).take(numbers.cast(pa.int32()))
            columns.append(Column(name, texts, "nominal", values))
    rows = np.arange(1, len(dataset) + 1)
    form = "a built-in dataset"
    return Table(dataset.name, tuple(columns), rows, form, target=dataset.target, has_schema=True)


def _index_columns(index: "pd.Index[Any]", taken: list[str | None]) -> list[Column]:
    """An index that says more than where a row is. It names the rows, and is no attribute."""
    if index.names == [None] and index.dtype.kind in "iu":
        return []
    columns = []
    for level, title in enumerate(index.names):
        name = f"index{level + 1}" if title is None else str(title)
        if name not in taken:
            column = _column(pd.Series(index.get_level_values(level)))
            columns.append(replace(column, name=name, is_named=False))
    return columns


def _column(series: "pd.Series[Any]") -> Column:
    kind, series = typed(series)
    if kind == "categories":
        values = tidy(_as_texts(categories(series)))
        codes = series.cat.codes.to_numpy()
        texts = values.take(pa.array(codes, mask=codes < 0))
        declared = tuple(values.drop_null().unique().to_pylist())
        return Column("", texts, "nominal", declared, is_ordered=bool(series.cat.ordered))
    if kind == "numbers" and series.dtype != object:
        return Column("", _whole(pa.array(series, from_pandas=True)).cast(TEXT), "numeric")
    if isinstance(series.dtype, pd.StringDtype):
        return Column("", tidy(_whole(pa.array(series, from_pandas=True))))
    texts = tidy(_as_texts(series.astype(object).where(series.notna(), None).tolist()))
    if kind == "numbers":
        return Column("", texts, "numeric")
    return Column("", texts, "date" if kind == "dates" else "undeclared")


def _whole(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _as_texts(cells: list[Any]) -> pa.Array:
    def text(cell: object) -> bytes:
        raw = cell if isinstance(cell, bytes) else spelled(cell).encode(errors="replace")
        return raw.decode(errors="replace").encode()

    return pa.array([None if cell is None else text(cell) for cell in cells], TEXT)
