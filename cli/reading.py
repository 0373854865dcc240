"""What the commands that read a table share: their options, and how they say what they read."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from alstab.cli.building import declared
from alstab.cli.console import say, show_notes
from alstab.errors import AlstabWarning
from alstab.flags import Flag

_FLAGS = {
    "separator": Flag("--separator", "CHAR", "Between cells: a character, tab or space.", str),
    "decimal": Flag("--decimal", "point|comma", "The decimal mark.", str),
    "encoding": Flag("--encoding", "NAME", "Of a text file, such as cp1251.", str),
    "header_row": Flag("--header-row", "N", "The row of column names; 0 if there is none.", int),
    "sheet": Flag("--sheet", "NAME", "The sheet of a workbook.", str),
    "dates": Flag("--dates", "ORDER", "day-first or month-first, for 01/02/2024.", str),
    "unknown": Flag("--unknown", "TEXT", "Also stands for unknown.", list[str]),
    "known": Flag("--known", "TEXT", "A real value, such as NA.", list[str]),
}
READING = [declared(name, Annotated[Any, flag]) for name, flag in _FLAGS.items()]


@contextmanager
def notes_last() -> Iterator[None]:
    """Hold back notes until the block has said what they are about."""
    with warnings.catch_warnings(record=True, action="always", category=AlstabWarning) as notes:
        yield
    show_notes(str(note.message) for note in notes)


def say_understood(headline: str, summary: Iterable[str]) -> None:
    say(headline, "bold")
    for line in summary:
        say(f"  {line}")
