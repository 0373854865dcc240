"""Writes the rows that await a label to a file that people can fill in."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from alstab.data.columns import Interpreter
from alstab.data.loading import Loaded
from alstab.data.options import Reading
from alstab.data.sources import open_source
from alstab.errors import AlstabError
from alstab.report.files import Destination, checked_path, write_whole
from alstab.text import printable
from alstab.warehouse.csv_files import write_csv


def check_destination(destination: Destination, loaded: Loaded, reading: Reading) -> Path:
    """Refuse to write over anything but an earlier batch in which nothing has been entered."""
    path = checked_path(destination, list(_WRITERS))
    if path.exists() and path.stat().st_size and not _is_blank_batch(path, loaded, reading):
        raise AlstabError(
            f"{path} holds labels or other data, and was left as it is. Write to another file, or "
            "delete that one once its labels are in your table."
        )
    return path


def _is_blank_batch(path: Path, loaded: Loaded, reading: Reading) -> bool:
    try:
        table = open_source(path, {})[0]
        spellings: Reading = {"unknown": reading.get("unknown"), "known": reading.get("known")}
        labels = Interpreter(table, spellings).nominal(table.column(loaded.dataset.target)).cells
    except AlstabError:
        return False
    added = [name for name in table.names if name.removeprefix("'") not in loaded.columns]
    return [name.split("_")[-1] for name in added] == ["row", "score"] and bool(
        np.isnan(labels).all()
    )


def write_rows(rows: pd.DataFrame, path: Path) -> None:
    write_whole(path, _WRITERS[path.suffix.lower()](rows))


def _cells(rows: pd.DataFrame) -> list[list[object]]:
    cells: list[list[object]] = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
    return cells


def _csv(rows: pd.DataFrame) -> bytes:
    text = io.StringIO(newline="")
    write_csv(text, list(map(str, rows.columns)), _cells(rows))
    content = text.getvalue()
    # Without the mark, Excel would misread accents.
    return content.encode("utf-8" if content.isascii() else "utf-8-sig")


def _workbook(rows: pd.DataFrame) -> bytes:
    from openpyxl import Workbook

    book = Workbook()
    sheet = book.worksheets[0]
    header: list[object] = list(rows.columns)
    for row_number, row in enumerate([header, *_cells(rows)], 1):
        for column_number, value in enumerate(row, 1):
            if value is not None and value != "":
                cell = sheet.cell(row_number, column_number, _number_or_text(value))
                if isinstance(cell.value, str):
                    cell.data_type = "s"  # never a formula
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


def _parquet(rows: pd.DataFrame) -> bytes:
    return rows.rename(columns=str).to_parquet(index=False)


_WRITERS = {".csv": _csv, ".xlsx": _workbook, ".parquet": _parquet}
