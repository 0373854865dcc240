"""The columns of `--group` and `--time`, which every row must have a value in."""

import numpy as np
import pyarrow as pa

from alstab.arrays import Array
from alstab.data.columns.inferring import Interpreter
from alstab.data.table import TEXT, Column, Table
from alstab.errors import AlstabError, listing


def read_groups(interpreter: Interpreter, column: Column) -> pa.Array:
    attribute, codes, _ = interpreter.nominal(column)
    require_values(interpreter.table, column, codes, "group")
    return pa.array(attribute.values, TEXT).take(codes.astype(np.int64))


def require_values(table: Table, column: Column, cells: Array, role: str) -> None:
    if len(rows := table.row_numbers[~np.isfinite(cells)]):
        own = ", with a value of its own for a row that stands alone" if role == "group" else ""
        raise AlstabError(
            f"--{role} needs a {role} for every row, but {column.name!r} is empty or unreadable in "
            f"row {listing(rows)}. Fill it in{own}, or delete those rows."
        )
