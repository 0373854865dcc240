"""Messages for the person at the terminal. They go to stderr, and are never read as markup."""

from collections.abc import Iterable

from rich.console import Console

from alstab.text import printable

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False)


def say(text: str, style: str | None = None) -> None:
    stderr.print(printable(text), style=style, soft_wrap=True)


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}", "yellow")
