"""Excel's xlsx."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
import pyarrow.compute as pc

from alstab import limits
from alstab.data.columns.numbers import evident_marks
from alstab.data.columns.plan import Plan
from alstab.data.columns.values import spelled
from alstab.data.options import Reading
from alstab.data.readers.grid import Grid, NumberedRow, measured, pack
from alstab.data.readers.known_layout import known_table
from alstab.data.readers.layout import Sheet, grid_table
from alstab.data.readers.text import damaged
from alstab.data.table import Table, blanked, tidy
from alstab.errors import AlstabError, listing, unknown_name

# Stands for the decimal mark of a true number until the numbers typed as text have shown theirs.
# XML cannot hold this character.
_MARK = "\x01"
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?: s="\d+")?><f[^<]*</f>(?:<v ?/>|<v></v>|</c>)')
_BLOCK = 1024**2


def read_workbook(
    path: Path, reading: Reading, notes: list[str], plan: Plan | None = None
) -> Table:
    try:
        _inspect(path, notes)
        # openpyxl warns of styles and extensions that it drops, none of which is data.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            with closing(book):
                claimed = {s: (s.max_row or 0) * (s.max_column or 0) for s in book.worksheets}
                sheet = _sheet(path, book.worksheets, reading.get("sheet"))
                if claimed[sheet] > limits.MAX_CELLS:
                    _check_shape(path, sheet)
                grid = pack(path.name, measured(path.name, _rows(sheet)), tidy)
    except (AlstabError, MemoryError, PermissionError):
        raise
    except Exception as error:  # openpyxl lets through whatever a broken part makes it raise
        raise damaged(path, error) from None
    mark = reading.get("decimal") or _decimal_mark(grid, plan)
    has_fractions = pc.match_substring(grid.cells, _MARK).true_count
    grid = replace(grid, cells=pc.replace_substring(grid.cells, _MARK, mark))
    found = Sheet(path.name, f"a workbook, sheet {sheet.title!r}", notes, has_even_rows=False)
    row = reading.get("header_row")
    table = known_table(found, grid, row, plan) if plan else grid_table(found, grid, row)
    return replace(table, written_mark=mark if has_fractions else None)


def _inspect(path: Path, notes: list[str]) -> None:
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        # zipfile never unpacks more than a part declares.
        limits.check_unpacked(path.name, sum(part.file_size for part in parts))
        if not any(part.filename.endswith("workbook.xml") for part in parts):
            raise AlstabError(
                f"{path.name} is a zip archive, but no xlsx workbook. Unpack it, or save it as "
                "xlsx or CSV."
            )
        for part in (part for part in parts if "worksheets/" in part.filename):
            with archive.open(part) as file:
                blocks = iter(lambda: file.read(_BLOCK), b"")
                if found := next(filter(None, map(_UNCALCULATED.search, blocks)), None):
                    notes.append(
                        f"{path.name} has formulas without results, as in {found[1].decode()}; "
                        "they count as empty. Open it in a spreadsheet and save it again."
                    )
                    return


def _sheet(path: Path, sheets: list[Any], wanted: str | None) -> Any:
    """The sheet that is named, else the only one that holds a table."""
    for sheet in sheets:
        sheet.reset_dimensions()  # some writers declare a wrong size
    if wanted is not None:
        by_title = {sheet.title: sheet for sheet in sheets}
        if wanted not in by_title:
            raise unknown_name("sheet", wanted, by_title)
        return by_title[wanted]
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    tables = [sheet for sheet in visible if _holds_table(sheet)]
    if len(tables) > 1:
        titles = listing(repr(sheet.title) for sheet in tables)
        raise AlstabError(f"{path.name} has tables on the sheets {titles}. Choose with --sheet.")
    return (tables or visible)[0]


def _holds_table(sheet: Any) -> bool:
    rows = islice(sheet.iter_rows(values_only=True), 100)
    return sum(len(row) - row.count(None) > 1 for row in rows) > 1


def _check_shape(path: Path, sheet: Any) -> None:
    """A first pass that keeps nothing. Formatting alone can make a sheet claim a huge size."""
    width = 0
    for rows_above, row in enumerate(_trimmed_rows(sheet)):
        width = max(width, len(row))
        limits.check_shape(path.name, rows_above, width)


def _trimmed_rows(sheet: Any) -> Iterator[list[object]]:
    for cells in map(list, sheet.iter_rows(values_only=True)):
        while cells and cells[-1] is None:
            cells.pop()
        yield cells


def _rows(sheet: Any) -> Iterator[NumberedRow]:
    for number, row in enumerate(_trimmed_rows(sheet), start=1):
        yield number, [None if cell is None else _text(cell) for cell in row]


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return spelled(cell).replace(".", _MARK)
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return str(cell)


def _decimal_mark(grid: Grid, plan: Plan | None) -> str:
    """That of the numbers which are typed as text."""
    typed = replace(grid, cells=blanked(grid.cells, pc.match_substring(grid.cells, _MARK)))
    if not pc.match_substring(typed.cells, ",").true_count:
        return "."
    marks = evident_marks(map(typed.column, range(grid.lengths.max())))
    if plan and not marks:
        marks = plan.decimal_marks
    return "," if marks == {","} else "."
