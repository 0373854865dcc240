"""Grows full trees, a level at a time."""

import math
from typing import NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.kernels.stable.cases import NO_SIDES, Level, descend
from alstab.kernels.stable.costs import leaf_errors, least_leaf_cost
from alstab.kernels.stable.menu import Menu
from alstab.kernels.stable.search import choose_tests
from alstab.kernels.stable.tally import empty_tally, nothing_found
from alstab.trees.tree import LEAF, NODE


class Grown(NamedTuple):
    """One or more trees, breadth first, so that the roots come first. Cuts are in bins, and a
    test's weight is how many rows are one witness for it.
    """

    nodes: Array
    counts: Array  # (nodes, classes)
    depths: Array


def grow(menu: Menu, root: Level) -> Grown:
    return grow_below(menu, root, 0, np.zeros((1, len(menu.bins))))


def grow_below(
    menu: Menu,
    level: Level,
    depth: int,
    promises: Array,
    may_grow: Array | bool = True,
    searched: dict[int, Array] | None = None,
) -> Grown:
    """A tree from each node of `level`. Their `promises` become those for their children.

    `searched` keeps what was found at each path, for trees that come to the same nodes again.
    """
    tally, root_count = empty_tally(menu), len(level.counts)
    levels, settled_errors = [], 0.0
    while len(level.counts):
        nodes, errors = np.zeros(len(level.counts), dtype=NODE), leaf_errors(menu, level.counts)
        nodes["attribute"] = LEAF
        # Pruning would undo a test with fewer errors to save than one more leaf costs.
        noise = math.sqrt(max(settled_errors + errors.sum(), 0))
        is_open = may_grow & (errors > menu.prunes * least_leaf_cost(menu, noise))
        wanted = np.flatnonzero(is_open)
        found, paths = nothing_found(menu, len(wanted)), level.paths[wanted].tolist()
        if searched is not None:  # a new path's entry is a view, which the search fills
            for turn, path in enumerate(paths):
                found[turn] = searched.setdefault(path, found[turn])
        choose_tests(menu, tally, level, wanted, found, nodes, promises, NO_SIDES)
        nodes["weight"] = level.effects(menu, nodes)
        levels.append(Grown(nodes, level.counts, np.full(len(nodes), depth)))
        settled_errors += errors[nodes["branches"] == 0].sum()
        promises = promises.repeat(nodes["branches"], axis=0)
        level, depth, may_grow = descend(level, nodes, menu), depth + 1, True
    grown = joined(levels)
    link(grown.nodes, root_count)
    return grown


def joined(parts: list[Grown]) -> Grown:
    nodes, counts, depths = zip(*parts, strict=True)
    # As bytes, or else NumPy compares the fields of every part, which takes longer than growing it.
    records = np.concatenate([part.view(np.uint8) for part in nodes]).view(NODE)
    return Grown(records, np.concatenate(counts), np.concatenate(depths))


def link(nodes: Array, root_count: int = 1) -> None:
    """Point nodes that lie breadth first at their children."""
    nodes["first_child"] = root_count + nodes["branches"].cumsum() - nodes["branches"]
