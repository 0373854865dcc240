"""What a check finds."""

from collections.abc import Iterator
from typing import NamedTuple

from alstab.warehouse.rows import Connection


class Problem(NamedTuple):
    """A fault that a check found. `text` describes the first of `cases` that are alike."""

    text: str
    series_id: int | None = None
    cases: int = 1


def problems_of(connection: Connection, query: str) -> Iterator[Problem]:
    """Run a query with the columns `series_id` and `text`, and yield a problem per series."""
    for row in connection.execute(
        f"select min(text), series_id, count(*) from ({query}) group by all order by series_id"
    ).fetchall():
        yield Problem(*row)
