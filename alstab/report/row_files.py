"""Rows as a file that people open in a spreadsheet: a batch to label, or a scored table."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from alstab.data.table import Table, mask
from alstab.errors import AlstabError
from alstab.report.files import Output
from alstab.text import counted, printable
from alstab.warehouse.csv_files import Dialect, write_csv
from alstab.warehouse.rows import frame_cells

ENDINGS = (".csv", ".tsv", ".xlsx", ".parquet")
_ROWS_IN_A_SHEET, _CELL_LENGTH = 1_048_575, 32_767
# A phone number or a dash starts as a formula does, but can call nothing.
_CALLS_SOMETHING = re.compile(r"\s*(?:=.|[-+@].*[(|!])")


def write_rows(file: Output, rows: pd.DataFrame, like: Table | None = None) -> int:
    """In the format that the file's ending names. Returns how many formulas were disarmed.

    Text that is `like` a user's table has its marks, and no cell changed but a true formula.
    """
    ending = file.path.suffix.lower()
    if ending in (".xlsx", ".parquet"):
        file.write(_workbook(rows) if ending == ".xlsx" else _parquet(rows, like))
        return 0
    dialect, text = Dialect(), io.StringIO(newline="")
    if like:
        dialect = Dialect(like.separator or ",", "\r\n", _CALLS_SOMETHING)
        rows = pd.concat([_spelled(cells, like.decimal) for _, cells in rows.items()], axis=1)
    if ending == ".tsv":
        dialect = dialect._replace(separator="\t")
    formulas = write_csv(text, list(map(str, rows.columns)), frame_cells(rows), dialect)
    # Without the mark, Excel would misread accents.
    file.write(text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig"))
    return formulas


def check_fit(path: Path, table: Table) -> list[str]:
    """Refuse what a sheet cannot hold, before any work. Returns notes."""
    if path.suffix.lower() == ".xlsx":
        _check_length(len(table))
        for column in table.columns:
            if len(
                long := np.flatnonzero(mask(pc.greater(pc.utf8_length(column.texts), _CELL_LENGTH)))
            ):
                raise AlstabError(
                    f"A cell of a sheet holds {_CELL_LENGTH:,} characters, and {column.name!r} has "
                    f"more in row {table.row_numbers[long[0]]}. Write a .csv file instead."
                )
    if (
        table.separator is None
        and len(table)
        and (gaps := np.ptp(table.row_numbers) + 1 - len(table))
    ):
        return [
            f"{table.source} has {counted(int(gaps), 'empty row')} among the others, and "
            f"{path.name} has none. So do not paste its columns beside the old ones."
        ]
    return []


def _check_length(count: int) -> None:
    if count > _ROWS_IN_A_SHEET:
        raise AlstabError(f"A sheet holds {_ROWS_IN_A_SHEET:,} rows. Write a .csv file instead.")


def _parquet(rows: pd.DataFrame, like: Table | None) -> bytes:
    """The columns that came from Parquet are as they were there."""
    table = pa.Table.from_pandas(rows.rename(columns=str), preserve_index=False)
    if like and like.typed is not None:
        own, ours = like.typed.take(like.row_numbers - 1), table.column_names[len(like.columns) :]
        table = pa.table([*own.columns, *table.select(ours).columns], [*own.column_names, *ours])
    pq.write_table(table, content := io.BytesIO())
    return content.getvalue()


def _spelled(cells: "pd.Series[Any]", decimal: str) -> "pd.Series[str]":
    texts = cells.astype(str).where(cells.notna())
    return (
        texts.map(lambda text: text.replace(".", decimal), "ignore")
        if cells.dtype.kind == "f"
        else texts
    )


def _workbook(rows: pd.DataFrame) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    _check_length(len(rows))
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Sheet")

    def stored(value: object) -> object:
        if value is None or value == "":
            return None
        cell = WriteOnlyCell(sheet, _number_or_text(value))
        if isinstance(cell.value, str):
            cell.data_type = "s"  # never a formula
        return cell

    header: list[object] = list(rows.columns)
    for row in [header, *frame_cells(rows)]:
        sheet.append(list(map(stored, row)))
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _number_or_text(value: object) -> float | str:
    """A number only if that changes nothing: 007 and 1.10 stay as they are."""
    text = str(value)
    try:
        is_same = np.isfinite(float(text)) and f"{float(text):.15g}" == text
    except ValueError:
        is_same = False
    is_number = is_same or (isinstance(value, float) and np.isfinite(value))
    return float(text) if is_number else printable(text)
