"""Shows on a terminal that a long step is under way."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from alstab.text import printable

_QUIET_SECONDS = 2.0


@contextmanager
def busy(doing: str) -> Iterator[None]:
    done = threading.Event()
    drawing = threading.Thread(target=_draw, args=(doing, done), daemon=True)
    if sys.stderr and sys.stderr.isatty():
        drawing.start()
    try:
        yield
    finally:
        done.set()
        if drawing.is_alive():
            drawing.join()


def _draw(doing: str, done: threading.Event) -> None:
    from alstab.warehouse.watching import BAR

    if done.wait(_QUIET_SECONDS) or not BAR.acquire(blocking=False):
        return
    try:
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = (
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            TimeElapsedColumn(),
        )
        console = Console(stderr=True)
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            bar.add_task(printable(doing))
            done.wait()
    finally:
        BAR.release()
