"""A connection whose long statements show progress, and get more memory if they run out."""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

import duckdb

from alstab.terminal import busy, is_seen
from alstab.warehouse.file import memory
from alstab.warehouse.rows import Connection


def watched(connection: Connection, *, may_grow: bool) -> Connection:
    # DuckDB would print its own bar on stdout.
    connection.execute(
        f"set enable_progress_bar_print = false; set enable_progress_bar = {is_seen()}"
    )
    return cast(Connection, _Watched(connection, may_grow))


@contextmanager
def interruptible(connection: Connection) -> Iterator[None]:
    """Ctrl-C stops its query. DuckDB looks for that only between tasks, which may be long."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    ear, mouth = socket.socketpair()
    mouth.setblocking(False)
    before = signal.set_wakeup_fd(mouth.fileno(), warn_on_full_buffer=False)

    def listen() -> None:
        while heard := ear.recv(1):
            if heard[0] == signal.SIGINT:
                connection.interrupt()
            with suppress(OSError):
                os.write(before, heard)  # to an event loop, if there is one

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(before)
        mouth.close()
        listener.join()
        ear.close()


class _Watched:
    def __init__(self, connection: Connection, may_grow: bool) -> None:
        self._connection, self._may_grow = connection, may_grow
        self._opened = time.monotonic()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connection, name)

    def execute(self, query: Any, *parameters: Any) -> "_Watched":
        try:
            self._shown(lambda: self._connection.execute(query, *parameters))
        except duckdb.OutOfMemoryException:
            # Of several statements, some may have had their effect.
            is_one = not isinstance(query, str) or len(self.extract_statements(query)) == 1
            if not (self._may_grow and is_one):
                raise
            memory.raise_limit(self._connection)
            self._shown(lambda: self._connection.execute(query, *parameters))
        return self

    def fetchall(self) -> Any:
        return self._shown(self._connection.fetchall)

    def _shown(self, work: Callable[[], Any]) -> Any:
        with busy("Querying the warehouse", self._connection.query_progress, self._opened):
            return work()
