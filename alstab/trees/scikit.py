"""Reads a fitted scikit-learn tree, with no need to import that library."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from alstab.arrays import Array
from alstab.data.dataset import Attribute
from alstab.data.frames import spelled
from alstab.errors import AlstabError
from alstab.trees.coding import LARGEST, CodedTable, single
from alstab.trees.node_tests import OneValue, Threshold
from alstab.trees.portable import Portable, transplant
from alstab.trees.tree import Tree

# What a tree's column stands for: an attribute, and the index of one of its values or else -1.
ColumnOrigin = tuple[int, int]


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
    return transplant(source, table.in_single_precision())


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
        classes=[spelled(name) for name in classifier.classes_],
        labelled=int(tree.n_node_samples[0]),
        children=[pair if pair[0] >= 0 else () for pair in pairs],
        tests=[Threshold(place, cut) if place >= 0 else None for place, cut in cuts],
        predicted=tree.value[:, 0].argmax(axis=1),
        class_weights=tree.value[:, 0] * tree.weighted_n_node_samples[:, None],
        fallbacks=fallbacks,
    )


def _in_single_precision(thresholds: Array) -> Array:
    """Return the shortest figures that split float32 values just as these thresholds do."""
    nearest = single(thresholds)
    below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    return below.astype(str).astype(np.float64)
