"""Finds the table in a grid of cells, among titles, units, totals and empty rows."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import mode

import numpy as np
import pyarrow.compute as pc

from alstab.data.dataset import Attribute
from alstab.data.dates import looks_like_date
from alstab.data.options import Reading
from alstab.data.readers.grid import TextGrid
from alstab.data.schema import InputSchema
from alstab.data.table import RawColumn, RawTable, default_name, shorten, to_mask, with_heading
from alstab.data.values import UNKNOWN_AMONG_NUMBERS, is_number
from alstab.errors import AlstabError, listing
from alstab.text import counted

_Header = list[str | None]  # the cells of a header
_Row = dict[int, str]  # the cells that are not empty, by position

_SAMPLE_ROWS = 200
_SAMPLE_COLUMNS = 100
_MAX_FOOTER_ROWS = 10
TOTAL_LABEL = re.compile(
    r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|mean|median|average|avg\.?|overall)"
    r"(?: ranks?| scores?)?:?",
    re.IGNORECASE,
)


@dataclass
class GridSource:
    """Where a grid came from, how to read it, and the notes that collect meanwhile."""

    source: str
    form: str
    notes: list[str]
    reading: Reading
    has_even_rows: bool  # the format writes a row's empty cells too
    header_notes: list[str] = field(default_factory=list)

    def note_header(self, note: str) -> None:
        """Add a note on a guess about the header, which a later error will repeat."""
        self.notes.append(note)
        self.header_notes.append(note)

    def note_skipped(self, grid: TextGrid, index: int, kind: str) -> None:
        self.notes.append(f"Skipped {_quote_row(grid, index)}, which looks like {kind}, not data.")


class _Sample:
    """The first rows of a grid. Their second half shows what each column holds."""

    def __init__(self, grid: TextGrid) -> None:
        self.rows = [_filled_cells(grid, index) for index in range(min(len(grid), _SAMPLE_ROWS))]
        later = self.rows[len(self.rows) // 2 :]
        filled = Counter(position for row in later for position in row)
        # The positions of the columns that are mostly filled, and of the columns of each kind.
        self.used = sorted(position for position, n in filled.items() if 2 * n >= len(later))
        self.numeric, self.dated, self.categorical = set(), set(), set()
        for position in filled:
            cells = [row[position] for row in later if _is_known(row.get(position))]
            if 2 * sum(map(is_number, cells)) > len(cells):
                self.numeric.add(position)
                continue
            if cells and all(map(looks_like_date, cells[:5])):
                self.dated.add(position)
            if len(set(cells)) < len(cells):
                self.categorical.add(position)

    def recurring(self, row: _Row) -> set[int]:
        """Return the positions at which a word of this row is also found in another row."""
        others = [other for other in self.rows if other != row]
        words = row.keys() - self.numeric
        return {at for at in words if any(other.get(at) == row[at] for other in others)}

    def numbers(self, row: _Row) -> list[str]:
        """Return the row's numbers that are in numeric columns."""
        return [cell for at, cell in row.items() if at in self.numeric and is_number(cell)]

    def has_word_for_number(self, row: _Row) -> bool:
        return any(at in self.numeric and _is_word(cell) for at, cell in row.items())

    def is_heading(self, row: _Row) -> bool:
        """Return whether the row has no number and no word that another row has in its column."""
        return not self.numbers(row) and not self.recurring(row)

    def is_data(self, row: _Row) -> bool:
        """Return whether more of the row's cells resemble their columns than differ from them."""
        numbers, recurring = self.numbers(row), self.recurring(row)
        if self.has_word_for_number(row) and len(numbers) < 2 * len(self.numeric) / 3:
            return False
        recurring |= {at for at in self.dated & row.keys() if looks_like_date(row[at])}
        # Years, or the 0, 1, 2 that pandas writes, can be names.
        rising = [b.isdecimal() and (len(a), a) < (len(b), b) for a, b in pairwise(numbers)]
        if rising and all(rising) and numbers[0].isdecimal() and not recurring:
            return False
        novel = row.keys() & (self.categorical - recurring)
        return len(numbers) + len(recurring) > len(novel)

    def is_units(self, row: _Row) -> bool:
        """Return whether the row holds units, such as cm, or is a rule below the header."""
        if not "".join(row.values()).strip("-–—:="):
            return True  # a rule, or a dash for "no unit"
        could_be_names = row.keys() - self.numeric - self.categorical
        has_no_names = all(row[at][0] in "([-:" for at in could_be_names)
        return has_no_names and self.has_word_for_number(row) and self.is_heading(row)


def find_table(sheet: GridSource, grid: TextGrid, schema: InputSchema | None) -> RawTable:
    """Find the header and the data rows in a grid.

    Without a schema, the first rows must show what the columns are like. With one, a single row
    of data is enough.
    """
    filled = grid.take(grid.count_filled() > 0)
    if not len(filled):
        raise AlstabError(f"{sheet.source} is empty.")
    if schema is not None:
        names, body = _match_layout(sheet, grid, filled, schema)
    elif sheet.reading.header_row == 0:
        names, body = [*map(default_name, range(_width(sheet, filled)))], filled
    else:
        names, body = _split_header(sheet, filled)
    if schema is None and not sheet.reading.every_row:
        body = _drop_footer(sheet, body, len(names))
    if sheet.has_even_rows:
        had_index = schema is not None and schema.format.get("order", [""])[0] == default_name(0)
        names = _align_names(sheet, body, names, min_rows=1 if had_index else 2)
    names = names + [None] * (int(body.lengths.max(initial=0)) - len(names))
    keeps_empty, columns = schema is not None or sheet.reading.header_row != 0, []
    for position, name in enumerate(names):
        column = with_heading(RawColumn("", body.column(position)), name, position)
        if column.raw.null_count < len(body) or (column.is_named and keeps_empty):
            columns.append(column)
    notes = sheet.notes, tuple(sheet.header_notes)
    return RawTable(sheet.source, tuple(columns), body.row_numbers, sheet.form, *notes)


def _width(sheet: GridSource, grid: TextGrid) -> int:
    return int(mode(grid.lengths.tolist()) if sheet.has_even_rows else grid.lengths.max())


def _named_header(sheet: GridSource, grid: TextGrid) -> int:
    """Return the index of the row that --header-row names."""
    number = sheet.reading.header_row
    if not len(found := np.flatnonzero(grid.row_numbers == number)):
        raise AlstabError(f"Row {number} of {sheet.source} is empty. Check --header-row.")
    return int(found[0])


def _note_header_row(sheet: GridSource, grid: TextGrid, index: int) -> None:
    sheet.note_header(
        f"Took row {grid.row_numbers[index]} for the column names, and skipped what is above it, "
        f"from {_quote_row(grid, 0)} on. --header-row chooses another row."
    )


def _split_header(sheet: GridSource, grid: TextGrid) -> tuple[_Header, TextGrid]:
    """Return the header's names and the rows below it, without units or repeats of the header."""
    sample = _Sample(grid)
    if sheet.reading.header_row is not None:
        index = _named_header(sheet, grid)
    elif index := _find_header(sheet.source, grid, sample):
        _note_header_row(sheet, grid, index)
    elif len(grid) > 1 and sample.numbers(sample.rows[0]):
        sheet.note_header(
            f"Took {_quote_row(grid, 0)} for the column names, although it holds numbers. If it is "
            "data, pass --header-row 0."
        )
    first = index + 1
    has_units = first + 1 < len(sample.rows) and sample.is_units(sample.rows[first])
    if has_units and not sheet.reading.every_row:
        sheet.note_skipped(grid, first, "units")
        first += 1
    names = grid.row(index)
    return names, _drop_repeated_headers(sheet, grid.take(slice(first, None)), names)


def _find_header(source: str, grid: TextGrid, sample: _Sample) -> int:
    """Return the index of the header, which is usually the first row that fills the columns."""
    rows, used = sample.rows, set(sample.used)
    # The first column's name may be missing: it is an index.
    needed = set(sample.used[1:] or used)
    complete = [index for index, row in enumerate(rows) if needed <= row.keys()]
    if len(rows) == 1 or not complete:
        return 0
    index = complete[0]
    if index and sample.numbers(rows[index]) and not sample.numbers(above := rows[index - 1]):
        is_adjacent = grid.row_numbers[index] == grid.row_numbers[index - 1] + 1
        if is_adjacent and 1 < len(above) == grid.lengths[index - 1] == grid.lengths[index] - 1:
            return index - 1  # it has no name for the first column
    if sample.is_data(rows[index]):
        wide = [at for at in range(index) if 2 * len(rows[at]) >= len(used) and len(rows[at]) > 1]
        # A narrow table's title may have as many cells as its header.
        if not wide and (later := _heading_after_gap(grid, sample, complete)) is not None:
            return later
        if not wide or sample.is_data(rows[wide[-1]]):
            raise AlstabError(
                f"{source} seems to have no header: {_quote_row(grid, index)} looks like data. "
                f"Pass --header-row 0 if so, or --header-row {grid.row_numbers[index]} if those "
                "are the column names."
            )
        return wide[-1]
    if len(used) == 2 and (later := _heading_after_gap(grid, sample, complete)) is not None:
        return later
    names = list(rows[index].values())
    if index + 1 in complete and sample.is_heading(below := rows[index + 1]):
        # Group names repeat, or leave gaps, above the columns' own.
        is_grouping = len(set(names)) < len(used) <= len(set(below.values()))
        if is_grouping and (len(set(names)) < len(names) or sample.has_word_for_number(below)):
            return index + 1
    return index


def _heading_after_gap(grid: TextGrid, sample: _Sample, complete: list[int]) -> int | None:
    """Return the index of an early row that follows a blank line and looks like a header."""
    for index in complete[1:10]:
        row = sample.rows[index]
        is_after_gap = grid.row_numbers[index] > grid.row_numbers[index - 1] + 1
        is_new = row not in sample.rows[:index]
        if is_after_gap and is_new and sample.is_heading(row) and sample.has_word_for_number(row):
            return index
    return None


def _drop_repeated_headers(sheet: GridSource, grid: TextGrid, names: _Header) -> TextGrid:
    """Drop the rows that repeat the header, as in files that were joined end to end."""
    repeats = np.ones(len(grid), dtype=np.bool_)
    for position, name in enumerate(names):
        if name is not None:
            repeats[repeats] = to_mask(pc.equal(grid.take(repeats).column(position), name))
        if not repeats.any():
            return grid
    if all(is_number(name) for name in names if name):
        return grid
    rows = listing(grid.row_numbers[repeats])
    sheet.notes.append(f"Skipped the column names, repeated in row {rows}.")
    return grid.take(~repeats)


def _drop_footer(sheet: GridSource, grid: TextGrid, width: int) -> TextGrid:
    """Drop the closing rows whose only word is a remark, or is one such as "Total"."""
    end = len(grid)
    while end > max(1, len(grid) - _MAX_FOOTER_ROWS):
        row = _filled_cells(grid, end - 1)
        words = {at: cell for at, cell in row.items() if _is_word(cell)}
        if len(words) != 1:
            break
        [(position, word)] = words.items()
        is_alone = position == 0 and not any(grid.row(end - 1)[1:])
        is_remark = is_alone and (width > 2 or grid.lengths[end - 1] < width)
        is_total = TOTAL_LABEL.fullmatch(word) is not None
        if not (is_remark or is_total) or pc.equal(grid.column(position), word).true_count > 1:
            break
        sheet.note_skipped(grid, end - 1, "a summary" if is_total else "a remark")
        end -= 1
    return grid.take(slice(end))


def _align_names(sheet: GridSource, grid: TextGrid, names: _Header, min_rows: int) -> _Header:
    """Return the names, with one added if the first column lacks it. Refuse a ragged row."""
    is_one_short = len(grid) >= min_rows and (grid.lengths == len(names) + 1).all()
    if is_one_short and grid.column(len(names)).null_count < len(grid):
        # R writes no name, not even an empty one, above its row names.
        first = grid.column(0).unique()
        if len(first) == len(grid):
            return [None, *names]
        # Numbers would more likely have been cut in two at a decimal comma.
        if not any(map(is_number, first.drop_null()[:_SAMPLE_ROWS].to_pylist())):
            sheet.note_header(
                f"The header has one name too few, so the first column, which has no name, is "
                f"called {default_name(0)!r}. If it is the class, pass --target {default_name(0)}."
            )
            return [default_name(0), *names]
    named = max((position + 1 for position, name in enumerate(names) if name), default=0)
    is_long = (grid.lengths > len(names)) & (grid.count_filled(named) > 0)
    if (is_wrong := is_long | (grid.lengths < named)).any():
        index = int(is_wrong.argmax())
        if is_one_short:
            cure = "If the first column has no name, give it one. Otherwise quote such cells as 1,5"
        elif is_long[index]:
            cure = "Quote a cell that holds the separator"
        else:
            cure = "Complete the row, with ? or an empty cell for what is unknown"
        raise AlstabError(
            f"{sheet.source}: {_quote_row(grid, index)} has "
            f"{counted(grid.lengths[index], 'cell')}, but there are {named:,} columns. {cure}, or "
            "check --separator and --header-row."
        )
    return names


def _match_layout(
    sheet: GridSource, grid: TextGrid, filled: TextGrid, schema: InputSchema
) -> tuple[_Header, TextGrid]:
    """Separate the header from the data by a schema. `filled` is `grid` without its empty rows.

    A row is kept whenever it could be data: a needless prediction does less harm than a lost one.
    """
    index = None if sheet.reading.header_row == 0 else _match_header(sheet, filled, schema)
    names: _Header
    if index is None:
        names = [*schema.names_by_position(sheet.source, _width(sheet, filled))]
        sheet.notes.append(
            f"{sheet.source} has no column names, so took them as in fitting: {listing(names)}."
        )
    else:
        names, grid = filled.row(index), grid.take(grid.row_numbers > filled.row_numbers[index])
        if index and sheet.reading.header_row is None:
            _note_header_row(sheet, filled, index)
    grid = _drop_repeated_headers(sheet, _drop_blank_rows(sheet, grid, len(names)), names)
    fitted = {at: schema.columns[name] for name, at in schema.positions(names).items()}
    if len(grid) > 1 and _is_units(_filled_cells(grid, 0), fitted):
        sheet.note_skipped(grid, 0, "units")
        grid = grid.take(slice(1, None))
    while len(grid) > 1 and (kind := _footer_kind(grid, fitted, len(names) * sheet.has_even_rows)):
        sheet.note_skipped(grid, -1, kind)
        grid = grid.take(slice(-1))
    return names, grid


def _match_header(sheet: GridSource, grid: TextGrid, schema: InputSchema) -> int | None:
    """Return the index of the first row with the most known names, or None if none is expected."""
    if sheet.reading.header_row is not None:
        return _named_header(sheet, grid)
    counts: list[int] = []
    for index in range(min(len(grid), _SAMPLE_ROWS)):
        counts.append(schema.count_known_names(grid.row(index)))
        if 2 * counts[-1] > len(schema.columns):
            break
    if max(counts):
        return counts.index(max(counts))
    if schema.format.get("has_header", True):
        raise AlstabError(
            f"{sheet.source} has none of the model's columns: "
            f"{listing(map(repr, schema.columns))}. It starts with {_quote_row(grid, 0)}. If it "
            "has those columns in order, without their names, pass --header-row 0."
        )
    return None


def _drop_blank_rows(sheet: GridSource, grid: TextGrid, width: int) -> TextGrid:
    """Drop blank lines, and empty rows at the end. Among the data, `,,` is a row of unknowns."""
    is_filled = grid.count_filled() > 0
    has_cells = grid.lengths >= max(1, width - 1)
    end = int(np.flatnonzero(is_filled).max(initial=-1)) + 1
    if closing := int(has_cells[end:].sum()):
        sheet.notes.append(f"Skipped {counted(closing, 'empty row')} at the end.")
    return grid.take((is_filled | has_cells) & (np.arange(len(grid)) < end))


def _is_units(row: _Row, fitted: dict[int, Attribute]) -> bool:
    """Return whether a row holds units or a rule. `fitted` has the attributes by position."""
    if row and all("--" in cell and not cell.strip("-:") for cell in row.values()):
        return True  # Markdown's rule
    numeric = {at for at, attribute in fitted.items() if attribute.values is None}
    if row and row.keys() <= numeric < fitted.keys() and set(row.values()) <= set("-%$€£"):
        return True  # a dash stands for "no unit"
    units = set()
    for at, cell in row.items():
        if at not in fitted or not _is_known(cell):
            continue
        if fitted[at].values is None and not _could_be_value(cell):
            units.add(cell)
        elif fitted[at].values is None or cell[0] not in "([":
            return False
    return len(units) > 1 or any(cell[0] in "([" for cell in units)


def _could_be_value(cell: str) -> bool:
    starts_with_digit = cell.lstrip("<>=~+-([$€£ .")[:1].isdigit() and not cell.startswith("1/m")
    return starts_with_digit or _is_number_or_date(cell) or cell.lower() in ("true", "false")


def _footer_kind(grid: TextGrid, fitted: dict[int, Attribute], even_width: int) -> str | None:
    """Say what the last row is, if it cannot be data. `even_width` is 0 if rows may be short."""
    row = _filled_cells(grid, -1)
    if not row:
        return "a gap"
    (at, word), *others = row.items()
    values = fitted[at].values if at in fitted else None
    if word in (values or ()) or _is_number_or_date(word) or not _is_known(word):
        return None
    if TOTAL_LABEL.fullmatch(word) and len(grid) > 2:
        has_gaps = not fitted.keys() <= row.keys()
        are_values = all(_is_number_or_date(cell) or not _is_known(cell) for _, cell in others)
        if are_values and (values is None or has_gaps):
            return "a summary"
    is_apart = grid.row_numbers[-1] > grid.row_numbers[-2] + 1
    is_unlike_a_row = is_apart or grid.lengths[-1] < even_width - 1 or word.count(" ") > 1
    is_alone = at == 0 and not others and len(fitted) > 1
    return "a remark" if is_alone and is_unlike_a_row else None


def _filled_cells(grid: TextGrid, index: int) -> _Row:
    cells = grid.row(index, _SAMPLE_COLUMNS)
    return {position: cell for position, cell in enumerate(cells) if cell is not None}


def _is_known(cell: str | None) -> bool:
    return cell is not None and cell.lower() not in UNKNOWN_AMONG_NUMBERS


def _is_word(cell: str) -> bool:
    return _is_known(cell) and not is_number(cell)


def _is_number_or_date(cell: str) -> bool:
    return is_number(cell) or looks_like_date(cell)


def _quote_row(grid: TextGrid, index: int) -> str:
    cells = ", ".join(filter(None, grid.row(index, _SAMPLE_COLUMNS)))
    return f"row {grid.row_numbers[index]} ({shorten(cells)!r})"
