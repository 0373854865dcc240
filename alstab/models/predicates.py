"""A rule's conditions on one column, as SQL that reads a cell as `predict` does."""

import math
import sys
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import sqlglot
from sqlglot import exp

from alstab.data.columns.plan import ColumnHabit
from alstab.data.columns.unknowns import ALWAYS
from alstab.data.columns.values import Vocabulary
from alstab.models.kept import Kept
from alstab.trees.conditions import Bounds, number_text

Sql = Any  # a node of sqlglot's, whose base class differs from one release to the next

_EXACT_DIGITS = 15
_MICROSECONDS = 86_400_000_000
# `!=` is written as a list of the other values while that is short, so that a new value gets null.
_MOST_LISTED = 20
# A database may hold a truth value as one, as a number or as text.
_TRUTHS = {"True": ["True", "true", "TRUE", "1"], "False": ["False", "false", "FALSE", "0"]}
_FIGURE = "'^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)$'"
# By dialect, in its own words. MySQL compares text without regard to accents unless it is told.
_TEXT = {"mysql": "TRIM(CAST(x AS CHAR CHARACTER SET utf8mb4)) COLLATE utf8mb4_bin"}
_NUMBER_IN_TEXT = {
    "duckdb": "TRY_CAST(x AS DOUBLE)",
    "sqlite": "CASE WHEN x GLOB '*[0-9]*' AND NOT x GLOB '*[^0-9.+-]*' THEN CAST(x AS REAL) END",
    "postgres": f"CASE WHEN x ~ {_FIGURE} THEN CAST(x AS NUMERIC) END",
    "mysql": f"CASE WHEN REGEXP_INSTR(x, {_FIGURE}) = 1 THEN CAST(x AS DOUBLE) END",
}
_SECONDS = {
    "duckdb": "EPOCH(x)",
    "sqlite": "x",
    "postgres": "EXTRACT(EPOCH FROM x)",
    "mysql": "TIME_TO_SEC(x)",
}


def figure(number: float) -> Sql:
    text = number_text(max(min(number, sys.float_info.max), -sys.float_info.max))
    # DuckDB reads a plain figure as a decimal, and a long one may then become another double.
    is_long = "e" not in text and sum(map(str.isdigit, text)) > _EXACT_DIGITS
    return exp.Literal(this=f"{text}e0" if is_long else text, is_string=False)


class Plain:
    """For DuckDB and SQLite alike, on a table whose cells are spelled as the model's values are."""

    dialect = "duckdb"

    def __init__(self, model: Kept) -> None:
        self.model = model
        self.sql = cache(self._sql)

    def text(self, value: str) -> Sql:
        return exp.Literal.string(value)

    def _sql(self, place: int, bounds: Bounds) -> str:
        name, values = self.model.tree.attributes[place]
        habit, column = self.model.habits.get("columns", {}).get(name, {}), self._column(name)
        if values is None:
            column = self._number(column, habit)
            limits = (exp.GT, bounds.above), (exp.LTE, bounds.at_most)
            tests = [self._bound(column, sign, at, habit) for sign, at in limits if at is not None]
            unknown = column.is_(exp.null())
        else:
            tests, unknown = self._names(column, values, bounds), self._blank(column, values)
        if bounds.among == frozenset():
            found = unknown if bounds.takes_unknown else exp.convert(1).eq(0)
        elif bounds.excluded and not bounds.among and self.model.tree.ranks is not None:
            other = _is_not_true(self._among(column, values or (), bounds.excluded))
            found = other if bounds.takes_unknown else exp.and_(other, exp.not_(unknown))
        else:
            found = exp.and_(*tests) if tests else exp.not_(unknown)
            found = exp.or_(found, unknown) if bounds.takes_unknown else found
        return (exp.paren(found) if isinstance(found, exp.Or) else found).sql(self.dialect)

    def _is_in(self, column: Sql, items: list[Sql]) -> Sql:
        if not items:
            return exp.convert(1).eq(0)
        if self.dialect == "duckdb" and len(items) > 4:  # DuckDB 1.5 makes a join of a longer IN
            return exp.ArrayContains(this=exp.Array(expressions=items), expression=column)
        return column.isin(*items) if items[1:] else column.eq(items[0])

    def _column(self, name: str) -> Sql:
        return exp.column(name, quoted=True)

    def _number(self, column: Sql, habit: ColumnHabit) -> Sql:
        return column

    def _bound(self, column: Sql, sign: type[exp.Binary], limit: float, habit: ColumnHabit) -> Sql:
        if limit == -math.inf:  # for which databases have no literal in common
            sign = exp.LT if sign is exp.LTE else exp.GTE
        elif habit.get("kind") == "date":
            column, moment = self._moments(column, limit, habit)
            return sign(this=column.copy(), expression=moment)
        return sign(this=column.copy(), expression=figure(limit))

    def _moments(self, column: Sql, days: float, habit: ColumnHabit) -> tuple[Sql, Sql]:
        moment = datetime(1970, 1, 1) + timedelta(seconds=round(days * 86_400, 3))
        return column, self.text(moment.isoformat(" "))

    def _names(self, column: Sql, values: tuple[str, ...], bounds: Bounds) -> list[Sql]:
        if self.model.tree.ranks is not None and not bounds.among:
            return []
        if (
            bounds.among is None
            and type(self) is Plain
            and len(values) - len(bounds.excluded) > _MOST_LISTED
        ):
            return [self._among(column, values, bounds.excluded).not_()]
        return [
            self._among(column, values, bounds.among or set(range(len(values))) - bounds.excluded)
        ]

    def _among(self, column: Sql, values: tuple[str, ...], codes: Iterable[int]) -> Sql:
        wanted = [values[code] for code in sorted(codes)]
        if set(values) <= set(_TRUTHS):
            wanted = [spelling for value in wanted for spelling in _TRUTHS[value]]
        return self._is_in(column, list(map(self.text, wanted)))

    def _blank(self, column: Sql, values: tuple[str, ...]) -> Sql:
        return column.is_(exp.null())


class Exact(Plain):
    """For one database. Spaces, case and the spelling of a number or of unknown do not matter."""

    def __init__(self, model: Kept, dialect: str, alias: str | None) -> None:
        super().__init__(model)
        self.dialect, self._alias = dialect, alias
        self._vocabulary = cache(Vocabulary)

    def text(self, value: str) -> Sql:
        if self.dialect == "mysql" and ("\\" in value or not value.isprintable()):
            return exp.var(f"_utf8mb4 X'{value.encode().hex()}'")  # whatever its sql_mode
        return exp.Literal.string(value)

    def _column(self, name: str) -> Sql:
        if self.dialect == "sqlite" and not self._alias:  # in double quotes, a lost one is a string
            return exp.var(exp.column(name, quoted=True).sql("mysql"))
        return exp.column(name, table=self._alias and exp.to_identifier(self._alias), quoted=True)

    def _filled(self, template: str, x: Sql) -> Sql:
        return _parsed(template, self.dialect).transform(
            lambda node: x.copy() if isinstance(node, exp.Column) and node.name == "x" else node
        )

    def _number(self, column: Sql, habit: ColumnHabit) -> Sql:
        if habit.get("duration"):
            return self._filled(_SECONDS[self.dialect], column)
        if habit.get("kind") == "date":
            return column
        if self.dialect in ("duckdb", "postgres"):  # where NaN is above all numbers
            column = exp.Nullif(this=column, expression=exp.cast(self.text("NaN"), "double"))
        for code in Vocabulary(tuple(self.model.habits.get("unknown", ()))).by_number:
            column = exp.Nullif(this=column, expression=figure(float(code)))
        return column

    def _moments(self, column: Sql, days: float, habit: ColumnHabit) -> tuple[Sql, Sql]:
        nearest = round(days * _MICROSECONDS)
        last = max(one for one in range(nearest - 8, nearest + 9) if one / _MICROSECONDS <= days)
        moment = (datetime(1970, 1, 1) + timedelta(microseconds=last)).isoformat(" ")
        if self.dialect == "sqlite":
            return exp.func("JULIANDAY", column), exp.func("JULIANDAY", self.text(moment))
        if not habit.get("zoned"):
            return column, exp.cast(self.text(moment), "timestamp")
        if self.dialect == "mysql":
            return exp.func("UNIX_TIMESTAMP", column), exp.Literal(
                this=f"{last / 1e6:.6f}", is_string=False
            )
        return column, exp.cast(self.text(f"{moment}+00"), "timestamptz")

    def _trimmed(self, column: Sql) -> Sql:
        return self._filled(_TEXT.get(self.dialect, "TRIM(CAST(x AS TEXT))"), column)

    def _among(self, column: Sql, values: tuple[str, ...], codes: Iterable[int]) -> Sql:
        known, text, wanted = self._vocabulary(values), self._trimmed(column), set(codes)
        numbers = {
            one: code
            for one, code in known.by_number.items()
            if code in wanted and len(one.as_tuple().digits) <= _EXACT_DIGITS
        }
        wanted -= set(numbers.values())
        lower = [one for one, code in known.by_lower_case.items() if code in wanted]
        exact = [
            values[code]
            for code in sorted(wanted)
            if values[code].lower() not in known.by_lower_case
        ]
        lower += [word for number, word in enumerate(("false", "true")) if number in numbers]
        lowered: Sql = exp.Lower(this=text)
        for letter in sorted({*"".join(lower)}) if self.dialect in ("sqlite", "postgres") else ():
            if not letter.isascii() and letter.upper().lower() == letter != letter.upper():
                lowered = exp.func("REPLACE", lowered, self.text(letter.upper()), self.text(letter))
        lists = [
            (lowered, list(map(self.text, lower))),
            (text, list(map(self.text, exact))),
            (
                self._filled(_NUMBER_IN_TEXT[self.dialect], text),
                [figure(float(one)) for one in numbers],
            ),
        ]
        return exp.or_(
            *([self._is_in(*pair) for pair in lists if pair[1]] or [exp.convert(1).eq(0)])
        )

    def _blank(self, column: Sql, values: tuple[str, ...]) -> Sql:
        habits = self.model.habits
        spellings = {"", *ALWAYS, *habits.get("unknown", ())} - {*values, *habits.get("known", ())}
        return self._is_in(
            exp.func("COALESCE", self._trimmed(column), self.text("")),
            list(map(self.text, sorted(spellings))),
        )


@cache
def _parsed(template: str, dialect: str) -> Sql:
    return sqlglot.parse_one(template, dialect)


def _is_not_true(test: Sql) -> Sql:
    return exp.not_(exp.func("COALESCE", test, exp.false()))
