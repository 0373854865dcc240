"""SQL text: Python values as constants, and the statements of schema/statements.

DuckDB 1.5 imports pandas to bind a parameter, which would double the time of a query command.
"""

import math
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from string import Template

from alstab import schema

Value = None | bool | int | float | str | Sequence["Value"]


def statement(name: str, /, **parts: object) -> str:
    """Return the statement under `-- name: NAME`, with SQL text in place of each `$part`."""
    return Template(_statements()[name].strip()).substitute(parts)


@cache
def _statements() -> dict[str, str]:
    files = (Path(schema.__file__).parent / "statements").glob("*.sql")
    _, *parts = re.split(r"-- name: (\w+)", "".join(file.read_text("utf-8") for file in files))
    return dict(zip(parts[::2], parts[1::2], strict=True))


def literal(value: Value) -> str:
    """Write a constant that means exactly `value`, whatever characters it holds."""
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return f"({int(value)})"
    if isinstance(value, float):
        return f"'{float(value)!r}'::double" if not math.isnan(value) else "'nan'::double"
    if isinstance(value, str):
        # NUL would end the statement, and a lone surrogate (an undecodable argument) has no UTF-8.
        text = value.encode(errors="backslashreplace").decode()
        parts = ("'" + part.replace("'", "''") + "'" for part in text.split("\0"))
        return "(" + " || chr(0) || ".join(parts) + ")" if "\0" in text else next(parts)
    return "[" + ", ".join(literal(item) for item in value) + "]"


def identifier(name: str) -> str:
    """Quote the name of a table or a column."""
    return '"' + name.replace('"', '""') + '"'
