"""The options that settle how a file is read. Nothing heavy is imported here."""

import os
import unicodedata
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Annotated, Any, Protocol, TypeAlias, TypedDict

from alstab import checks
from alstab.errors import AlstabError, unknown_name
from alstab.flags import SEVERAL, Flag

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
_DATE_ORDERS = ("day-first", "month-first")


class Reading(TypedDict, total=False):
    """Whatever is left out, or None, is worked out from the file."""

    separator: Annotated[
        str | None, Flag("--separator", "CHAR", "Between cells: a character, tab or space.")
    ]
    decimal: Annotated[str | None, Flag("--decimal", "point|comma", "The decimal mark.")]
    encoding: Annotated[str | None, Flag("--encoding", "NAME", "Of a text file, such as cp1251.")]
    header_row: Annotated[
        int | None, Flag("--header-row", "N", "The row of column names; 0 if there is none.")
    ]
    sheet: Annotated[str | None, Flag("--sheet", "NAME", "The sheet of a workbook.")]
    dates: Annotated[
        str | None, Flag("--dates", "ORDER", "day-first or month-first, for 01/02/2024.")
    ]
    unknown: Annotated[Texts, Flag("--unknown", "TEXT", "Also stands for unknown.", SEVERAL)]
    known: Annotated[Texts, Flag("--known", "TEXT", "A real value, such as NA.", SEVERAL)]
    timeout: float | None  # seconds to wait for OpenML to answer
    every_row: bool  # no row below the header is skipped, as a total or a remark would be


class Roles(TypedDict, total=False):
    """What a user says of a table and its columns."""

    name: str | None
    target: str | None
    positive: Texts
    drop: Texts
    nominal: Texts
    group: str | None
    time: str | None
    keep: Texts
    independent: bool
    # Rows with an empty target are then UNLABELLED, and the others may be of one class, or none.
    keep_unlabelled: bool


class Loading(Reading, Roles, total=False):
    pass


def parted(options: Mapping[str, Any], kind: type = Reading) -> tuple[Any, Any]:
    """The options of that kind, and the others that are given."""
    own = {key: options[key] for key in options if key in kind.__annotations__}
    return own, {
        key: value for key, value in options.items() if key not in own and value is not None
    }


def as_texts(given: Texts) -> tuple[str, ...]:
    """One name or several, spelled as the readers spell what they find."""
    if given is None:
        return ()
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return tuple(dict.fromkeys(unicodedata.normalize("NFC", str(one)) for one in several))


def checked_name(flag: str, name: str) -> str:
    if not (isinstance(name, str) and name.strip() and name.strip().isprintable()):
        raise AlstabError(f"{flag} needs some text on one line, not {name!r}.")
    return name.strip()


def checked(reading: Reading) -> Reading:
    """The options with their values validated, and with marks in place of the marks' names."""
    for option in reading:
        if option not in Reading.__annotations__:
            raise unknown_name("reading option", option, Reading.__annotations__)
    settled = reading.copy()
    if (separator := reading.get("separator")) is not None:
        settled["separator"] = separator = _SEPARATOR_NAMES.get(separator, separator)
        if len(separator) != 1 or separator in '"\r\n':
            raise AlstabError("--separator takes one character, or comma, semicolon, tab or space.")
    if (decimal := reading.get("decimal")) is not None:
        if decimal not in _DECIMAL_MARKS:
            raise AlstabError(f"--decimal takes point or comma, not {decimal!r}.")
        settled["decimal"] = _DECIMAL_MARKS[decimal]
    if (encoding := reading.get("encoding")) is not None:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise AlstabError(
                f"--encoding takes a name such as utf-8, cp1252 or shift-jis, not {encoding!r}."
            ) from None
    row = reading.get("header_row")
    if row is not None:
        if isinstance(row, bool) or not isinstance(row, Integral) or row < 0:
            raise AlstabError(
                f"--header-row takes a row's number, or 0 for no header, not {row!r}."
            )
        settled["header_row"] = int(row)
    if (timeout := reading.get("timeout")) is not None:
        checks.number("--timeout", timeout, above=0, at_most=_LONGEST_TIMEOUT)
    if reading.get("dates") not in (None, *_DATE_ORDERS):
        raise AlstabError(f"--dates takes day-first or month-first, not {reading['dates']!r}.")
    return settled
