"""Parses one column at a time into numbers, dates or nominal codes."""

import re
import shlex
from collections import defaultdict
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alstab import limits
from alstab.data import dates
from alstab.data.dataset import Attribute
from alstab.data.options import DATE_ORDERS, Reading, as_texts
from alstab.data.schema import ColumnFormat, InputSchema
from alstab.data.table import (
    TEXT,
    RawColumn,
    RawTable,
    map_distinct,
    matches,
    shorten,
    to_floats,
    to_mask,
)
from alstab.data.values import (
    MARK_NAMES,
    Vocabulary,
    detect_decimal_mark,
    detect_decimal_marks,
    find_ambiguous_numbers,
    has_decimal_mark,
    is_number,
    list_alike,
    near_duplicates,
    normalise_value,
    null_unknowns,
    parse_numbers,
    plain_numbers,
    sorted_values,
    unit_signs,
)
from alstab.errors import AlstabError, listing
from alstab.text import counted

Cells = NDArray[np.float64]  # (rows,), with NaN for unknown
# A column's numbers or dates, and the positions of the known cells that are neither.
ParsedNumbers = tuple[Cells, NDArray[np.intp]]

# Text in a column of numbers is a typo, and not a nominal value, if it fills at most this share of
# the cells, or if there are this many distinct numbers for each distinct text.
_MAX_TYPO_SHARE = 0.05
_NUMBERS_PER_TYPO = 15
_NEAR_YEARS = 30
_CENSORED = "^(?:[<>]=?|[≤≥]) ?"  # the start of a censored value, such as >200
# For each operator in a cut such as >60: its function, and the operator of the negative class.
_COMPARISONS = {
    ">": (np.greater, "<="),
    ">=": (np.greater_equal, "<"),
    "<": (np.less, ">="),
    "<=": (np.less_equal, ">"),
}


class UnparsedCellsError(AlstabError):
    """A column of numbers or dates has a few cells that cannot be parsed."""


class ParsedColumn(NamedTuple):
    """A column's cells, and the attribute whose values they index if it is nominal."""

    attribute: Attribute
    cells: Cells


def parse_cut(text: str) -> str | None:
    """Return a threshold on a numeric target, such as >60, without spaces, or else None."""
    if not (found := re.fullmatch(r"\s*([<>]=?)\s*(\S+)\s*", text)) or not is_number(found[2]):
        return None
    if "," in found[2]:
        raise AlstabError(f"Write the number in --positive {text!r} with a point, and no comma.")
    return found[1] + found[2]


class ColumnParser:
    """Parses the columns of one table, and collects their formats and the notes for the user.

    The `infer` methods decide what a column holds. The `encode` methods read it as an attribute
    that is already fixed. In both, a decimal mark or an order of dates is settled by a flag, then
    by the column's cells, then by the other columns, and last by the `fitted` schema of a model.
    """

    def __init__(
        self, table: RawTable, reading: Reading, fitted: InputSchema | None = None
    ) -> None:
        self.table = table
        self.reading = reading
        self.notes: list[str] = []
        self.unknown_spellings: set[str] = set()
        self.formats: defaultdict[str, ColumnFormat] = defaultdict(ColumnFormat)
        self.can_drop = fitted is None  # whether a message may offer --drop and --nominal
        self._fitted = fitted
        # These two use the table's own column names, which may differ from the model's.
        self._fitted_formats: defaultdict[str, ColumnFormat] = defaultdict(ColumnFormat)
        self._fitted_numeric: list[RawColumn] = []
        if fitted is not None:
            for name, column in fitted.find_columns(table).items():
                self._fitted_formats[column.name] = fitted.column_formats.get(name, {})
                if fitted.columns[name].values is None and column.kind != "numeric":
                    self._fitted_numeric.append(column)

    @property
    def decimal_marks(self) -> set[str]:
        """The decimal marks of the columns that have been parsed."""
        return {one["decimal"] for one in self.formats.values() if "decimal" in one}

    def table_decimal_mark(self) -> str:
        """Return the decimal mark of the table as a whole, to write output in the same format."""
        stated = self.reading.decimal or self.table.workbook_decimal
        if self._fitted is None or self.decimal_marks or stated:
            return "," if "," in self.decimal_marks else stated or "."
        marks = detect_decimal_marks(one.raw[:1000].cast(TEXT) for one in self.table.columns)
        if not marks and self.table.separator == self._fitted.format.get("separator"):
            marks = self._fitted.decimal_marks
        return "," if marks == {","} else "."

    # Inferring an attribute

    def infer(self, column: RawColumn, *, is_time: bool = False) -> ParsedColumn:
        """Parse the column as numbers or dates if it holds them, and else as nominal values."""
        if column.kind == "nominal":
            return self.infer_nominal(column)
        known, is_declared = self._known_cells(column), column.kind != "undeclared"
        if (cells := dates.parse_periods(known, is_time=is_time)) is not None:
            is_date = True
            self._record_years(column, cells)
        else:
            is_date = column.kind == "date" if is_declared else dates.may_be_dates(known)
            cells, unparsed = numbers = self._numbers_or_dates(column, known, is_date=is_date)
            if is_declared and len(unparsed):
                raise AlstabError(
                    f"{self.table.source} declares {'dates' if is_date else 'numbers'} for "
                    f"{column.name!r}, but it has {self.table.cite(column, unparsed)}. Correct "
                    "that, or write ? for unknown."
                )
            if not is_declared and self._is_nominal(column, known, numbers, is_date=is_date):
                self.formats.pop(column.name, None)  # what reading it as numbers recorded
                return self.infer_nominal(column)
        self._record_unknowns(column, known)
        self.formats[column.name]["kind"] = "date" if is_date else "numeric"
        return ParsedColumn(Attribute(column.name), cells)

    def infer_nominal(self, column: RawColumn) -> ParsedColumn:
        """Parse the column as nominal values: those that it declares, or else those it has."""
        self._require_readable(column)
        texts = null_unknowns(column.texts, self.reading, _unknowns_context(column))
        distinct = texts.drop_null().unique()
        if max(len(distinct), len(column.values or ())) > limits.MAX_NOMINAL_VALUES:
            what, cure = f"Column {column.name!r}", "Leave it out with --drop"
            raise limits.limit_error(what, limits.MAX_NOMINAL_VALUES, "distinct values", cure)
        if column.values is not None:
            declared = null_unknowns(pa.array(column.values, TEXT), self.reading, "declared")
            values = tuple(declared.drop_null().to_pylist())
        else:
            if column.kind != "nominal":
                texts = map_distinct(texts, normalise_value)
            values = sorted_values(texts.drop_null().unique().to_pylist())
        codes = pc.index_in(texts, pa.array(values, TEXT))
        if codes.null_count > texts.null_count:
            undeclared = np.flatnonzero(to_mask(pc.and_(codes.is_null(), texts.is_valid())))
            raise AlstabError(
                f"{self.table.source}: {column.name!r} has {self.table.cite(column, undeclared)}, "
                f"but declares only {listing(map(repr, values))}. Correct one or the other."
            )
        self._record_unknowns(column, texts)
        order = ColumnFormat(ordered_values=len(values)) if column.is_ordered else ColumnFormat()
        # A column of groups that is also the time keeps the time's format.
        self.formats.setdefault(column.name, order | {"kind": "nominal"})
        return ParsedColumn(Attribute(column.name, values), to_floats(codes))

    def infer_times(self, column: RawColumn) -> ParsedColumn:
        """Parse the column of --time, which must have a date or a number in every row."""
        self.can_drop = False
        if column.kind == "nominal":
            column = replace(column, kind="undeclared")
        parsed = self.infer(column, is_time=True)
        if parsed.attribute.values is not None and column.raw.null_count < len(column.raw):
            filled = np.flatnonzero(to_mask(column.raw.is_valid()))
            raise AlstabError(
                f"--time needs dates or numbers, but {column.name!r} has "
                f"{self.table.cite(column, filled[:1])}. Write its values like 2024-03-01, or as "
                "numbers that rise with time."
            )
        self.require_times(column, parsed.cells)
        return parsed

    def _is_nominal(
        self, column: RawColumn, known: pa.Array, numbers: ParsedNumbers, *, is_date: bool
    ) -> bool:
        """Return whether the column is nominal, like "2", "4", "more". Raise if it has typos."""
        cells, unparsed = numbers
        parsed = cells[~np.isnan(cells)]
        censored = matches(known, _CENSORED + "[-+.0-9]").sum() if _has_censored(known) else 0
        if censored >= len(parsed):
            return True
        if not len(unparsed):
            return False
        few = min(max(1, _MAX_TYPO_SHARE * (len(parsed) + len(unparsed))), len(parsed) - 1)
        words = known.take(unparsed).unique()
        if len(unparsed) <= few or len(np.unique(parsed)) >= _NUMBERS_PER_TYPO * len(words):
            raise self._unparsed_error(column, unparsed, is_date=is_date)
        return True

    # Encoding by an attribute that is fixed

    def encode_nominal(
        self, column: RawColumn, attribute: Attribute, *, noun: Literal["value", "class"] | None
    ) -> ParsedColumn:
        """Code the column by the attribute's values, to which any unseen ones are appended.

        `noun` is the word for a value in the notes. With None, there are no notes.
        """
        self._require_readable(column)
        values = attribute.values or ()
        # A fitted value stays a value, even if it is spelled NA.
        known = {*as_texts(self.reading.known), *values} - set(as_texts(self.reading.unknown))
        coded = column.texts.dictionary_encode()
        reading = replace(self.reading, known=list(known))
        texts = null_unknowns(coded.dictionary, reading, _unknowns_context(column))
        vocabulary, loose_matches = Vocabulary(values), []
        codes: dict[str, int | None] = {}
        for text in texts.drop_null().to_pylist():
            codes[text] = vocabulary.find(text)
            if codes[text] is None and (code := vocabulary.find_loosely(text)) is not None:
                codes[text] = code
                loose_matches.append(f"{text!r} for {values[code]!r}")
        unseen = {text: normalise_value(text) for text in codes if text and codes[text] is None}
        new = sorted_values(unseen.values())
        new_codes = {value: code for code, value in enumerate(new, start=len(values))}
        codes |= {text: new_codes[value] for text, value in unseen.items()}
        by_text = pa.array([codes.get(text) for text in texts.to_pylist()], pa.float64())
        cells = to_floats(by_text.take(coded.indices))

        if noun and loose_matches:
            self.notes.append(f"In column {column.name!r}, took {listing(loose_matches)}.")
        if noun and new and not self._fitted_formats[column.name].get("is_abridged"):
            count = counted(len(new), noun, "classes" if noun == "class" else None)
            note = (
                f"Column {column.name!r} has {count} that the model has not seen, in "
                f"{counted(int((cells >= len(values)).sum()), 'row')}: "
                f"{listing(repr(shorten(value)) for value in new)}."
            )
            if near_duplicates((*values, *new)) != near_duplicates(values):
                note += f" If they mean the same, spell these alike: {list_alike((*values, *new))}."
            self.notes.append(note)
        return ParsedColumn(Attribute(attribute.name, (*values, *new)), cells)

    def encode_numeric(self, column: RawColumn) -> Cells:
        """Parse the column as the numbers or dates that it held in fitting, in the same unit."""
        fitted, known = self._fitted_formats[column.name], self._known_cells(column)
        is_date = fitted["kind"] == "date" if "kind" in fitted else dates.may_be_dates(known)
        if is_date:
            known = known.cast(TEXT)
            if (periods := dates.parse_periods(known, is_time=True)) is not None:
                return periods
            if known.null_count < len(known) and plain_numbers(known) is not None:
                return self._numbers_as_dates(column, known)
        cells, unparsed = self._numbers_or_dates(column, known, is_date=is_date)
        if is_date:
            self._check_zone(column)
        elif len(unparsed):
            parse = _parse_durations if fitted.get("duration") else _parse_booleans
            cells[unparsed] = parse(known.take(unparsed))
            unparsed = unparsed[np.isnan(cells[unparsed])]
        if len(unparsed):
            raise self._unparsed_error(column, unparsed, is_date=is_date)
        if fitted.get("kind") == "numeric" and np.nan_to_num(cells).any():
            self._check_unit(column)
        return cells

    def _numbers_as_dates(self, column: RawColumn, known: pa.Array) -> Cells:
        """Read numbers as dates, by whichever convention puts them near the fitted years."""
        cells = self._numbers(column, known)
        rows = np.flatnonzero(~np.isnan(cells))
        first, last = self._fitted_formats[column.name].get("years", (1970, 2040))
        # A stored dataset, taken out as a frame, has its dates as days since 1970.
        as_stored = cells[rows] if column.kind == "numeric" else None
        for days in (as_stored, dates.numbers_to_days(cells[rows])):
            if days is not None:
                years = 1970 + days / dates.DAYS_IN_A_YEAR
                if first - _NEAR_YEARS <= years.min() and years.max() <= last + _NEAR_YEARS:
                    cells[rows] = days
                    return cells
        raise AlstabError(
            f"Column {column.name!r} held dates when the model was fitted, but has the number "
            f"{self.table.cite(column, rows[:1])}. Store it as dates, or as text like 2024-03-01."
        )

    def _check_zone(self, column: RawColumn) -> None:
        fitted = self._fitted_formats[column.name].get("zoned")
        current = self.formats[column.name].get("zoned")
        if None not in (fitted, current) and fitted != current:
            has, had = ("", "without") if current else ("no ", "with")
            how = "as in 2024-03-01 12:00+01:00" if fitted else "in the local time of fitting"
            raise AlstabError(
                f"Column {column.name!r} has {has}time zones, but the model was fitted on times "
                f"{had} them, so the hours may not match. Write them {had} a zone, {how}."
            )

    def _check_unit(self, column: RawColumn) -> None:
        fitted = self._fitted_formats[column.name].get("unit")
        current = self.formats[column.name].get("unit")
        # 0.5 and 50% are on different scales, but 5 and $5 are not.
        if fitted != current and ((fitted and current) or "%" in (fitted, current)):
            before, after = (f"in {unit or 'plain numbers'}" for unit in (fitted, current))
            raise AlstabError(
                f"Column {column.name!r} is {after}, but the model was fitted on it {before}. "
                f"Write it {before}."
            )

    # Columns in other roles

    def numbers(self, column: RawColumn, *, censored: bool = False) -> ParsedNumbers:
        """Parse the column as numbers, whatever it holds. `censored` allows cells such as >200."""
        return self._numbers_or_dates(column, self._known_cells(column), censored=censored)

    def apply_cut(self, column: RawColumn, cut: str) -> RawColumn:
        """Binarise numbers at a cut such as >60. A cell that reads >60 or <=60 keeps that class."""
        numbers, unparsed = self.numbers(column, censored=True)
        number = cut.lstrip("<>=")
        compare, opposite = _COMPARISONS[cut.removesuffix(number)]
        classes = pa.array(names := (opposite + number, cut), TEXT)
        named = pc.index_in(column.texts, classes)
        if len(unparsed := unparsed[to_mask(named.is_null())[unparsed]]):
            raise AlstabError(
                f"--positive {cut!r} needs numbers in {column.name!r}, which has "
                f"{self.table.cite(column, unparsed)}. Correct that, or name with --unknown what "
                "stands for unknown."
            )
        [threshold] = parse_numbers(pa.array([number], TEXT), ".")
        is_positive = compare(numbers, threshold)
        codes = pc.coalesce(named, pa.array(is_positive.astype(np.int32), mask=np.isnan(numbers)))
        return replace(column, raw=classes.take(codes), kind="nominal", values=names)

    def groups(self, column: RawColumn) -> pa.Array:
        """Return each row's group as text. Rows with none share a group: they may be related."""
        attribute, codes = self.infer_nominal(column)
        names = (*(attribute.values or ()), "")
        return pa.array(names, TEXT).take(np.nan_to_num(codes, nan=len(names) - 1).astype(np.int64))

    def require_times(self, column: RawColumn, cells: Cells) -> None:
        """Raise AlstabError unless the column of --time gave a finite number in every row."""
        if len(rows := self.table.row_numbers[~np.isfinite(cells)]):
            raise AlstabError(
                f"--time needs a time for every row, but {column.name!r} is empty or unreadable in "
                f"row {listing(rows)}. Fill it in, or delete those rows."
            )

    # Numbers and dates

    def _require_readable(self, column: RawColumn) -> None:
        if column.problem:
            raise AlstabError(column.problem + f" Or pass --drop {column.name!r}." * self.can_drop)

    def _known_cells(self, column: RawColumn) -> pa.Array:
        """Return a column of numbers or dates with null for every spelling of unknown."""
        self._require_readable(column)
        return null_unknowns(column.raw, self.reading, "numbers")

    def _record_unknowns(self, column: RawColumn, known: pa.Array) -> None:
        if known.null_count > column.raw.null_count:
            spellings = column.texts.filter(known.is_null()).drop_null().unique()
            self.unknown_spellings.update(spellings.to_pylist())

    def _unparsed_error(
        self, column: RawColumn, unparsed: NDArray[np.intp], *, is_date: bool
    ) -> AlstabError:
        word = shlex.quote(shorten(column.texts[int(unparsed[0])].as_py()))
        nominal = f" If the column holds names, pass --nominal {column.name!r}." * self.can_drop
        return UnparsedCellsError(
            f"Column {column.name!r} holds {'dates' if is_date else 'numbers'} but also "
            f"{self.table.cite(column, unparsed)}. Correct that, or pass --unknown={word} if it "
            f"stands for unknown.{nominal}"
        )

    def _numbers_or_dates(
        self, column: RawColumn, known: pa.Array, *, is_date: bool = False, censored: bool = True
    ) -> ParsedNumbers:
        if is_date:
            cells = self._dates(column, known)
        elif censored and _has_censored(known):
            cells = self._numbers(column, pc.replace_substring_regex(known, _CENSORED, ""))
            # Move each number past its bound, just far enough that float32 tells the two apart.
            sides = matches(known, "^>[^=]").astype(np.int8) - matches(known, "^<[^=]")
            steps = sides * np.maximum(np.abs(np.nan_to_num(cells)), 1e-6) * 1e-6
            cells = np.where(sides, cells + steps, cells)
        else:
            cells = self._numbers(column, known)
        return cells, np.flatnonzero(np.isnan(cells) & to_mask(known.is_valid()))

    def _numbers(self, column: RawColumn, known: pa.Array) -> Cells:
        """Parse numbers, and record the decimal mark and the unit if most cells are numbers."""
        found = self.formats[column.name]
        if column.is_duration:
            found["duration"] = True
        if column.kind == "numeric":
            return parse_numbers(known, ".")
        mark = self.reading.decimal or self._decimal_mark(column, known)
        cells = plain_numbers(known) if mark == "." else None
        if cells is None:
            cells = parse_numbers(known, mark)
            is_parsed, count = ~np.isnan(cells), len(known) - known.null_count
            if 2 * is_parsed.sum() < count:
                return cells
            known = known.filter(is_parsed)
            if len(units := unit_signs(known)) > 1 and 2 * len(known) > count:
                raise AlstabError(
                    f"Column {column.name!r} mixes {' and '.join(sorted(units))}. Put it in one "
                    f"unit{', or pass --nominal or --drop' if self.can_drop else ''}."
                )
            if units:
                found["unit"] = min(units)
        if self.reading.decimal or has_decimal_mark(known):
            found["decimal"] = mark
        return cells

    def _decimal_mark(self, column: RawColumn, known: pa.Array) -> str:
        """Return the decimal mark of a column when no flag names it."""
        if mark := detect_decimal_mark(known[:1000]):
            return mark
        if not has_decimal_mark(known):
            return "."
        if mark := detect_decimal_mark(known):
            return mark
        if not len(ambiguous := find_ambiguous_numbers(known)):
            return "."
        numbers = np.count_nonzero(~np.isnan(parse_numbers(known, ".")))
        if 2 * numbers <= len(known) - known.null_count:
            return "."  # the column is not numeric, so the mark does not matter
        return self._mark_from_context(column, known, ambiguous)

    def _mark_from_context(
        self, column: RawColumn, known: pa.Array, ambiguous: NDArray[np.intp]
    ) -> str:
        """Settle cells like 1,234 by the other columns, or else by the fitted format."""
        cited, separator = self.table.cite(column, ambiguous[:1]), self.table.separator
        own = self._fitted_formats[column.name].get("decimal")
        fitted_marks = self._fitted.decimal_marks if self._fitted else set()
        # If the columns had different marks in fitting, the others say nothing about this one.
        if len(self._other_marks) == 1 and not (own and len(fitted_marks) > 1):
            return next(iter(self._other_marks))
        if self._fitted is not None:
            is_other_dialect = separator != self._fitted.format.get("separator")
            has_comma = pc.match_substring(known, ",").true_count
            if is_other_dialect and separator in (",", None) and not has_comma:
                return "."
        if mark := own or _only(fitted_marks):
            if mark not in (text := known[int(ambiguous[0])].as_py()):
                self.notes.append(
                    f"Column {column.name!r} has {cited}, read as "
                    f"{text.replace('.', '').replace(',', '')} because the model was fitted on a "
                    f"table with a decimal {MARK_NAMES[mark]}. If that is wrong, pass --decimal."
                )
            return mark
        has_comma = pc.match_substring(known.take(ambiguous), ",").true_count
        if not (has_comma or self._other_marks or separator == ";"):
            return "."
        raise AlstabError(
            f"Column {column.name!r} has {cited}, whose mark could set off thousands or decimals. "
            "Name the decimal mark: --decimal point or --decimal comma."
        )

    @cached_property
    def _other_marks(self) -> set[str]:
        """The decimal marks that the table's columns show beyond doubt."""
        # With a model, only its numeric columns count: a nominal value such as 2.1 is no evidence.
        undeclared = [column for column in self.table.columns if column.kind == "undeclared"]
        columns = self._fitted_numeric if self._fitted else undeclared
        known = (null_unknowns(column.texts, self.reading, "numbers") for column in columns)
        marks = detect_decimal_marks(known)
        if self._fitted and self.table.workbook_decimal and not marks:
            return {self.table.workbook_decimal}
        return marks

    def _dates(self, column: RawColumn, known: pa.Array) -> Cells:
        """Parse dates, and record their years, their zones and their order of day and month."""
        order = self.reading.dates or dates.detect_date_order(known)
        if order is None and dates.depends_on_order(known):
            order = self._order_from_context(column)
        first_year = date.today().year - 99  # so that no two-digit year is in the future
        if years := self._fitted_formats[column.name].get("years"):
            # Two-digit years are centred on the fitted ones, but reach ten years past the last.
            earliest = years[1] - 89
            first_year = min(max(sum(years) // 2 - 50, earliest), max(earliest, first_year))
        cells = dates.parse_dates(known, order or DATE_ORDERS[0], first_year)
        if not np.isnan(cells).all():
            if self._fitted is None:
                self._check_century(column, known, cells, first_year)
            self._record_years(column, cells)
            self.formats[column.name]["zoned"] = dates.has_zone(known)
        if order:
            self.formats[column.name]["dates"] = order
        elif dates.depends_on_order(known):
            other = dates.parse_dates(known, DATE_ORDERS[1], first_year)
            ambiguous = np.flatnonzero((cells != other) & ~(np.isnan(cells) & np.isnan(other)))
            if len(ambiguous):
                raise AlstabError(
                    f"Column {column.name!r} has {self.table.cite(column, ambiguous[:1])}, and its "
                    "dates could start with the day or the month. Pass --dates day-first or "
                    f"--dates month-first{f', or --drop {column.name!r}' if self.can_drop else ''}."
                )
        return cells

    def _order_from_context(self, column: RawColumn) -> str | None:
        """Settle dates like 01/02/2024 by a model's other date columns, or by the fitted format."""
        formats = self._fitted.column_formats.values() if self._fitted else ()
        fitted_orders = {one["dates"] for one in formats if "dates" in one}
        orders = {
            order
            for other in self._fitted_numeric
            if self._fitted_formats[other.name].get("kind") == "date"
            and (order := dates.detect_date_order(other.texts))
        }
        if len(orders) == 1 and len(fitted_orders) < 2:
            return orders.pop()
        return self._fitted_formats[column.name].get("dates") or _only(fitted_orders)

    def _record_years(self, column: RawColumn, days: Cells) -> None:
        years = 1970 + days / dates.DAYS_IN_A_YEAR
        self.formats[column.name]["years"] = [int(np.nanmin(years)), int(np.nanmax(years))]

    def _check_century(
        self, column: RawColumn, known: pa.Array, days: Cells, first_year: int
    ) -> None:
        """Raise if a two-digit year is an outlier 90 to 99 years ago: it may be in the future."""
        years = 1970 + days / dates.DAYS_IN_A_YEAR - first_year
        is_short = ~matches(known, r"\d{4}")
        if (is_early := (years < 10) & is_short).any() and not ((years > 10) & (years < 60)).any():
            cited = self.table.cite(column, np.flatnonzero(is_early)[:1])
            raise AlstabError(
                f"Column {column.name!r} has {cited}, whose year could be in the last century or "
                "in the future. Write the years with four digits"
                f"{f', or pass --drop {column.name!r}' if self.can_drop else ''}."
            )


def _only(choices: set[str]) -> str | None:
    return next(iter(choices)) if len(choices) == 1 else None


def _parse_booleans(words: pa.Array) -> Cells:
    """Return 0 for false and 1 for true in any letter case, and NaN for other words."""
    return to_floats(pc.index_in(pc.ascii_lower(words), pa.array(["false", "true"], TEXT)))


def _parse_durations(words: pa.Array) -> Cells:
    """Return the seconds of texts such as 26:30 and 26:30:00, and NaN for other words."""
    clocks = words.to_pandas().str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
    return np.asarray(pd.to_timedelta(clocks, errors="coerce").dt.total_seconds())


def _unknowns_context(column: RawColumn) -> Literal["declared", "words"]:
    return "declared" if column.kind == "nominal" else "words"


def _has_censored(cells: pa.Array) -> bool:
    return cells.type == TEXT and any(pc.starts_with(cells, sign).true_count for sign in "<>≤≥")
