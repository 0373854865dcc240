"""What a tree's leaves are worth, apart from any decision that is taken on them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from alstab.arrays import Array
from alstab.trees.portable import Portable
from alstab.trees.shrinking import shrunk_risks

# An empty leaf has its parent's shares of the classes, and next to no weight.
_TRACE = 1e-6
_DECIMALS = 6
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Values:
    """`counts` are each node's training rows of each class, unweighted even under --balance."""

    tree: Portable
    counts: Array
    positive: int | None

    @cached_property
    def by_class(self) -> Portable:
        """The tree whose shares are the classes' probabilities."""
        if self.tree.ranks is not None:
            return self.tree
        counts = self.counts.astype(np.float64)
        for node, below in enumerate(self.tree.children):
            for child in below:
                if child >= 0 and not counts[child].any():
                    counts[child] = counts[node] / counts[node].sum() * _TRACE
        return replace(self.tree, class_weights=counts)

    @cached_property
    def risks(self) -> Array:
        """By node."""
        if self.tree.ranks is None:
            risks = shrunk_risks(
                self.tree.children, self.counts.sum(axis=1), self.counts[:, self.positive]
            )
        else:  # its learner has shrunk them, and knew of any groups
            weights = np.asarray(self.tree.class_weights, np.float64)
            risks = weights[:, self.positive] / weights.sum(axis=1).clip(_TRACE)
        return risks.round(_DECIMALS)

    def row_risks(self, cells: Array, stops: Array) -> Array:
        """A row with no branch has the mean of those that it might have taken."""
        risks: Array = self.risks[stops]
        if len(stuck := self.tree.stuck(stops)):
            by_leaf = np.column_stack([1 - self.risks, self.risks])
            risks[stuck] = self.by_class.shares(cells[stuck], stops[stuck], by_leaf)[:, 1]
        return risks


def share_above(training: Array, risks: Array, side: Literal["left", "right"] = "left") -> Array:
    """For each of `risks`, the share of the `training` rows' that are higher, or on the
    left equal.
    """
    shares: Array = (len(training) - np.sort(training).searchsorted(risks, side)) / len(training)
    return shares


def first_cuts(training: Array, risks: Array, cuts: Array) -> Array:
    """For each row, the least of `cuts` that flags it, if each flags that share of `training`.

    A rule that lies across a cut has an even spread of its rows flagged.
    """
    above, up_to = share_above(training, risks, "right"), share_above(training, risks)
    cuts, spread = (
        np.unique(np.append(cuts[cuts > 0], 1)),
        np.arange(1, len(risks) + 1) * _GOLDEN % 1,
    )
    first: Array = cuts[cuts.searchsorted((above + spread * (up_to - above)).clip(max=1))]
    return first
