"""Grows full trees, a level at a time."""

from typing import NamedTuple

import numpy as np

from alstab.trees.compiling import Array
from alstab.trees.stable.cases import Level, descend
from alstab.trees.stable.search import Menu, choose_tests, empty_tally
from alstab.trees.tree import LEAF, NODE


class Grown(NamedTuple):
    """One or more trees, breadth first, so that the roots come first. Cuts are in bins."""

    nodes: Array
    counts: Array  # (nodes, classes)
    odds: Array  # by node: the chance that other rows would choose its test


def grow(menu: Menu, level: Level) -> Grown:
    """A tree from each node of `level`."""
    tally, root_count = empty_tally(menu), len(level.counts)
    levels = []
    while len(level.counts):
        nodes, odds = np.zeros(len(level.counts), dtype=NODE), np.ones(len(level.counts))
        nodes["attribute"] = LEAF
        choose_tests(menu, tally, *level, nodes, odds)
        levels.append(Grown(nodes, level.counts, odds))
        level = descend(level, nodes, menu.bins)
    grown = joined(levels)
    link(grown.nodes, root_count)
    return grown


def joined(parts: list[Grown]) -> Grown:
    nodes, counts, odds = zip(*parts, strict=True)
    # As bytes, or else NumPy compares the fields of every part, which takes longer than growing it.
    records = np.concatenate([part.view(np.uint8) for part in nodes]).view(NODE)
    return Grown(records, np.concatenate(counts), np.concatenate(odds))


def link(nodes: Array, root_count: int = 1) -> None:
    """Point nodes that lie breadth first at their children."""
    nodes["first_child"] = root_count + nodes["branches"].cumsum() - nodes["branches"]
