"""Trees in the forms that users' code has: nested dictionaries, and scikit-learn's."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from alstab import limits
from alstab.arrays import Array
from alstab.data.dataset import Attribute
from alstab.data.values import value_text
from alstab.errors import AlstabError, unknown_name
from alstab.trees.coding import LARGEST, CodedTable, to_float32
from alstab.trees.conditions import EachValue, NodeTest, OneValue, Threshold, parse_test
from alstab.trees.portable import Portable, reencode, to_portable
from alstab.trees.tree import Tree

# What a tree's column stands for: an attribute, and the index of one of its values or else -1.
ColumnOrigin = tuple[int, int]

_FORMS = (
    'A leaf is {"class"}. A test is {"attribute", "threshold", "children": [<=, >]} on a number, '
    'and {"attribute", "value", "children": [=, !=]} or {"attribute", "children": {value: tree}} '
    'on a nominal column. There a set is "values". "unknown" names the child for unknown values.'
)


def to_dict(tree: Tree, table: CodedTable) -> dict[str, Any]:
    """Return a tree in the form that `TreeClassifier.to_dict` describes."""
    built: list[dict[str, Any]] = [{} for _ in tree.nodes]
    # C4.5 shows its thresholds in single precision.
    rounded = table.coded._replace(originals=table.coded.levels)
    source = to_portable(tree, table._replace(coded=rounded))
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
            raise limits.limit_error(
                "A tree", limits.MAX_ROWS, "nodes", "Check that it has no cycle"
            )
    return Portable(attributes, classes, 0, children, tests, np.array(predicted))


def _index_of(kind: str, name: object, known: Sequence[str]) -> int:
    if value_text(name) not in known:
        raise unknown_name(kind, value_text(name), known)
    return known.index(value_text(name))


def _read_test(
    entry: Mapping[str, Any], place: int, attribute: Attribute
) -> tuple[NodeTest, list[Any]]:
    """Return a node's test, and its children in order."""
    below, values = entry["children"], attribute.values
    if values is not None and isinstance(below, Mapping) and below:
        by_value = {value_text(value): child for value, child in below.items()}
        for value in by_value.keys() - set(values):
            _index_of("value", value, values)
        spare = _first_leaf(entry)
        return EachValue(place), [by_value.get(value, spare) for value in values]
    if values is not None and "value" in entry:
        entry = {**entry, "value": values[_index_of("value", entry["value"], values)]}
    with suppress(KeyError, TypeError, ValueError):
        test = parse_test(place, values, entry)
        if isinstance(below, Sequence) and len(below) == 2 and test != EachValue(place):
            return test, list(below)
    raise AlstabError(f"A tree's test of {attribute.name!r} does not fit that column. {_FORMS}")


def _first_leaf(entry: Any) -> Any:
    while isinstance(entry, Mapping) and (below := entry.get("children")):
        entry = next(iter(below.values() if isinstance(below, Mapping) else below))
    return entry


def from_one_hot(
    fitted: Any, origins: Sequence[ColumnOrigin], classes: Sequence[str], table: CodedTable
) -> Tree:
    """Convert a tree that was fitted on one-hot columns into a tree on the table's attributes.

    `origins` has an entry for each of those columns, and `classes` names the tree's classes.
    """
    tree = read_cart(fitted)
    children, tests, fallbacks = list(tree.children), list(tree.tests), np.array(tree.fallbacks)
    for node, test in enumerate(tests):
        if not isinstance(test, Threshold):
            continue
        attribute, value = origins[test.attribute]
        tests[node] = Threshold(attribute, min(max(test.threshold, -LARGEST), LARGEST))
        if test.threshold == np.inf:
            tests[node] = Threshold(attribute, np.inf, unknown=1)
        elif value >= 0:
            other, equal = children[node]
            tests[node], children[node] = OneValue(attribute, value), (equal, other)
            fallbacks[[equal, other]] = False, True
    named = replace(tree, attributes=table.attributes, classes=classes)
    source = replace(named, children=children, tests=tests, fallbacks=fallbacks)
    return reencode(source, table.in_single_precision())


def read_cart(classifier: Any) -> Portable:
    """Read a fitted scikit-learn tree, as one on numeric attributes that have no names yet."""
    tree = classifier.tree_
    is_categorical = getattr(classifier, "is_categorical_", None)
    if is_categorical is not None and is_categorical[tree.feature[tree.feature >= 0]].any():
        raise AlstabError(
            "This tree splits a categorical column into sets of values, which alstab cannot store. "
            "Fit it without `categorical_features`, on `pandas.get_dummies(X)`."
        )
    fallbacks = np.zeros(tree.node_count, dtype=bool)
    for_unknown = np.where(tree.missing_go_to_left, tree.children_left, tree.children_right)
    fallbacks[for_unknown[for_unknown >= 0]] = True
    pairs = zip(tree.children_left.tolist(), tree.children_right.tolist(), strict=True)
    cuts = zip(tree.feature.tolist(), _in_single_precision(tree.threshold).tolist(), strict=True)
    return Portable(
        attributes=[Attribute("")] * classifier.n_features_in_,
        classes=[value_text(name) for name in classifier.classes_],
        labelled=int(tree.n_node_samples[0]),
        children=[pair if pair[0] >= 0 else () for pair in pairs],
        tests=[Threshold(place, cut) if place >= 0 else None for place, cut in cuts],
        predicted=tree.value[:, 0].argmax(axis=1),
        class_weights=tree.value[:, 0] * tree.weighted_n_node_samples[:, None],
        fallbacks=fallbacks,
    )


def _in_single_precision(thresholds: Array) -> Array:
    """Return the shortest figures that split float32 values just as these thresholds do."""
    nearest = to_float32(thresholds)
    below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    return below.astype(str).astype(np.float64)
