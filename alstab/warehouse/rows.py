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
    attrs: dict[str, Any] = field(default_factory=dict)  # what else the answer holds

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return annotated(pd.DataFrame(self.records, columns=self.columns), self.notes, **self.attrs)


def annotated(frame: "pd.DataFrame", notes: list[str], **attrs: Any) -> "pd.DataFrame":
    """Notes are raised as warnings, and kept in `attrs["notes"]`."""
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
    """The first column of a query."""
    return [row[0] for row in connection.execute(sql).fetchall()]


def scalar(connection: Connection, sql: str) -> Any:
    """The first value of a query, or None if it has no rows."""
    return next(iter(column(connection, sql)), None)  # DuckDB 2 wants every result read to its end


def frame_cells(frame: "pd.DataFrame") -> Iterator[list[Any]]:
    for start in range(0, len(frame), _ROWS_AT_A_TIME):
        part = frame.iloc[start : start + _ROWS_AT_A_TIME]
        yield from part.astype(object).where(part.notna(), None).to_numpy().tolist()
