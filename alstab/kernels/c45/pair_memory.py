"""The memory of the quick search, which serves two classes, whole weights and no unknown value.

Every sum is then exact in any order, so it grows the very tree of the general search. A *pair* is
the two classes' weights in the halves of one integer. An attribute with few values has a table of
pairs by code. Any other has a list of its cases, sorted once and parted at each test.
"""

from typing import NamedTuple

import numpy as np

from alstab.arrays import Array

HALF_BITS = 32
LOW_HALF = (1 << HALF_BITS) - 1

# `case` holds a row's number, then one bit for its class, then its weight.
ITEM = np.dtype([("level", np.float32), ("case", np.uint32)], align=True)
WEIGHT_BITS = 7
MOST_WEIGHT = (1 << WEIGHT_BITS) - 1
ROW_SHIFT = WEIGHT_BITS + 1


class Pairs(NamedTuple):
    """For one set of rows, and reused for every tree on them."""

    tables: Array  # the current node's, then those saved for the nodes on the stack
    order: Array  # by list, ascending: a code in the high half, and its row in the low
    lists: Array  # (2, lists, rows) of ITEM: a node's lie in the half that its depth gives
    branch_of_row: Array
    sums: Array  # the pair below each cut of one attribute
    places: Array  # the code, or the place in the list, below each of those
    cuts: Array
