"""Writes CSV in which text stays text when a spreadsheet opens it."""

import csv
import json
import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, TextIO

# A negative number held as text is no formula, and a quote before it would spoil it.
_FORMULA = re.compile(r"(?!-\d+([.,]\d+)?([eE][-+]?\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def write_csv(
    file: TextIO, columns: Sequence[str], rows: Iterable[Iterable[Any]], separator: str = ","
) -> None:
    """Write a header and rows. Text that would be run as a formula gets a leading `'`.

    Open `file` with `newline=""`. None and NaN become empty cells, and numbers are not rounded.
    """
    writer = csv.writer(_UnixLines(file), delimiter=separator)
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in rows)


def plain(value: Any) -> Any:
    """A value from DuckDB as one that JSON can hold. NaN and the infinities become None."""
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
    """A value in full, on its own."""
    if value is None:
        return ""
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(plain(value), ensure_ascii=False)
    return value.hex() if isinstance(value, bytes) else str(value)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return "'" + value if _FORMULA.match(value) else value
    return "" if isinstance(value, float) and math.isnan(value) else as_text(value)


class _UnixLines:
    """Ends rows with LF. Told to do that itself, `csv` would leave a CR in a cell unquoted."""

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, line: str) -> None:
        self._file.write(line.removesuffix("\r\n") + "\n")
