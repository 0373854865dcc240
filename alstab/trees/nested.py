"""Writes and reads a tree as nested dictionaries, the form that users' code gives and gets."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from alstab import limits
from alstab.data.dataset import Attribute
from alstab.data.frames import spelled
from alstab.errors import AlstabError, unknown_name
from alstab.trees.coding import CodedTable
from alstab.trees.node_tests import EachValue, NodeTest, written_test
from alstab.trees.portable import Portable, portable
from alstab.trees.tree import Tree

_FORMS = (
    'A leaf is {"class"}. A test is {"attribute", "threshold", "children": [<=, >]} on a number, '
    'and {"attribute", "value", "children": [=, !=]} or {"attribute", "children": {value: tree}} '
    'on a nominal column. There a set is "values". "unknown" names the child for unknown values.'
)


def to_dict(tree: Tree, table: CodedTable) -> dict[str, Any]:
    """Return a tree in the form that `TreeClassifier.to_dict` describes."""
    built: list[dict[str, Any]] = [{} for _ in tree.nodes]
    # C4.5 shows its thresholds in single precision.
    source = portable(
        tree, table._replace(coded=table.coded._replace(originals=table.coded.levels))
    )
    for node, weights, test, below, entry in zip(
        tree.nodes, tree.class_weights, source.tests, source.children, built, strict=True
    ):
        if test is None:
            entry["class"] = table.classes[node["label"]]
            entry.update(weight=float(node["weight"]), errors=float(node["errors"]))
            if tree.ranks is not None:
                entry["risk"] = float(weights[tree.ranks] / (weights.sum() or 1))
            continue
        name, values = table.attributes[test.attribute]
        entry.update(attribute=name, **test.to_json(values), children=[built[one] for one in below])
        if isinstance(test, EachValue):
            branches = zip(values or (), below, strict=True)
            entry["children"] = {value: built[child] for value, child in branches if child >= 0}
    return built[0]


def from_dict(
    root: Mapping[str, Any], attributes: Sequence[Attribute], classes: Sequence[str]
) -> Portable:
    """Read a user's tree. A value that a test has no branch for gets the test's first leaf."""
    names = [attribute.name for attribute in attributes]
    entries, children, tests, predicted = [root], list[range](), list[NodeTest | None](), []
    for entry in entries:  # grows as it is read: breadth first
        if not isinstance(entry, Mapping) or not entry.keys() & {"class", "children"}:
            raise AlstabError(f"A tree has the node {entry!r:.80}. {_FORMS}")
        test, below = None, list[Any]()
        if "children" in entry:
            place = _index_of("column", entry.get("attribute"), names)
            test, below = _read_test(entry, place, attributes[place])
        children.append(range(len(entries), len(entries) + len(below)))
        tests.append(test)
        predicted.append(0 if test else _index_of("class", entry["class"], classes))
        entries += below
        if len(entries) > limits.MAX_ROWS:
            raise limits.beyond("A tree", limits.MAX_ROWS, "nodes", "Check that it has no cycle")
    return Portable(attributes, classes, 0, children, tests, np.array(predicted))


def _index_of(kind: str, name: object, known: Sequence[str]) -> int:
    if spelled(name) not in known:
        raise unknown_name(kind, spelled(name), known)
    return known.index(spelled(name))


def _read_test(
    entry: Mapping[str, Any], place: int, attribute: Attribute
) -> tuple[NodeTest, list[Any]]:
    """Return a node's test, and its children in order."""
    below, values = entry["children"], attribute.values
    if values is not None and isinstance(below, Mapping) and below:
        by_value = {spelled(value): child for value, child in below.items()}
        for value in by_value.keys() - set(values):
            _index_of("value", value, values)
        spare = _first_leaf(entry)
        return EachValue(place), [by_value.get(value, spare) for value in values]
    if values is not None and "value" in entry:
        entry = {**entry, "value": values[_index_of("value", entry["value"], values)]}
    with suppress(KeyError, TypeError, ValueError):
        test = written_test(place, values, entry)
        if isinstance(below, Sequence) and len(below) == 2 and test != EachValue(place):
            return test, list(below)
    raise AlstabError(f"A tree's test of {attribute.name!r} does not fit that column. {_FORMS}")


def _first_leaf(entry: Any) -> Any:
    while isinstance(entry, Mapping) and (below := entry.get("children")):
        entry = next(iter(below.values() if isinstance(below, Mapping) else below))
    return entry
