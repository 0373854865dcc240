"""Parses numbers as people write them: with either decimal mark, grouped thousands or signs."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alstab.data.table import TEXT, map_distinct, mask, set_null

MARK_NAMES = {".": "point", ",": "comma"}

_BOUND = "(?:[<>]=?|[≤≥])"
_CURRENCY = "[$€£¥₹]"
_DECORATED = rf"[^\x00-\x7f]|^\(.*\)$|[0-9]-$|{_CURRENCY}|%$"
_THOUSANDS_OR_DECIMALS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def _grammar(mark: str) -> str:
    """Return the regular expression for a number with this decimal mark."""
    other = re.escape("," if mark == "." else ".")
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{other}[0-9]{{3}})+|(?:[ '][0-9]{{3}})+)"
    point = re.escape(mark)
    digits = rf"(?:(?:[0-9]+|{grouped})(?:{point}[0-9]*)?|{point}[0-9]+)(?:e[+-]?[0-9]+)?"
    return rf"(?i)^[+-]?(?:{digits}|inf|infinity)$"


_GRAMMARS = {mark: _grammar(mark) for mark in MARK_NAMES}


def plain_numbers(texts: pa.Array) -> NDArray[np.float64] | None:
    """Quickly convert cells as programs write them. Return None if any is something else."""
    try:
        texts[:100].cast(pa.float64(), safe=False)  # a cast that fails is slow, so try a few first
        return np.array(texts.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def parse_numbers(texts: pa.Array, mark: str) -> NDArray[np.float64]:
    """Return each cell's number under this decimal mark, or NaN."""
    if mark == "." and (plain := plain_numbers(texts)) is not None:
        return plain
    texts = _normalise_numbers(texts)
    texts = set_null(texts, pc.invert(pc.match_substring_regex(texts, _GRAMMARS[mark])))
    for grouping in " '" + ("," if mark == "." else "."):
        texts = pc.replace_substring(texts, grouping, "")
    numbers = pc.replace_substring(texts, mark, ".").cast(pa.float64())
    return np.array(numbers.to_numpy(zero_copy_only=False))


def has_bounds(cells: pa.Array) -> bool:
    """Return whether any cell starts like a censored value, such as >200."""
    return cells.type == TEXT and any(pc.starts_with(cells, sign).true_count for sign in "<>≤≥")


def split_bounds(texts: pa.Array) -> tuple[pa.Array, NDArray[np.int8]]:
    """Return the cells without a leading > or <, and each one's side: 1, -1, or 0 for neither."""
    is_above, is_below = (mask(pc.match_substring_regex(texts, rf"^{sign}[^=]")) for sign in "><")
    sides = is_above.astype(np.int8) - is_below
    return pc.replace_substring_regex(texts, f"^{_BOUND} ?", ""), sides


def count_bounds(texts: pa.Array) -> int:
    return int(pc.match_substring_regex(texts, f"^{_BOUND} ?[-+.0-9]").true_count)


def nudge_past_bounds(numbers: NDArray[np.float64], sides: NDArray[np.int8]) -> NDArray[np.float64]:
    """Move each number to its side, just far enough that float32 tells the two apart."""
    moved = numbers + sides * np.maximum(np.abs(np.nan_to_num(numbers)), 1e-6) * 1e-6
    return np.where(sides, moved, numbers)


def is_number(text: str) -> bool:
    """Return whether one cell is a number under either decimal mark."""
    plain = _normalise_number(text)
    return any(re.match(grammar, plain) for grammar in _GRAMMARS.values())


def has_decimal_mark(texts: pa.Array) -> bool:
    """Return whether any cell has a point or a comma beside a digit."""
    return any(
        pc.match_substring_regex(part, "[0-9][.,]|[.,][0-9]").true_count
        for part in (texts[:1000], texts[1000:])  # the first few usually settle it
    )


def detect_decimal_marks(columns: Iterable[pa.Array]) -> set[str]:
    """Return the decimal marks that `detect_decimal_mark` finds in any of the columns."""
    return {mark for texts in columns if (mark := detect_decimal_mark(texts))}


def detect_decimal_mark(texts: pa.Array) -> str | None:
    """Return the decimal mark that makes more of the cells numbers, if most of them then are."""
    plain_texts = _normalise_numbers(texts)
    counts = {
        mark: pc.match_substring_regex(plain_texts, grammar).true_count
        for mark, grammar in _GRAMMARS.items()
    }
    if counts["."] == counts[","] or 2 * max(counts.values()) < len(texts) - texts.null_count:
        return None
    return max(counts, key=counts.__getitem__)


def find_ambiguous_numbers(texts: pa.Array) -> NDArray[np.intp]:
    """Return the positions of cells like 1,234, which are a different number under each mark."""
    return np.flatnonzero(
        mask(pc.match_substring_regex(_normalise_numbers(texts), _THOUSANDS_OR_DECIMALS))
    )


def unit_signs(texts: pa.Array) -> set[str]:
    """Return the currency and percent signs that parsing the cells as numbers would drop."""
    found = pc.extract_regex(texts, f"(?P<unit>{_CURRENCY}|%)").flatten()[0]
    signs = set(found.drop_null().unique().to_pylist())
    # 0.5 beside 50% is on another scale, but 5 beside $5 is not.
    if "%" in signs and pc.match_substring_regex(texts, "^[^%]*[1-9][^%]*$").true_count:
        signs.add("plain numbers")
    return signs


def _normalise_numbers(texts: pa.Array) -> pa.Array:
    is_decorated = pc.match_substring_regex(texts, _DECORATED).fill_null(False)
    if not is_decorated.true_count:
        return texts
    plain_texts = map_distinct(texts.filter(is_decorated), _normalise_number).cast(TEXT)
    return pc.replace_with_mask(texts, is_decorated, plain_texts)


def _normalise_number(text: str) -> str:
    """Drop a currency or percent sign, and write any form of minus as a leading hyphen."""
    # Full-width digits and no-break spaces are folded, but not powers: 10² is not 102.
    text = re.sub("[\uff01-\uff5e\xa0\u2009\u202f]", _fold_width, text)
    text = text.replace("−", "-").replace("–", "-").replace("’", "'").replace("∞", "inf")
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    return re.sub(rf"^([+-]?){_CURRENCY} ?| ?(?:{_CURRENCY}|%)$", r"\1", text, count=1)


def _fold_width(found: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", found[0])
