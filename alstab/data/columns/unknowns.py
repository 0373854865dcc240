"""The spellings of "unknown"."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alstab.data.columns.numbers import parse_numbers
from alstab.data.options import Reading, as_texts
from alstab.data.table import TEXT, blanked, mask

_FEWEST_VALUES, _FEWEST_ROWS = 10, 3
# Unknown in any column that declares no values.
ALWAYS = frozenset(
    {
        *("?", "NA", "N/A", "n/a", "N/a", "n.a.", "N.A.", "<NA>", "NaN", "nan", "NAN", "NaT"),
        *("NULL", "null", "Null", "(null)", "\\N", "#N/A", "#NA", "#NULL!", "#DIV/0!", "#VALUE!"),
        *("#REF!", "#NAME?", "#NUM!"),
    }
)
# Unknown among numbers and dates, in any letter case. Among words, each may be a real value.
AMONG_NUMBERS = frozenset(
    {
        *(spelling.lower() for spelling in ALWAYS),
        *("none", "nil", "missing", "unknown", "-", "--", "---", "–", "—", ".", "..", "-nan"),
    }
)


def without_unknowns(
    texts: pa.Array, reading: Reading, *, usual: bool, among_numbers: bool = False
) -> pa.Array:
    """The cells with null for what `--unknown` names and, if asked, for the usual spellings."""
    named = as_texts(reading.unknown)
    is_unknown = _is_in(texts, {*named, *(ALWAYS if usual else ())})
    if among_numbers:
        is_unknown = pc.or_(is_unknown, _is_in(pc.ascii_lower(texts), AMONG_NUMBERS))
    if known := as_texts(reading.known):
        is_unknown = pc.and_not(is_unknown, _is_in(texts, set(known)))
    found = mask(is_unknown)
    if named:  # -999 also stands for -999.0
        mark = reading.decimal or "."
        codes = parse_numbers(pa.array(named, TEXT), mark)
        if not np.isnan(codes).all():
            found = found | np.isin(parse_numbers(texts, mark), codes)
    return blanked(texts, found) if found.any() else texts


def _is_in(texts: pa.Array, spellings: set[str] | frozenset[str]) -> pa.Array:
    return pc.is_in(texts, pa.array(list(spellings), TEXT))


def sentinel(cells: NDArray[np.float64]) -> float | None:
    """A repeated value that lies so far from all others that it may stand for unknown, as -999."""
    values, sizes = np.unique(cells[np.isfinite(cells)], return_counts=True)
    if len(values) < _FEWEST_VALUES:
        return None
    for value, size, rest in (
        (values[0], sizes[0], values[1:]),
        (values[-1], sizes[-1], values[:-1]),
    ):
        gap, spread = np.abs(rest[[0, -1]] / 2 - value / 2).min(), rest[-1] / 2 - rest[0] / 2
        is_out_of_kind = value <= -9 and rest[0] >= 0 and gap > spread / 10
        if (
            size >= _FEWEST_ROWS
            and value
            and value % 1 == 0
            and (gap / 2 > spread or is_out_of_kind)
        ):
            return float(value)
    return None
