"""Numbers as people write them: either decimal mark, grouped thousands, accountants' minus."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alstab.data.table import TEXT, blanked, mask, respelled

MARK_NAMES = {".": "point", ",": "comma"}

_BOUND = "(?:[<>]=?|[≤≥])"
_CURRENCY = "[$€£¥₹]"
_DRESSED = rf"[^\x00-\x7f]|^\(.*\)$|[0-9]-$|{_CURRENCY}|%$"
_THOUSANDS_OR_DECIMALS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def _grammar(mark: str) -> str:
    other = re.escape("," if mark == "." else ".")
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{other}[0-9]{{3}})+|(?:[ '][0-9]{{3}})+)"
    point = re.escape(mark)
    digits = rf"(?:(?:[0-9]+|{grouped})(?:{point}[0-9]*)?|{point}[0-9]+)(?:e[+-]?[0-9]+)?"
    return rf"(?i)^[+-]?(?:{digits}|inf|infinity)$"


_GRAMMARS = {mark: _grammar(mark) for mark in MARK_NAMES}


def plain_numbers(texts: pa.Array) -> NDArray[np.float64] | None:
    """The quick way, for cells as programs write them. None if any is something else."""
    try:
        texts.slice(0, 100).cast(pa.float64())  # a cast that fails is slow, so try a few first
        return np.array(texts.cast(pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def parse_numbers(texts: pa.Array, mark: str) -> NDArray[np.float64]:
    """Each cell's number under this decimal mark, or NaN."""
    if mark == "." and (plain := plain_numbers(texts)) is not None:
        return plain
    texts = _undressed(texts)
    texts = blanked(texts, pc.invert(pc.match_substring_regex(texts, _GRAMMARS[mark])))
    for grouping in " '" + ("," if mark == "." else "."):
        texts = pc.replace_substring(texts, grouping, "")
    numbers = pc.replace_substring(texts, mark, ".").cast(pa.float64())
    return np.array(numbers.to_numpy(zero_copy_only=False))


def split_bounds(texts: pa.Array) -> tuple[pa.Array, NDArray[np.int8]]:
    """The cells without a leading > or <, and for each 1, -1 or 0 for the side that it lies on."""
    is_above, is_below = (mask(pc.match_substring_regex(texts, rf"^{sign}[^=]")) for sign in "><")
    sides = is_above.astype(np.int8) - is_below
    return pc.replace_substring_regex(texts, f"^{_BOUND} ?", ""), sides


def count_bounds(texts: pa.Array) -> int:
    return int(pc.match_substring_regex(texts, f"^{_BOUND} ?[-+.0-9]").true_count)


def just_beyond(numbers: NDArray[np.float64], sides: NDArray[np.int8]) -> NDArray[np.float64]:
    """Far enough that single precision tells them from the number itself."""
    moved = numbers + sides * np.maximum(np.abs(np.nan_to_num(numbers)), 1e-6) * 1e-6
    return np.where(sides, moved, numbers)


def is_number(text: str) -> bool:
    """Whether one cell is a number under either decimal mark."""
    bare = _bare(text)
    return any(re.match(grammar, bare) for grammar in _GRAMMARS.values())


def evident_marks(columns: Iterable[pa.Array]) -> set[str]:
    """The decimal marks that some column of numbers cannot do without."""
    return {mark for texts in columns if (mark := evident_mark(texts))}


def evident_mark(texts: pa.Array) -> str | None:
    """The decimal mark under which more of the cells are numbers, if most of them then are."""
    bare = _undressed(texts)
    counts = {
        mark: pc.match_substring_regex(bare, grammar).true_count
        for mark, grammar in _GRAMMARS.items()
    }
    if counts["."] == counts[","] or 2 * max(counts.values()) < len(texts) - texts.null_count:
        return None
    return max(counts, key=counts.__getitem__)


def two_way_cells(texts: pa.Array) -> NDArray[np.intp]:
    """The cells, like 1,234 and 1.234, that are a different number under each mark."""
    return np.flatnonzero(mask(pc.match_substring_regex(_undressed(texts), _THOUSANDS_OR_DECIMALS)))


def units(texts: pa.Array) -> set[str]:
    """The currency and percent signs that reading the cells as numbers would drop."""
    found = pc.extract_regex(texts, f"(?P<unit>{_CURRENCY}|%)").flatten()[0]
    signs = set(found.drop_null().unique().to_pylist())
    # 0.5 beside 50% is on another scale, but 5 beside $5 is not.
    if "%" in signs and pc.match_substring_regex(texts, "^[^%]*[1-9][^%]*$").true_count:
        signs.add("plain numbers")
    return signs


def _undressed(texts: pa.Array) -> pa.Array:
    is_dressed = pc.match_substring_regex(texts, _DRESSED).fill_null(False)
    if not is_dressed.true_count:
        return texts
    bare = respelled(texts.filter(is_dressed), _bare).cast(TEXT)
    return pc.replace_with_mask(texts, is_dressed, bare)


def _bare(text: str) -> str:
    # Full-width digits and no-break spaces are folded, but not powers: 10² is not 102.
    text = re.sub("[\uff01-\uff5e\xa0\u2009\u202f]", _folded, text)
    text = text.replace("−", "-").replace("–", "-").replace("’", "'").replace("∞", "inf")
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    return re.sub(rf"^([+-]?){_CURRENCY} ?| ?(?:{_CURRENCY}|%)$", r"\1", text, count=1)


def _folded(found: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", found[0])
