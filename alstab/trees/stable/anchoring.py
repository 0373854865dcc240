"""Changes an old tree only where the rows demand it."""

from collections.abc import Iterator

import numpy as np

from alstab.trees.compiling import Array
from alstab.trees.stable.cases import Level, descend
from alstab.trees.stable.growing import Grown, grow, joined, link
from alstab.trees.stable.pruning import cheapest, cut, leaf_costs, standard_error
from alstab.trees.stable.search import Menu

# What a fresh subtree must save, in standard errors of the old one's errors.
MARGIN = 0.5


def anchored(menu: Menu, root: Level, old: Array) -> Grown:
    """Set each subtree of the nodes `old` against one grown afresh on its rows, bottom up."""
    kept, fresh = [], []
    for level, nodes in _levels(menu, root, old):
        kept.append(Grown(nodes, level.counts))
        fresh.append(grow(menu, level))
    noise = standard_error(menu, fresh[0])
    whole = joined(kept)
    link(whole.nodes)
    costs = leaf_costs(menu, whole.counts, noise) * whole.counts.any(axis=1)
    stand_ins, parts, is_test = np.arange(len(costs)), [whole], [whole.nodes["branches"] > 0]
    end = count = len(costs)
    for level, rivals in zip(kept[::-1], fresh[::-1], strict=True):
        places = np.arange(end - len(level.nodes), end)
        branches = level.nodes["branches"]
        below = np.bincount(
            np.repeat(places - places[0], branches), costs[end : end + branches.sum()], len(places)
        )
        as_kept = np.where(branches, below, costs[places])
        as_leaf = leaf_costs(menu, rivals.counts, noise)
        as_fresh, is_rival_test = cheapest(rivals.nodes, as_leaf, np.zeros(len(as_leaf)))
        as_fresh = as_fresh[: len(places)]
        is_replaced = as_fresh + MARGIN * np.sqrt(as_kept) < as_kept
        costs[places] = np.where(is_replaced, as_fresh, as_kept)
        stand_ins[places[is_replaced]] = count + np.flatnonzero(is_replaced)
        rivals.nodes["first_child"] += count
        parts.append(rivals)
        is_test.append(is_rival_test)
        end, count = places[0], count + len(as_leaf)
    stand_ins = np.append(stand_ins, np.arange(len(stand_ins), count))
    return cut(joined(parts), np.concatenate(is_test), stand_ins)


def _levels(menu: Menu, level: Level, old: Array) -> Iterator[tuple[Level, Array]]:
    """The old nodes of each depth, with their cases. A test that no row can answer is dropped."""
    places = np.zeros(1, dtype=np.int64)
    while len(places):
        nodes = old.take(places)
        for index in np.flatnonzero(nodes["branches"]):
            rows = level.cases["row"][level.starts[index] : level.starts[index + 1]]
            if not menu.bins[nodes["attribute"][index], rows].any():
                nodes["branches"][index] = 0
        yield level, nodes
        level = descend(level, nodes, menu.bins)
        branches = nodes["branches"]
        offsets = nodes["first_child"] - (branches.cumsum() - branches)
        places = np.repeat(offsets, branches) + np.arange(branches.sum())
