"""What the searches for a test count in, and score with."""

import math
from typing import NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.kernels.compiling import inline
from alstab.kernels.stable.menu import Menu

NO_TEST = -1e300
# Scores this close are equal but for rounding, and the earlier test wins.
TIE = 1e-7


class Tally(NamedTuple):
    """Room to count one attribute at one node. The first two are all zero between uses."""

    by_class: Array  # (bins, classes)
    by_bin: Array  # as `min_cases` counts, with every class worth the same
    filled: Array  # the bins that are not empty
    classes: Array  # those at the node
    known: Array  # these four are by class
    inverses: Array
    left: Array
    terms: Array
    lucks: Array  # by attribute: what its set's G owes to the choice among so many
    risks: Array  # by bin
    sides: Array  # (attributes, bins): the branch of each, in a risk tree


def empty_tally(menu: Menu) -> Tally:
    bins = max(menu.value_counts.max(initial=0), np.diff(menu.first).max(initial=0)) + 2
    classes = len(menu.worth)
    return Tally(
        np.zeros((bins, classes)),
        np.zeros(bins),
        np.zeros(bins, dtype=np.int64),
        np.zeros(classes, dtype=np.int64),
        np.zeros(classes),
        np.zeros(classes),
        np.zeros(classes),
        np.zeros(classes),
        np.zeros(len(menu.bins)),
        np.zeros(bins),
        np.zeros((len(menu.bins), bins * (menu.ranks >= 0)), dtype=np.uint8),
    )


def nothing_found(menu: Menu, count: int) -> Array:
    """Room for so many nodes' scores and cuts."""
    return np.full((count, 2, len(menu.bins)), np.nan)


@inline
def x_log_x(x: float) -> float:
    return x * math.log(x) if x > 1e-12 else 0.0
