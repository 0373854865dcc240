"""What leaves and tests cost, in errors. `noise` is the standard error of a tree's errors."""

import numpy as np

from alstab.arrays import Array
from alstab.kernels.stable.menu import Menu


def leaf_errors(menu: Menu, counts: Array) -> Array:
    """Of each node as a leaf of its commonest class, with each class at its worth."""
    weighed = counts * menu.worth
    errors: Array = weighed.sum(axis=1) - weighed[np.arange(len(counts)), counts.argmax(axis=1)]
    return errors


def least_leaf_cost(menu: Menu, noise: float) -> float:
    return float((1 + menu.prices.leaf * noise) * menu.row_weights.min())


def leaf_costs(menu: Menu, counts: Array, noise: float) -> Array:
    rows = menu.row_weights[counts.argmax(axis=1)]
    costs: Array = leaf_errors(menu, counts) + (1 + menu.prices.leaf * noise) * rows
    return costs


def split_costs(menu: Menu, counts: Array, depths: Array, noise: float) -> Array:
    """The stability that a test puts at risk.

    Deep regions are seldom found again in any case, and a tree of one leaf has none to lose.
    """
    shares = counts @ menu.worth / menu.total
    fading = menu.prices.fading ** (depths - 1.0) * (depths > 0)
    costs: Array = menu.prices.test * noise * shares * fading
    return costs


def doubt(nodes: Array) -> Array:
    """By node, what multiplies a standard error, since rows of one group repeat each other."""
    result: Array = np.sqrt(nodes["weight"], dtype=np.float64)
    return result


def group_costs(menu: Menu, nodes: Array, noise: float) -> Array:
    """What a test adds to the cost of its new leaf, which must save a witness and not a row."""
    factors = doubt(nodes)
    costs: Array = factors**2 - 1 + menu.prices.leaf * noise * (factors - 1)
    costs *= menu.prices.witness * menu.row_weights.max()
    return costs
