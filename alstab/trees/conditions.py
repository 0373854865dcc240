"""The tests that a node can make, and the conditions that they put on a row.

Queries use this, so it imports no NumPy. `portable` applies the tests to rows.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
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
_ONE_OF = 1_000_000_000  # plus a value's index: a column's outcomes of this kind make one set
_OR_UNKNOWN, _KNOWN, _UNKNOWN_ONLY = range(2 * _ONE_OF, 2 * _ONE_OF + 3)
NO_CLASS = -1  # of a leaf in a tree that ranks rows

# What a test says beyond its one number: the branch for unknown values, and then its set, if any.
Side = Sequence[int] | None
NO_SIDE = -1  # in place of that branch: an unknown value takes both

_MAX_LISTED = 12
# So many values are always written with `!=`, as the kernels write them.
_FEW_EXCLUDED = 2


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
        return self.outcome % _ONE_OF if 0 <= self.outcome < _OR_UNKNOWN else None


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
        named = [(one.outcome, one.value) for one in conditions if one.value is not None]
        among = frozenset(value for outcome, value in named if outcome >= 0)
        excluded = frozenset(value for outcome, value in named if outcome < 0)
        takes_unknown = bool(limits.keys() & {_OR_UNKNOWN, _UNKNOWN_ONLY}) and _KNOWN not in limits
        listed = among if among or _UNKNOWN_ONLY in limits else None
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

    def canonical(self, value_count: int, has_unknown: bool) -> "Bounds":
        """Return the one spelling of these bounds, for a column whose values are all known.

        `value_count` is 0 for numbers. A set names its own values, or the others if they are fewer.
        """
        among, excluded = self.among, self.excluded if self.among is None else frozenset[int]()
        if value_count:
            size = value_count - len(excluded) if among is None else len(among)
            names_others = size > 1 and value_count - size < max(size, _FEW_EXCLUDED + 1)
            if names_others and among is not None:
                excluded, among = frozenset(range(value_count)).difference(among), None
            elif not names_others and among is None:
                among, excluded = frozenset(range(value_count)) - excluded, frozenset()
        known = Bounds(self.above, self.at_most, among, excluded)
        takes_unknown = self.takes_unknown if has_unknown else known == Bounds()
        return known._replace(takes_unknown=takes_unknown)

    def by_name(self, values: Values) -> "Bounds":
        """Return `= c` for bounds that exclude all values but c, and otherwise these bounds."""
        if self.among is None and self.excluded and len(self.excluded) == len(values or ()) - 1:
            return self._replace(among=frozenset(range(len(self.excluded) + 1)) - self.excluded)
        return self

    def conditions(self, attribute: int) -> list[Condition]:
        """Return these bounds as stored conditions. Equal bounds give equal lists."""
        if self.among == frozenset():
            outcomes = [_UNKNOWN_ONLY] if self.takes_unknown else [_KNOWN, _UNKNOWN_ONLY]
            return [Condition(attribute, outcome) for outcome in outcomes]
        outcomes = [OTHER_THAN - value for value in self.excluded]
        if self.among:
            outcomes = [value + _ONE_OF * (len(self.among) > 1) for value in self.among]
        found = [Condition(attribute, outcome) for outcome in sorted(outcomes)]
        limits = (ABOVE, self.above), (AT_MOST, self.at_most)
        found += [Condition(attribute, side, limit) for side, limit in limits if limit is not None]
        if self.takes_unknown == bool(found):
            found.append(Condition(attribute, _OR_UNKNOWN if found else _KNOWN))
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
    """Format a threshold as its shortest figure, or as a date if the calendar reaches that far."""
    if not (is_date and -700_000 <= number <= 2_900_000):
        return repr(number).removesuffix(".0")
    moment = datetime(1970, 1, 1) + timedelta(seconds=math.floor(number * 86_400 + 0.5))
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
            column = columns[attribute]
            text = (bounds := bounds.by_name(column.values)).text(column)
            is_either = text != bounds.text(column._replace(has_unknown=False))
            parts.append(f"({text})" if is_either and len(by_attribute) > 1 else text)
        return " and ".join(parts) or "always"


@dataclass(frozen=True)
class NodeTest(ABC):
    """The test at one node. Where a method takes `values`, they are those of its attribute."""

    attribute: int
    unknown: int | None = field(default=None, kw_only=True)  # the branch for an unknown value

    def bounds(self, values: Values) -> list[Bounds]:
        """Return the bounds of each branch."""
        known = enumerate(self._bounds(values))
        return [one._replace(takes_unknown=branch == self.unknown) for branch, one in known]

    def to_json(self, values: Values) -> dict[str, Any]:
        """Return the keys that describe the test in a node's JSON."""
        unknown = {} if self.unknown is None else {"unknown": self.unknown}
        return self._json_fields(values) | unknown

    @abstractmethod
    def _bounds(self, values: Values) -> list[Bounds]: ...

    @abstractmethod
    def _json_fields(self, values: Values) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Threshold(NodeTest):
    """A test of `<=` against `>`. At infinity, it can set just the unknown values apart."""

    threshold: float

    def _bounds(self, values: Values) -> list[Bounds]:
        if self.threshold == math.inf and self.unknown == 1:
            return [Bounds(), Bounds(among=frozenset())]
        return [Bounds(at_most=self.threshold), Bounds(above=self.threshold)]

    def _json_fields(self, values: Values) -> dict[str, Any]:
        return {"threshold": self.threshold}


@dataclass(frozen=True)
class OneValue(NodeTest):
    """A test of `=` against `!=`."""

    value: int

    def _bounds(self, values: Values) -> list[Bounds]:
        return [Bounds(among=frozenset([self.value])), Bounds(excluded=frozenset([self.value]))]

    def _json_fields(self, values: Values) -> dict[str, Any]:
        return {"value": (values or ())[self.value]}


@dataclass(frozen=True)
class Among(NodeTest):
    """A test of a set of values against all others, even those that fitting never saw."""

    members: frozenset[int]

    def _bounds(self, values: Values) -> list[Bounds]:
        return [Bounds(among=self.members), Bounds(excluded=self.members)]

    def _json_fields(self, values: Values) -> dict[str, Any]:
        # Left out, `unknown` would mean the second branch.
        return {"values": [(values or ())[code] for code in sorted(self.members)], "unknown": None}


@dataclass(frozen=True)
class EachValue(NodeTest):
    """A test with a branch for each value, as in C4.5."""

    def _bounds(self, values: Values) -> list[Bounds]:
        return [Bounds(among=frozenset([code])) for code in range(len(values or ()))]

    def _json_fields(self, values: Values) -> dict[str, Any]:
        return {}


def set_test(attribute: int, members: Set[int], unknown: int | None = None) -> NodeTest:
    """Build the test of some values against the others. Of one value, that is `=`."""
    if len(members) == 1 and unknown is None:
        return OneValue(attribute, *members)
    return Among(attribute, frozenset(members), unknown=unknown)


def decode_test(
    attribute: int, values: Values, number: float | None, side: Side = None
) -> NodeTest:
    """Build a test from a node's stored number, which is a threshold or a value, and its side."""
    if side and values is not None:
        unknown = None if side[0] == NO_SIDE else side[0]
        return Among(attribute, frozenset(side[1:]), unknown=unknown)
    if number is None or math.isnan(number):
        return EachValue(attribute)
    if values is None:
        return Threshold(attribute, number, unknown=side[0] if side else None)
    return OneValue(attribute, int(number))


def parse_test(attribute: int, values: Values, node: Mapping[str, Any]) -> NodeTest:
    """Build a test from a node's JSON. Raise KeyError, TypeError or ValueError if it is none."""
    is_sided = "values" in node or "unknown" in node
    given = node.get("unknown", 1) if is_sided else None
    unknown = None if given is None else (0, 1).index(given)
    if values is None:
        if math.isnan(threshold := float(node["threshold"])):
            raise ValueError("a threshold is no number")
        return Threshold(attribute, threshold, unknown=unknown)
    if is_sided:
        codes = {value: code for code, value in enumerate(values)}
        members = frozenset(codes[value] for value in node["values"])
        return Among(attribute, members, unknown=unknown)
    if "value" in node:
        return OneValue(attribute, values.index(node["value"]))
    return EachValue(attribute)
