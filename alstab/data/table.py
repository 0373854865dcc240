"""A table as its source spells it: what every reader returns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alstab.errors import AlstabError, listing, unknown_name

TEXT = pa.large_string()
# Blanks, and what exports leave unseen: NUL, no-break and zero-width spaces, a byte-order mark.
PADDING = " \t\r\n\x0b\x0c\x00\xa0\u2009\u200b\u202f\u3000\ufeff"


@dataclass(frozen=True)
class Column:
    """Cells as text, null where empty. `kind` and `values` are what the source declares."""

    name: str
    texts: pa.Array
    kind: Literal["undeclared", "numeric", "nominal", "date"] = "undeclared"
    values: tuple[str, ...] | None = None
    is_named: bool = True
    is_duration: bool = False
    is_ordered: bool = False
    position: int = 0  # in its sheet
    problem: str | None = None  # why it cannot be read, which matters only if it is used


@dataclass(frozen=True)
class Table:
    """Columns, with each row's number as the user sees it in the source."""

    source: str
    columns: tuple[Column, ...]
    row_numbers: NDArray[np.int64]
    form: str  # the format and its dialect, in words
    notes: list[str] = field(default_factory=list)
    target: str | None = None  # if the source names one
    ignored: frozenset[str] = frozenset()  # columns that the source says are no attributes
    has_schema: bool = False  # its columns are declared, so that even an empty one is meant
    separator: str | None = None  # between the cells of delimited text
    written_mark: str | None = None  # the decimal mark that a reader gave to true numbers
    decimal: str = "."  # the source's decimal mark, once its columns have been read
    typed: pa.Table | None = None  # a Parquet file's own rows, whose numbers count from 1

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

    def column(self, name: str) -> Column:
        """The column with this name, in another letter case if there is just one such."""
        for spelled in (str, lambda text: text.strip().casefold()):
            found = [column for column in self.columns if spelled(column.name) == spelled(name)]
            if len(found) == 1:
                return found[0]
        raise unknown_name("column", name, self.names)

    def replaced(self, column: Column) -> "Table":
        """With this column in place of the one of its name."""
        columns = tuple(column if one.name == column.name else one for one in self.columns)
        return replace(self, columns=columns)

    def take(self, rows: NDArray[np.intp]) -> "Table":
        """The rows at these positions."""
        columns = tuple(replace(column, texts=column.texts.take(rows)) for column in self.columns)
        return replace(self, columns=columns, row_numbers=self.row_numbers[rows])

    def cite(self, column: Column, rows: NDArray[np.intp]) -> str:
        """The first few of some cells, for a message: 'abc' in row 5."""
        cited = [
            f"{shortened(column.texts[row].as_py() or '')!r} in row {self.row_numbers[row]}"
            for row in rows[:3].tolist()
        ]
        return ", ".join(cited) + (f" and {len(rows) - 3:,} more" if len(rows) > 3 else "")


def as_weights(source: str, column: Column) -> Column:
    """A column that the source declares to hold the rows' weights."""
    return replace(
        column,
        problem=f"{source} gives its rows weights, and alstab counts each row once. Write each row "
        "as often as its weight says, and pass --independent.",
    )


def shortened(text: str, length: int = 40) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def words_in(name: str) -> str:
    """A column's name as words in lower case: PatientID and patient_id are "patient id"."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]", " ", name).lower().split())


def mask(flags: pa.Array) -> NDArray[np.bool_]:
    """Arrow's truth values for numpy, null being false."""
    return np.asarray(flags.fill_null(False).to_numpy(zero_copy_only=False), dtype=np.bool_)


def blanked(texts: pa.Array, where: pa.Array | NDArray[np.bool_]) -> pa.Array:
    return pc.if_else(where, pa.scalar(None, TEXT), texts)


def respelled(texts: pa.Array, spell: Callable[[str], str | None]) -> pa.Array:
    """Apply a function to every cell, calling it once for each distinct text."""
    coded = texts.dictionary_encode()
    return pa.array(map(spell, coded.dictionary.to_pylist()), TEXT).take(coded.indices)


def tidy(texts: pa.Array) -> pa.Array:
    """Cells without their padding, accents in one spelling, and null where nothing is left."""
    texts = pc.utf8_trim(texts.cast(TEXT), PADDING)
    is_foreign = pc.invert(pc.string_is_ascii(texts)).fill_null(False)
    if is_foreign.true_count:
        composed = respelled(texts.filter(is_foreign), lambda t: unicodedata.normalize("NFC", t))
        texts = pc.replace_with_mask(texts, is_foreign, composed)
    return blanked(texts, pc.equal(pc.binary_length(texts), 0))
