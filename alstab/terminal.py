"""Messages and spinners for the person at the terminal. They go to stderr, never as markup."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console

from alstab.text import printable

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False)
# Held by whoever is drawing a bar on stderr.
BAR = threading.Lock()

Tell = Callable[[str], None] | None

_QUIET_SECONDS = 2.0
_FRAME_SECONDS = 0.2


def say(text: str, style: str | None = None) -> None:
    stderr.print(printable(text), style=style, soft_wrap=True)


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}", "yellow")


def is_seen() -> bool:
    is_main = threading.current_thread() is threading.main_thread()
    return is_main and bool(sys.stderr) and sys.stderr.isatty()


@contextmanager
def busy(
    doing: str, percent: Callable[[], float] | None = None, since: float = 0
) -> Iterator[None]:
    """`percent` gives it a bar. With `since`, a row of short steps is shown as one long one."""
    done = threading.Event()
    shown = printable(doing), percent, since or time.monotonic(), done
    drawing = threading.Thread(target=_draw, args=shown, daemon=True)
    if is_seen():
        drawing.start()
    try:
        yield
    finally:
        done.set()
        if drawing.is_alive():
            drawing.join()


def _draw(
    doing: str, percent: Callable[[], float] | None, since: float, done: threading.Event
) -> None:
    quiet = max(since + _QUIET_SECONDS - time.monotonic(), _FRAME_SECONDS)
    if done.wait(quiet) or not BAR.acquire(blocking=False):
        return
    try:
        from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

        text = TextColumn("{task.description}", markup=False)
        columns = (SpinnerColumn(), BarColumn(), text) if percent else (SpinnerColumn(), text)
        console = Console(stderr=True)
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("", total=100)
            while not done.is_set():
                words = f"{doing}, {time.monotonic() - since:.0f} s"
                bar.update(task, completed=max(percent(), 0) if percent else 0, description=words)
                done.wait(_FRAME_SECONDS)
    finally:
        BAR.release()
