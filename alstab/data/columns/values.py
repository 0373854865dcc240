"""Nominal values: how they are spelled and ordered, and when two spellings are one value."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alstab.arrays import Array
from alstab.data.columns.unknowns import ALWAYS
from alstab.errors import listing

_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]+)[.,]0{1,2}")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[+-][0-9]{1,3})?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:,[0-9]{3}|\.000)")
_TRUTHS = {"false": Decimal(0), "true": Decimal(1)}


def spelled(value: object) -> str:
    """A nominal value as text. 1.0 is 1, since one NaN turns a column of integers into floats."""
    if isinstance(value, float | np.floating):
        number = float(value)
        if number.is_integer() and abs(number) < 2**53:
            return str(int(number))
    return str(value)


def plain_spelling(text: str) -> str:
    """One spelling for what formats write in their own ways: 1.0 is 1, and TRUE is True."""
    text = text.replace("\xa0", " ").replace("\u202f", " ")  # no-break spaces look like any other
    if text.lower() in _TRUTHS:
        return text.capitalize()
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def in_order(values: Iterable[str]) -> tuple[str, ...]:
    """The order of values that nobody declared: numbers by size, then words by code point."""

    def key(value: str) -> tuple[float, str]:
        try:
            number = float(value)
        except ValueError:
            return np.inf, value
        return (number if number == number else np.inf), value

    return tuple(sorted(set(values), key=key))


def alike_values(values: Iterable[str]) -> str:
    """Lists the values that differ only by case, spacing or a full stop; empty if none do."""
    groups = defaultdict(list)
    for value in values:
        folded = unicodedata.normalize("NFKC", value).casefold().rstrip(".")
        groups[" ".join(folded.split())].append(value)
    return listing(" and ".join(map(repr, group)) for group in groups.values() if len(group) > 1)


def are_versions(texts: pa.Array) -> bool:
    """Whether they are like 1.1 and 1.10. A number would drop that zero, or else always have it."""

    def has(pattern: str) -> bool:
        return bool(pc.match_substring_regex(texts, pattern).true_count)

    return has(r"^\d+\.[1-9]0$") and has(r"^\d+\.[1-9]$") and not has(r"\.(0\d|\d{3})|^-")


def spelled_positive(classes: Sequence[str]) -> str | None:
    """The one that is spelled 1, true or yes, if just one is."""
    found = [name for name in classes if plain_spelling(name).lower() in ("1", "true", "yes")]
    return found[0] if len(found) == 1 else None


def usual_positive(sizes: dict[str, int]) -> tuple[str, bool]:
    """Of two classes with so many rows: the positive one, and whether that is in doubt."""
    commoner, rarer = sorted(sizes, key=lambda name: -sizes[name])
    if spelled := spelled_positive(list(sizes)):
        return spelled, sizes[spelled] > sizes[rarer]
    return rarer, 2 * sizes[rarer] > sizes[commoner]


class Vocabulary:
    """Finds, among the values that a model was fitted on, the one that a text stands for."""

    def __init__(self, values: tuple[str, ...]) -> None:
        self._codes = {value: code for code, value in enumerate(values)}

    def spelled_alike(self, text: str) -> int | None:
        return self._codes.get(text, self._codes.get(plain_spelling(text)))

    def same_but_for_case(self, text: str) -> int | None:
        return self.by_lower_case.get(text.lower())

    @cached_property
    def by_lower_case(self) -> dict[str, int]:
        """Of the values that neither another nor a spelling of unknown could be taken for."""
        counts = Counter(value.lower() for value in (*self._codes, *ALWAYS))
        return {
            text: code for value, code in self._codes.items() if counts[text := value.lower()] == 1
        }

    @cached_property
    def by_number(self) -> dict[Decimal, int]:
        numbers = [_number(value) for value in self._codes]
        counts = Counter(numbers)
        return {
            one: code for code, one in enumerate(numbers) if one is not None and counts[one] == 1
        }

    def same_number(self, text: str) -> int | None:
        """007, 7 and 7.0 are one number, and True is 1, unless two fitted values are it."""
        number = _number(text)
        return None if number is None else self.by_number.get(number)


def mistakable(values: Sequence[str], named: Sequence[str]) -> list[str]:
    """The `named` values, and any other that would pass for one of them, or for unknown."""

    def key(value: str) -> object:
        return value.lower() if (number := _number(value)) is None else number

    keys = set(map(key, named))
    return [value for value in values if key(value) in keys or (keys and value in ALWAYS)]


def _number(text: str) -> Decimal | None:
    if _NUMBER.fullmatch(text) and not _THOUSANDS.fullmatch(text):
        return Decimal(text.replace(",", "."))
    return _TRUTHS.get(text.lower())


def typed_classes(classes: Sequence[str], *, truths: bool = True) -> Array:
    """Whole numbers, and truth values, as pandas would read them, so that they equal the labels."""
    if truths and set(classes) == {"True", "False"}:
        return np.array([name == "True" for name in classes])
    if all(re.fullmatch("0|-?[1-9][0-9]{0,17}", name) for name in classes):
        return np.array(list(map(int, classes)))
    return np.array(classes, dtype=object)
