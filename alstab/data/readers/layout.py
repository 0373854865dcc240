"""Finds the table in a sheet of cells, among titles, units, totals and empty rows."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from alstab.data.columns.numbers import is_number
from alstab.data.readers.grid import Grid
from alstab.data.readers.sample import SAMPLE_ROWS, Sample, filled_cells, is_known, shown
from alstab.data.table import Column, Table, mask
from alstab.errors import AlstabError, listing
from alstab.text import counted

_MOST_TRAILING_ROWS = 10
_COMPLETE = "Complete the row, with ? or an empty cell for what is unknown"
TOTAL = re.compile(
    r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|mean|median|average|avg\.?|overall)"
    r"(?: ranks?| scores?)?:?",
    re.IGNORECASE,
)


class Sheet(NamedTuple):
    """What a grid was read from."""

    source: str
    form: str
    notes: list[str]
    has_even_rows: bool  # the format writes a row's empty cells too
    keeps_every_row: bool = False


def grid_table(sheet: Sheet, grid: Grid, header_row: int | None) -> Table:
    source, form, notes, has_even_rows, keeps_every_row = sheet
    grid = grid.take(grid.filled() > 0)
    if not len(grid):
        raise AlstabError(f"{source} is empty.")
    names: list[str | None]
    if header_row == 0:
        width = Counter(grid.lengths.tolist()).most_common(1)[0][0]
        names = [*map(made_up_name, range(width if has_even_rows else grid.lengths.max()))]
    else:
        names, grid = _split_header(sheet, grid, header_row)
        grid = without_repeats(grid, names, notes)
    if not keeps_every_row:
        grid = _without_footer(grid, len(names), notes)
    if has_even_rows:
        names = fitted_names(source, grid, names, notes)
    columns = tuple(
        column
        for column in named_columns(grid, names)
        if column.texts.null_count < len(grid) or (column.is_named and header_row != 0)
    )
    return Table(source, columns, grid.row_numbers, form, notes)


def named_columns(grid: Grid, names: list[str | None]) -> list[Column]:
    names = names + [None] * (int(grid.lengths.max(initial=0)) - len(names))
    return [named_column(name, at, Column("", grid.column(at))) for at, name in enumerate(names)]


def named_column(name: str | None, position: int, column: Column) -> Column:
    column = replace(column, position=position)
    # pandas makes up such names for the index of a CSV file, and for its empty columns.
    if name is None or name.startswith("Unnamed: "):
        return replace(column, name=made_up_name(position), is_named=False)
    return replace(column, name=" ".join(name.split("\n")))


def made_up_name(position: int) -> str:
    return f"column{position + 1}"


def row_index(source: str, grid: Grid, header_row: int) -> int:
    if header_row not in grid.row_numbers:
        raise AlstabError(f"Row {header_row} of {source} is empty. Check --header-row.")
    return int(np.searchsorted(grid.row_numbers, header_row))


def header_note(grid: Grid, index: int) -> str:
    return (
        f"Took row {grid.row_numbers[index]} for the column names, and skipped what is above it, "
        f"from {shown(grid, 0)} on. --header-row chooses another row."
    )


def _split_header(
    sheet: Sheet, grid: Grid, header_row: int | None
) -> tuple[list[str | None], Grid]:
    source, notes, sample = sheet.source, sheet.notes, Sample(grid)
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
    has_units = first + 1 < len(sample.rows) and sample.is_units(sample.rows[first])
    if has_units and not sheet.keeps_every_row:
        notes.append(f"Skipped {shown(grid, first)}, which looks like units, not data.")
        first += 1
    return grid.row(index), grid.take(slice(first, None))


def _find_header(source: str, grid: Grid, sample: Sample) -> int:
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


def _heading_after_gap(grid: Grid, sample: Sample, complete: list[int]) -> int | None:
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
    if (is_wrong := is_long | (grid.lengths < named)).any():
        index = int(is_wrong.argmax())
        cure = "Quote a cell that holds the separator" if is_long[index] else _COMPLETE
        if is_one_short:
            cure = "If the first column has no name, give it one. Otherwise quote such cells as 1,5"
        raise AlstabError(
            f"{source}: {shown(grid, index)} has {counted(grid.lengths[index], 'cell')}, but "
            f"there are {named:,} columns. {cure}, or check --separator and --header-row."
        )
    return names
