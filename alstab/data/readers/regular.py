"""The quick way through delimited text in which every line is a row, all of one length."""

import csv
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from alstab import limits
from alstab.data.readers.grid import Grid
from alstab.data.table import TEXT, tidy


def regular_grid(source: str, text: str, separator: str) -> Grid | None:
    """The grid that Python's csv module would give. None wherever Arrow's might differ."""
    if not text.endswith("\n") or text.endswith("\n\n"):
        text = text.rstrip("\n") + "\n"
    if separator == " " or not separator.isascii() or text[0] in "\n " or "\n\n" in text:
        return None
    # Python takes a quote after blanks to open a cell, and Arrow does not.
    if ' "' in text and re.search(rf'[\n{re.escape(separator)}] +"', text):
        return None
    try:
        width = len(next(csv.reader([text[: text.index("\n")]], delimiter=separator)))
        count = text.count("\n")
        limits.check_shape(source, 0, width)
        pieces = [_row_by_row(batch) for batch in _batches(text, separator, width)]
    except (csv.Error, pa.ArrowException):
        return None
    if sum(map(len, pieces)) != count * width:
        return None
    limits.check_shape(source, count - 1, width)
    rows = np.arange(count)
    return Grid(pa.concat_arrays(pieces), rows * width, np.full(count, width), rows + 1)


def _batches(text: str, separator: str, width: int) -> arrow_csv.CSVStreamingReader:
    names = [str(position) for position in range(width)]
    return arrow_csv.open_csv(
        pa.py_buffer(text.encode()),
        arrow_csv.ReadOptions(column_names=names, use_threads=False),
        arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
    )


def _row_by_row(batch: pa.RecordBatch) -> pa.Array:
    cells = pa.concat_arrays(batch.columns)
    longest = pc.max(pc.binary_length(cells)).as_py() or 0
    if longest > csv.field_size_limit() or pc.ends_with(cells, "\n").true_count:
        raise csv.Error("a quote may have been left open")
    return tidy(cells.take(np.arange(len(cells)).reshape(batch.num_columns, -1).T.ravel()))
