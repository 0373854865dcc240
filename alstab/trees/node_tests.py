"""The kinds of test that a node can make. Queries use this, so it imports no NumPy."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from alstab.trees.conditions import Bounds, Values

if TYPE_CHECKING:
    from alstab.arrays import Array

# What a test says beyond its one number: the branch for unknown values, and then its set, if any.
Side = Sequence[int] | None
NO_SIDE = -1  # in place of that branch: an unknown value takes both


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

    def side(self, old: Values, new: Values) -> Side:
        """Return the test's `Side` on another table, where its `old` values have become `new`."""
        return None if self.unknown is None else (self.unknown,)

    @abstractmethod
    def branches(self, cells: "Array") -> "Array":
        """Return the branch that each of some known cells takes."""

    @abstractmethod
    def coded(self, old: Values, new: Values, levels: "Array") -> tuple[int, list[int]]:
        """Return the node's cut and branches on another table, for the kernels.

        There its `old` values have become `new`, and its numbers are `levels`. The list gives the
        old branch that each new one stands for, or -1 if there is none. The cut 0 with one branch
        means that the test has nothing left to ask.
        """

    @abstractmethod
    def _bounds(self, values: Values) -> list[Bounds]: ...

    @abstractmethod
    def _json_fields(self, values: Values) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Threshold(NodeTest):
    """A test of `<=` against `>`. At infinity, it can set just the unknown values apart."""

    threshold: float

    def branches(self, cells: "Array") -> "Array":
        return cells > self.threshold

    def coded(self, old: Values, new: Values, levels: "Array") -> tuple[int, list[int]]:
        return int(levels.searchsorted(levels.dtype.type(self.threshold), "right")), [0, 1]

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

    def branches(self, cells: "Array") -> "Array":
        is_other: Array = cells != self.value
        return is_other

    def coded(self, old: Values, new: Values, levels: "Array") -> tuple[int, list[int]]:
        value = self.to_json(old)["value"]
        return (-new.index(value) - 1, [0, 1]) if new and value in new else (0, [1])

    def _bounds(self, values: Values) -> list[Bounds]:
        return [Bounds(among=frozenset([self.value])), Bounds(excluded=frozenset([self.value]))]

    def _json_fields(self, values: Values) -> dict[str, Any]:
        return {"value": (values or ())[self.value]}


@dataclass(frozen=True)
class Among(NodeTest):
    """A test of a set of values against all others, even those that fitting never saw."""

    members: frozenset[int]

    def side(self, old: Values, new: Values) -> Side:
        named = set(self.to_json(old)["values"])
        members = (code for code, value in enumerate(new or ()) if value in named)
        return NO_SIDE if self.unknown is None else self.unknown, *members

    def branches(self, cells: "Array") -> "Array":
        import numpy as np

        return ~np.isin(cells.astype(np.intp), list(self.members))

    def coded(self, old: Values, new: Values, levels: "Array") -> tuple[int, list[int]]:
        return 1, [0, 1]

    def _bounds(self, values: Values) -> list[Bounds]:
        return [Bounds(among=self.members), Bounds(excluded=self.members)]

    def _json_fields(self, values: Values) -> dict[str, Any]:
        # Left out, `unknown` would mean the second branch.
        return {"values": [(values or ())[code] for code in sorted(self.members)], "unknown": None}


@dataclass(frozen=True)
class EachValue(NodeTest):
    """A test with a branch for each value, as in C4.5."""

    def branches(self, cells: "Array") -> "Array":
        return cells

    def coded(self, old: Values, new: Values, levels: "Array") -> tuple[int, list[int]]:
        branches = {value: branch for branch, value in enumerate(old or ())}
        return 1, [branches.get(value, -1) for value in new or ()] or [-1]

    def _bounds(self, values: Values) -> list[Bounds]:
        return [Bounds(among=frozenset([code])) for code in range(len(values or ()))]

    def _json_fields(self, values: Values) -> dict[str, Any]:
        return {}


def stored_test(
    attribute: int, values: Values, number: float | None, side: Side = None
) -> NodeTest:
    """Build a test from a node's stored number, which is a threshold or a value, and its side."""
    if side and values is not None:
        return Among(
            attribute, frozenset(side[1:]), unknown=None if side[0] == NO_SIDE else side[0]
        )
    if number is None or math.isnan(number):
        return EachValue(attribute)
    if values is None:
        return Threshold(attribute, number, unknown=side[0] if side else None)
    return OneValue(attribute, int(number))


def written_test(attribute: int, values: Values, node: Mapping[str, Any]) -> NodeTest:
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
        return Among(
            attribute, frozenset(codes[value] for value in node["values"]), unknown=unknown
        )
    if "value" in node:
        return OneValue(attribute, values.index(node["value"]))
    return EachValue(attribute)
