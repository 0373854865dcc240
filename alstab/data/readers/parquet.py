"""Apache Parquet."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from alstab import limits
from alstab.data.readers.frame import frame_table
from alstab.data.readers.text import damaged
from alstab.data.table import Table
from alstab.errors import AlstabError

_ROWS_PER_BATCH = 1024
# One null would otherwise turn long integers into floats, and round them.
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def read_parquet(path: Path) -> Table:
    try:
        with pq.ParquetFile(path) as file:
            frame = _within_limits(path, file).to_pandas(types_mapper=_NULLABLE.get)
    except (AlstabError, MemoryError, PermissionError):
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(path, error) from None
    return frame_table(frame, path.name, "Parquet", first_row=1)


def _within_limits(path: Path, file: pq.ParquetFile) -> pa.Table:
    facts = file.metadata
    limits.check_shape(path.name, facts.num_rows, facts.num_columns)
    groups = map(facts.row_group, range(facts.num_row_groups))
    limits.check_unpacked(path.name, sum(group.total_byte_size for group in groups))
    # A long text that is stored once can fill every row: measure before keeping anything.
    size = 0
    for batch in file.iter_batches(_ROWS_PER_BATCH):
        # Every batch carries a categorical column's values anew.
        size += sum(getattr(column, "indices", column).nbytes for column in batch.columns)
        limits.check_unpacked(path.name, size)
    return file.read()
