"""How cells are written: numbers, unknowns and nominal values, and checks for ambiguous ones."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alstab.arrays import Array
from alstab.data.options import Reading, as_texts
from alstab.data.table import TEXT, RawColumn, RawTable, map_distinct, set_null, to_mask
from alstab.errors import AlstabError, listing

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
    is_above, is_below = (
        to_mask(pc.match_substring_regex(texts, rf"^{sign}[^=]")) for sign in "><"
    )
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
        to_mask(pc.match_substring_regex(_normalise_numbers(texts), _THOUSANDS_OR_DECIMALS))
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


_SENTINEL_MIN_VALUES, _SENTINEL_MIN_ROWS = 10, 3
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
    is_unknown = _is_in(texts, {*named, *(() if among == "declared" else UNKNOWN_SPELLINGS)})
    if among == "numbers":
        is_unknown = pc.or_(is_unknown, _is_in(pc.ascii_lower(texts), UNKNOWN_AMONG_NUMBERS))
    if known := as_texts(reading.known):
        is_unknown = pc.and_not(is_unknown, _is_in(texts, set(known)))
    found = to_mask(is_unknown)
    if named:  # -999 also stands for -999.0
        mark = reading.decimal or "."
        codes = parse_numbers(pa.array(named, TEXT), mark)
        if not np.isnan(codes).all():
            found = found | np.isin(parse_numbers(texts, mark), codes)
    return set_null(texts, found) if found.any() else texts


def _is_in(texts: pa.Array, spellings: set[str] | frozenset[str]) -> pa.Array:
    return pc.is_in(texts, pa.array(list(spellings), TEXT))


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


_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]+)[.,]0{1,2}")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[+-][0-9]{1,3})?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:,[0-9]{3}|\.000)")
_BOOLEAN_NUMBERS = {"false": Decimal(0), "true": Decimal(1)}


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


def list_groups(groups: Iterable[list[str]]) -> str:
    """Write groups of values for a message, as in "'ok' and 'OK', 'no' and 'No'"."""
    return listing(" and ".join(map(repr, group)) for group in groups)


def are_versions(texts: pa.Array) -> bool:
    """Return whether the cells are like 1.1 and 1.10. Numbers would drop that zero, or all pad."""

    def has(pattern: str) -> bool:
        return bool(pc.match_substring_regex(texts, pattern).true_count)

    return has(r"^\d+\.[1-9]0$") and has(r"^\d+\.[1-9]$") and not has(r"\.(0\d|\d{3})|^-")


def conventional_positive(classes: Sequence[str]) -> str | None:
    """Return the class that is spelled 1, true or yes, if exactly one is."""
    found = [name for name in classes if normalise_value(name).lower() in ("1", "true", "yes")]
    return found[0] if len(found) == 1 else None


class DefaultPositive(NamedTuple):
    """The positive class if --positive names none, and whether the other could be meant."""

    name: str
    is_doubtful: bool


def default_positive(sizes: dict[str, int]) -> DefaultPositive:
    """Choose the positive one of two classes, given their sizes: 1, true or yes, else the rarer."""
    commoner, rarer = sorted(sizes, key=lambda name: -sizes[name])
    if name := conventional_positive(list(sizes)):
        return DefaultPositive(name, is_doubtful=sizes[name] > sizes[rarer])
    return DefaultPositive(rarer, is_doubtful=2 * sizes[rarer] > sizes[commoner])


class Vocabulary:
    """Looks up the code of a text among the values that a model was fitted on."""

    def __init__(self, values: tuple[str, ...]) -> None:
        self._codes = {value: code for code, value in enumerate(values)}

    def find(self, text: str) -> int | None:
        """Return the code of the text as it stands or once it is normalised, or None."""
        return self._codes.get(text, self._codes.get(normalise_value(text)))

    def find_ignoring_case(self, text: str) -> int | None:
        return self.by_lower_case.get(text.lower())

    @cached_property
    def by_lower_case(self) -> dict[str, int]:
        """The codes by lower-case value, omitting those that clash with another or with unknown."""
        counts = Counter(value.lower() for value in (*self._codes, *UNKNOWN_SPELLINGS))
        return {
            text: code for value, code in self._codes.items() if counts[text := value.lower()] == 1
        }

    @cached_property
    def by_number(self) -> dict[Decimal, int]:
        """The codes by number, omitting any number that two values spell."""
        numbers = [_exact_number(value) for value in self._codes]
        counts = Counter(numbers)
        return {
            one: code for code, one in enumerate(numbers) if one is not None and counts[one] == 1
        }

    def find_number(self, text: str) -> int | None:
        """Return the code of the value that is the same number: 007, 7 and 7.0, or True and 1."""
        number = _exact_number(text)
        return None if number is None else self.by_number.get(number)


def confusable_values(values: Sequence[str], named: Sequence[str]) -> list[str]:
    """Return the `named` values, and any others that could be taken for them or for unknown."""

    def key(value: str) -> object:
        return value.lower() if (number := _exact_number(value)) is None else number

    keys = set(map(key, named))
    return [
        value for value in values if key(value) in keys or (keys and value in UNKNOWN_SPELLINGS)
    ]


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


def check_na(table: RawTable, column: RawColumn, reading: Reading, *, is_target: bool) -> None:
    """Refuse an NA that could be a value, such as North America, as well as unknown.

    It is taken as unknown if a column of numbers has NA too.
    """
    named = (*as_texts(reading.known), *as_texts(reading.unknown))
    if column.kind != "undeclared" or "NA" in named:
        return
    if not (is_na := to_mask(pc.equal(column.texts, "NA"))).any():
        return
    others = column.texts.filter(~is_na).drop_null().unique()[:1000].to_pylist()
    are_codes = all(text.isalpha() and text.isupper() and 1 < len(text) <= 5 for text in others)
    is_plain = conventional_positive(others) or all(map(is_number, others))
    if is_plain or not (is_target or are_codes):
        return
    for other in table.columns:
        is_other_na = pc.equal(other.texts, "NA")
        rest = (
            other.texts.filter(pc.invert(is_other_na))[:100].to_pylist()
            if is_other_na.true_count
            else []
        )
        if rest and all(map(is_number, rest)):
            return
    raise AlstabError(
        f"Column {column.name!r} has {table.cite(column, np.flatnonzero(is_na))}, which could be a "
        f"{'class' if is_target else 'value'} like {others[0]!r} or stand for unknown. Say which: "
        "--known NA or --unknown NA."
    )


def check_versions(table: RawTable, column: RawColumn) -> None:
    """Refuse a column with cells like 1.1 and 1.10, which may be versions and not numbers."""
    if are_versions(column.texts):
        rows = np.flatnonzero(to_mask(pc.match_substring_regex(column.texts, r"\.[1-9]0$")))
        raise AlstabError(
            f"Column {column.name!r} has {table.cite(column, rows[:1])} beside numbers with one "
            f"decimal, as versions do. If they are names, pass --nominal {column.name!r}. If they "
            "are numbers, pass --decimal point."
        )


def check_spellings(
    table: RawTable, column: RawColumn, classes: Sequence[str], codes: Array
) -> None:
    """Refuse a target with classes like ok and OK. `codes` is (rows,) of indices into `classes`."""
    if alike := near_duplicates(classes):
        sizes = np.bincount(codes[codes >= 0].astype(np.intp))
        suspects = {name for group in alike for name in group}
        rarest = next(code for code in sizes.argsort() if classes[code] in suspects)
        raise AlstabError(
            f"The target {column.name!r} has a class in two spellings: {list_groups(alike)}. See "
            f"{table.cite(column, np.flatnonzero(codes == rarest))}. Spell them alike, or if they "
            f"are different classes, pass --nominal {column.name!r}."
        )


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
