"""What the first rows of a sheet show about its columns, and so about any one row."""

from collections import Counter
from itertools import pairwise

from alstab.data.columns.dates import looks_like_date
from alstab.data.columns.numbers import is_number
from alstab.data.columns.unknowns import AMONG_NUMBERS
from alstab.data.readers.grid import Grid
from alstab.data.table import shortened

Row = dict[int, str]  # the filled cells, by position

SAMPLE_ROWS = 200
_SAMPLE_COLUMNS = 100


class Sample:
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


def filled_cells(grid: Grid, index: int) -> Row:
    cells = grid.row(index, _SAMPLE_COLUMNS)
    return {position: cell for position, cell in enumerate(cells) if cell is not None}


def is_known(cell: str | None) -> bool:
    return cell is not None and cell.lower() not in AMONG_NUMBERS


def is_figure(cell: str) -> bool:
    return is_number(cell) or looks_like_date(cell)


def shown(grid: Grid, index: int) -> str:
    cells = ", ".join(filter(None, grid.row(index, _SAMPLE_COLUMNS)))
    return f"row {grid.row_numbers[index]} ({shortened(cells)!r})"
