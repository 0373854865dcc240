"""The unparsed table that every reader returns, and helpers for the texts in its columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alstab.data.options import Texts, as_texts
from alstab.errors import AlstabError, listing, unknown_name

TEXT = pa.large_string()
NO_CELLS = pa.array([], TEXT)  # of a column that is declared, but not read yet
# Whitespace and invisible characters: NUL, no-break and zero-width spaces, a byte-order mark.
PADDING = " \t\r\n\x0b\x0c\x00\xa0\u2009\u200b\u202f\u3000\ufeff"


@dataclass(frozen=True)
class RawColumn:
    """One column as its source has it, with what the source declares about it."""

    name: str
    raw: pa.Array  # (rows,) of text, or of numbers if the source types them; null where empty
    kind: Literal["undeclared", "numeric", "nominal", "date"] = "undeclared"
    values: tuple[str, ...] | None = None  # the nominal values that the source declares
    is_named: bool = True  # false for an index, and for a column without a heading
    is_duration: bool = False
    is_ordered: bool = False
    position: int = 0  # in its sheet
    problem: str | None = None  # why it cannot be read, which matters only if it is used

    @cached_property
    def texts(self) -> pa.Array:
        """The cells as text."""
        return self.raw.cast(TEXT)


@dataclass(frozen=True)
class RawTable:
    """The columns of one source, before their cells are parsed."""

    source: str
    columns: tuple[RawColumn, ...]
    row_numbers: NDArray[np.int64]  # (rows,), as the user sees them in the source
    form: str  # the format and its dialect, in words
    notes: list[str] = field(default_factory=list)
    header_notes: tuple[str, ...] = ()  # those of the notes which say that the header was guessed
    target: str | None = None  # if the source names one
    ignored: frozenset[str] = frozenset()  # the columns that the source says to leave out
    has_schema: bool = False  # the source declares its columns, so an empty one is no accident
    separator: str | None = None  # between the cells of delimited text
    workbook_decimal: str | None = None  # the decimal mark in the texts of a workbook's numbers
    decimal: str = "."  # the source's decimal mark, once its columns have been read
    parquet: pa.Table | None = None  # a Parquet file's whole table, with its own types

    def __post_init__(self) -> None:
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise AlstabError(
                f"{self.source} has more than one column named {listing(map(repr, repeated))}. "
                "Give each column its own name."
            )

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def column(self, name: str) -> RawColumn:
        """Return the column with this name, ignoring letter case if that leaves just one."""
        for key in (str, folded_name):
            found = [column for column in self.columns if key(column.name) == key(name)]
            if len(found) == 1:
                return found[0]
        raise unknown_name("column", name, self.names)

    def resolve(self, given: Texts) -> set[str]:
        """Return the table's own names for the columns that an option names."""
        return {self.column(name).name for name in as_texts(given)}

    def with_column(self, column: RawColumn) -> "RawTable":
        """Return the table with `column` in place of the one that has its name."""
        columns = tuple(column if one.name == column.name else one for one in self.columns)
        return replace(self, columns=columns)

    def take(self, rows: NDArray[np.intp]) -> "RawTable":
        """Return the table of the rows at these positions."""
        columns = tuple(replace(column, raw=column.raw.take(rows)) for column in self.columns)
        return replace(self, columns=columns, row_numbers=self.row_numbers[rows])

    def cite(self, column: RawColumn, rows: NDArray[np.intp]) -> str:
        """Quote the first few cells at these positions for a message, as in "'abc' in row 5"."""
        cited = [
            f"{shorten(column.texts[row].as_py() or '')!r} in row {self.row_numbers[row]}"
            for row in rows[:3].tolist()
        ]
        return ", ".join(cited) + (f" and {len(rows) - 3:,} more" if len(rows) > 3 else "")


def default_name(position: int) -> str:
    """Return the name for a column that has none."""
    return f"column{position + 1}"


def folded_name(name: str) -> str:
    return name.strip().casefold()


def with_heading(column: RawColumn, heading: str | None, position: int) -> RawColumn:
    """Name a column by its heading, or by its position if it has no real one."""
    # pandas makes up such names for the index of a CSV file, and for its empty columns.
    if heading is None or heading.startswith("Unnamed: "):
        return replace(column, name=default_name(position), is_named=False, position=position)
    return replace(column, name=heading.replace("\n", " "), position=position)


def mark_as_weights(source: str, column: RawColumn) -> RawColumn:
    """Mark a column of row weights, so that using it is refused."""
    return replace(
        column,
        problem=f"{source} gives its rows weights, and alstab counts each row once. Write each row "
        "as often as its weight says, and pass --independent.",
    )


@contextmanager
def catch_corruption(path: Path) -> Iterator[None]:
    """Turn any error from decoding the file into an AlstabError that says it is damaged."""
    try:
        yield
    except (AlstabError, MemoryError, PermissionError):
        raise
    except Exception as error:
        message = f"{path.name} is damaged or cut short ({error}). Save or fetch it again."
        raise AlstabError(message) from None


def shorten(text: str) -> str:
    return text if len(text) <= 40 else text[:37] + "..."


def name_words(name: str) -> str:
    """Split a column's name into lower-case words: PatientID and patient_id give "patient id"."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]", " ", name).lower().split())


def to_mask(flags: pa.Array) -> NDArray[np.bool_]:
    """Convert Arrow's booleans to a NumPy mask, with null as false."""
    return np.asarray(flags.fill_null(False).to_numpy(zero_copy_only=False), dtype=np.bool_)


def to_floats(numbers: pa.Array) -> NDArray[np.float64]:
    """Convert Arrow's numbers, or texts as programs write them, to floats with NaN for null."""
    return np.array(numbers.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def matches(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Return a mask of the cells in which the regular expression is found."""
    return to_mask(pc.match_substring_regex(texts, pattern))


def is_in(texts: pa.Array, spellings: Iterable[str]) -> NDArray[np.bool_]:
    return to_mask(pc.is_in(texts, pa.array(list(spellings), TEXT)))


def set_null(texts: pa.Array, where: pa.Array | NDArray[np.bool_]) -> pa.Array:
    """Return the texts with null wherever the mask is true."""
    return pc.if_else(where, pa.scalar(None, TEXT), texts)


def map_distinct(texts: pa.Array, function: Callable[[str], str | None]) -> pa.Array:
    """Apply a function to every cell, calling it once for each distinct text."""
    coded = texts.dictionary_encode()
    return pa.array(map(function, coded.dictionary.to_pylist()), TEXT).take(coded.indices)


def map_where(texts: pa.Array, where: pa.Array, function: Callable[[str], str]) -> pa.Array:
    """Apply a function to the cells, usually few, where the mask is true."""
    if not (where := where.fill_null(False)).true_count:
        return texts
    return pc.replace_with_mask(texts, where, map_distinct(texts.filter(where), function))


def clean_texts(texts: pa.Array) -> pa.Array:
    """Strip padding, normalise accents to NFC, and turn empty texts into null."""
    texts = pc.utf8_trim(texts.cast(TEXT), PADDING)
    is_non_ascii = pc.invert(pc.string_is_ascii(texts))
    texts = map_where(texts, is_non_ascii, lambda text: unicodedata.normalize("NFC", text))
    return set_null(texts, pc.equal(pc.binary_length(texts), 0))
