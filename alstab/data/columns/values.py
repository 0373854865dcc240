"""Nominal values: how they are written and ordered, and when two texts are one value."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alstab.arrays import Array
from alstab.data.columns.unknowns import ALWAYS
from alstab.errors import listing

_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]+)[.,]0{1,2}")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[+-][0-9]{1,3})?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:,[0-9]{3}|\.000)")
_BOOLEAN_NUMBERS = {"false": Decimal(0), "true": Decimal(1)}


def spelled(value: object) -> str:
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


def in_order(values: Iterable[str]) -> tuple[str, ...]:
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


def spelled_positive(classes: Sequence[str]) -> str | None:
    """Return the class that is spelled 1, true or yes, if exactly one is."""
    found = [name for name in classes if normalise_value(name).lower() in ("1", "true", "yes")]
    return found[0] if len(found) == 1 else None


class DefaultPositive(NamedTuple):
    """The positive class if --positive names none, and whether the other could be meant."""

    name: str
    is_doubtful: bool


def usual_positive(sizes: dict[str, int]) -> DefaultPositive:
    """Choose the positive one of two classes, given their sizes: 1, true or yes, else the rarer."""
    commoner, rarer = sorted(sizes, key=lambda name: -sizes[name])
    if name := spelled_positive(list(sizes)):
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
        counts = Counter(value.lower() for value in (*self._codes, *ALWAYS))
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


def mistakable(values: Sequence[str], named: Sequence[str]) -> list[str]:
    """Return the `named` values, and any others that could be taken for them or for unknown."""

    def key(value: str) -> object:
        return value.lower() if (number := _exact_number(value)) is None else number

    keys = set(map(key, named))
    return [value for value in values if key(value) in keys or (keys and value in ALWAYS)]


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
