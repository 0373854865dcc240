"""Where rows go in a tree, and what its tests are worth."""

from typing import Any

import numpy as np
from scipy import sparse, special

from alstab.arrays import Array
from alstab.kernels.predicting import route_by_default
from alstab.trees.coding import Coded
from alstab.trees.tree import NO_BRANCH, Tree


def parents(tree: Tree) -> Array:
    """By node. The root is its own."""
    counts = tree.nodes["branches"]
    tests = np.repeat(np.arange(len(counts)), counts)
    branches = np.arange(len(tests)) - (np.cumsum(counts) - counts)[tests]
    result = np.zeros(len(counts), dtype=np.intp)
    result[tree.nodes["first_child"][tests] + branches] = tests
    return result


def depth(tree: Tree) -> int:
    depths = [0]
    for parent in parents(tree)[1:].tolist():
        depths.append(depths[parent] + 1)
    return max(depths)


def leaves_reached(tree: Tree, data: Coded, rows: Array) -> Array:
    """One leaf for each row. Where a test has no branch for it, it takes the heaviest."""
    nodes, above = tree.nodes, parents(tree)
    merits = nodes["weight"] if tree.fallbacks is None else tree.fallbacks
    children = 1 + np.argsort(
        np.where(nodes["attribute"] == NO_BRANCH, 1, -1.0 * merits)[1:], kind="stable"
    )
    tests, firsts = np.unique(above[children], return_index=True)
    heaviest = np.zeros(len(nodes), dtype=np.intp)
    heaviest[tests] = children[firsts]

    return route_by_default(tree, data, rows, heaviest)


def paths(tree: Tree, leaves: Array) -> Any:
    """A sparse matrix with a row for each of `leaves`, which marks it and the nodes above it."""
    above = parents(tree)
    nodes, of_row = np.unique(leaves, return_inverse=True)
    shape = len(nodes), len(tree.nodes)
    marks = [np.stack([np.arange(len(nodes)), nodes])]
    while (below_root := marks[-1][:, marks[-1][1] > 0]).size:
        marks.append(np.stack([below_root[0], above[below_root[1]]]))
    places = np.concatenate(marks, axis=1)
    return sparse.csr_matrix((np.ones(places.shape[1], dtype=np.intp), places), shape)[of_row]


def importances(tree: Tree, attribute_count: int) -> Array:
    """Each attribute's share of the fall in entropy. All are 0 if there is no test."""
    by_class = tree.class_weights.astype(np.float64)
    entropies = special.entr(by_class).sum(axis=1) - special.entr(by_class.sum(axis=1))
    gains = entropies - np.bincount(parents(tree)[1:], entropies[1:], len(entropies))
    is_test = tree.nodes["branches"] > 0
    tested = tree.nodes["attribute"][is_test]
    return shares_of(np.bincount(tested, gains[is_test].clip(0), attribute_count))


def shares_of(amounts: Array) -> Array:
    shares: Array = amounts / (amounts.sum() or 1.0)
    return shares
