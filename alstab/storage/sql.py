"""Writes values into SQL safely, and fetches the rows of a query.

DuckDB 1.5 imports pandas to bind a parameter, which would double the time of a query command.
"""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any, TypeAlias

from duckdb import DuckDBPyConnection as Connection

from alstab import schema
from alstab.errors import AlstabWarning

if TYPE_CHECKING:
    import pandas as pd

Value = None | bool | int | float | str | Sequence["Value"]
Record = dict[str, Any]
Frame: TypeAlias = "pd.DataFrame"  # pandas takes longer to import than a query does to run

_ROWS_AT_A_TIME = 10_000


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
        return f"'{float(value)!r}'::double"
    if isinstance(value, str):
        # NUL would end the statement, and a lone surrogate (an undecodable argument) has no UTF-8.
        text = value.encode(errors="backslashreplace").decode()
        parts = ("'" + part.replace("'", "''") + "'" for part in text.split("\0"))
        return "(" + " || chr(0) || ".join(parts) + ")" if "\0" in text else next(parts)
    return "[" + ", ".join(literal(item) for item in value) + "]"


def identifier(name: str) -> str:
    """Quote the name of a table or a column."""
    return '"' + name.replace('"', '""') + '"'


@dataclass
class Rows:
    """Records in order, each keyed by `columns`. `sql` gives them again from any DuckDB client."""

    columns: list[str]
    records: list[Record]
    notes: list[str] = field(default_factory=list)
    sql: str = ""

    def to_frame(self, **attrs: Any) -> "pd.DataFrame":
        """Convert to a DataFrame with these `attrs`. The notes are raised as warnings."""
        import pandas as pd

        return annotated(pd.DataFrame(self.records, columns=self.columns), self.notes, **attrs)


def annotated(frame: "pd.DataFrame", notes: list[str], **attrs: Any) -> "pd.DataFrame":
    """Give a DataFrame its `attrs`. The notes go there too, and are raised as warnings."""
    for note in notes:
        warnings.warn(note, AlstabWarning, stacklevel=4)
    frame.attrs = attrs | {"notes": list(notes)}
    return frame


def select(connection: Connection, sql: str) -> Rows:
    """Run a query and fetch all of it."""
    cursor = connection.execute(sql)
    columns = [column[0] for column in cursor.description]
    records = [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()]
    return Rows(columns, records, sql=sql)


def column(connection: Connection, sql: str) -> list[Any]:
    """Run a query and return its first column."""
    return [row[0] for row in connection.execute(sql).fetchall()]


def scalar(connection: Connection, sql: str) -> Any:
    """Run a query and return its first value, or None if it has no rows."""
    return next(iter(column(connection, sql)), None)  # DuckDB 2 wants every result read to its end


def database_path(connection: Connection) -> Any:
    """Return the path of the open file, or None for a warehouse in memory."""
    listed = "select path from duckdb_databases() where database_name = current_database()"
    return scalar(connection, listed)


def frame_cells(frame: "pd.DataFrame") -> Iterator[list[Any]]:
    """Yield a DataFrame's rows as lists, with None for what is missing."""
    for start in range(0, len(frame), _ROWS_AT_A_TIME):
        part = frame.iloc[start : start + _ROWS_AT_A_TIME]
        yield from part.astype(object).where(part.notna(), None).to_numpy().tolist()


def fill_table(connection: Connection, name: str, queries: Iterable[str]) -> None:
    """Make a temporary table of the rows of several queries, which are run one at a time."""
    for index, query in enumerate(queries):
        opening = f"insert into {name}" if index else f"create or replace temp table {name} as"
        connection.execute(f"{opening} {query}")
