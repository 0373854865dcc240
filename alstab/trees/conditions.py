"""The conditions that a branch or a leaf puts on a row, as they are stored and in words.

Queries use this, so it imports no NumPy.
"""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple, Self

Values = Sequence[str] | None  # those of a nominal column, or None for numbers


class Column(NamedTuple):
    """What it takes to put the conditions on one column into words."""

    name: str
    values: Values
    is_date: bool = False
    has_unknown: bool = True  # if not, a test's side for unknown values goes without saying


Columns = Sequence[Column]

# An outcome is one of these, or a nominal value's index for `=`.
ABOVE, AT_MOST = -2, -1
OTHER_THAN = -3  # less a value's index, it stands for `!=` that value
ONE_OF = 1_000_000_000  # plus a value's index: a column's outcomes of this kind make one set
OR_UNKNOWN, KNOWN, UNKNOWN_ONLY = range(2 * ONE_OF, 2 * ONE_OF + 3)
NO_CLASS = -1  # of a leaf in a tree that ranks rows

_MAX_LISTED = 12


class Condition(NamedTuple):
    """One condition as the warehouse stores it. The macro `_rule_text` words it in SQL."""

    attribute: int
    outcome: int
    threshold: float | None = None

    @property
    def value(self) -> int | None:
        """The index of the nominal value that it names, if any."""
        if self.outcome <= OTHER_THAN:
            return OTHER_THAN - self.outcome
        return self.outcome % ONE_OF if 0 <= self.outcome < OR_UNKNOWN else None


class Bounds(NamedTuple):
    """The values of one column that pass some conditions. `&` intersects two of them."""

    above: float | None = None
    at_most: float | None = None
    among: frozenset[int] | None = None  # if it is empty, no known value passes
    excluded: frozenset[int] = frozenset()
    takes_unknown: bool = False

    @classmethod
    def of(cls, conditions: Sequence[Condition]) -> Self:
        """Combine stored conditions on one column."""
        limits = {one.outcome: one.threshold for one in conditions}
        named = [(one.outcome >= 0, one.value) for one in conditions if one.value is not None]
        among, excluded = (
            frozenset(v for is_in, v in named if is_in == side) for side in (True, False)
        )
        takes_unknown = bool(limits.keys() & {OR_UNKNOWN, UNKNOWN_ONLY}) and KNOWN not in limits
        listed = among if among or UNKNOWN_ONLY in limits else None
        return cls(limits.get(ABOVE), limits.get(AT_MOST), listed, excluded, takes_unknown)

    def __and__(self, other: "Bounds") -> "Bounds":
        pair, excluded = (self, other), self.excluded | other.excluded
        sets = [one.among for one in pair if one.among is not None]
        return Bounds(
            max((one.above for one in pair if one.above is not None), default=None),
            min((one.at_most for one in pair if one.at_most is not None), default=None),
            frozenset.intersection(*sets) - excluded if sets else None,
            excluded,
            self.takes_unknown and other.takes_unknown,
        )

    def conditions(self, attribute: int) -> list[Condition]:
        """Return these bounds as stored conditions. Equal bounds give equal lists."""
        if self.among == frozenset():
            outcomes = [UNKNOWN_ONLY] if self.takes_unknown else [KNOWN, UNKNOWN_ONLY]
            return [Condition(attribute, outcome) for outcome in outcomes]
        outcomes = [OTHER_THAN - value for value in self.excluded]
        if self.among:
            outcomes = [value + ONE_OF * (len(self.among) > 1) for value in self.among]
        found = [Condition(attribute, outcome) for outcome in sorted(outcomes)]
        limits = (ABOVE, self.above), (AT_MOST, self.at_most)
        found += [Condition(attribute, side, limit) for side, limit in limits if limit is not None]
        if self.takes_unknown == bool(found):
            found.append(Condition(attribute, OR_UNKNOWN if found else KNOWN))
        return found

    def text(self, column: Column) -> str:
        """Word the bounds, as in `1 < x <= 2`. A branch's label takes a column with no name."""
        name, values, is_date, has_unknown = column
        low, high = (None if one is None else number_text(one, is_date) for one in self[:2])
        if self.among == frozenset():
            return f"{name} is unknown".lstrip() if self.takes_unknown else "never"
        if values and (named := self.among or self.excluded):
            signs = ("=", "in") if self.among else ("!=", "not in")
            listed = [values[value] for value in sorted(named)]
            listed = [repr(one) if listed[1:] and "," in one else one for one in listed]
            if len(listed) > _MAX_LISTED + 1:
                listed[_MAX_LISTED:] = [f"and {len(listed) - _MAX_LISTED:,} more"]
            test = f"{signs[1]} ({', '.join(listed)})" if listed[1:] else f"{signs[0]} {listed[0]}"
        else:
            test = f"<= {high}" if high else f"> {low}" if low else "is known"
        text = f"{low} < {name} {test}" if low and high else f"{name} {test}".lstrip()
        if self.takes_unknown and has_unknown:
            return f"{text} or {name} is unknown" if name else f"{text} or unknown"
        return text


def number_text(number: float, is_date: bool = False) -> str:
    """Format a threshold as its shortest figure, or as a date."""
    return (is_date and date_text(number)) or repr(number).removesuffix(".0")


def date_text(days: float) -> str | None:
    """Format days since 1970, to the second. Return None for a date beyond the calendar."""
    if not -700_000 <= days <= 2_900_000:
        return None
    moment = datetime(1970, 1, 1) + timedelta(seconds=math.floor(days * 86_400 + 0.5))
    return moment.isoformat(" ").removesuffix(" 00:00:00")


class Region(NamedTuple):
    """A leaf's class and conditions, in order of attribute and outcome, with none redundant."""

    class_code: int
    conditions: tuple[Condition, ...]

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Self:
        """Read a row of the stored regions."""
        lists = row["attributes"], row["outcomes"], row["thresholds"]
        return cls(row["class_code"], tuple(map(Condition, *lists)))

    def bounds(self) -> dict[int, Bounds]:
        """Return the bounds on each attribute that the region tests."""
        by_attribute = groupby(self.conditions, lambda one: one.attribute)
        return {attribute: Bounds.of(list(own)) for attribute, own in by_attribute}

    def text(self, columns: Columns) -> str:
        """Word the region's conditions, joined by "and"."""
        by_attribute, parts = self.bounds(), []
        for attribute, bounds in by_attribute.items():
            text = bounds.text(column := columns[attribute])
            is_either = text != bounds.text(column._replace(has_unknown=False))
            parts.append(f"({text})" if is_either and len(by_attribute) > 1 else text)
        return " and ".join(parts) or "always"
