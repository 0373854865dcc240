"""Trees in the forms that users' code has: nested dictionaries, and scikit-learn's."""

import math
import reprlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from numbers import Real
from typing import Any

import numpy as np

from alstab import limits
from alstab.arrays import Array
from alstab.checks import as_list
from alstab.data.dataset import Attribute
from alstab.data.values import value_text
from alstab.errors import AlstabError, unknown_name
from alstab.trees.coding import LARGEST, CodedTable, to_float32
from alstab.trees.conditions import EachValue, NodeTest, OneValue, Threshold, set_test
from alstab.trees.names import Names
from alstab.trees.portable import Portable, reencode, to_portable
from alstab.trees.tree import Tree

# What a tree's column stands for: an attribute, and the index of one of its values or else -1.
ColumnOrigin = tuple[int, int]

_NO_BRANCH = object()
_FORMS = (
    'A leaf has "class". A test has "attribute" and two "children", with a "threshold" for a '
    'number, or a "value" or "values" for a nominal column. Or "children" maps values to trees.'
)
_LEAF_KEYS = ("class", "weight", "errors", "risk")
_TEST_KEYS = ("attribute", "children", "threshold", "value", "values", "unknown")


def to_dict(tree: Tree, table: CodedTable) -> dict[str, Any]:
    """Return a tree as the nested dictionaries of docs/trees.md."""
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
    """Read a user's tree. It has class weights if every leaf has a `weight`."""
    names, counts = Names(attributes, classes), []
    entries: list[Any] = [root]
    children, tests, predicted = list[list[int]](), list[NodeTest | None](), []
    for entry in entries:  # grows as it is read: breadth first
        _check_keys(entry)
        test, below = _read_test(entry, names) if "children" in entry else (None, [])
        places = count(len(entries))
        children.append([-1 if child is _NO_BRANCH else next(places) for child in below])
        tests.append(test)
        predicted.append(0 if test else names.class_code(value_text(entry["class"])))
        counts.append([0.0 if test else _read_count(entry, key) for key in ("weight", "errors")])
        entries += [child for child in below if child is not _NO_BRANCH]
        if len(entries) > limits.MAX_ROWS:
            cure = "Check that it has no cycle"
            raise limits.limit_error("A tree", limits.MAX_ROWS, "nodes", cure)
    tree = Portable(attributes, classes, 0, children, tests, np.array(predicted))
    weights, errors = np.array(counts).T
    if np.isnan(weights).any():
        return tree
    return tree.with_leaf_weights(weights, np.fmin(np.nan_to_num(errors), weights / 2))


def _check_keys(entry: object) -> None:
    if not isinstance(entry, Mapping) or not entry.keys() & {"class", "children"}:
        raise AlstabError(f"A tree has the node {reprlib.repr(entry)}. {_FORMS}")
    kind, known = ("test", _TEST_KEYS) if "children" in entry else ("leaf", _LEAF_KEYS)
    for key in entry:
        if key not in known:
            raise unknown_name(f"key of a tree's {kind} called", str(key), known)


def _read_number(entry: Mapping[str, Any], key: str) -> float:
    """Return the number under a key, or NaN if the key is absent."""
    number = entry.get(key, math.nan)
    if number in ("inf", "-inf") if isinstance(number, str) else isinstance(number, Real):
        with suppress(OverflowError):
            return float(number)
    raise AlstabError(f"A tree's {key} must be a number, not {reprlib.repr(number)}.")


def _read_count(entry: Mapping[str, Any], key: str) -> float:
    if (number := _read_number(entry, key)) < 0 or number > LARGEST:
        raise AlstabError(f"A leaf's {key} must be a number of rows, not {number:g}.")
    return number


def _read_test(entry: Mapping[str, Any], names: Names) -> tuple[NodeTest, list[Any]]:
    """Return a node's test, and its children in order."""
    place = names.column(value_text(entry.get("attribute")))
    (name, values), below = names.attributes[place], entry["children"]
    keys = entry.keys() - {"attribute", "children"}
    if values is not None and isinstance(below, Mapping) and below and not keys:
        by_code = {names.value_code(place, value_text(value)): below[value] for value in below}
        if len(by_code) == len(below):
            return EachValue(place), [by_code.get(code, _NO_BRANCH) for code in range(len(values))]
    if (unknown := entry.get("unknown")) not in (None, 0, 1) or isinstance(unknown, bool):
        raise AlstabError(
            f'In a tree\'s test of {name!r}, "unknown" must be 0 or 1: the child that gets the '
            "rows with no value."
        )
    unknown = None if unknown is None else int(unknown)
    if isinstance(below, list | tuple) and len(below) == 2:
        keys -= {"unknown"}
        if values is None and keys == {"threshold"}:
            if not math.isnan(threshold := _read_number(entry, "threshold")):
                return Threshold(place, threshold, unknown=unknown), list(below)
        elif values is not None and keys in ({"value"}, {"values"}):
            given = as_list(entry["values"]) if "values" in keys else [entry["value"]]
            if codes := {names.value_code(place, value_text(value)) for value in given}:
                return set_test(place, codes, unknown), list(below)
    kind = "numeric" if values is None else "nominal"
    raise AlstabError(f"A tree's test of {name!r} does not fit a {kind} column. {_FORMS}")


def one_hot_origins(attributes: Sequence[Attribute]) -> dict[str, ColumnOrigin]:
    """Map the names that `pandas.get_dummies` gives the columns to what each stands for."""
    origins: dict[str, ColumnOrigin] = {}
    for place, (name, values) in enumerate(attributes):
        origins |= {f"{name}_{value}": (place, code) for code, value in enumerate(values or ())}
    for place, (name, values) in enumerate(attributes):
        if values is None:
            origins[name] = place, -1
        elif set(values) == {"False", "True"}:  # which pandas leaves as one column
            origins[name] = place, values.index("True")
    return origins


def from_one_hot(
    fitted: Any, origins: Sequence[ColumnOrigin], classes: Sequence[str], table: CodedTable
) -> Tree:
    """Convert a tree that was fitted on one-hot columns into a tree on the table's attributes.

    `origins` has an entry for each of those columns, and `classes` names the tree's classes.
    """
    source = replace(on_attributes(read_cart(fitted), origins, table.attributes), classes=classes)
    return reencode(source, table.in_single_precision())


def on_attributes(
    tree: Portable, origins: Sequence[ColumnOrigin], attributes: Sequence[Attribute]
) -> Portable:
    """Turn the tests of a tree from `read_cart` into tests of the attributes behind its columns."""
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
    return replace(tree, attributes=attributes, children=children, tests=tests, fallbacks=fallbacks)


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
