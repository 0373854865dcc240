"""Changes an old tree only where the rows demand it."""

from collections.abc import Iterator

import numpy as np

from alstab.arrays import Array
from alstab.kernels.stable.cases import Level, descend
from alstab.kernels.stable.costs import doubt, group_costs, leaf_costs, leaf_errors, split_costs
from alstab.kernels.stable.levels import Grown, grow_below, joined, link
from alstab.kernels.stable.menu import Menu
from alstab.kernels.stable.pruning import cheapest, cut, standard_error

# Below this depth, tests are challenged at ever fewer levels, or a long chain would take for ever.
_SHALLOW = 16
_ROUNDING = 1e-6


def anchored(menu: Menu, root: Level, old: Array) -> Grown:
    """Set each subtree of the nodes `old` against one grown afresh on its rows, bottom up."""
    kept, fresh, promises = [], [], np.zeros((1, len(menu.bins)))
    searched: dict[int, Array] = {}
    for depth, (level, nodes) in enumerate(_levels(menu, root, old)):
        kept.append(Grown(nodes, level.counts, np.full(len(nodes), depth)))
        is_challenged = depth < _SHALLOW or depth.bit_count() == 1
        may_grow = is_challenged | (nodes["branches"] == 0)
        fresh.append(grow_below(menu, level, depth, promises, may_grow, searched))
        promises = promises.repeat(nodes["branches"], axis=0)
    noise = standard_error(menu, fresh[0])

    # All in one array: the old tree, and then the rivals of each of its levels.
    whole = joined(kept)
    link(whole.nodes)
    parts, is_test = [whole], [whole.nodes["branches"] > 0]
    stand_ins = np.arange(len(whole.nodes) + sum(len(rivals.nodes) for rivals in fresh))
    end = count = len(whole.nodes)
    costs = old_errors = intact = np.empty(0)
    prices, rule_share = menu.prices, 1 / np.count_nonzero(~is_test[0])
    for old_level, rivals in zip(kept[::-1], fresh[::-1], strict=True):
        # An old test is free, since keeping it costs no stability. So is a leaf with no rows.
        as_leaf = leaf_costs(menu, old_level.counts, noise) * old_level.counts.any(axis=1)
        as_kept = _summed_up(old_level, as_leaf, costs)
        old_errors = _summed_up(old_level, leaf_errors(menu, old_level.counts), old_errors)
        intact = _summed_up(old_level, np.full(len(as_kept), rule_share), intact)
        as_fresh, fresh_errors, is_rival_test = _pruned_rivals(menu, rivals, len(as_kept), noise)
        is_cut = ~is_rival_test[: len(as_kept)]
        is_rebuilt = (old_level.nodes["branches"] > 0) & ~is_cut
        loss = prices.loss * noise * np.sqrt(intact) * doubt(rivals.nodes[: len(as_kept)])
        is_replaced = as_fresh + is_rebuilt * loss < as_kept
        # To be smaller is not enough, unless the old tests have come to save next to nothing.
        leeway = is_cut * prices.novelty * np.sqrt(as_kept) - _ROUNDING
        is_replaced &= fresh_errors < old_errors + leeway
        intact[is_replaced] = 0
        costs, end = np.where(is_replaced, as_fresh, as_kept), end - len(as_kept)
        stand_ins[end + np.flatnonzero(is_replaced)] = count + np.flatnonzero(is_replaced)
        rivals.nodes["first_child"] += count
        parts.append(rivals)
        is_test.append(is_rival_test)
        count += len(rivals.nodes)
    return cut(joined(parts), np.concatenate(is_test), stand_ins)


def _summed_up(level: Grown, as_leaf: Array, below: Array) -> Array:
    """By node: its own figure if it is a leaf, or else the sum of its children's."""
    branches = level.nodes["branches"]
    as_test = np.bincount(np.arange(len(branches)).repeat(branches), below, len(branches))
    return np.where(branches, as_test, as_leaf)


def _pruned_rivals(
    menu: Menu, rivals: Grown, root_count: int, noise: float
) -> tuple[Array, Array, Array]:
    """Each tree's cost and errors, and which nodes stay tests."""
    as_leaf = leaf_errors(menu, rivals.counts)
    as_test = split_costs(menu, rivals.counts, rivals.depths, noise) + group_costs(
        menu, rivals.nodes, noise
    )
    as_test += menu.prices.novelty * np.sqrt(as_leaf) * doubt(rivals.nodes)
    costs, is_test = cheapest(rivals.nodes, leaf_costs(menu, rivals.counts, noise), as_test)
    as_leaf[is_test] = np.inf
    errors, _ = cheapest(rivals.nodes, as_leaf, np.where(is_test, 0, np.inf))
    return costs[:root_count], errors[:root_count], is_test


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
        level = descend(level, nodes, menu)
        branches = nodes["branches"]
        offsets = nodes["first_child"] - (branches.cumsum() - branches)
        places = np.repeat(offsets, branches) + np.arange(branches.sum())
