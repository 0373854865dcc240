"""The options that say how a table is read. This module imports nothing heavy."""

import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Annotated, Any, Protocol, TypeAlias

from alstab import checks
from alstab.errors import AlstabError
from alstab.flags import COLUMNS, FILE, REPEATABLE, Flag

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray


class ArrowStream(Protocol):
    """An Arrow table, a polars frame or the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Source: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | ArrowStream | NDArray[Any]"
Texts: TypeAlias = str | float | Iterable[str | float] | None

_SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_DECIMAL_MARKS = {".": ".", ",": ",", "point": ".", "comma": ","}
_LONGEST_TIMEOUT = 86_400
DATE_ORDERS = ("day-first", "month-first")

Drop = Annotated[Texts, Flag("--drop", "COL", "Leave a column out.", REPEATABLE, panel=COLUMNS)]
Timeout = Annotated[
    float | None,
    Flag("--timeout", "SECONDS", "How long to wait for OpenML. Default: 30.", panel=FILE),
]
_of_file = partial(Flag, panel=FILE)
_of_columns = partial(Flag, panel=COLUMNS)


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How a file is cut into cells. Whatever is None is worked out from the file."""

    separator: Annotated[
        str | None, _of_file("--separator", "CHAR", "Between cells: a character, tab or space.")
    ] = None
    decimal: Annotated[str | None, _of_file("--decimal", "point|comma", "The decimal mark.")] = None
    encoding: Annotated[
        str | None, _of_file("--encoding", "NAME", "Of a text file, such as cp1251.")
    ] = None
    header_row: Annotated[
        int | None, _of_file("--header-row", "N", "The row of column names; 0 if there is none.")
    ] = None
    sheet: Annotated[str | None, _of_file("--sheet", "NAME", "The sheet of a workbook.")] = None
    dates: Annotated[
        str | None, _of_file("--dates", "ORDER", "day-first or month-first, for 01/02/2024.")
    ] = None
    unknown: Annotated[
        Texts, _of_file("--unknown", "TEXT", "Also stands for unknown.", REPEATABLE)
    ] = ()
    known: Annotated[
        Texts, _of_file("--known", "TEXT", "A real value, such as NA.", REPEATABLE)
    ] = ()
    timeout: Timeout = None
    every_row: bool = False  # no row below the header is skipped, as a total or a remark would be

    def __post_init__(self) -> None:
        """Validate the options, and put marks in place of the marks' names."""
        separator = self.separator and _SEPARATOR_NAMES.get(self.separator, self.separator)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise AlstabError("--separator takes one character, or comma, semicolon, tab or space.")
        if self.decimal not in (None, *_DECIMAL_MARKS):
            raise AlstabError(f"--decimal takes point or comma, not {self.decimal!r}.")
        object.__setattr__(self, "separator", separator)
        object.__setattr__(self, "decimal", self.decimal and _DECIMAL_MARKS[self.decimal])
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError):
                raise AlstabError(
                    "--encoding takes a name such as utf-8, cp1252 or shift-jis, not "
                    f"{self.encoding!r}."
                ) from None
        if (row := self.header_row) is not None:
            if isinstance(row, bool) or not isinstance(row, Integral) or row < 0:
                raise AlstabError(
                    f"--header-row takes a row's number, or 0 for no header, not {row!r}."
                )
            object.__setattr__(self, "header_row", int(row))
        if self.timeout is not None:
            checks.number("--timeout", self.timeout, above=0, at_most=_LONGEST_TIMEOUT)
        if self.dates not in (None, *DATE_ORDERS):
            raise AlstabError(f"--dates takes day-first or month-first, not {self.dates!r}.")


@dataclass(frozen=True, kw_only=True)
class Loading(Reading):
    """How a table becomes a dataset: its name, the roles of its columns, and how it is read."""

    target: Annotated[
        str | None,
        _of_columns(
            "--target", "COL", "The class, if not target, class, label or the last column."
        ),
    ] = field(default=None, kw_only=False)
    name: Annotated[
        str | None, Flag("--name", "NAME", "What to call it, if not the file's stem.")
    ] = None
    positive: Annotated[
        Texts,
        _of_columns(
            "--positive",
            "VALUE",
            "A class to set against the rest, or a cut such as '>60'.",
            REPEATABLE,
        ),
    ] = ()
    drop: Drop = ()
    nominal: Annotated[
        Texts, _of_columns("--nominal", "COL", "Read a column's numbers as names.", REPEATABLE)
    ] = ()
    group: Annotated[
        str | None,
        _of_columns(
            "--group", "COL", "Rows with one value here belong together, as a patient's do."
        ),
    ] = None
    time: Annotated[
        str | None,
        _of_columns("--time", "COL", "The rows' order. Each is then predicted from earlier ones."),
    ] = None
    keep: Annotated[
        Texts,
        _of_columns("--keep", "COL", "Use a column that looks like an identifier.", REPEATABLE),
    ] = ()
    independent: Annotated[
        bool, _of_columns("--independent", "", "The rows are independent, whatever they look like.")
    ] = False
    # Rows with an empty target are then UNLABELLED, and the others may be of one class, or none.
    keep_unlabelled: bool = False


def _role_flag(role: str, kind: object = None) -> Flag:
    text = f"The column of {role}s, if its name does not say so."
    return Flag(f"--{role}-column", "COL", text, kind)


@dataclass(frozen=True, kw_only=True)
class ScoreColumns:
    """Which columns and rows of a table of scores to use. A role that is None is inferred."""

    dataset_column: Annotated[Texts, _role_flag("dataset", REPEATABLE)] = None
    method_column: Annotated[Texts, _role_flag("method", REPEATABLE)] = None
    score_column: Annotated[str | None, _role_flag("score")] = None
    fold_column: Annotated[str | None, _role_flag("fold")] = None
    repetition_column: Annotated[str | None, _role_flag("repetition")] = None
    drop: Drop = ()
    keep: Annotated[
        Texts,
        Flag("--keep", "METHOD", "Rank a method, though its scores look like counts.", REPEATABLE),
    ] = ()
    where: Annotated[Any, Flag("--where", "COL=VALUE", "Take only those rows.", REPEATABLE)] = None


def as_texts(given: Texts) -> tuple[str, ...]:
    """Return one value or several as distinct texts, in the NFC form that the readers give."""
    if given is None:
        return ()
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(dict.fromkeys(unicodedata.normalize("NFC", str(one)) for one in several))


def checked_name(flag: str, name: str) -> str:
    """Return a name without its padding, or refuse one that is empty or not printable."""
    if not (isinstance(name, str) and name.strip() and name.strip().isprintable()):
        raise AlstabError(f"{flag} needs some text on one line, not {name!r}.")
    return name.strip()
