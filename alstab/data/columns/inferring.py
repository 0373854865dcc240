"""Decides what each column of a table holds, and turns its texts into cells."""

import shlex
from collections import defaultdict
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alstab import limits
from alstab.data.columns import dates, numbers
from alstab.data.columns.plan import ColumnHabit
from alstab.data.columns.unknowns import without_unknowns
from alstab.data.columns.values import in_order, plain_spelling
from alstab.data.dataset import Attribute
from alstab.data.options import Reading
from alstab.data.table import TEXT, Column, Table, mask, respelled, shortened
from alstab.errors import AlstabError, listing

Cells = NDArray[np.float64]

# Words among numbers are no values of a nominal column if they are this rare, or the numbers
# this varied.
_STRAY_SHARE = 0.05
_NUMBERS_PER_STRAY_WORD = 15


class StrayWordsError(AlstabError):
    """A column of numbers or dates has a few words."""


class Interpreted(NamedTuple):
    attribute: Attribute
    cells: Cells
    kind: Literal["numeric", "nominal", "date"]


class Interpreter:
    """Reads the columns of one table, and keeps what the user should be told about them."""

    may_drop = True  # whether --drop and --nominal are cures

    def __init__(self, table: Table, reading: Reading) -> None:
        self.table = table
        self.reading = reading
        self.notes: list[str] = []
        self.unknown_spellings: set[str] = set()
        self.habits: defaultdict[str, ColumnHabit] = defaultdict(ColumnHabit)

    @property
    def shown_marks(self) -> set[str]:
        return {habit["decimal"] for habit in self.habits.values() if "decimal" in habit}

    def table_mark(self) -> str:
        """The decimal mark of the columns that have been read."""
        usual = self.reading.decimal or self.table.written_mark or "."
        return "," if "," in self.shown_marks else usual

    def habit(self, read: Interpreted) -> ColumnHabit:
        shown = ColumnHabit() if read.kind == "nominal" else self.habits[read.attribute.name]
        if self.table.column(read.attribute.name).is_ordered:
            shown["ordered_values"] = len(read.attribute.values or ())
        return shown | {"kind": read.kind}

    def attribute(self, column: Column, *, is_time: bool = False) -> Interpreted:
        """The column as numbers or dates if it holds them, else as nominal values."""
        if column.kind == "nominal":
            return self.nominal(column)
        texts = self._used(column, among_numbers=True)
        if (periods := dates.parse_periods(texts, is_time=is_time)) is not None:
            self._record_unknowns(column, texts)
            self._record_years(column, periods)
            return Interpreted(Attribute(column.name), periods, "date")
        is_date = column.kind == "date" or (
            column.kind == "undeclared" and dates.may_be_dates(texts.drop_null().slice(0, 1000))
        )
        cells = self._dates(column, texts) if is_date else self._measured(column, texts)
        strays = np.flatnonzero(np.isnan(cells) & mask(texts.is_valid()))
        holds = "dates" if is_date else "numbers"
        if column.kind != "undeclared" and len(strays):
            raise AlstabError(
                f"{self.table.source} declares {holds} for {column.name!r}, but it has "
                f"{self.table.cite(column, strays)}. Correct that, or write ? for unknown."
            )
        if column.kind == "undeclared" and self._is_nominal(column, texts, cells, strays, holds):
            self.habits.pop(column.name, None)
            return self.nominal(column)
        self._record_unknowns(column, texts)
        return Interpreted(Attribute(column.name), cells, "date" if is_date else "numeric")

    def scores(self, column: Column, *, bounds: bool = False) -> tuple[Cells, NDArray[np.intp]]:
        """The column's numbers, and the positions of any stray words. `bounds` are as in >200."""
        texts = self._used(column, among_numbers=True)
        cells = (self._measured if bounds else self._numbers)(column, texts)
        return cells, np.flatnonzero(np.isnan(cells) & mask(texts.is_valid()))

    def nominal(self, column: Column) -> Interpreted:
        texts = self._used(column, among_numbers=False)
        distinct = texts.drop_null().unique()
        if max(len(distinct), len(column.values or ())) > limits.MAX_NOMINAL_VALUES:
            what, cure = f"Column {column.name!r}", "Leave it out with --drop"
            raise limits.beyond(what, limits.MAX_NOMINAL_VALUES, "distinct values", cure)
        if column.values is not None:
            declared = without_unknowns(pa.array(column.values, TEXT), self.reading, usual=False)
            values = tuple(declared.drop_null().to_pylist())
        else:
            if column.kind != "nominal":
                texts = respelled(texts, plain_spelling)
            values = in_order(texts.drop_null().unique().to_pylist())
        codes = pc.index_in(texts, pa.array(values, TEXT))
        if codes.null_count > texts.null_count:
            undeclared = np.flatnonzero(mask(pc.and_(codes.is_null(), texts.is_valid())))
            raise AlstabError(
                f"{self.table.source}: {column.name!r} has {self.table.cite(column, undeclared)}, "
                f"but declares only {listing(map(repr, values))}. Correct one or the other."
            )
        self._record_unknowns(column, texts)
        cells = np.array(codes.cast(pa.float64()).to_numpy(zero_copy_only=False))
        return Interpreted(Attribute(column.name, values), cells, "nominal")

    def _used(self, column: Column, *, among_numbers: bool) -> pa.Array:
        if column.problem:
            cure = f" Or pass --drop {column.name!r}." if self.may_drop else ""
            raise AlstabError(column.problem + cure)
        return self._known(column, among_numbers=among_numbers)

    def _known(self, column: Column, *, among_numbers: bool) -> pa.Array:
        usual = column.kind != "nominal"
        return without_unknowns(
            column.texts, self.reading, usual=usual, among_numbers=among_numbers
        )

    def _record_unknowns(self, column: Column, known: pa.Array) -> None:
        if known.null_count > column.texts.null_count:
            spellings = column.texts.filter(known.is_null()).drop_null().unique()
            self.unknown_spellings.update(spellings.to_pylist())

    def _is_nominal(
        self, column: Column, texts: pa.Array, cells: Cells, strays: NDArray[np.intp], holds: str
    ) -> bool:
        """Whether its words are values, as in 2, 4 and more. Raises if they may be slips."""
        read = cells[~np.isnan(cells)]
        if not len(read) or (_may_be_bounds(texts) and numbers.count_bounds(texts) >= len(read)):
            return True
        if not len(strays):
            return False
        words = texts.take(strays).unique()
        is_rare = len(strays) <= min(
            max(1, _STRAY_SHARE * (len(read) + len(strays))), len(read) - 1
        )
        if is_rare or len(np.unique(read)) >= _NUMBERS_PER_STRAY_WORD * len(words):
            raise self._stray_words(column, strays, holds)
        return True

    def _stray_words(self, column: Column, strays: NDArray[np.intp], holds: str) -> AlstabError:
        word = shlex.quote(shortened(column.texts[int(strays[0])].as_py()))
        nominal = f" If the column holds names, pass --nominal {column.name!r}." * self.may_drop
        return StrayWordsError(
            f"Column {column.name!r} holds {holds} but also {self.table.cite(column, strays)}. "
            f"Correct that, or pass --unknown={word} if it stands for unknown.{nominal}"
        )

    def _measured(self, column: Column, texts: pa.Array) -> Cells:
        """Numbers, of which >200 and <5 lie just beyond their figure."""
        if not _may_be_bounds(texts):
            return self._numbers(column, texts)
        figures, sides = numbers.split_bounds(texts)
        return numbers.just_beyond(self._numbers(column, figures), sides)

    def _numbers(self, column: Column, texts: pa.Array) -> Cells:
        if column.is_duration:
            self.habits[column.name]["duration"] = True
        if column.kind == "numeric":
            return numbers.parse_numbers(texts, ".")
        mark = self.reading.decimal or self._decimal_mark(column, texts)
        habit = self.habits[column.name]
        cells = numbers.plain_numbers(texts) if mark == "." else None
        if cells is None:
            cells = numbers.parse_numbers(texts, mark)
            is_read, known = ~np.isnan(cells), len(texts) - texts.null_count
            if 2 * is_read.sum() < known:
                return cells
            texts = texts.filter(is_read)
            if len(units := numbers.units(texts)) > 1 and 2 * len(texts) > known:
                raise AlstabError(
                    f"Column {column.name!r} mixes {' and '.join(sorted(units))}. Put it in one "
                    f"unit{', or pass --nominal or --drop' if self.may_drop else ''}."
                )
            if units:
                habit["unit"] = min(units)
        if self.reading.decimal or _has_mark(texts):
            habit["decimal"] = mark
        return cells

    def _decimal_mark(self, column: Column, texts: pa.Array) -> str:
        """By the column's own cells, else by the other columns'."""
        if mark := numbers.evident_mark(texts.slice(0, 1000)):
            return mark
        if not _has_mark(texts):
            return "."
        if mark := numbers.evident_mark(texts):
            return mark
        if not len(numbers.two_way_cells(texts)) or not self._are_mostly_numbers(texts):
            return "."
        return self._unclear_mark(column, texts)

    def _unclear_mark(self, column: Column, texts: pa.Array) -> str:
        two_way = numbers.two_way_cells(texts)
        if len(self._evident_marks) == 1:
            return next(iter(self._evident_marks))
        has_comma = pc.match_substring(texts.take(two_way), ",").true_count
        if not (has_comma or self._evident_marks or self.table.separator == ";"):
            return "."
        raise AlstabError(
            f"Column {column.name!r} has {self.table.cite(column, two_way[:1])}, whose mark could "
            "set off thousands or decimals. Name the decimal mark: --decimal point or "
            "--decimal comma."
        )

    @staticmethod
    def _are_mostly_numbers(texts: pa.Array) -> bool:
        read = np.count_nonzero(~np.isnan(numbers.parse_numbers(texts, ".")))
        return bool(2 * read > len(texts) - texts.null_count)

    @cached_property
    def _evident_marks(self) -> set[str]:
        return numbers.evident_marks(
            self._known(column, among_numbers=True)
            for column in self.table.columns
            if column.kind == "undeclared"
        )

    def _dates(self, column: Column, texts: pa.Array) -> Cells:
        order = self.reading.dates or dates.evident_order(texts)
        if order is None and dates.has_order(texts):
            order = self._unclear_order(column)
        first_year = self._first_short_year(column)
        cells = dates.parse_dates(texts, order or dates.ORDERS[0], first_year)
        if not np.isnan(cells).all():
            self._check_century(column, texts, cells, first_year)
            self._record_years(column, cells)
            self.habits[column.name]["zoned"] = dates.has_zone(texts)
        if order:
            self.habits[column.name]["dates"] = order
        elif dates.has_order(texts):
            other = dates.parse_dates(texts, dates.ORDERS[1], first_year)
            two_way = np.flatnonzero((cells != other) & ~(np.isnan(cells) & np.isnan(other)))
            if len(two_way):
                raise AlstabError(
                    f"Column {column.name!r} has {self.table.cite(column, two_way[:1])}, and its "
                    "dates could start with the day or the month. Pass --dates day-first or "
                    f"--dates month-first{f', or --drop {column.name!r}' if self.may_drop else ''}."
                )
        return cells

    def _record_years(self, column: Column, days: Cells) -> None:
        ends = (np.nanmin(days), np.nanmax(days))
        self.habits[column.name]["years"] = [int(1970 + end / dates.DAYS_IN_A_YEAR) for end in ends]

    def _check_century(self, column: Column, texts: pa.Array, days: Cells, first_year: int) -> None:
        """Dates that would be 90 years ago and stand apart may as well be a few years ahead."""
        years = 1970 + days / dates.DAYS_IN_A_YEAR - first_year
        is_short = ~mask(pc.match_substring_regex(texts, r"\d{4}"))
        if (is_early := (years < 10) & is_short).any() and not ((years > 10) & (years < 60)).any():
            cited = self.table.cite(column, np.flatnonzero(is_early)[:1])
            raise AlstabError(
                f"Column {column.name!r} has {cited}, whose year could be in the last century or "
                "in the future. Write the years with four digits"
                f"{f', or pass --drop {column.name!r}' if self.may_drop else ''}."
            )

    def _first_short_year(self, column: Column) -> int:
        return dates.first_short_year()

    def _unclear_order(self, column: Column) -> str | None:
        return None


def _may_be_bounds(texts: pa.Array) -> bool:
    return any(pc.starts_with(texts, sign).true_count for sign in "<>≤≥")


def _has_mark(texts: pa.Array) -> bool:
    return any(
        pc.match_substring_regex(part, "[0-9][.,]|[.,][0-9]").true_count
        for part in (texts[:1000], texts[1000:])
    )
