"""A connection whose long statements show progress, and get more memory if they run out."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Any, cast

import duckdb

from alstab.warehouse import memory
from alstab.warehouse.rows import Connection

# Held by whoever is drawing a bar on stderr.
BAR = threading.Lock()

_QUIET_SECONDS = 2.0
_FRAME_SECONDS = 0.2


def watched(connection: Connection, *, may_grow: bool) -> Connection:
    is_seen = bool(sys.stderr) and sys.stderr.isatty()
    is_seen &= threading.current_thread() is threading.main_thread()
    # DuckDB would print its own bar on stdout.
    connection.execute(
        f"set enable_progress_bar_print = false; set enable_progress_bar = {is_seen}"
    )
    return cast(Connection, _Watched(connection, is_seen, may_grow))


class _Watched:
    def __init__(self, connection: Connection, is_seen: bool, may_grow: bool) -> None:
        self._connection, self._is_seen, self._may_grow = connection, is_seen, may_grow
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
        if not self._is_seen:
            return work()
        done = threading.Event()
        drawing = threading.Thread(target=self._draw, args=(done,), daemon=True)
        drawing.start()
        try:
            return work()
        finally:
            done.set()
            drawing.join()

    def _draw(self, done: threading.Event) -> None:
        # Timed from the opening, so that a row of shorter statements is shown too.
        quiet = max(self._opened + _QUIET_SECONDS - time.monotonic(), _FRAME_SECONDS)
        if done.wait(quiet) or not BAR.acquire(blocking=False):
            return
        try:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, SpinnerColumn

            columns = (SpinnerColumn(), BarColumn(), "{task.description}")
            console = Console(stderr=True)
            with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
                task = bar.add_task("", total=100)
                while not done.is_set():
                    percent = max(self._connection.query_progress(), 0)
                    words = f"Querying the warehouse, {time.monotonic() - self._opened:.0f} s"
                    bar.update(task, completed=percent, description=words)
                    done.wait(_FRAME_SECONDS)
        finally:
            BAR.release()
