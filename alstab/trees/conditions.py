"""The kinds of test that a node can make, and the condition that each of its branches sets.

`values` are those of a nominal column, or None for numbers. Queries use this, so it needs no NumPy.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple, Self

if TYPE_CHECKING:
    from alstab.arrays import Array

Values = Sequence[str] | None
Columns = Sequence[tuple[str, Values, bool]]  # each with its name, and whether it holds dates

# An outcome is one of these, or a nominal value's index for `=`.
ABOVE, AT_MOST = -2, -1
OTHER_THAN = -3  # less a value's index, it stands for `!=` that value


class Condition(NamedTuple):
    """As the warehouse stores it. The macro `_rule_text` words it alike, which a test holds."""

    attribute: int
    outcome: int
    threshold: float | None = None

    @property
    def sign(self) -> str:
        return "=" if self.outcome >= 0 else {ABOVE: ">", AT_MOST: "<="}.get(self.outcome, "!=")

    def operand(self, values: Values, is_date: bool = False) -> str:
        if is_date and (date := date_text(self.threshold or 0.0)):
            return date
        if values is None:
            return repr(self.threshold).removesuffix(".0")
        return values[self.outcome if self.outcome >= 0 else OTHER_THAN - self.outcome]

    def text(self, values: Values, is_date: bool = False) -> str:
        return f"{self.sign} {self.operand(values, is_date)}"


def date_text(days: float) -> str | None:
    """To the second, with no time at midnight. None if it is beyond the calendar."""
    if not -700_000 <= days <= 2_900_000:
        return None
    moment = datetime(1970, 1, 1) + timedelta(seconds=math.floor(days * 86_400 + 0.5))
    return moment.isoformat(" ").removesuffix(" 00:00:00")


class Region(NamedTuple):
    """A leaf's conditions, in order of attribute and outcome, without those that others imply."""

    class_code: int
    conditions: tuple[Condition, ...]

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Self:
        """From a row of regions, as they are stored."""
        lists = row["attributes"], row["outcomes"], row["thresholds"]
        return cls(row["class_code"], tuple(map(Condition, *lists)))

    def text(self, columns: Columns) -> str:
        """For people, with two bounds on a column as `1 < x <= 2`."""
        parts: list[str] = []
        for before, one in zip((None, *self.conditions), self.conditions, strict=False):
            name, values, is_date = columns[one.attribute]
            parts.append(f"{name} {one.text(values, is_date)}")
            if before and before[:2] == (one.attribute, ABOVE):
                parts[-2:] = [f"{before.operand(values, is_date)} < {parts[-1]}"]
        return " and ".join(parts) or "always"


@dataclass(frozen=True)
class NodeTest(ABC):
    attribute: int

    @abstractmethod
    def conditions(self, values: Values) -> list[Condition]:
        """One for each branch."""

    @abstractmethod
    def branches(self, cells: "Array") -> "Array":
        """The branch that each known cell takes."""

    @abstractmethod
    def written(self, values: Values) -> dict[str, Any]:
        """What a node says of it in JSON, which `written_test` reads."""

    @abstractmethod
    def coded(self, then: Values, now: Values, levels: "Array") -> tuple[int, list[int]]:
        """For the kernels, on a table with these values and levels: the node's cut, and which of
        its branches each one there is, or -1 if none. The cut 0 and one branch mean no test.
        """


@dataclass(frozen=True)
class Threshold(NodeTest):
    """`<=` against `>`."""

    threshold: float

    def conditions(self, values: Values) -> list[Condition]:
        return [Condition(self.attribute, side, self.threshold) for side in (AT_MOST, ABOVE)]

    def branches(self, cells: "Array") -> "Array":
        return cells > self.threshold

    def written(self, values: Values) -> dict[str, Any]:
        return {"threshold": self.threshold}

    def coded(self, then: Values, now: Values, levels: "Array") -> tuple[int, list[int]]:
        return int(levels.searchsorted(levels.dtype.type(self.threshold), "right")), [0, 1]


@dataclass(frozen=True)
class OneValue(NodeTest):
    """`=` against `!=`."""

    value: int

    def conditions(self, values: Values) -> list[Condition]:
        return [Condition(self.attribute, side) for side in (self.value, OTHER_THAN - self.value)]

    def branches(self, cells: "Array") -> "Array":
        is_other: Array = cells != self.value
        return is_other

    def written(self, values: Values) -> dict[str, Any]:
        return {"value": Condition(self.attribute, self.value).operand(values)}

    def coded(self, then: Values, now: Values, levels: "Array") -> tuple[int, list[int]]:
        value = self.written(then)["value"]
        return (-now.index(value) - 1, [0, 1]) if now and value in now else (0, [1])


@dataclass(frozen=True)
class EachValue(NodeTest):
    """A branch for each value, as in C4.5."""

    def conditions(self, values: Values) -> list[Condition]:
        return [Condition(self.attribute, code) for code in range(len(values or ()))]

    def branches(self, cells: "Array") -> "Array":
        return cells

    def written(self, values: Values) -> dict[str, Any]:
        return {}

    def coded(self, then: Values, now: Values, levels: "Array") -> tuple[int, list[int]]:
        branches = {value: branch for branch, value in enumerate(then or ())}
        return 1, [branches.get(value, -1) for value in now or ()] or [-1]


def stored_test(attribute: int, values: Values, number: float | None) -> NodeTest:
    """From a node's number in `stored_trees`, which `tree.numbers` gives."""
    if number is None or math.isnan(number):
        return EachValue(attribute)
    return Threshold(attribute, number) if values is None else OneValue(attribute, int(number))


def written_test(attribute: int, values: Values, node: Mapping[str, Any]) -> NodeTest:
    """Raises KeyError, TypeError or ValueError if the node does not fit the column."""
    if values is not None:
        is_equality = "value" in node
        return (
            OneValue(attribute, values.index(node["value"]))
            if is_equality
            else EachValue(attribute)
        )
    if math.isnan(threshold := float(node["threshold"])):
        raise ValueError("a threshold is no number")
    return Threshold(attribute, threshold)
