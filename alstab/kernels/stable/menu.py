"""What a tree may choose from, and what each choice costs."""

from typing import NamedTuple

from alstab.arrays import Array


class Prices(NamedTuple):
    """The method's constants, which are the same for every table."""

    # A row counts for the weight of its class to this power, so that a rare class keeps its rules.
    rarity: float = -1 / 3

    # In units of sqrt(G). The first two are multiplied by the node's share of the rows.
    order: float = 2.0  # times ln(the attribute's place in the order)
    fineness: float = 1.3
    promise: float = 3.0  # a bonus, times how near the attribute came to the best at a node above
    contention: float = 0.5  # an attribute with less than this share of the best score is out

    choice: float = 3.0  # in units of G, times ln(the number of sets of that size)

    # In standard errors of the tree's count of errors.
    leaf: float = 0.08  # on top of one row of the leaf's class
    test: float = 3.0  # just below the root, times the node's share of the rows
    fading: float = 0.4  # multiplies `test` at each level further down
    witness: float = 2.0  # times what a leaf would cost more if each witness were one row

    # When an old tree is updated.
    novelty: float = 0.15  # on each new test, in standard errors of its node's errors
    loss: float = 1.0  # on rebuilding a subtree, times sqrt(the share of old rules that it ends)


class Menu(NamedTuple):
    bins: Array  # (attributes, rows)
    first: Array  # these two are the grid's
    fineness: Array
    value_counts: Array  # by attribute; 0 for a number
    places: Array  # by attribute: the lower, the more it is preferred
    ties: Array  # by attribute: how far the rows of a group take one side of its tests
    worth: Array  # by class: what its weights are multiplied by
    row_weights: Array  # by class: what one real row of it then weighs
    total: float
    min_cases: float
    prunes: bool
    prices: Prices
    ranks: int = -1  # the class of a risk tree, whose tests have sets and sides for unknown values
