"""The interface of a sampler, and the `Round` that it is given."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.random import Generator

from alstab.arrays import Array
from alstab.data.splitter import INDEPENDENT, Splitter
from alstab.kernels.committees import Member, bagged, boosted_trees, count_votes
from alstab.kernels.predicting import pack_rows, probabilities
from alstab.trees.coding import Coded
from alstab.trees.grower import Grower
from alstab.trees.tree import Tree


class Round:
    """What a sampler may know when it chooses: everything but the pool's labels.

    `labelled` and `pool` are row numbers into `cells`, which is (rows, attributes) with a nominal
    value as its index and NaN for unknown. `labels` are the class codes of the labelled rows, and
    `tree` was grown on them. Draw all random numbers from `rng`. `batch_size` rows are wanted, for
    the batch numbered `iteration`, from 1.
    """

    def __init__(
        self,
        grower: Grower,
        cells: Array,
        labelled: Array,
        pool: Array,
        tree: Tree,
        committee_size: int,
        rng: Generator,
        splitter: Splitter = INDEPENDENT,
        *,
        batch_size: int = 1,
        iteration: int = 1,
    ) -> None:
        self.cells = cells
        self.labelled = labelled
        self.labels: Array = grower.data.labels[labelled]
        self.class_count = grower.data.class_count
        self.is_nominal: Array = grower.data.is_nominal
        self.pool = pool
        self.tree = tree
        self.rng = rng
        self.batch_size = batch_size
        self.iteration = iteration
        self._grower = grower
        self._committee_size = committee_size
        self._splitter = splitter

    def bagged(self) -> Iterator[Member]:
        """Grow a committee on bootstraps of the labelled rows. A member has `tree` and `vote`."""
        splitter = self._splitter.take(self.labelled)
        members = bagged(self._grower, self.labelled, self.rng, None, splitter)
        return islice(members, self._committee_size)

    def boosted(self) -> Iterator[Member]:
        """Grow a committee by AdaBoost.M1 on the labelled rows."""
        members = boosted_trees(self._grower, self.labelled, self.rng)
        return islice(members, self._committee_size)

    def votes(self, committee: Iterable[Member]) -> Array:
        """Return the committee's votes, as (pool rows, classes)."""
        return count_votes(committee, *self._coded_pool)

    def probabilities(self, tree: Tree, *, laplace: bool = False) -> Array:
        """Return one tree's class probabilities, as (pool rows, classes)."""
        pool = (self._grower.data, self.pool) if tree is self.tree else self._coded_pool
        return probabilities(tree, *pool, laplace=laplace)

    @cached_property
    def _coded_pool(self) -> tuple[Coded, Array]:
        """The pool as a compact table, which pays for a committee but not for one tree."""
        return pack_rows(self._grower.data, self.pool)


class Sampler(ABC):
    """Says how much each row of the pool is worth labelling.

    The batch is the rows with the highest scores, with ties broken at random. With
    `is_proportional`, it is instead drawn in proportion to the scores.
    """

    name: str
    is_proportional = False
    uses_committee = False  # only for estimates of time

    @abstractmethod
    def score(self, state: Round) -> Array:
        """Return one finite number for each row of `state.pool`. Higher is more wanted."""

    def make_batch(self, state: Round, scores: Array, count: int) -> Array | None:
        """Return up to `count` indexes into the pool, or None to have the scores decide."""
        return None


def evenness(support: Array) -> Array:
    """Return 1 minus the margin between each row's top two classes, from (rows, classes) votes."""
    if support.shape[1] == 2:
        first, second = support.T
        gap, total = np.abs(first - second), first + second
    else:
        top = np.partition(support, -2, axis=1)
        gap, total = top[:, -1] - top[:, -2], support.sum(axis=1)
    # Rounded so that the order of a sum cannot break a tie.
    result: Array = np.round(1 - gap / total, 12)
    return result
