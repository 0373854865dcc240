"""Messages and spinners for the person at the terminal. They go to stderr, never as markup."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console

from alstab.text import printable

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False)
# Held by whoever shows a spinner or a progress bar, since there is room for only one.
LIVE_DISPLAY = threading.Lock()

Notify = Callable[[str], None] | None

_QUIET_SECONDS = 2.0
_spinner = ExitStack()


def say(text: str, style: str | None = None) -> None:
    """Print a message on stderr, with any control characters made harmless."""
    stderr.print(printable(text), style=style, soft_wrap=True)


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}", "yellow")


@contextmanager
def busy(doing: str) -> Iterator[None]:
    """Show a spinner on a terminal once the block has taken two seconds. The outermost one wins."""
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and sys.stderr and sys.stderr.isatty() and LIVE_DISPLAY.acquire(False)):
        yield
        return
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    # `Console.status` would do the same, but it diverts stdout to stderr meanwhile.
    spinner = Spinner("dots", Text(printable(doing)))
    live = Live(spinner, console=stderr, transient=True, redirect_stdout=False)
    timer = threading.Timer(_QUIET_SECONDS, live.start)
    timer.start()
    with _spinner:
        for step in (LIVE_DISPLAY.release, live.stop, timer.join, timer.cancel):  # last one first
            _spinner.callback(step)
        yield


def stop_spinner() -> None:
    """End any spinner before its block does, because output is about to be printed."""
    _spinner.close()
