"""What the commands that read a table share: their options, and how they say what they read."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from alstab.data.options import Reading
from alstab.errors import AlstabWarning
from alstab.flags import parameters_of
from alstab.terminal import say, show_notes

READING = parameters_of(Reading)


@contextmanager
def notes_last() -> Iterator[None]:
    """Hold back notes until the block has said what they are about."""
    with warnings.catch_warnings(record=True, action="always", category=AlstabWarning) as notes:
        yield
    show_notes(str(note.message) for note in notes)


def say_understood(headline: str, summary: Iterable[str], notes: Iterable[str] = ()) -> None:
    say(headline, "bold")
    for line in summary:
        say(f"  {line}")
    show_notes(notes)
