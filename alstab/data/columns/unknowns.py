"""The spellings of "unknown"."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alstab.data.columns.numbers import parse_numbers
from alstab.data.options import Reading, as_texts
from alstab.data.table import TEXT, mask, set_null

_SENTINEL_MIN_VALUES, _SENTINEL_MIN_ROWS = 10, 3
# Unknown in any column that declares no values.
ALWAYS = frozenset(
    {
        *("?", "NA", "N/A", "n/a", "N/a", "n.a.", "N.A.", "<NA>", "NaN", "nan", "NAN", "NaT"),
        *("NULL", "null", "Null", "(null)", "\\N", "#N/A", "#NA", "#NULL!", "#DIV/0!", "#VALUE!"),
        *("#REF!", "#NAME?", "#NUM!"),
    }
)
# Unknown among numbers and dates, in any letter case. Among words, each may be a real value.
UNKNOWN_AMONG_NUMBERS = frozenset(
    {
        *(spelling.lower() for spelling in ALWAYS),
        *("none", "nil", "missing", "unknown", "-", "--", "---", "–", "—", ".", "..", "-nan"),
    }
)


def null_unknowns(
    cells: pa.Array, reading: Reading, among: Literal["numbers", "words", "declared"]
) -> pa.Array:
    """Return the cells with null for each spelling of unknown, heeding --unknown and --known.

    `among` is what the column holds. Among declared values, only --unknown counts.
    """
    named = as_texts(reading.unknown)
    if cells.type != TEXT and not named:
        return cells
    texts = cells.cast(TEXT)
    is_unknown = _is_in(texts, {*named, *(() if among == "declared" else ALWAYS)})
    if among == "numbers":
        is_unknown = pc.or_(is_unknown, _is_in(pc.ascii_lower(texts), UNKNOWN_AMONG_NUMBERS))
    if known := as_texts(reading.known):
        is_unknown = pc.and_not(is_unknown, _is_in(texts, set(known)))
    found = mask(is_unknown)
    if named:  # -999 also stands for -999.0
        mark = reading.decimal or "."
        codes = parse_numbers(pa.array(named, TEXT), mark)
        if not np.isnan(codes).all():
            found = found | np.isin(parse_numbers(texts, mark), codes)
    return set_null(texts, found) if found.any() else texts


def _is_in(texts: pa.Array, spellings: set[str] | frozenset[str]) -> pa.Array:
    return pc.is_in(texts, pa.array(list(spellings), TEXT))


def sentinel(cells: NDArray[np.float64]) -> float | None:
    """Return a repeated value, such as -999, that is so far from the rest it may mean unknown."""
    values, sizes = np.unique(cells[np.isfinite(cells)], return_counts=True)
    if len(values) < _SENTINEL_MIN_VALUES:
        return None
    for end, rest in ((0, values[1:]), (-1, values[:-1])):
        value = values[end]
        # Halved, so that the differences cannot overflow.
        gap, spread = np.abs(rest[[0, -1]] / 2 - value / 2).min(), rest[-1] / 2 - rest[0] / 2
        is_lone_negative = value <= -9 and rest[0] >= 0 and gap > spread / 10
        is_far = gap / 2 > spread or is_lone_negative
        if is_far and sizes[end] >= _SENTINEL_MIN_ROWS and value and value % 1 == 0:
            return float(value)
    return None
