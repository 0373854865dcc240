"""Changes to a finished tree, whichever learner grew it."""

import heapq

import numpy as np

from alstab.arrays import Array
from alstab.kernels.predicting import route
from alstab.trees.coding import Coded
from alstab.trees.tree import LEAF, Tree, link_breadth_first

# What an empty leaf is given, so that it can take its share of a row with an unknown value.
_EMPTY_LEAF_WEIGHT = 1e-6


def with_class_weights(tree: Tree, data: Coded, rows: Array, weights: Array) -> Tree:
    """Give a tree that came without weights those of the `rows` that reach its leaves."""
    nodes = tree.nodes.copy()
    by_class = np.zeros((len(nodes), data.class_count))
    np.add.at(by_class, (route(tree, data, rows), data.labels[rows]), weights)
    by_class[np.arange(len(nodes)), nodes["predicted"]] += _EMPTY_LEAF_WEIGHT * ~by_class.any(
        axis=1
    )
    for node in np.flatnonzero(nodes["branches"])[::-1]:
        by_class[node] = by_class[_children(nodes, node)].sum(axis=0)
    nodes["weight"] = by_class.sum(axis=1)
    nodes["errors"] = nodes["weight"] - by_class[np.arange(len(nodes)), nodes["predicted"]]
    return tree._replace(nodes=nodes, class_weights=by_class.astype(np.float32))


def limit_leaves(tree: Tree, max_leaves: int) -> Tree:
    """Prune by the weakest link, as CART does, until at most `max_leaves` are left."""
    nodes, by_class = tree.nodes.copy(), tree.class_weights.astype(np.float64)
    if (nodes["branches"] == 0).sum() <= max_leaves:
        return tree
    as_leaf = by_class.sum(axis=1) - by_class.max(axis=1)
    errors, leaves, parents = as_leaf.copy(), np.ones(len(nodes), int), np.full(len(nodes), -1)
    tests = np.flatnonzero(nodes["branches"])[::-1].tolist()
    for node in tests:
        below = _children(nodes, node)
        errors[node], leaves[node], parents[below] = errors[below].sum(), leaves[below].sum(), node

    def entry(node: int) -> tuple[float, int, int]:
        saved_per_leaf = (as_leaf[node] - errors[node]) / max(leaves[node] - 1, 1)
        return round(saved_per_leaf, 6), -node, leaves[node]

    queue = sorted(map(entry, tests))
    while leaves[0] > max_leaves:
        _, negated, count = heapq.heappop(queue)
        path = [-negated]
        while path[-1] > 0:
            path.append(parents[path[-1]])
        node = path[0]
        if count != leaves[node] or not nodes["branches"][path].all():
            continue  # its subtree has changed since, or is gone
        errors[path] += as_leaf[node] - errors[node]
        leaves[path] -= count - 1
        nodes["attribute"][node], nodes["branches"][node] = LEAF, 0
        nodes["label"][node] = nodes["predicted"][node] = by_class[node].argmax()
        nodes["errors"][node] = as_leaf[node]
        for above in path[1:]:
            heapq.heappush(queue, entry(above))
    return _drop_unreachable(tree._replace(nodes=nodes))


def _children(nodes: Array, node: int) -> slice:
    first = nodes["first_child"][node]
    return slice(first, first + nodes["branches"][node])


def _drop_unreachable(tree: Tree) -> Tree:
    order = [0]
    for node in order:  # grows as it is read: breadth first
        order += range(len(tree.nodes))[_children(tree.nodes, node)]
    nodes = tree.nodes[order]
    link_breadth_first(nodes)
    cuts, fallbacks, sides = (None if part is None else part[order] for part in tree[2:5])
    if cuts is not None:
        cuts[nodes["branches"] == 0] = np.nan
    return Tree(nodes, tree.class_weights[order], cuts, fallbacks, sides, tree.ranks)
