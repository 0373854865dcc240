"""Finds the table in a sheet of cells, among titles, units, totals and empty rows."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from alstab.data.dates import looks_like_date
from alstab.data.numbers import is_number
from alstab.data.readers.grid import Grid
from alstab.data.table import Column, Table, mask, shortened
from alstab.data.unknowns import AMONG_NUMBERS
from alstab.errors import AlstabError, listing
from alstab.text import counted

Row = dict[int, str]  # the filled cells, by position

SAMPLE_ROWS = 200
_SAMPLE_COLUMNS = 100
_MOST_TRAILING_ROWS = 10
TOTAL = re.compile(
    r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|mean|median|average|avg\.?|overall)"
    r"(?: ranks?| scores?)?:?",
    re.IGNORECASE,
)


class _Sample:
    """The first rows, and what the later of them show each column to be like."""

    def __init__(self, grid: Grid) -> None:
        self.rows = [filled_cells(grid, index) for index in range(min(len(grid), SAMPLE_ROWS))]
        later = self.rows[len(self.rows) // 2 :]
        filled = Counter(position for row in later for position in row)
        self.used = sorted(position for position, n in filled.items() if 2 * n >= len(later))
        self.numeric, self.dated, self.few_valued = set(), set(), set()
        for position in filled:
            cells = [row[position] for row in later if is_known(row.get(position))]
            if 2 * sum(map(is_number, cells)) > len(cells):
                self.numeric.add(position)
                continue
            if cells and all(map(looks_like_date, cells[:5])):
                self.dated.add(position)
            if len(set(cells)) < len(cells):
                self.few_valued.add(position)

    def recurring(self, row: Row) -> list[int]:
        """The positions at which a word of this row is also found in another."""
        others = [other for other in self.rows if other != row]
        return [
            position
            for position, cell in row.items()
            if position not in self.numeric and any(other.get(position) == cell for other in others)
        ]

    def numbers(self, row: Row) -> list[str]:
        return [cell for at, cell in row.items() if at in self.numeric and is_number(cell)]

    def has_word_for_number(self, row: Row) -> bool:
        return any(
            at in self.numeric and is_known(cell) and not is_number(cell)
            for at, cell in row.items()
        )

    def is_heading(self, row: Row) -> bool:
        return not self.numbers(row) and not self.recurring(row)

    def is_data(self, row: Row) -> bool:
        numbers, recurring = self.numbers(row), self.recurring(row)
        if self.has_word_for_number(row) and len(numbers) < 2 * len(self.numeric) / 3:
            return False
        dates = {at for at in self.dated & row.keys() if looks_like_date(row[at])}
        recurring = list({*recurring, *dates})
        # Years, or the 0, 1, 2 that pandas writes, can be names.
        rising = [b.isdecimal() and (len(a), a) < (len(b), b) for a, b in pairwise(numbers)]
        if rising and all(rising) and numbers[0].isdecimal() and not recurring:
            return False
        novel = row.keys() & self.few_valued - set(recurring)
        return len(numbers) + len(recurring) > len(novel)

    def is_units(self, row: Row) -> bool:
        if not "".join(row.values()).strip("-–—:="):
            return True  # a rule, or a dash for "no unit"
        could_be_names = (
            cell for at, cell in row.items() if at not in self.numeric | self.few_valued
        )
        return (
            self.has_word_for_number(row)
            and self.is_heading(row)
            and all(cell[0] in "([-:" for cell in could_be_names)
        )


def grid_table(
    source: str,
    grid: Grid,
    form: str,
    header_row: int | None,
    notes: list[str],
    *,
    has_even_rows: bool,
) -> Table:
    """The table in a grid. `has_even_rows` if the format writes a row's empty cells too."""
    grid = grid.take(grid.filled() > 0)
    if not len(grid):
        raise AlstabError(f"{source} is empty.")
    names: list[str | None]
    if header_row == 0:
        width = Counter(grid.lengths.tolist()).most_common(1)[0][0]
        names = [*map(made_up_name, range(width if has_even_rows else grid.lengths.max()))]
    else:
        names, grid = _split_header(source, grid, header_row, notes)
        grid = without_repeats(grid, names, notes)
    grid = _without_footer(grid, len(names), notes)
    if has_even_rows:
        names = fitted_names(source, grid, names, notes)
    names += [None] * (int(grid.lengths.max(initial=0)) - len(names))
    columns = []
    for position, name in enumerate(names):
        column = named_column(name, position, Column("", grid.column(position)))
        is_empty = column.texts.null_count == len(grid)
        if not is_empty or (column.is_named and header_row != 0):
            columns.append(column)
    return Table(source, tuple(columns), grid.row_numbers, form, notes)


def named_column(name: str | None, position: int, column: Column) -> Column:
    # pandas makes up such names for the index of a CSV file, and for its empty columns.
    if name is None or name.startswith("Unnamed: "):
        return replace(column, name=made_up_name(position), is_named=False)
    return replace(column, name=" ".join(name.split("\n")))


def made_up_name(position: int) -> str:
    return f"column{position + 1}"


def filled_cells(grid: Grid, index: int) -> Row:
    cells = grid.row(index, _SAMPLE_COLUMNS)
    return {position: cell for position, cell in enumerate(cells) if cell is not None}


def is_known(cell: str | None) -> bool:
    return cell is not None and cell.lower() not in AMONG_NUMBERS


def is_figure(cell: str) -> bool:
    return is_number(cell) or looks_like_date(cell)


def row_index(source: str, grid: Grid, header_row: int) -> int:
    if header_row not in grid.row_numbers:
        raise AlstabError(f"Row {header_row} of {source} is empty. Check --header-row.")
    return int(np.searchsorted(grid.row_numbers, header_row))


def header_note(grid: Grid, index: int) -> str:
    return (
        f"Took row {grid.row_numbers[index]} for the column names, and skipped what is above it, "
        f"from {shown(grid, 0)} on. --header-row chooses another row."
    )


def shown(grid: Grid, index: int) -> str:
    cells = ", ".join(filter(None, grid.row(index, _SAMPLE_COLUMNS)))
    return f"row {grid.row_numbers[index]} ({shortened(cells)!r})"


def _split_header(
    source: str, grid: Grid, header_row: int | None, notes: list[str]
) -> tuple[list[str | None], Grid]:
    sample = _Sample(grid)
    if header_row is not None:
        index = row_index(source, grid, header_row)
    else:
        index = _find_header(source, grid, sample)
        if index:
            notes.append(header_note(grid, index))
        elif len(grid) > 1 and sample.numbers(sample.rows[0]):
            notes.append(
                f"Took {shown(grid, 0)} for the column names, although it holds numbers. If it "
                "is data, pass --header-row 0."
            )
    first = index + 1
    if first + 1 < len(sample.rows) and sample.is_units(sample.rows[first]):
        notes.append(f"Skipped {shown(grid, first)}, which looks like units, not data.")
        first += 1
    return grid.row(index), grid.take(slice(first, None))


def _find_header(source: str, grid: Grid, sample: _Sample) -> int:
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
                f"{source} seems to have no header: {shown(grid, index)} looks like data. Pass "
                f"--header-row 0 if so, or --header-row {grid.row_numbers[index]} if those are "
                "the column names."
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


def _heading_after_gap(grid: Grid, sample: _Sample, complete: list[int]) -> int | None:
    for index in complete[1:10]:
        row = sample.rows[index]
        is_after_gap = grid.row_numbers[index] > grid.row_numbers[index - 1] + 1
        is_new = row not in sample.rows[:index]
        if is_after_gap and is_new and sample.is_heading(row) and sample.has_word_for_number(row):
            return index
    return None


def without_repeats(grid: Grid, names: list[str | None], notes: list[str]) -> Grid:
    """Files that were joined end to end have the header again."""
    repeats = np.ones(len(grid), dtype=np.bool_)
    for position, name in enumerate(names):
        if name is not None:
            repeats[repeats] = mask(pc.equal(grid.take(repeats).column(position), name))
        if not repeats.any():
            return grid
    if all(is_number(name) for name in names if name):
        return grid
    notes.append(f"Skipped the column names, repeated in row {listing(grid.row_numbers[repeats])}.")
    return grid.take(~repeats)


def _without_footer(grid: Grid, width: int, notes: list[str]) -> Grid:
    end = len(grid)
    while end > max(1, len(grid) - _MOST_TRAILING_ROWS):
        row = filled_cells(grid, end - 1)
        words = {at: cell for at, cell in row.items() if is_known(cell) and not is_number(cell)}
        if len(words) != 1:
            break
        ((position, word),) = words.items()
        is_alone = position == 0 and not any(grid.row(end - 1)[1:])
        is_remark = is_alone and (width > 2 or grid.lengths[end - 1] < width)
        is_total = TOTAL.fullmatch(word) is not None
        if not (is_remark or is_total) or pc.equal(grid.column(position), word).true_count > 1:
            break
        kind = "a summary" if is_total else "a remark"
        notes.append(f"Skipped {shown(grid, end - 1)}, which looks like {kind}, not data.")
        end -= 1
    return grid.take(slice(end))


def fitted_names(
    source: str, grid: Grid, names: list[str | None], notes: list[str], fewest_rows: int = 2
) -> list[str | None]:
    """The names, once every row is known to have the cells that they call for."""
    is_one_short = len(grid) >= fewest_rows and (grid.lengths == len(names) + 1).all()
    if is_one_short and grid.column(len(names)).null_count < len(grid):
        # R writes no name, not even an empty one, above its row names.
        first = grid.column(0).unique()
        if len(first) == len(grid):
            return [None, *names]
        # Numbers would more likely have been cut in two at a decimal comma.
        if not any(map(is_number, first.drop_null()[:SAMPLE_ROWS].to_pylist())):
            notes.append(
                f"The header has one name too few, so the first column, which has no name, is "
                f"called {made_up_name(0)!r}. If it is the class, pass --target {made_up_name(0)}."
            )
            return [made_up_name(0), *names]
    named = max((position + 1 for position, name in enumerate(names) if name), default=0)
    is_long = (grid.lengths > len(names)) & (grid.filled(named) > 0)
    if (is_wrong := is_long | (grid.lengths < named - 1)).any():
        index = int(is_wrong.argmax())
        cure = "Quote a cell that holds the separator" if is_long[index] else "Complete the row"
        if is_one_short:
            cure = "If the first column has no name, give it one. Otherwise quote such cells as 1,5"
        raise AlstabError(
            f"{source}: {shown(grid, index)} has {counted(grid.lengths[index], 'cell')}, but "
            f"there are {named:,} columns. {cure}, or check --separator and --header-row."
        )
    if len(short := grid.row_numbers[grid.lengths < named]):
        notes.append(
            f"Row {listing(short)}: one cell too few, so {names[named - 1]!r} is taken as empty. "
            "Check that the missing cell is that one."
        )
    return names
