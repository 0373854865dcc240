"""Keeps a test only if the errors that it saves outweigh the stability that it costs."""

import math

import numpy as np

from alstab.arrays import Array
from alstab.kernels.compiling import kernel
from alstab.kernels.stable.costs import group_costs, leaf_costs, leaf_errors, split_costs
from alstab.kernels.stable.levels import Grown, link
from alstab.kernels.stable.menu import Menu
from alstab.trees.tree import LEAF

# The price of tests is lowered step by step, before a tree is left as one leaf.
_DISCOUNTS = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)


def standard_error(menu: Menu, grown: Grown) -> float:
    """Of the number of errors that one tree will make, by a pessimistic count."""
    errors = leaf_errors(menu, grown.counts)
    spread = np.sqrt(errors * (1 - errors / (grown.counts @ menu.worth)).clip(0))
    costs, _ = cheapest(grown.nodes, errors + spread + 0.5, np.zeros(len(errors)))
    return math.sqrt(costs[0])


def pruned(menu: Menu, grown: Grown) -> Grown:
    noise = standard_error(menu, grown)
    as_test = split_costs(menu, grown.counts, grown.depths, noise)
    for_groups = group_costs(menu, grown.nodes, noise)
    as_leaf = leaf_costs(menu, grown.counts, noise)
    for discount in _DISCOUNTS:
        _, is_test = cheapest(grown.nodes, as_leaf, discount * as_test + for_groups)
        if is_test[0]:
            break
    return cut(grown, is_test, np.arange(len(is_test)))


def cheapest(nodes: Array, as_leaf: Array, as_test: Array) -> tuple[Array, Array]:
    """By node: the least that its subtree can cost, and whether it is then a test."""
    costs, is_test = as_leaf.copy(), np.zeros(len(nodes), dtype=bool)
    _choose_up(nodes, as_test, costs, is_test)
    return costs, is_test


def cut(grown: Grown, is_test: Array, stand_ins: Array) -> Grown:
    """The tree that is left when each node gives way to its stand-in, and only some are tests."""
    order = np.empty(len(is_test), dtype=np.int64)
    order = order[: _list_reached(grown.nodes, is_test, stand_ins, order)]
    nodes = grown.nodes.take(order)
    is_leaf = ~is_test[order] & (nodes["attribute"] >= 0)
    nodes["attribute"][is_leaf], nodes["cut"][is_leaf], nodes["branches"][is_leaf] = LEAF, 0, 0
    link(nodes)
    return Grown(nodes, grown.counts[order], grown.depths[order])


@kernel
def _choose_up(nodes: Array, as_test: Array, costs: Array, is_test: Array) -> None:
    for index in range(len(nodes) - 1, -1, -1):
        first, cost = nodes[index].first_child, as_test[index]
        for child in range(first, first + nodes[index].branches):
            cost += costs[child]
        if nodes[index].branches and cost < costs[index]:
            costs[index], is_test[index] = cost, True


@kernel
def _list_reached(nodes: Array, is_test: Array, stand_ins: Array, order: Array) -> int:
    order[0] = stand_ins[0]
    listed, count = 0, 1
    while listed < count:
        node = nodes[order[listed]]
        if is_test[order[listed]]:
            for child in range(node.first_child, node.first_child + node.branches):
                order[count] = stand_ins[child]
                count += 1
        listed += 1
    return count
