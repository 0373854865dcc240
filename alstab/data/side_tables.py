"""Reads a table for a user's SQL to join."""

import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alstab.data.columns.dates import parse_periods
from alstab.data.columns.values import are_versions
from alstab.data.options import Reading, Source
from alstab.data.parser import ColumnParser, StrayWordsError
from alstab.data.sources import open_source
from alstab.data.table import Column
from alstab.errors import AlstabError, AlstabWarning


def side_table(source: Source) -> pa.Table:
    """Read a table for a user's SQL to join. It keeps all its rows, and its codes stay text."""
    table, _ = open_source(source, Reading(every_row=True))
    if table.parquet is not None:
        return table.parquet
    parser = ColumnParser(table, Reading())
    parser.can_drop = False
    columns = {column.name: _side_column(parser, column) for column in table.columns}
    for note in table.notes:
        warnings.warn(f"{table.source}: {note}", AlstabWarning, stacklevel=2)
    return pa.table(columns)


def _side_column(parser: ColumnParser, column: Column) -> pa.Array:
    """Return numbers or dates if every cell is plainly one, and otherwise the text as it stands."""
    if column.problem:
        raise AlstabError(column.problem)
    texts = column.texts
    has_codes = pc.match_substring_regex(texts, r"^0\d+$|^[<>]").true_count or are_versions(texts)
    if column.kind == "nominal" or (column.kind == "undeclared" and has_codes):
        return texts
    try:
        parsed = parser.infer(column)
    except StrayWordsError:
        return texts
    cells, known = pa.array(parsed.cells, from_pandas=True), parsed.cells[~np.isnan(parsed.cells)]
    kind = parser.formats[column.name]["kind"]
    if kind == "nominal" or (kind == "date" and parse_periods(texts, is_time=False) is not None):
        return texts
    if kind == "date":
        microseconds = pa.array(np.round(parsed.cells * 86_400e6), from_pandas=True)
        return microseconds.cast(pa.int64(), safe=False).cast(pa.timestamp("us"))
    if not (np.isfinite(known) & (known == np.round(known))).all():
        return cells
    return cells.cast(pa.int64()) if (np.abs(known) < 2**53).all() else texts  # long identifiers
