"""What a query returns: rows, and the notes that a reader needs beside them."""

import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from alstab.errors import AlstabWarning

if TYPE_CHECKING:
    import pandas as pd
    from duckdb import DuckDBPyConnection as Connection
else:
    Connection = Any  # so that `--help` need not load DuckDB

__all__ = ["Connection", "Record", "Rows", "column", "scalar", "select"]

Record = dict[str, Any]


@dataclass
class Rows:
    """Records in order, each keyed by `columns`. `sql` gives them again from any DuckDB client."""

    columns: list[str]
    records: list[Record]
    notes: list[str] = field(default_factory=list)
    sql: str = ""
    attrs: dict[str, Any] = field(default_factory=dict)  # what else the answer holds

    def to_frame(self) -> "pd.DataFrame":
        """The rows as a DataFrame. Notes are raised as warnings and kept in `attrs["notes"]`."""
        import pandas as pd

        for note in self.notes:
            warnings.warn(note, AlstabWarning, stacklevel=4)
        frame = pd.DataFrame(self.records, columns=self.columns)
        frame.attrs.update(self.attrs, notes=list(self.notes))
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
