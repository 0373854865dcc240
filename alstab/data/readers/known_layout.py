"""Finds the table in a sheet of cells when its columns are known, so that one row is enough.

A row is kept whenever it could be data: a needless prediction does less harm than a lost one.
"""

from collections import Counter

import numpy as np

from alstab.data.columns.plan import Plan
from alstab.data.dataset import Attribute
from alstab.data.readers import layout
from alstab.data.readers.grid import Grid
from alstab.data.readers.sample import SAMPLE_ROWS, Row, filled_cells, is_figure, is_known, shown
from alstab.data.table import Table
from alstab.errors import AlstabError, listing
from alstab.text import counted

Fitted = dict[int, Attribute]  # by position in the sheet


def known_table(sheet: layout.Sheet, grid: Grid, header_row: int | None, plan: Plan) -> Table:
    source, form, notes, has_even_rows, _ = sheet
    filled = grid.take(grid.filled() > 0)
    if not len(filled):
        raise AlstabError(f"{source} is empty.")
    index = None if header_row == 0 else _header(source, filled, header_row, plan)
    names: list[str | None]
    if index is None:
        common = Counter(filled.lengths.tolist()).most_common(1)[0][0]
        width = common if has_even_rows else int(filled.lengths.max())
        names, above = [*plan.names_by_place(source, width)], 0
        notes.append(f"{source} has no column names, so took them as in fitting: {listing(names)}.")
    else:
        names, above = filled.row(index), filled.row_numbers[index]
        if index and header_row is None:
            notes.append(layout.header_note(filled, index))
    grid = _body(grid.take(grid.row_numbers > above), len(names), notes)
    grid = layout.without_repeats(grid, names, notes)
    fitted = {at: plan.columns[name] for name, at in plan.places(names).items()}
    if len(grid) > 1 and _is_units(filled_cells(grid, 0), fitted):
        notes.append(f"Skipped {shown(grid, 0)}, which looks like units, not data.")
        grid = grid.take(slice(1, None))
    while len(grid) > 1 and (kind := _footer(grid, fitted, len(names) * has_even_rows)):
        notes.append(f"Skipped {shown(grid, -1)}, which looks like {kind}, not data.")
        grid = grid.take(slice(-1))
    if has_even_rows:
        had_index = plan.habits.get("order", [""])[0] == layout.made_up_name(0)
        names = layout.fitted_names(source, grid, names, notes, fewest_rows=1 if had_index else 2)
    columns = layout.named_columns(grid, names)
    kept = tuple(one for one in columns if one.is_named or one.texts.null_count < len(grid))
    return Table(source, kept, grid.row_numbers, form, notes)


def _header(source: str, grid: Grid, header_row: int | None, plan: Plan) -> int | None:
    """The first row with the most of the known names. None if names are not expected."""
    if header_row is not None:
        return layout.row_index(source, grid, header_row)
    counts: list[int] = []
    for index in range(min(len(grid), SAMPLE_ROWS)):
        counts.append(plan.count_among(grid.row(index)))
        if 2 * counts[-1] > len(plan.columns):
            break
    if max(counts):
        return counts.index(max(counts))
    if plan.habits.get("has_header", True):
        raise AlstabError(
            f"{source} has none of the model's columns: {listing(map(repr, plan.columns))}. "
            f"It starts with {shown(grid, 0)}. If it has those columns in order, without "
            "their names, pass --header-row 0."
        )
    return None


def _body(grid: Grid, width: int, notes: list[str]) -> Grid:
    """Without blank lines and closing empty rows. Among the data, `,,` is a row of unknowns."""
    is_filled = grid.filled() > 0
    has_cells = grid.lengths >= max(1, width - 1)
    end = int(np.flatnonzero(is_filled).max(initial=-1)) + 1
    if closing := int(has_cells[end:].sum()):
        notes.append(f"Skipped {counted(closing, 'empty row')} at the end.")
    return grid.take((is_filled | has_cells) & (np.arange(len(grid)) < end))


def _is_units(row: Row, fitted: Fitted) -> bool:
    if row and all("--" in cell and not cell.strip("-:") for cell in row.values()):
        return True  # Markdown's rule
    numeric = {at for at, attribute in fitted.items() if attribute.values is None}
    if row and row.keys() <= numeric < fitted.keys() and set(row.values()) <= set("-%$€£"):
        return True  # a dash stands for "no unit"
    measures = set()
    for at, cell in row.items():
        if at not in fitted or not is_known(cell):
            continue
        if fitted[at].values is None and not _could_be_measured(cell):
            measures.add(cell)
        elif fitted[at].values is None or cell[0] not in "([":
            return False
    return len(measures) > 1 or any(cell[0] in "([" for cell in measures)


def _could_be_measured(cell: str) -> bool:
    starts_with_digit = cell.lstrip("<>=~+-([$€£ .")[:1].isdigit() and not cell.startswith("1/m")
    return starts_with_digit or is_figure(cell) or cell.lower() in ("true", "false")


def _footer(grid: Grid, fitted: Fitted, even_width: int) -> str | None:
    """What the last row is, if it cannot be data."""
    row = filled_cells(grid, -1)
    if not row:
        return "a gap"
    (at, word), *others = row.items()
    values = fitted[at].values if at in fitted else None
    if word in (values or ()) or is_figure(word) or not is_known(word):
        return None
    if layout.TOTAL.fullmatch(word) and len(grid) > 2:
        has_gaps = not fitted.keys() <= row.keys()
        are_figures = all(is_figure(cell) or not is_known(cell) for _, cell in others)
        if are_figures and (values is None or has_gaps):
            return "a summary"
    is_apart = grid.row_numbers[-1] > grid.row_numbers[-2] + 1
    is_unlike_a_row = is_apart or grid.lengths[-1] < even_width - 1 or word.count(" ") > 1
    is_alone = at == 0 and not others and len(fitted) > 1
    return "a remark" if is_alone and is_unlike_a_row else None
