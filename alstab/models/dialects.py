"""How each database reads a cell as `predict` does, whatever the column's type.

A cell is read by way of its text. One that cannot be read raises an error, and is never a guess.
"""

import sys
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from alstab.data.schema import ColumnFormat, TableFormat
from alstab.data.values import UNKNOWN_SPELLINGS, Vocabulary
from alstab.trees.conditions import number_text

_EXACT_DIGITS = 15
_MICROSECONDS = 86_400_000_000
_FIGURE = "'^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$'"
_MOMENT = "'^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9:.]+%s)%s$'"
_ZONE = " ?(Z|[+-][0-9:]+)"
# Among numbers and dates, any rarer spelling of unknown is an error.
_BLANKS = ("", "?", "NA", "NaN", "nan", "NULL")


class Dialect(NamedTuple):
    """The SQL templates of one database. In them {x} is the column, and {text} its text.

    The defaults are what DuckDB and PostgreSQL have in common.
    """

    name: str
    trimmed: str
    number: str
    code: str  # a nominal value's number, or null
    matches: str  # a regular expression
    seconds: str
    error: str  # as a number
    is_text: str
    quote: str = '"'
    text: str = "CAST({x} AS TEXT)"
    moment: str = "CAST({text} AS TIMESTAMP)"
    zoned_moment: str = "TIMEZONE('UTC', CAST({text} AS TIMESTAMPTZ))"
    part: str = "COALESCE(({test})::INT::FLOAT8, {part})"  # 1 or 0, or the part if a test is null
    fence: str = ""  # ends a step, so that the next one does not repeat its work

    def identifier(self, name: str) -> str:
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def literal(self, text: str) -> str:
        is_plain = text.isascii() and text.isprintable() and "\\" not in text
        if self.name == "mysql" and not is_plain:  # whatever its sql_mode and the client's encoding
            return f"_utf8mb4 X'{text.encode().hex()}'"
        return "'" + text.replace("'", "''") + "'"

    def is_in(self, cell: str, texts: Iterable[str]) -> str:
        listed = list(map(self.literal, texts))
        # DuckDB makes a join of a longer list, even in LIST_CONTAINS, and so shuffles the rows.
        if self.name == "duckdb" and len(listed) > 4:
            keys = ", ".join(f"{one}: 0" for one in dict.fromkeys(listed))
            return f"MAP_CONTAINS(MAP {{{keys}}}, {cell})"
        if len(listed) == 1:
            return f"{cell} = {listed[0]}"
        return f"{cell} IN ({', '.join(listed or ['NULL'])})"


DIALECTS = {
    "duckdb": Dialect(
        "duckdb",
        trimmed="TRIM({text}, E' \\t\\r\\n' || CHR(160))",
        number="CAST({text} AS DOUBLE)",
        code="TRY_CAST({text} AS DOUBLE)",
        matches="REGEXP_MATCHES({text}, {pattern})",
        seconds="EPOCH(CAST({text} AS INTERVAL))",
        error="ERROR({message})",
        is_text="TYPEOF({x}) = 'VARCHAR'",
    ),
    "sqlite": Dialect(
        "sqlite",
        quote="`",  # in double quotes, a column that is not there would be taken for a text
        text="{x}",
        trimmed="TRIM({text}, CHAR(32, 9, 13, 10, 160))",
        number="CASE WHEN CAST({x} AS REAL) = +{x} THEN CAST({x} AS REAL) ELSE {error} END",
        code="CASE WHEN CAST({text} AS REAL) = {text} THEN CAST({text} AS REAL) END",
        matches="",
        moment="COALESCE(STRFTIME('%Y-%m-%d %H:%M:%f', {text}), {error})",
        zoned_moment="COALESCE(STRFTIME('%Y-%m-%d %H:%M:%f', {text}), {error})",
        seconds="{error}",
        error="JSON_EXTRACT('0', {message})",
        is_text="TYPEOF({x}) = 'text'",
        part="COALESCE({test}, {part})",
        fence="LIMIT 1 OFFSET 0",
    ),
    "postgres": Dialect(
        "postgres",
        trimmed="BTRIM({text}, E' \\t\\r\\n' || CHR(160))",
        number="CAST({text} AS FLOAT8)",
        code=f"CASE WHEN {{text}} ~ {_FIGURE} THEN CAST({{text}} AS FLOAT8) END",
        matches="{text} ~ {pattern}",
        seconds="EXTRACT(EPOCH FROM CAST({text} AS INTERVAL))",
        error="CAST({message} AS FLOAT8)",
        is_text="PG_TYPEOF({x})::TEXT ~ 'text|char'",
        fence="OFFSET 0",
    ),
    "mysql": Dialect(
        "mysql",
        quote="`",
        text="CONCAT({x})",
        trimmed="TRIM(TRIM(X'09' FROM TRIM(X'0D' FROM CONVERT({text} USING utf8mb4))))"
        " COLLATE utf8mb4_bin",
        # A FLOAT's text has too few digits. It is moved below the number that it was rounded from.
        # The test of JSON is twice as quick as a pattern.
        number="IF(JSON_VALID(CONCAT('-', TRIM(LEADING '-' FROM {x}))), "
        "IF({text} = {x} + 0e0, {x} + 0e0, {x} - ABS({x}) * 6e-8), {error})",
        code=f"IF({{text}} REGEXP {_FIGURE}, {{text}} + 0e0, "
        "NULLIF(FIELD({text}, X'00', X'01'), 0) - 1)",
        matches="{text} REGEXP {pattern}",
        moment="CAST({text} AS DATETIME(6))",
        zoned_moment="CONVERT_TZ(CAST(REPLACE({text}, 'Z', '+00:00') AS DATETIME(6)), "
        "@@time_zone, '+00:00')",
        seconds="TIMESTAMPDIFF(MICROSECOND, '2000-01-01', TIMESTAMP('2000-01-01', {text})) / 1e6",
        error="UUID_TO_BIN({message}) + 0e0",
        is_text="COERCIBILITY({x}) < 5",
        part="COALESCE({test}, {part})",
    ),
}


def number_literal(number: float) -> str:
    """Write a number so that every database reads it as the same double."""
    text = number_text(max(min(number, sys.float_info.max), -sys.float_info.max))
    # DuckDB reads a plain figure as a decimal, and a long one may then become another double.
    return f"{text}e0" if "e" not in text and sum(map(str.isdigit, text)) > _EXACT_DIGITS else text


def threshold_literal(dialect: Dialect, threshold: float, column_format: ColumnFormat) -> str:
    """Write a threshold, to compare with what `read_number` gives."""
    if column_format.get("kind") != "date":
        return number_literal(threshold)
    nearest = round(min(max(threshold, -700_000), 2_900_000) * _MICROSECONDS)
    near = (one for one in range(nearest - 8, nearest + 9) if one / _MICROSECONDS <= threshold)
    moment = datetime(1970, 1, 1) + timedelta(microseconds=max(near, default=nearest))
    return f"'{moment.isoformat(' ', 'milliseconds' if dialect.name == 'sqlite' else 'auto')}'"


def read_number(
    dialect: Dialect, x: str, name: str, column_format: ColumnFormat, table_format: TableFormat
) -> str:
    """Write the SQL that reads a numeric cell: a double, a time in UTC, or null if unknown."""
    text, is_date = dialect.text.format(x=x), column_format.get("kind") == "date"
    unit = column_format.get("unit")
    kind = "date" if is_date else "percentage like 5%" if unit == "%" else "number"
    message = dialect.literal(f"{name} is no {kind}: ")
    joined = f"CONCAT({message}, {x})" if dialect.name == "mysql" else f"{message} || {text}"
    parts = {"x": x, "text": text, "error": dialect.error.format(message=joined)}
    unknown = table_format.get("unknown", [])
    blanks = [one for one in (*_BLANKS, *unknown) if one not in table_format.get("known", ())]
    lines = [f"WHEN {x} IS NULL OR {dialect.is_in(text, blanks)} THEN NULL"]
    bare = f"REPLACE({text}, {dialect.literal(unit)}, '')" if unit else None
    if unit == "%":  # 0.5 could be 50%, or half of one
        lines.append(f"WHEN {text} = {bare} THEN {parts['error']}")
    read = dialect.number.format(**parts | ({"x": bare, "text": bare} if bare else {}))
    for code in Vocabulary(tuple(unknown)).by_number:
        read = f"NULLIF({read}, {number_literal(float(code))})"
    if is_date:
        is_zoned = column_format.get("zoned", False)
        moment = (dialect.zoned_moment if is_zoned else dialect.moment).format(**parts)
        lines.append(f"WHEN {_is_moment(dialect, text, is_zoned)} THEN {moment}")
        failing = {"mysql": parts["error"], "sqlite": "NULL"}.get(dialect.name, joined)
        read = dialect.moment.format(**parts | {"text": failing})
    elif column_format.get("decimal") == ",":  # so the text 1.234 may be above a thousand
        is_text = dialect.is_text.format(x=x)
        lines.append(f"WHEN {is_text} AND {text} LIKE '%.___' THEN {parts['error']}")
    elif column_format.get("duration"):
        seconds = dialect.seconds.format(**parts)
        lines.append(f"WHEN {text} LIKE '%:%' OR {text} LIKE '%day%' THEN {seconds}")
    return f"CASE {' '.join(lines)} ELSE {read} END"


def _is_moment(dialect: Dialect, text: str, is_zoned: bool) -> str:
    """Write a test for a date in ISO's order, since a database would guess at any other."""
    if dialect.name == "sqlite":
        has_zone = f" AND NOT SUBSTR({text}, 11) GLOB '*[Z+-]*'" * (not is_zoned)
        return f"{text} GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-*'{has_zone}"
    # MySQL shows a time in the session's zone, and does not say so.
    zone = (_ZONE + "?" * (dialect.name == "mysql"), "") if is_zoned else ("", "?")
    return dialect.matches.format(text=text, pattern=_MOMENT % zone)


class NominalReader:
    """Reads the cells of a nominal column as keys that are the same however a value is spelled."""

    def __init__(self, dialect: Dialect, values: tuple[str, ...]) -> None:
        self._dialect, self._values, self._known = dialect, values, Vocabulary(values)

    def keys(self, codes: Iterable[int]) -> list[str]:
        """List the keys of the values with these codes."""
        values = (self._values[code] for code in sorted(codes))
        return [one.lower() if one.lower() in self._known.by_lower_case else one for one in values]

    def cell(self, x: str, named: set[int], table_format: TableFormat, takes_others: bool) -> str:
        """Write the SQL for a cell's key, or null if unknown. The rules name the codes `named`."""
        dialect, values = self._dialect, self._values
        listed = named if takes_others else set(range(len(values)))
        key = text = dialect.trimmed.format(text=dialect.text.format(x=x))
        keys = self.keys(listed)
        for letter in sorted({*"".join(keys)}) if dialect.name in ("sqlite", "postgres") else ():
            if not letter.isascii() and letter.upper().lower() == letter != letter.upper():
                key = f"REPLACE({key}, '{letter.upper()}', '{letter}')"  # which LOWER may leave
        key = f"LOWER({key})"
        if alike := {one.lower() for one in keys if one.lower() not in self._known.by_lower_case}:
            key = f"CASE WHEN {dialect.is_in(key, sorted(alike))} THEN {text} ELSE {key} END"
        numbers = {
            number_literal(float(number)): dialect.literal(*self.keys([code]))
            for number, code in self._known.by_number.items()
            if code in listed and len(number.as_tuple().digits) <= _EXACT_DIGITS
        }
        if numbers:  # 007 may be held as 7, and True as 1
            cases = " ".join(f"WHEN {number} THEN {own}" for number, own in numbers.items())
            truths = f"CASE {key} WHEN 'false' THEN 0 WHEN 'true' THEN 1 END"
            number = f"COALESCE({dialect.code.format(text=text)}, {truths})"
            key = f"CASE {number} {cases} ELSE {key} END"
        if not takes_others:
            return f"CASE WHEN {dialect.is_in(key, keys)} THEN {key} END"
        blanks = {"", *UNKNOWN_SPELLINGS, *table_format.get("unknown", ())}
        blanks -= {*values, *table_format.get("known", ())}
        return f"CASE WHEN NOT {dialect.is_in(text, sorted(blanks))} THEN {key} END"
