"""The interface of a sampler. It only scores the pool; `picking` turns scores into a batch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.random import Generator

from alstab.arrays import Array
from alstab.data.splitter import INDEPENDENT, Splitter
from alstab.kernels import committees, predicting
from alstab.kernels.committees import Member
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
        learner: Grower,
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
        self.labels: Array = learner.data.labels[labelled]
        self.class_count = learner.data.class_count
        self.is_nominal: Array = learner.data.is_nominal
        self.pool = pool
        self.tree = tree
        self.rng = rng
        self.batch_size = batch_size
        self.iteration = iteration
        self._learner = learner
        self._committee_size = committee_size
        self._splitter = splitter

    def bagged(self) -> Iterator[Member]:
        """A committee grown on bootstraps of the labelled rows. Each has a `tree` and a `vote`."""
        splitter = self._splitter.of(self.labelled)
        members = committees.bagged(self._learner, self.labelled, self.rng, None, splitter)
        return islice(members, self._committee_size)

    def boosted(self) -> Iterator[Member]:
        """A committee grown by AdaBoost.M1 on the labelled rows."""
        members = committees.boosted(self._learner, self.labelled, self.rng)
        return islice(members, self._committee_size)

    def votes(self, committee: Iterable[Member]) -> Array:
        """(pool, classes): the committee's votes."""
        return committees.count_votes(committee, *self._coded_pool)

    def probabilities(self, tree: Tree, *, laplace: bool = False) -> Array:
        """(pool, classes): one tree's class probabilities."""
        pool = (self._learner.data, self.pool) if tree is self.tree else self._coded_pool
        return predicting.probabilities(tree, *pool, laplace=laplace)

    @cached_property
    def _coded_pool(self) -> tuple[Coded, Array]:
        """Packing the pool pays for a committee, but not for one tree."""
        return predicting.gathered(self._learner.data, self.pool)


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
        """One finite number for each row of `state.pool`. Higher is more wanted."""

    def make_batch(self, state: Round, scores: Array, count: int) -> Array | None:
        """Up to `count` places in the pool, for a sampler that makes its own batch."""
        return None


def evenness(support: Array) -> Array:
    """1 where the top two classes of a row have equal support, down to 0 where one has it all."""
    if support.shape[1] == 2:
        first, second = support.T
        gap, total = np.abs(first - second), first + second
    else:
        top = np.partition(support, -2, axis=1)
        gap, total = top[:, -1] - top[:, -2], support.sum(axis=1)
    # Rounded so that the order of a sum cannot break a tie.
    result: Array = np.round(1 - gap / total, 12)
    return result
