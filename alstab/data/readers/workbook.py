"""Reads Excel's xlsx workbooks."""

import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import datetime, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

import numpy as np
import openpyxl
import pyarrow.compute as pc
from openpyxl.utils import coordinate_to_tuple, get_column_letter, range_boundaries

from alstab import limits
from alstab.data.options import Reading
from alstab.data.readers.grid import NumberedRow, TextGrid, limit_text_size, pack_rows
from alstab.data.readers.layout import GridSource, find_table
from alstab.data.schema import InputSchema
from alstab.data.table import RawColumn, RawTable, catch_corruption, clean_texts, set_null
from alstab.data.values import detect_decimal_marks, value_text
from alstab.errors import AlstabError, listing, unknown_name

# Stands for the decimal mark of numeric cells until the numbers stored as text have shown theirs.
# No cell has this character, since XML cannot hold it.
_PENDING_MARK = "\x01"
_STRICT = b"purl.oclc.org/ooxml/spreadsheetml"


def read_workbook(path: Path, reading: Reading, schema: InputSchema | None = None) -> RawTable:
    """Read the sheet that --sheet names, or else the only one that holds a table."""
    # openpyxl warns of styles and extensions that it drops, none of which is data.
    with catch_corruption(path), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        _check_archive(path)
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
            claimed = {s: (s.max_row or 0) * (s.max_column or 0) for s in book.worksheets}
            sheet = _choose_sheet(path, book.worksheets, reading.sheet)
            if claimed[sheet] > limits.MAX_CELLS:
                _check_shape(path, sheet)
            reader = _SheetReader(path, sheet)
            grid = pack_rows(path.name, limit_text_size(path.name, reader.rows()), clean_texts)
    mark = reading.decimal or _decimal_mark(grid, schema)
    has_fractions = pc.match_substring(grid.cells, _PENDING_MARK).true_count
    grid = replace(grid, cells=pc.replace_substring(grid.cells, _PENDING_MARK, mark))
    form = f"a workbook, sheet {sheet.title!r}"
    source = GridSource(path.name, form, [], reading, has_even_rows=False)
    table = find_table(source, grid, schema)
    columns = tuple(reader.annotate(column, table) for column in table.columns)
    return replace(table, columns=columns, workbook_decimal=mark if has_fractions else None)


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        # zipfile never unpacks more than a part declares.
        limits.check_unpacked(path.name, sum(part.file_size for part in parts))
        books = [part for part in parts if part.filename.endswith("workbook.xml")]
        if not books:
            raise AlstabError(
                f"{path.name} is a zip archive, but no xlsx workbook. Unpack it, or save it as "
                "xlsx or CSV."
            )
        with archive.open(books[0]) as file:
            if _STRICT in file.read(4096):
                raise AlstabError(
                    f"{path.name} is in the format Strict Open XML, which alstab does not read. "
                    "Save it as an ordinary Excel Workbook (xlsx), or as CSV."
                )


class _SheetReader:
    """Streams a sheet's cells, with the merges and formulas that openpyxl omits when it streams."""

    def __init__(self, path: Path, sheet: Any) -> None:
        self._source, self._sheet = path.name, sheet
        # The (left, right, bottom) of each merged range, by its top row.
        self._merges: defaultdict[int, list[tuple[int, ...]]] = defaultdict(list)
        self._durations: set[int] = set()
        # The rows with a formula, by column and by saved result: "", "0", or "1" for any other.
        self._formulas: defaultdict[tuple[int, str], list[int]] = defaultdict(list)
        row = position = 0
        with zipfile.ZipFile(path) as archive, archive.open(sheet._worksheet_path) as file:
            for _, element in iterparse(file):
                tag = element.tag.rpartition("}")[2]
                if tag == "mergeCell":
                    corners = range_boundaries(element.attrib["ref"])
                    left, top, right, bottom = (n or 1 for n in corners)
                    self._merges[top].append((left - 1, right, bottom))
                elif tag == "row":
                    row, position = int(element.get("r", row + 1)), -1
                    for cell in element if element.find("*/{*}f") is not None else ():
                        place = cell.get("r")
                        position = coordinate_to_tuple(place)[1] - 1 if place else position + 1
                        if cell.find("{*}f") is not None:
                            saved = cell.findtext("{*}v") or ("text" * (cell.get("t") == "str"))
                            self._formulas[position, saved if saved in ("", "0") else "1"] += [row]
                    element.clear()

    def rows(self) -> Iterator[NumberedRow]:
        """Yield the rows. A merged range has its value in each cell, unless it is a lone title."""
        merged: list[tuple[object, int, int, int]] = []
        for number, row in enumerate(_trimmed_rows(self._sheet), start=1):
            merged = [one for one in merged if one[3] >= number]
            for left, right, bottom in self._merges.get(number, ()):
                if left < len(row) and row[left] is not None:
                    merged.append((row[left], left, right, bottom))
            for value, left, right, _ in merged:
                if any(cell is not None for cell in (*row[:left], *row[right:])):
                    row += [None] * (right - len(row))
                    row[left:right] = [value] * (right - left)
            self._durations.update(at for at, one in enumerate(row) if type(one) is timedelta)
            yield number, [None if cell is None else _cell_text(cell) for cell in row]

    def annotate(self, column: RawColumn, table: RawTable) -> RawColumn:
        """Mark a column that holds durations, or formulas whose results were not saved."""
        empty, zero, other = (
            np.intersect1d(self._formulas.get((column.position, saved), []), table.row_numbers)
            for saved in ("", "0", "1")
        )
        # XlsxWriter saves 0 for each formula, and asks whoever opens the file to calculate them.
        is_unsaved = getattr(self._sheet.parent.calculation, "fullCalcOnLoad", False)
        if len(rows := zero if is_unsaved and len(zero) and not len(other) else empty):
            problem = (
                f"Column {column.name!r} of {self._source} has formulas whose results were not "
                f"saved, as in {get_column_letter(column.position + 1)}{int(rows[0])}. Open the "
                "file in a spreadsheet and save it again."
            )
            column = replace(column, problem=problem)
        return replace(column, is_duration=column.position in self._durations)


def _choose_sheet(path: Path, sheets: list[Any], wanted: str | None) -> Any:
    """Return the sheet that is named, or else the only visible one that holds a table."""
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
    """Check the limits in a pass that keeps nothing. Formatting alone can claim a huge size."""
    width = 0
    for rows_above, row in enumerate(_trimmed_rows(sheet)):
        width = max(width, len(row))
        limits.check_shape(path.name, rows_above, width)


def _trimmed_rows(sheet: Any) -> Iterator[list[object]]:
    for cells in map(list, sheet.iter_rows(values_only=True)):
        while cells and cells[-1] is None:
            cells.pop()
        yield cells


def _cell_text(cell: object) -> str:
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        return value_text(cell).replace(".", _PENDING_MARK)
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return str(cell)


def _decimal_mark(grid: TextGrid, schema: InputSchema | None) -> str:
    """Return the decimal mark of the numbers that are stored as text."""
    texts = replace(grid, cells=set_null(grid.cells, pc.match_substring(grid.cells, _PENDING_MARK)))
    if not pc.match_substring(texts.cells, ",").true_count:
        return "."
    marks = detect_decimal_marks(map(texts.column, range(grid.lengths.max())))
    if schema and not marks:
        marks = schema.decimal_marks
    return "," if marks == {","} else "."
