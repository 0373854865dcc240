"""An empty warehouse in memory, for figures that need its SQL but no file."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import duckdb

from alstab.warehouse.file.migrate import migrate
from alstab.warehouse.rows import Connection

_turn = threading.Lock()


@cache
def _connection(_process: int) -> Connection:
    """Kept, since making the views takes longer than a question does; but not across a fork."""
    connection = duckdb.connect(":memory:", config={"threads": 1})
    connection.execute("set enable_progress_bar = false")
    migrate(connection)
    return connection


@contextmanager
def scratch() -> Iterator[Connection]:
    """Whatever is stored in the block is gone after it."""
    with _turn:
        connection = _connection(os.getpid())
        connection.begin()
        try:
            yield connection
        finally:
            connection.rollback()
