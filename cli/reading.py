"""What the commands that read a table share: their options, and how they say what they read."""

import functools
import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from alstab.cli.console import say, show_notes
from alstab.cli.options import option
from alstab.errors import AlstabWarning

TableFile = Annotated[
    str, typer.Argument(metavar="FILE", help="Any table that `alstab add` reads.")
]
Name = Annotated[str | None, option("--name", "NAME", "Default: the file's stem.")]
Replace = Annotated[
    bool, typer.Option("--replace", help="Replace other data of the same name, and its results.")
]
Target = Annotated[
    str | None,
    option("--target", "COL", "The class. Default: target, class or label, else the last column."),
]
Positive = Annotated[
    list[str] | None,
    option("--positive", "VALUE", "A class to set against the rest. Repeatable."),
]
Drop = Annotated[list[str] | None, option("--drop", "COL", "Leave a column out. Repeatable.")]
Nominal = Annotated[
    list[str] | None,
    option("--nominal", "COL", "Read a column's numbers as names. Repeatable."),
]

_READING = {
    "separator": Annotated[
        str | None, option("--separator", "CHAR", "Between cells: a character, tab or space.")
    ],
    "decimal": Annotated[str | None, option("--decimal", "point|comma", "The decimal mark.")],
    "encoding": Annotated[
        str | None, option("--encoding", "NAME", "Of a text file, such as cp1251.")
    ],
    "header_row": Annotated[
        int | None, option("--header-row", "N", "The row of column names; 0 if there is none.")
    ],
    "sheet": Annotated[str | None, option("--sheet", "NAME", "The sheet of a workbook.")],
    "dates": Annotated[
        str | None, option("--dates", "ORDER", "day-first or month-first, for 01/02/2024.")
    ],
    "unknown": Annotated[
        list[str] | None, option("--unknown", "TEXT", "Also stands for unknown. Repeatable.")
    ],
    "known": Annotated[
        list[str] | None, option("--known", "TEXT", "A real value, such as NA. Repeatable.")
    ],
}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags that settle how a file is read.

    The command declares `*, reading: Reading`, and receives there the flags that were given.
    """

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name in _READING}
        given = {name: value for name, value in flags.items() if value not in (None, [])}
        command(**arguments, reading=given)

    signature = inspect.signature(command, eval_str=True)
    parameters = [own for own in signature.parameters.values() if own.name != "reading"]
    parameters += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=declared)
        for name, declared in _READING.items()
    ]
    wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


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
