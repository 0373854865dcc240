"""An empty warehouse in memory, for statistics that need its SQL but no file."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import duckdb

from alstab.warehouse.file.migrate import migrate
from alstab.warehouse.rows import Connection

_SCRATCH_LOCK = threading.Lock()


@cache
def _scratch_connection(_process_id: int) -> Connection:
    """Each process keeps one, since creating the views takes longer than a query does."""
    connection = duckdb.connect(":memory:", config={"threads": 1})
    connection.execute("set enable_progress_bar = false")
    migrate(connection)
    return connection


@contextmanager
def scratch() -> Iterator[Connection]:
    """Yield an empty warehouse in memory. Whatever the block stores in it is gone afterwards."""
    with _SCRATCH_LOCK:
        connection = _scratch_connection(os.getpid())
        connection.begin()
        try:
            yield connection
        finally:
            connection.rollback()
