"""Turns a new table's texts into the cells of attributes that are fixed already."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from alstab import limits
from alstab.data.columns import dates, numbers
from alstab.data.columns.cuts import cut_in
from alstab.data.columns.inferring import Cells, Interpreter
from alstab.data.columns.plan import ColumnHabit, Plan
from alstab.data.columns.ties import require_times
from alstab.data.columns.unknowns import without_unknowns
from alstab.data.columns.values import Vocabulary, alike_values, in_order, plain_spelling
from alstab.data.dataset import Attribute
from alstab.data.options import Reading, as_texts
from alstab.data.table import TEXT, Column, Table, mask, shortened
from alstab.errors import AlstabError, listing
from alstab.text import counted

_TRUTHS = pa.array(["false", "true"], TEXT)
_NEAR_YEARS = 30


class PlanReader(Interpreter):
    """A flag decides first, then what the new table shows, then the habit from fitting."""

    may_drop = False

    def __init__(
        self, table: Table, reading: Reading, plan: Plan, found: dict[str, Column]
    ) -> None:
        super().__init__(table, reading)
        self._plan = plan
        self._found = found
        habits = plan.habits.get("columns", {})
        self._fitted = {column.name: habits.get(name, {}) for name, column in found.items()}
        self._numeric = [
            column
            for name, column in found.items()
            if plan.columns[name].values is None and column.kind != "numeric"
        ]

    def read(self, attribute: Attribute) -> tuple[Attribute, Cells]:
        column, is_needed = self._found[attribute.name], attribute.name in self._plan.needed
        try:
            if attribute.values is None:
                return attribute, self._measures(column)
            widened, cells = self._coded(column, attribute, is_needed, "value")
            if len(widened.values or ()) > limits.MAX_NOMINAL_VALUES:
                raise limits.beyond(f"Column {column.name!r}", limits.MAX_NOMINAL_VALUES, "values")
        except AlstabError as error:
            if is_needed or self._plan.is_learnt:
                raise
            self.notes.append(f"{error} The model can do without it, so it is taken as unknown.")
            return attribute, np.full(len(self.table), np.nan)
        return widened, cells

    def labels(self, target: Attribute) -> tuple[Attribute, Cells]:
        column = self._found[target.name]
        if cut := cut_in(self._plan.habits.get("cut", "")):
            column = cut.applied(self, column)
        widened, codes = self._coded(column, target, True, "class", "classes")
        if (alike := alike_values(widened.values or ())) != alike_values(target.values or ()):
            rows = np.flatnonzero(codes >= len(target.values or ()))
            raise AlstabError(
                f"The target {column.name!r} has a class in two spellings: {alike}. Its new labels "
                f"are {self.table.cite(column, rows)}. Spell them as they were in fitting."
            )
        if len(widened.values or ()) > limits.MAX_CLASSES:
            what, cure = f"The target {target.name!r}", "Check that it holds the labels"
            raise limits.beyond(what, limits.MAX_CLASSES, "classes", cure)
        return widened, codes

    def times(self, time: Attribute) -> Cells:
        cells = self._measures(self._found[time.name])
        require_times(self.table, self._found[time.name], cells)
        return cells

    def table_mark(self) -> str:
        if self.shown_marks or self.reading.decimal or self.table.written_mark:
            return super().table_mark()
        is_as_fitted = self.table.separator == self._plan.habits.get("separator")
        marks = numbers.evident_marks(column.texts[:1000] for column in self.table.columns)
        marks = marks or (self._plan.decimal_marks if is_as_fitted else set())
        return "," if marks == {","} else "."

    def _coded(
        self, column: Column, attribute: Attribute, is_needed: bool, *noun: str
    ) -> tuple[Attribute, Cells]:
        if column.problem:
            raise AlstabError(column.problem)
        values = attribute.values or ()
        # The fitted values are values, even if one is spelled NA.
        known = {*as_texts(self.reading.known), *values}
        known -= set(as_texts(self.reading.unknown))
        reading = replace(self.reading, known=list(known))
        coded = column.texts.dictionary_encode()
        texts = without_unknowns(coded.dictionary, reading, usual=column.kind != "nominal")
        vocabulary, respelled = Vocabulary(values), []
        codes: dict[str | None, int | None] = {None: None}
        for text in texts.drop_null().to_pylist():
            codes[text] = vocabulary.spelled_alike(text)
            for find in (vocabulary.same_number, vocabulary.same_but_for_case):
                if codes[text] is None and (code := find(text)) is not None:
                    codes[text] = code
                    respelled.append(f"{text!r} for {values[code]!r}")
        unseen = {text: plain_spelling(text) for text in codes if text and codes[text] is None}
        new = in_order(unseen.values())
        places = {value: place for place, value in enumerate(new, start=len(values))}
        codes |= {text: places[value] for text, value in unseen.items()}
        by_text = pa.array([codes.get(text) for text in texts.to_pylist()], pa.float64())
        cells = np.array(by_text.take(coded.indices).to_numpy(zero_copy_only=False))
        if respelled and is_needed:
            self.notes.append(f"In column {column.name!r}, took {listing(respelled)}.")
        if new and is_needed and not self._fitted[column.name].get("is_abridged"):
            self._note_unseen(column, values, new, int((cells >= len(values)).sum()), *noun)
        return Attribute(attribute.name, (*values, *new)), cells

    def _note_unseen(
        self, column: Column, old: tuple[str, ...], new: tuple[str, ...], rows: int, *noun: str
    ) -> None:
        note = (
            f"Column {column.name!r} has {counted(len(new), *noun)} "
            f"that the model has not seen, in {counted(rows, 'row')}: "
            f"{listing(repr(shortened(value)) for value in new)}."
        )
        if (alike := alike_values((*old, *new))) != alike_values(old):
            note += f" If they mean the same, spell these alike: {alike}."
        self.notes.append(note)

    def _measures(self, column: Column) -> Cells:
        habit = self._fitted[column.name]
        texts = self._used(replace(column, kind="undeclared"), among_numbers=True)
        if "kind" in habit:
            is_date = habit["kind"] == "date"
        else:
            is_date = dates.may_be_dates(texts.drop_null()[:1000])
        if is_date and (periods := dates.parse_periods(texts, is_time=True)) is not None:
            return periods
        if is_date and texts.is_valid().true_count and numbers.plain_numbers(texts) is not None:
            return self._days(column, texts, habit)
        cells = self._dates(column, texts) if is_date else self._measured(column, texts)
        if is_date:
            self._check_zone(column, habit)
        strays = np.flatnonzero(np.isnan(cells) & mask(texts.is_valid()))
        if len(strays) and not is_date:
            cells[strays] = _other_numbers(texts.take(strays), habit)
            strays = strays[np.isnan(cells[strays])]
        if len(strays):
            raise self._stray_words(column, strays, "dates" if is_date else "numbers")
        if habit.get("kind") == "numeric" and np.nan_to_num(cells).any():
            self._check_unit(column, habit)
        return cells

    def _days(self, column: Column, texts: pa.Array, habit: ColumnHabit) -> Cells:
        """Numbers where dates were, in whichever way makes them dates near those in fitting."""
        cells, (first, last) = self._numbers(column, texts), habit.get("years", (1970, 2040))
        known = np.flatnonzero(~np.isnan(cells))
        # A stored dataset, taken out as a frame, has its dates as days since 1970.
        for days in (
            cells[known] if column.kind == "numeric" else None,
            dates.as_days(cells[known]),
        ):
            if days is not None:
                years = 1970 + days / dates.DAYS_IN_A_YEAR
                if first - _NEAR_YEARS <= years.min() and years.max() <= last + _NEAR_YEARS:
                    cells[known] = days
                    return cells
        raise AlstabError(
            f"Column {column.name!r} held dates when the model was fitted, but has the number "
            f"{self.table.cite(column, known[:1])}. Store it as dates, or as text like 2024-03-01."
        )

    def _check_zone(self, column: Column, habit: ColumnHabit) -> None:
        then, now = habit.get("zoned"), self.habits[column.name].get("zoned")
        if None not in (then, now) and then != now:
            has, had = ("", "without") if now else ("no ", "with")
            raise AlstabError(
                f"Column {column.name!r} has {has}time zones, but the model was fitted on times "
                f"{had} them, so the hours may not match. Write them {had} a zone"
                + (", as in 2024-03-01 12:00+01:00." if then else ", in the local time of fitting.")
            )

    def _check_century(self, column: Column, texts: pa.Array, days: Cells, first_year: int) -> None:
        """The years in fitting have settled it."""

    def _first_short_year(self, column: Column) -> int:
        """A year of two digits is taken to be near those in fitting."""
        if years := self._fitted[column.name].get("years"):
            latest = max(years[1] - 89, dates.first_short_year())
            return min(max(sum(years) // 2 - 50, years[1] - 89), latest)
        return super()._first_short_year(column)

    def _check_unit(self, column: Column, habit: ColumnHabit) -> None:
        then, now = habit.get("unit"), self.habits[column.name].get("unit")
        # 0.5 and 50% are on different scales, but 5 and $5 are not.
        if then != now and ((then and now) or "%" in (then, now)):
            before, after = (f"in {unit}" if unit else "in plain numbers" for unit in (then, now))
            raise AlstabError(
                f"Column {column.name!r} is {after}, but the model was fitted on it {before}. "
                f"Write it {before}."
            )

    @cached_property
    def _evident_marks(self) -> set[str]:
        """By the model's numeric columns only: a code such as 2.1 shows nothing."""
        marks = numbers.evident_marks(self._known(c, among_numbers=True) for c in self._numeric)
        return marks or set(filter(None, [self.table.written_mark]))

    def _unclear_mark(self, column: Column, texts: pa.Array) -> str:
        habits = self._plan.habits
        then, own = self._plan.decimal_marks, self._fitted[column.name].get("decimal")
        if len(self._evident_marks) == 1 and not (own and len(then) > 1):
            return next(iter(self._evident_marks))
        has_comma = pc.match_substring(texts, ",").true_count
        is_other_dialect = self.table.separator != habits.get("separator")
        if is_other_dialect and self.table.separator in (",", None) and not has_comma:
            return "."
        mark = own or (then.pop() if len(then) == 1 else None)
        if mark is None:
            return super()._unclear_mark(column, texts)
        two_way = numbers.two_way_cells(texts)[:1]
        if mark not in (text := texts[int(two_way[0])].as_py()):
            self.notes.append(
                f"Column {column.name!r} has {self.table.cite(column, two_way)}, read as "
                f"{text.replace('.', '').replace(',', '')} because the model was fitted on a table "
                f"with a decimal {numbers.MARK_NAMES[mark]}. If that is wrong, pass --decimal."
            )
        return mark

    def _unclear_order(self, column: Column) -> str | None:
        habits = self._plan.habits.get("columns", {}).values()
        then = {habit["dates"] for habit in habits if "dates" in habit}
        dated = (one for one in self._numeric if self._fitted[one.name].get("kind") == "date")
        now = {order for other in dated if (order := dates.evident_order(other.texts))}
        if len(now) == 1 and len(then) < 2:
            return now.pop()
        return self._fitted[column.name].get("dates") or (then.pop() if len(then) == 1 else None)


def _other_numbers(words: pa.Array, habit: ColumnHabit) -> Cells:
    """Truth values as 0 and 1; or in a column of durations, 26:30:00 as seconds. Else NaN."""
    if not habit.get("duration"):
        truths = pc.index_in(pc.ascii_lower(words), _TRUTHS).cast(pa.float64())
        return np.asarray(truths.to_numpy(zero_copy_only=False))
    clocks = words.to_pandas().str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
    return np.asarray(pd.to_timedelta(clocks, errors="coerce").dt.total_seconds())
