"""Rows as a file that people open in a spreadsheet: a batch to label, or a scored table."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from alstab.errors import AlstabError
from alstab.text import printable
from alstab.warehouse.csv_files import write_csv

ENDINGS = (".csv", ".tsv", ".xlsx", ".parquet")
_ROWS_IN_A_SHEET = 1_048_575
# A phone number or a dash starts as a formula does, but can call nothing.
_CALLS_SOMETHING = r"\s*(?:=.|[-+@].*[(|!])"


def file_content(rows: pd.DataFrame, path: Path) -> bytes:
    """In the format that the path's ending names."""
    ending = path.suffix.lower()
    if ending == ".xlsx":
        return _workbook(rows)
    if ending == ".parquet":
        return rows.rename(columns=str).to_parquet(index=False)
    text = io.StringIO(newline="")
    write_csv(text, list(map(str, rows.columns)), _cells(rows), "\t" if ending == ".tsv" else ",")
    return _encoded(text.getvalue())


def as_typed(rows: pd.DataFrame, separator: str, decimal: str) -> tuple[bytes, int]:
    """Delimited text in which only a formula is changed, and how many of those there were."""
    formulas = 0

    def disarmed(cells: "pd.Series[str]") -> "pd.Series[str]":
        nonlocal formulas
        if not pd.api.types.is_string_dtype(cells.dropna()):
            return cells
        is_formula = cells.str.match(_CALLS_SOMETHING, na=False)
        formulas += int(is_formula.sum())
        return (
            cells.mask(is_formula, "'" + cells[is_formula].astype(str))
            if is_formula.any()
            else cells
        )

    header = disarmed(pd.Series(list(map(str, rows.columns)))).tolist()
    safe = pd.concat([disarmed(cells) for _, cells in rows.items()], axis=1)
    # With these line ends, a lone CR or LF in a cell is quoted too.
    text = safe.to_csv(
        sep=separator, decimal=decimal, header=header, index=False, lineterminator="\r\n"
    )
    return _encoded(text), formulas


def _encoded(text: str) -> bytes:
    # Without the mark, Excel would misread accents.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _cells(rows: pd.DataFrame) -> list[list[object]]:
    cells: list[list[object]] = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
    return cells


def _workbook(rows: pd.DataFrame) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(rows) > _ROWS_IN_A_SHEET:
        raise AlstabError(f"A sheet holds {_ROWS_IN_A_SHEET:,} rows. Write a .csv file instead.")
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
    for row in [header, *_cells(rows)]:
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
