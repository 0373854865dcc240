"""Changes an old tree only where the rows demand it."""

from collections.abc import Iterator

import numpy as np

from alstab.trees.compiling import Array
from alstab.trees.stable.cases import Level, descend
from alstab.trees.stable.costs import leaf_costs, split_costs
from alstab.trees.stable.growing import Grown, grow_below, joined, link
from alstab.trees.stable.menu import Menu
from alstab.trees.stable.pruning import cheapest, cut, standard_error

# Below this depth, tests are challenged at ever fewer levels, or a long chain would take for ever.
_SHALLOW = 16


def anchored(menu: Menu, root: Level, old: Array) -> Grown:
    """Set each subtree of the nodes `old` against one grown afresh on its rows, bottom up."""
    kept, fresh, promises = [], [], np.zeros((1, len(menu.bins)))
    for depth, (level, nodes) in enumerate(_levels(menu, root, old)):
        kept.append(Grown(nodes, level.counts, np.full(len(nodes), depth)))
        is_challenged = depth < _SHALLOW or depth.bit_count() == 1
        may_grow = is_challenged | (nodes["branches"] == 0)
        fresh.append(grow_below(menu, level, depth, promises, may_grow))
        promises = promises.repeat(nodes["branches"], axis=0)
    noise = standard_error(menu, fresh[0])

    # All in one array: the old tree, and then the rivals of each of its levels.
    whole = joined(kept)
    link(whole.nodes)
    parts, is_test = [whole], [whole.nodes["branches"] > 0]
    stand_ins = np.arange(len(whole.nodes) + sum(len(rivals.nodes) for rivals in fresh))
    end = count = len(whole.nodes)
    costs = np.empty(0)
    for old_level, rivals in zip(kept[::-1], fresh[::-1], strict=True):
        as_kept = _kept_costs(menu, old_level, costs, noise)
        as_leaf = leaf_costs(menu, rivals.counts, noise)
        as_test = split_costs(menu, rivals.counts, rivals.depths, noise)
        as_fresh, is_rival_test = cheapest(rivals.nodes, as_leaf, as_test)
        as_fresh, end = as_fresh[: len(as_kept)], end - len(as_kept)
        is_replaced = as_fresh + menu.prices.margin * np.sqrt(as_kept) < as_kept
        costs = np.where(is_replaced, as_fresh, as_kept)
        stand_ins[end + np.flatnonzero(is_replaced)] = count + np.flatnonzero(is_replaced)
        rivals.nodes["first_child"] += count
        parts.append(rivals)
        is_test.append(is_rival_test)
        count += len(rivals.nodes)
    return cut(joined(parts), np.concatenate(is_test), stand_ins)


def _kept_costs(menu: Menu, level: Grown, below: Array, noise: float) -> Array:
    """An old test is free, since keeping it costs no stability. So is a leaf with no rows."""
    branches = level.nodes["branches"]
    as_test = np.bincount(np.arange(len(branches)).repeat(branches), below, len(branches))
    as_leaf = leaf_costs(menu, level.counts, noise) * level.counts.any(axis=1)
    return np.where(branches, as_test, as_leaf)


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
