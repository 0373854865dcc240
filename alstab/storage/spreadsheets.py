"""The user's rows with added columns, as a frame or as a file for a spreadsheet."""

import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from alstab.arrays import Array
from alstab.data.frames import named_frame
from alstab.data.table import RawTable, to_mask
from alstab.errors import AlstabError
from alstab.storage.output_files import OutputFile, write_csv
from alstab.storage.sql import frame_cells
from alstab.text import counted, printable

ROW_ENDINGS = (".csv", ".tsv", ".xlsx", ".parquet")
_MOST_SHEET_ROWS = 1_048_575
_MOST_CELL_CHARACTERS = 32_767
# A phone number or a dash starts as a formula does, but can call nothing.
_RUNNABLE = re.compile(r"\s*(?:=.|[-+@].*[(|!])")


def input_rows(source: Any, table: RawTable, rows: Array | None = None) -> pd.DataFrame:
    """Copy `rows` of the input, or all: a frame's values unchanged, or a file's cells as text."""
    if (frame := named_frame(source)) is not None:
        return frame.iloc[table.row_numbers[slice(None) if rows is None else rows]].copy()
    part = table if rows is None else table.take(rows)
    texts = {column.name: column.texts.fill_null("").to_pandas() for column in part.columns}
    return pd.DataFrame(texts)


def add_columns(frame: pd.DataFrame, columns: Mapping[str, Any], at: int) -> None:
    """Insert columns from position `at`. A name that is taken gets `alstab_` before it."""
    for position, (name, values) in enumerate(columns.items(), at):
        while name in frame:
            name = f"alstab_{name}"
        frame.insert(position, name, values)


def write_rows(file: OutputFile, rows: pd.DataFrame, like: RawTable | None = None) -> int:
    """Write rows in the format that the file's ending names. Counts the formulas escaped.

    If the rows come from the user's table `like`, they keep its separator, decimal mark or Parquet
    types, and only a cell that would really run as a formula is escaped.
    """
    ending = file.path.suffix.lower()
    if ending in (".xlsx", ".parquet"):
        file.write(_xlsx_bytes(rows) if ending == ".xlsx" else _parquet_bytes(rows, like))
        return 0
    dialect: dict[str, Any] = {}
    if like:
        dialect = {"separator": like.separator or ",", "line_end": "\r\n", "formula": _RUNNABLE}
        rows = pd.concat([_format_column(cells, like.decimal) for _, cells in rows.items()], axis=1)
    if ending == ".tsv":
        dialect["separator"] = "\t"
    text = io.StringIO(newline="")
    formulas = write_csv(text, list(map(str, rows.columns)), frame_cells(rows), **dialect)
    # Without a byte order mark, Excel would misread accents.
    file.write(text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig"))
    return formulas


def check_output_fits(path: Path, table: RawTable) -> list[str]:
    """Refuse a table that the output file could not hold, and return notes on what will differ."""
    if path.suffix.lower() == ".xlsx":
        _check_row_count(len(table))
        for column in table.columns:
            is_long = to_mask(pc.greater(pc.utf8_length(column.texts), _MOST_CELL_CHARACTERS))
            if is_long.any():
                raise AlstabError(
                    f"A cell of a sheet holds {_MOST_CELL_CHARACTERS:,} characters, and "
                    f"{column.name!r} has more in row {table.row_numbers[is_long.argmax()]}. Write "
                    "a .csv file instead."
                )
    gaps = np.ptp(table.row_numbers) + 1 - len(table) if len(table) else 0
    if gaps and table.separator is None:
        return [
            f"{table.source} has {counted(int(gaps), 'empty row')} among the others, and "
            f"{path.name} has none. So do not paste its columns beside the old ones."
        ]
    return []


def _check_row_count(count: int) -> None:
    if count > _MOST_SHEET_ROWS:
        raise AlstabError(f"A sheet holds {_MOST_SHEET_ROWS:,} rows. Write a .csv file instead.")


def _parquet_bytes(rows: pd.DataFrame, like: RawTable | None) -> bytes:
    """Columns that were read from Parquet keep their original types and values."""
    import pyarrow.parquet as pq  # which would slow the start of every other command

    table = pa.Table.from_pandas(rows.rename(columns=str), preserve_index=False)
    if like and like.parquet is not None:
        own = like.parquet.take(like.row_numbers - 1)
        ours = table.column_names[len(like.columns) :]
        table = pa.table([*own.columns, *table.select(ours).columns], [*own.column_names, *ours])
    pq.write_table(table, content := io.BytesIO())
    return content.getvalue()


def _format_column(cells: "pd.Series[Any]", decimal: str) -> "pd.Series[str]":
    texts = cells.astype(str).where(cells.notna())
    if cells.dtype.kind == "f":
        return texts.map(lambda text: text.replace(".", decimal), "ignore")
    return texts


def _xlsx_bytes(rows: pd.DataFrame) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    _check_row_count(len(rows))
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Sheet")

    def to_cell(value: object) -> object:
        if value is None or value == "":
            return None
        cell = WriteOnlyCell(sheet, _number_or_text(value))
        if isinstance(cell.value, str):
            cell.data_type = "s"  # never a formula
        return cell

    for row in [list(rows.columns), *frame_cells(rows)]:
        sheet.append(list(map(to_cell, row)))
    book.save(content := io.BytesIO())
    return content.getvalue()


def _number_or_text(value: object) -> float | str:
    """Convert to a number only if that changes nothing: 007 and 1.10 stay as they are."""
    text = str(value)
    try:
        is_same = np.isfinite(float(text)) and f"{float(text):.15g}" == text
    except ValueError:
        is_same = False
    is_number = is_same or (isinstance(value, float) and np.isfinite(value))
    return float(text) if is_number else printable(text)
