"""What a check finds."""

from collections.abc import Iterator
from typing import NamedTuple

from alstab.warehouse.rows import Connection


class Problem(NamedTuple):
    """`text` describes the first of `cases` alike. `series_id` says where, if it can."""

    text: str
    series_id: int | None = None
    cases: int = 1


def problems_of(connection: Connection, query: str) -> Iterator[Problem]:
    """From a query with the columns `series_id` and `text`, however many rows it has."""
    for row in connection.execute(
        f"select min(text), series_id, count(*) from ({query}) group by all order by series_id"
    ).fetchall():
        yield Problem(*row)
