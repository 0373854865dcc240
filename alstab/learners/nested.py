"""Reads a tree from the nested dictionaries of `to_dict`."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from alstab import limits
from alstab.data.dataset import Attribute
from alstab.data.frames import spelled
from alstab.errors import AlstabError, unknown_name
from alstab.trees.portable import Portable

_FORMS = (
    'A leaf is {"class"}. A test is {"attribute", "threshold", "children": [<=, >]} on a number, '
    'and {"attribute", "value", "children": [=, !=]} or {"attribute", "children": {value: tree}} '
    "on a nominal column."
)


def from_dict(
    root: Mapping[str, Any], attributes: Sequence[Attribute], classes: Sequence[str]
) -> Portable:
    """A value that a test has no branch for gets a leaf like the test's first."""
    names = [attribute.name for attribute in attributes]
    entries, children, facts = [root], list[range](), []
    for entry in entries:  # grows as it is read: breadth first
        if not isinstance(entry, Mapping) or not entry.keys() & {"class", "children"}:
            raise AlstabError(f"A tree has the node {entry!r:.80}. {_FORMS}")
        if "children" not in entry:
            below, fact = list[Any](), (0, math.nan, _index("class", entry["class"], classes), -1)
        else:
            place = _index("column", entry.get("attribute"), names)
            below, threshold, value = _branches(entry, attributes[place])
            fact = place, threshold, 0, value
        children.append(range(len(entries), len(entries) + len(below)))
        facts.append(fact)
        entries += below
        if len(entries) > limits.MAX_ROWS:
            raise limits.beyond("A tree", limits.MAX_ROWS, "nodes", "Check that it has no cycle")
    tested, thresholds, predicted, equals = map(np.array, zip(*facts, strict=True))
    return Portable(attributes, classes, 0, children, tested, thresholds, predicted, equals)


def _index(kind: str, name: object, known: Sequence[str]) -> int:
    if spelled(name) not in known:
        raise unknown_name(kind, spelled(name), known)
    return known.index(spelled(name))


def _branches(entry: Mapping[str, Any], attribute: Attribute) -> tuple[list[Any], float, int]:
    """The children in order, the threshold or NaN, and the index of the value or -1."""
    below, threshold = entry["children"], entry.get("threshold")
    is_pair = isinstance(below, Sequence) and len(below) == 2
    if attribute.values is None:
        if is_pair and isinstance(threshold, Real) and not math.isnan(threshold):
            return list(below), float(threshold), -1
    elif is_pair and "value" in entry:
        return list(below), math.nan, _index("value", entry["value"], attribute.values)
    elif isinstance(below, Mapping) and below:
        by_value = {spelled(value): child for value, child in below.items()}
        for value in by_value.keys() - set(attribute.values):
            _index("value", value, attribute.values)
        spare = _first_leaf(entry)
        return [by_value.get(value, spare) for value in attribute.values], math.nan, -1
    raise AlstabError(f"A tree's test of {attribute.name!r} does not fit that column. {_FORMS}")


def _first_leaf(entry: Any) -> Any:
    while isinstance(entry, Mapping) and (below := entry.get("children")):
        entry = next(iter(below.values() if isinstance(below, Mapping) else below))
    return entry
