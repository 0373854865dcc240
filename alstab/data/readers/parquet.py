"""Reads Apache Parquet files."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from alstab import limits
from alstab.data.frames import frame_table, from_arrow
from alstab.data.table import Table, damaged_file
from alstab.errors import AlstabError

_ROWS_PER_BATCH = 65_536


def read_parquet(path: Path) -> Table:
    """Read a Parquet file like a DataFrame, and keep its typed table for writing it again."""
    try:
        _check_size(path)
        # In nanoseconds, the usual last date of 9999-12-31 would wrap round.
        with pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
            frame = from_arrow(typed := file.read())
    except (AlstabError, MemoryError, PermissionError):
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise damaged_file(path, error) from None
    return replace(frame_table(frame, path.name, "Parquet", first_row=1), parquet=typed)


def _check_size(path: Path) -> None:
    metadata = pq.read_metadata(path)
    limits.check_shape(path.name, metadata.num_rows, metadata.num_columns)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    limits.check_unpacked(path.name, sum(group.total_byte_size for group in groups))
    # A long text that is stored once can fill every row, so measure before decoding it.
    texts = [
        column.path
        for column in map(metadata.schema.column, range(metadata.num_columns))
        if column.physical_type == "BYTE_ARRAY"
    ]
    size = 0
    with pq.ParquetFile(path, read_dictionary=texts) as file:
        for batch in file.iter_batches(_ROWS_PER_BATCH, columns=texts):
            size += sum(map(_decoded_size, batch.columns))
            limits.check_unpacked(path.name, size)


def _decoded_size(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type):
        return int(column.nbytes)
    return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
