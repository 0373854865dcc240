"""A table that ad hoc SQL is to join, read as `add` reads one."""

import warnings

import numpy as np
import pyarrow as pa

from alstab.data.columns.inferring import Interpreted, Interpreter
from alstab.data.options import Source
from alstab.data.sources import open_source
from alstab.errors import AlstabWarning


def side_table(source: Source) -> pa.Table:
    table, _ = open_source(source, {})
    interpreter = Interpreter(table, {})
    columns = {one.name: _typed(interpreter.attribute(one), one.texts) for one in table.columns}
    for note in (*table.notes, *interpreter.notes):
        warnings.warn(f"{table.source}: {note}", AlstabWarning, stacklevel=2)
    return pa.table(columns)


def _typed(read: Interpreted, texts: pa.Array) -> pa.Array:
    cells, known = pa.array(read.cells, from_pandas=True), read.cells[~np.isnan(read.cells)]
    if read.attribute.values is not None:
        return pa.array(read.attribute.values, pa.string()).take(cells.cast(pa.int32()))
    if read.kind == "date":
        return (
            pa.array(np.round(read.cells * 86_400e6), from_pandas=True)
            .cast(pa.int64(), safe=False)
            .cast(pa.timestamp("us"))
        )
    if not (np.isfinite(known) & (known == np.round(known))).all():
        return cells
    return cells.cast(pa.int64()) if (np.abs(known) < 2**53).all() else texts  # long identifiers
