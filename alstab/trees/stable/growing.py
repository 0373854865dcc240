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


def grow(menu: Menu, level: Level) -> Grown:
    """A tree from each node of `level`."""
    tally, root_count = empty_tally(menu), len(level.counts)
    levels, promises = [], np.zeros((root_count, len(menu.bins)))
    while len(level.counts):
        nodes = np.zeros(len(level.counts), dtype=NODE)
        nodes["attribute"] = LEAF
        choose_tests(menu, tally, *level, nodes, promises)
        levels.append(Grown(nodes, level.counts))
        level = descend(level, nodes, menu.bins)
        promises = promises.repeat(nodes["branches"], axis=0)
    grown = joined(levels)
    link(grown.nodes, root_count)
    return grown


def joined(parts: list[Grown]) -> Grown:
    nodes, counts = zip(*parts, strict=True)
    # As bytes, or else NumPy compares the fields of every part, which takes longer than growing it.
    records = np.concatenate([part.view(np.uint8) for part in nodes]).view(NODE)
    return Grown(records, np.concatenate(counts))


def link(nodes: Array, root_count: int = 1) -> None:
    """Point nodes that lie breadth first at their children."""
    nodes["first_child"] = root_count + nodes["branches"].cumsum() - nodes["branches"]
