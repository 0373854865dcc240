"""The columns of `--group` and `--time`."""

import numpy as np
import pyarrow as pa

from alstab.arrays import Array
from alstab.data.columns.inferring import Interpreter
from alstab.data.table import TEXT, Column, Table
from alstab.errors import AlstabError, listing


def read_groups(interpreter: Interpreter, column: Column) -> pa.Array:
    """The rows with a blank are a group of their own, since they may belong together."""
    attribute, codes, _ = interpreter.nominal(column)
    names = (*(attribute.values or ()), "")
    return pa.array(names, TEXT).take(np.nan_to_num(codes, nan=len(names) - 1).astype(np.int64))


def require_times(table: Table, column: Column, cells: Array) -> None:
    if len(rows := table.row_numbers[~np.isfinite(cells)]):
        raise AlstabError(
            f"--time needs a time for every row, but {column.name!r} is empty or unreadable in "
            f"row {listing(rows)}. Fill it in, or delete those rows."
        )
