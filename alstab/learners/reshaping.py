"""Changes to a finished tree, whichever learner grew it."""

import heapq

import numpy as np

from alstab.arrays import Array
from alstab.kernels.predicting import route
from alstab.trees.coding import Coded
from alstab.trees.tree import LEAF, Tree

# What an empty leaf is given, so that it can take its share of a row with an unknown value.
_TRACE = 1e-6


def weighed(tree: Tree, data: Coded, rows: Array, weights: Array) -> Tree:
    """The tree with the class weights of those rows that reach a leaf."""
    nodes = tree.nodes.copy()
    by_class = np.zeros((len(nodes), data.class_count))
    np.add.at(by_class, (route(tree, data, rows), data.labels[rows]), weights)
    by_class[np.arange(len(nodes)), nodes["predicted"]] += _TRACE * ~by_class.any(axis=1)
    for node in np.flatnonzero(nodes["branches"])[::-1]:
        by_class[node] = by_class[_children(nodes, node)].sum(axis=0)
    nodes["weight"] = by_class.sum(axis=1)
    nodes["errors"] = nodes["weight"] - by_class[np.arange(len(nodes)), nodes["predicted"]]
    return tree._replace(nodes=nodes, class_weights=by_class.astype(np.float32))


def cut_back(tree: Tree, most_leaves: int) -> Tree:
    """Undo the tests that save the fewest errors for each leaf, until so few leaves are left."""
    nodes, by_class = tree.nodes.copy(), tree.class_weights.astype(np.float64)
    if (nodes["branches"] == 0).sum() <= most_leaves:
        return tree
    as_leaf = by_class.sum(axis=1) - by_class.max(axis=1)
    errors, leaves, parents = as_leaf.copy(), np.ones(len(nodes), int), np.full(len(nodes), -1)
    tests = np.flatnonzero(nodes["branches"])[::-1].tolist()
    for node in tests:
        below = _children(nodes, node)
        errors[node], leaves[node], parents[below] = errors[below].sum(), leaves[below].sum(), node

    def entry(node: int) -> tuple[float, int, int]:
        worth = (as_leaf[node] - errors[node]) / max(leaves[node] - 1, 1)
        return round(worth, 6), -node, leaves[node]

    queue = sorted(map(entry, tests))
    while leaves[0] > most_leaves:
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
    return _reachable(tree._replace(nodes=nodes))


def _children(nodes: Array, node: int) -> slice:
    first = nodes["first_child"][node]
    return slice(first, first + nodes["branches"][node])


def _reachable(tree: Tree) -> Tree:
    order = [0]
    for node in order:  # grows as it is read: breadth first
        order += range(len(tree.nodes))[_children(tree.nodes, node)]
    nodes = tree.nodes[order]
    nodes["first_child"] = 1 + np.cumsum(nodes["branches"]) - nodes["branches"]
    cuts, fallbacks, sides = (None if part is None else part[order] for part in tree[2:5])
    if cuts is not None:
        cuts[nodes["branches"] == 0] = np.nan
    return Tree(nodes, tree.class_weights[order], cuts, fallbacks, sides, tree.ranks)
