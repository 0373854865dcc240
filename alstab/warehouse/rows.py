"""What a query returns: rows, and the notes that a reader needs beside them."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from duckdb import DuckDBPyConnection as Connection

from alstab.errors import AlstabWarning

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "Connection",
    "Frame",
    "Record",
    "Rows",
    "annotated",
    "column",
    "frame_cells",
    "scalar",
    "select",
]

Record = dict[str, Any]
Frame: TypeAlias = "pd.DataFrame"  # pandas takes longer to import than a query does to run

_ROWS_AT_A_TIME = 10_000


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


def frame_cells(frame: "pd.DataFrame") -> Iterator[list[Any]]:
    """Yield a DataFrame's rows as lists, with None for what is missing."""
    for start in range(0, len(frame), _ROWS_AT_A_TIME):
        part = frame.iloc[start : start + _ROWS_AT_A_TIME]
        yield from part.astype(object).where(part.notna(), None).to_numpy().tolist()
