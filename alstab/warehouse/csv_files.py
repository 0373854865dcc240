"""Writes CSV in which text stays text when a spreadsheet opens it."""

import csv
import json
import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain
from types import SimpleNamespace
from typing import Any, NamedTuple, TextIO

# A negative number held as text is no formula, and a quote before it would spoil it.
_FORMULA = re.compile(r"(?!-\d+([.,]\d+)?([eE][-+]?\d+)?\Z)(\s*[=+\-@]|[\t\r])")


class Dialect(NamedTuple):
    """How to write CSV. Text that `formula` matches is escaped."""

    separator: str = ","
    line_end: str = "\n"
    formula: re.Pattern[str] = _FORMULA


def write_csv(
    file: TextIO,
    columns: Sequence[str],
    rows: Iterable[Iterable[Any]],
    dialect: Dialect | None = None,
) -> int:
    """Write a header and rows, and return how many formulas were escaped with a leading `'`.

    Open `file` with `newline=""`. None and NaN become empty cells, and numbers are not rounded.
    """
    (separator, line_end, formula), formulas = dialect or Dialect(), 0

    def cell(value: Any) -> str:
        nonlocal formulas
        if not isinstance(value, str):
            return "" if isinstance(value, float) and math.isnan(value) else as_text(value)
        if not formula.match(value):
            return value
        formulas += 1
        return "'" + value

    # Told to end rows with LF, `csv` would leave a CR in a cell unquoted.
    lines = SimpleNamespace(write=lambda line: file.write(line.removesuffix("\r\n") + line_end))
    csv.writer(lines, delimiter=separator).writerows(
        map(cell, row) for row in chain([columns], rows)
    )
    return formulas


def plain(value: Any) -> Any:
    """Convert a value from DuckDB to one that JSON can hold. NaN and infinities become None."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    return value.hex() if isinstance(value, bytes) else str(value)


def as_text(value: Any) -> str:
    """Format a value without rounding. None is empty, and a list or a struct is JSON."""
    if value is None:
        return ""
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(plain(value), ensure_ascii=False)
    return value.hex() if isinstance(value, bytes) else str(value)
