"""Trees apart from the coding of the data that grew them, so that other rows can measure them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alstab.data.dataset import Attribute
from alstab.errors import AlstabError
from alstab.trees.coding import Coded, known_levels, single
from alstab.trees.compiling import Array
from alstab.trees.tree import LEAF, NO_BRANCH, NODE, Tree, thresholds


class Portable(NamedTuple):
    """The last four are by node, with the root at 0. Thresholds compare in single precision."""

    attributes: Sequence[Attribute]
    classes: Sequence[str]
    labelled: int
    children: Sequence[Sequence[int]]
    tested: Array  # places in `attributes`
    thresholds: Array
    predicted: Array  # places in `classes`


def portable(
    tree: Tree, data: Coded, attributes: Sequence[Attribute], classes: Sequence[str], labelled: int
) -> Portable:
    nodes = tree.nodes
    children = [
        range(first, first + count)
        for first, count in zip(nodes["first_child"], nodes["branches"], strict=True)
    ]
    cuts = thresholds(tree, data)
    return Portable(
        attributes, classes, labelled, children, nodes["attribute"], cuts, nodes["predicted"]
    )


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
) -> tuple[Tree, Array]:
    """The tree and its thresholds for `data`. It can route rows, but has no weights to predict."""
    places = {identity(attribute): place for place, attribute in enumerate(attributes)}
    codes = class_codes(source, classes)
    order: list[int | None] = [0]
    records, cuts = [], []
    for old in order:  # grows as it is read: breadth first
        if old is None or not source.children[old]:
            kind, label = (NO_BRANCH, 0) if old is None else (LEAF, codes[source.predicted[old]])
            records.append((kind, 0, 0, 0, label, label, 0, 0))
            cuts.append(np.nan)
            continue
        tested = source.attributes[source.tested[old]]
        place = places.get(identity(tested))
        if place is None:
            raise AlstabError(f"The column {tested.name!r} is gone, or is now of another kind.")
        children: Sequence[int | None] = source.children[old]
        if tested.values is None:
            cut = int(
                known_levels(data, place).searchsorted(single(source.thresholds[old]), "right")
            )
        else:
            by_value = dict(zip(tested.values, children, strict=True))
            cut, children = 1, [by_value.get(value) for value in attributes[place].values or ()]
        records.append((place, cut, len(order), len(children), 0, 0, 0, 0))
        cuts.append(source.thresholds[old])
        order += children
    nodes = np.array(records, dtype=NODE)
    return Tree(nodes, np.zeros((len(nodes), 0), dtype=np.float32)), np.array(cuts)
