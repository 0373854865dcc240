"""How cells are written: numbers, unknowns and nominal values, and checks for ambiguous ones."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alstab.arrays import Array
from alstab.data.options import Reading, as_texts
from alstab.data.table import TEXT, is_in, map_where, matches, set_null, to_floats
from alstab.errors import AlstabError, listing

MARK_NAMES = {".": "point", ",": "comma"}
# Unknown in any column that declares no values.
UNKNOWN_SPELLINGS = frozenset(
    {
        *("?", "NA", "N/A", "n/a", "N/a", "n.a.", "N.A.", "<NA>", "NaN", "nan", "NAN", "NaT"),
        *("NULL", "null", "Null", "(null)", "\\N", "#N/A", "#NA", "#NULL!", "#DIV/0!", "#VALUE!"),
        *("#REF!", "#NAME?", "#NUM!"),
    }
)
# Unknown among numbers and dates, in any letter case. Among words, each may be a real value.
UNKNOWN_AMONG_NUMBERS = frozenset(
    {
        *(spelling.lower() for spelling in UNKNOWN_SPELLINGS),
        *("none", "nil", "missing", "unknown", "-", "--", "---", "–", "—", ".", "..", "-nan"),
    }
)

_CURRENCY = "[$€£¥₹]"
_DECORATED = rf"[^\x00-\x7f]|^\(.*\)$|[0-9]-$|{_CURRENCY}|%$"
_THOUSANDS_OR_DECIMALS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
# Full-width characters and no-break spaces are folded, but not powers: 10² is not 102.
_PLAIN_CHARACTERS: dict[int, str | int] = {
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFF01, 0xFF5F)},
    **str.maketrans("\xa0\u2009\u202f−–’", "   --'"),
    ord("∞"): "inf",
}
_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]+)[.,]0{1,2}")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[+-][0-9]{1,3})?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:,[0-9]{3}|\.000)")
_BOOLEAN_NUMBERS = {"false": Decimal(0), "true": Decimal(1)}
_SENTINEL_MIN_VALUES, _SENTINEL_MIN_ROWS = 10, 3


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
        to_floats(texts[:100])  # a cast that fails is slow, so try a few first
        return to_floats(texts)
    except pa.ArrowInvalid:
        return None


def parse_numbers(texts: pa.Array, mark: str) -> NDArray[np.float64]:
    """Return each cell's number under this decimal mark, or NaN."""
    if mark == "." and (plain := plain_numbers(texts)) is not None:
        return plain
    texts = _normalise_numbers(texts)
    texts = set_null(texts, ~matches(texts, _GRAMMARS[mark]))
    for grouping in " '" + ("," if mark == "." else "."):
        texts = pc.replace_substring(texts, grouping, "")
    return to_floats(pc.replace_substring(texts, mark, "."))


def is_number(text: str) -> bool:
    """Return whether one cell is a number under either decimal mark."""
    plain = _normalise_number(text)
    return any(re.match(grammar, plain) for grammar in _GRAMMARS.values())


def has_decimal_mark(texts: pa.Array) -> bool:
    """Return whether any cell has a point or a comma beside a digit."""
    parts = (texts[:1000], texts[1000:])  # the first few usually settle it
    return any(matches(part, "[0-9][.,]|[.,][0-9]").any() for part in parts)


def detect_decimal_marks(columns: Iterable[pa.Array]) -> set[str]:
    """Return the decimal marks that `detect_decimal_mark` finds in any of the columns."""
    return {mark for texts in columns if (mark := detect_decimal_mark(texts))}


def detect_decimal_mark(texts: pa.Array) -> str | None:
    """Return the decimal mark that makes more of the cells numbers, if most of them then are."""
    plain_texts = _normalise_numbers(texts)
    counts = {mark: matches(plain_texts, grammar).sum() for mark, grammar in _GRAMMARS.items()}
    if counts["."] == counts[","] or 2 * max(counts.values()) < len(texts) - texts.null_count:
        return None
    return max(counts, key=counts.__getitem__)


def find_ambiguous_numbers(texts: pa.Array) -> NDArray[np.intp]:
    """Return the positions of cells like 1,234, which are a different number under each mark."""
    return np.flatnonzero(matches(_normalise_numbers(texts), _THOUSANDS_OR_DECIMALS))


def unit_signs(texts: pa.Array) -> set[str]:
    """Return the currency and percent signs that parsing the cells as numbers would drop."""
    found = pc.extract_regex(texts, f"(?P<unit>{_CURRENCY}|%)").flatten()[0]
    signs = set(found.drop_null().unique().to_pylist())
    # 0.5 beside 50% is on another scale, but 5 beside $5 is not.
    if "%" in signs and matches(texts, "^[^%]*[1-9][^%]*$").any():
        signs.add("plain numbers")
    return signs


def _normalise_numbers(texts: pa.Array) -> pa.Array:
    return map_where(texts, pc.match_substring_regex(texts, _DECORATED), _normalise_number)


def _normalise_number(text: str) -> str:
    """Drop a currency or percent sign, and write any form of minus as a leading hyphen."""
    text = text.translate(_PLAIN_CHARACTERS)
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    return re.sub(rf"^([+-]?){_CURRENCY} ?| ?(?:{_CURRENCY}|%)$", r"\1", text, count=1)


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
    found = is_in(texts, {*named, *(() if among == "declared" else UNKNOWN_SPELLINGS)})
    if among == "numbers":
        found = found | is_in(pc.ascii_lower(texts), UNKNOWN_AMONG_NUMBERS)
    if known := as_texts(reading.known):
        found = found & ~is_in(texts, known)
    if named:  # -999 also stands for -999.0
        mark = reading.decimal or "."
        codes = parse_numbers(pa.array(named, TEXT), mark)
        if not np.isnan(codes).all():
            found = found | np.isin(parse_numbers(texts, mark), codes)
    return set_null(texts, found) if found.any() else texts


def find_sentinel(cells: NDArray[np.float64]) -> float | None:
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


def check_sentinel(name: str, cells: Array, reading: Reading) -> None:
    """Refuse (rows,) cells with a value like -999, unless --known says that it is real."""
    value = find_sentinel(cells)
    if value is not None and (text := value_text(value)) not in as_texts(reading.known):
        rest = cells[np.isfinite(cells) & (cells != value)]
        raise AlstabError(
            f"Column {name!r} is {text} in {(cells == value).sum():,} rows, and otherwise runs "
            f"from {rest.min():g} to {rest.max():g}. If {text} stands for unknown, pass "
            f"--unknown={text}. If it is a real value, pass --known={text}."
        )


def value_text(value: object) -> str:
    """Write a nominal value as text. 1.0 becomes 1, since one NaN turns integers into floats."""
    if isinstance(value, float | np.floating):
        number = float(value)
        if number.is_integer() and abs(number) < 2**53:
            return str(int(number))
    return str(value)


def normalise_value(text: str) -> str:
    """Return one spelling for what formats write differently: 1.0 is 1, and TRUE is True."""
    text = text.replace("\xa0", " ").replace("\u202f", " ")  # no-break spaces look like any other
    if text.lower() in _BOOLEAN_NUMBERS:
        return text.capitalize()
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def sorted_values(values: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct values in the default order: numbers by size, then words."""

    def key(value: str) -> tuple[float, str]:
        try:
            number = float(value)
        except ValueError:
            return np.inf, value
        return (number if number == number else np.inf), value

    return tuple(sorted(set(values), key=key))


def near_duplicates(values: Iterable[str]) -> list[list[str]]:
    """Return the groups of values that differ only by case, spacing or a full stop."""
    groups = defaultdict(list)
    for value in values:
        folded = unicodedata.normalize("NFKC", value).casefold().rstrip(".")
        groups[" ".join(folded.split())].append(value)
    return [group for group in groups.values() if len(group) > 1]


def list_alike(values: Iterable[str]) -> str:
    """Write the near duplicates for a message, as in "'ok' and 'OK', 'no' and 'No'"."""
    return listing(" and ".join(map(repr, group)) for group in near_duplicates(values))


def are_versions(texts: pa.Array) -> bool:
    """Return whether the cells are like 1.1 and 1.10. Numbers would drop that zero, or all pad."""
    has_both = all(matches(texts, form).any() for form in (r"^\d+\.[1-9]0$", r"^\d+\.[1-9]$"))
    return has_both and not matches(texts, r"\.(0\d|\d{3})|^-").any()


def conventional_positive(classes: Sequence[str]) -> str | None:
    """Return the class that is spelled 1, true or yes, if exactly one is."""
    found = [name for name in classes if normalise_value(name).lower() in ("1", "true", "yes")]
    return found[0] if len(found) == 1 else None


def default_positive(sizes: dict[str, int]) -> tuple[str, bool]:
    """Return the positive one of two classes by their sizes, and whether the other could be meant.

    It is the one that is spelled 1, true or yes, and else the rarer.
    """
    commoner, rarer = sorted(sizes, key=lambda name: -sizes[name])
    if name := conventional_positive(list(sizes)):
        return name, sizes[name] > sizes[rarer]
    return rarer, 2 * sizes[rarer] > sizes[commoner]


class Vocabulary:
    """Looks up the code of a text among the values that a model was fitted on."""

    def __init__(self, values: tuple[str, ...]) -> None:
        self._codes = {value: code for code, value in enumerate(values)}

    def find(self, text: str) -> int | None:
        """Return the code of the text as it stands or once it is normalised, or None."""
        return self._codes.get(text, self._codes.get(normalise_value(text)))

    @cached_property
    def by_lower_case(self) -> dict[str, int]:
        """The codes by lower-case value, omitting those that clash with another or with unknown."""
        counts = Counter(value.lower() for value in (*self._codes, *UNKNOWN_SPELLINGS))
        return {one.lower(): code for one, code in self._codes.items() if counts[one.lower()] == 1}

    @cached_property
    def by_number(self) -> dict[Decimal, int]:
        """The codes by number, omitting any number that two values spell."""
        numbers = [_exact_number(value) for value in self._codes]
        counts = Counter(numbers)
        return {one: at for at, one in enumerate(numbers) if one is not None and counts[one] == 1}

    def find_number(self, text: str) -> int | None:
        """Return the code of the value that is the same number: 007, 7 and 7.0, or True and 1."""
        number = _exact_number(text)
        return None if number is None else self.by_number.get(number)

    def find_loosely(self, text: str) -> int | None:
        """Return the code of the value that is the same number, or the same but for its case."""
        code = self.find_number(text)
        return self.by_lower_case.get(text.lower()) if code is None else code


def confusable_values(values: Sequence[str], named: Sequence[str]) -> list[str]:
    """Return the `named` values, and any others that could be taken for them or for unknown."""

    def key(value: str) -> object:
        return value.lower() if (number := _exact_number(value)) is None else number

    keys = set(map(key, named))
    return [one for one in values if key(one) in keys or (keys and one in UNKNOWN_SPELLINGS)]


def _exact_number(text: str) -> Decimal | None:
    if _NUMBER.fullmatch(text) and not _THOUSANDS.fullmatch(text):
        return Decimal(text.replace(",", "."))
    return _BOOLEAN_NUMBERS.get(text.lower())


def typed_classes(classes: Sequence[str], *, truths: bool = True) -> Array:
    """Return the classes as integers or booleans if pandas would read them so, else as text."""
    if truths and set(classes) == {"True", "False"}:
        return np.array([name == "True" for name in classes])
    if all(re.fullmatch("0|-?[1-9][0-9]{0,17}", name) for name in classes):
        return np.array(list(map(int, classes)))
    return np.array(classes, dtype=object)
