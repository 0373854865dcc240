"""Trees apart from the coding of the data that grew them, so that other rows can measure them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alstab.data.dataset import Attribute
from alstab.errors import AlstabError
from alstab.trees.coding import Coded, known_levels, scheme_of
from alstab.trees.compiling import Array
from alstab.trees.tree import LEAF, NO_BRANCH, NODE, Tree, is_equality, thresholds


class Portable(NamedTuple):
    """From `children` on, all are by node, with the root at 0."""

    attributes: Sequence[Attribute]
    classes: Sequence[str]
    labelled: int
    children: Sequence[Sequence[int]]  # -1 for a value that has no branch
    tested: Array  # places in `attributes`
    thresholds: Array
    predicted: Array  # places in `classes`
    equals: Array | None = None  # the value that a node tests by `=` and `!=`, else -1
    class_weights: Array | None = None
    fallbacks: Array | None = None  # as in `Tree`


def portable(
    tree: Tree, data: Coded, attributes: Sequence[Attribute], classes: Sequence[str], labelled: int
) -> Portable:
    nodes = tree.nodes
    numbers = np.where(nodes["attribute"] == NO_BRANCH, -1, np.arange(len(nodes))).tolist()
    children = [
        numbers[first : first + count]
        for first, count in zip(nodes["first_child"], nodes["branches"], strict=True)
    ]
    return Portable(
        attributes,
        classes,
        labelled,
        children,
        nodes["attribute"],
        thresholds(tree, data),
        nodes["predicted"],
        np.where(is_equality(nodes), -nodes["cut"] - 1, -1),
        tree.class_weights,
        tree.fallbacks,
    )


def own_scheme(source: Portable) -> Coded:
    """A coding that needs no data. Its levels are the tree's thresholds, in double precision."""
    is_test = np.array([len(below) > 0 for below in source.children])
    tested, cuts = np.asarray(source.tested)[is_test], np.asarray(source.thresholds)[is_test]
    numbers = (np.unique(cuts[tested == place]) for place in range(len(source.attributes)))
    scheme = scheme_of(source.attributes, numbers, len(source.classes))
    return scheme._replace(levels=scheme.originals)


def identity(attribute: Attribute) -> tuple[str, bool]:
    """A column read as numbers is another attribute than the same column read as names."""
    return attribute.name, attribute.values is None


def class_codes(source: Portable, classes: Sequence[str]) -> Array:
    """Where each of the tree's classes lies in `classes`."""
    if lost := [name for name in source.classes if name not in classes]:
        raise AlstabError(f"The class {lost[0]!r} is gone.")
    return np.array([classes.index(name) for name in source.classes])


def transplant(
    source: Portable, data: Coded, attributes: Sequence[Attribute], classes: Sequence[str]
) -> Tree:
    """The tree for `data`. It can route rows, and predict them if the source has its weights."""
    places = {identity(attribute): place for place, attribute in enumerate(attributes)}
    codes = class_codes(source, classes)
    order = [(0, 0)]  # each node's source, or -1, and the branch that leads to it
    records, cuts = [], []
    for index, (old, branch) in enumerate(order):  # grows as it is read: breadth first
        cut, children = 0, list[int]()
        while old >= 0 and source.children[old]:
            tested = source.attributes[source.tested[old]]
            if (place := places.get(identity(tested))) is None:
                raise AlstabError(f"The column {tested.name!r} is gone, or is now of another kind.")
            cut, children = _test(source, old, known_levels(data, place), attributes[place])
            if children:
                break
            old = source.children[old][1]  # no row can have the value that it asks for
        order[index] = old, branch
        label = codes[source.predicted[old]] if old >= 0 else 0
        kind = place if children else LEAF if old >= 0 else NO_BRANCH
        records.append((kind, cut, len(order), len(children), label, label, 0, 0))
        cuts.append(source.thresholds[old] if children else np.nan)
        order += zip(children, children, strict=True)
    nodes, (olds, branches) = np.array(records, dtype=NODE), np.array(order).T
    weights = np.zeros((len(nodes), len(classes)), dtype=np.float32)
    if source.class_weights is not None:
        weights[:, codes] = source.class_weights[olds] * (olds >= 0)[:, None]
    nodes["weight"] = weights.sum(axis=1)
    fallbacks = None if source.fallbacks is None else source.fallbacks[branches] & (branches >= 0)
    return Tree(nodes, weights, np.array(cuts, dtype=np.float64), fallbacks)


def _test(source: Portable, node: int, levels: Array, now: Attribute) -> tuple[int, list[int]]:
    """A node's cut and children under another coding. None if its one value is gone."""
    then, children = source.attributes[source.tested[node]], list(source.children[node])
    if then.values is None or now.values is None:
        with np.errstate(over="ignore"):
            threshold = levels.dtype.type(source.thresholds[node])
        return int(levels.searchsorted(threshold, "right")), children
    if source.equals is not None and source.equals[node] >= 0:
        value = then.values[source.equals[node]]
        return (-now.values.index(value) - 1, children) if value in now.values else (0, [])
    by_value = dict(zip(then.values, children, strict=True))
    return 1, [by_value.get(value, -1) for value in now.values] or [-1]
