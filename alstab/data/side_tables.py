"""A table that ad hoc SQL is to join. It keeps all its rows, and its codes stay text."""

import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alstab.data.columns.dates import parse_periods
from alstab.data.columns.inferring import Interpreter, StrayWordsError
from alstab.data.columns.values import are_versions
from alstab.data.options import Reading, Source
from alstab.data.sources import open_source
from alstab.data.table import Column
from alstab.errors import AlstabError, AlstabWarning


def side_table(source: Source) -> pa.Table:
    table, _ = open_source(source, Reading(every_row=True))
    if table.typed is not None:
        return table.typed
    interpreter = Interpreter(table, Reading())
    interpreter.may_drop = False
    columns = {column.name: _typed(interpreter, column) for column in table.columns}
    for note in table.notes:
        warnings.warn(f"{table.source}: {note}", AlstabWarning, stacklevel=2)
    return pa.table(columns)


def _typed(interpreter: Interpreter, column: Column) -> pa.Array:
    """Numbers or dates if every cell is plainly one, and otherwise the text as it stands."""
    if column.problem:
        raise AlstabError(column.problem)
    texts = column.texts
    has_codes = pc.match_substring_regex(texts, r"^0\d+$|^[<>]").true_count or are_versions(texts)
    if column.kind == "nominal" or (column.kind == "undeclared" and has_codes):
        return texts
    try:
        read = interpreter.attribute(column)
    except StrayWordsError:
        return texts
    cells, known = pa.array(read.cells, from_pandas=True), read.cells[~np.isnan(read.cells)]
    is_period = read.kind == "date" and parse_periods(texts, is_time=False) is not None
    if read.kind == "nominal" or is_period:
        return texts
    if read.kind == "date":
        return (
            pa.array(np.round(read.cells * 86_400e6), from_pandas=True)
            .cast(pa.int64(), safe=False)
            .cast(pa.timestamp("us"))
        )
    if not (np.isfinite(known) & (known == np.round(known))).all():
        return cells
    return cells.cast(pa.int64()) if (np.abs(known) < 2**53).all() else texts  # long identifiers
