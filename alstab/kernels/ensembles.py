"""The eight ensembles of Banfield, Hall, Bowyer & Kegelmeyer (2007), as recipes for committees."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from numpy.random import Generator

from alstab.arrays import Array
from alstab.data.splitter import INDEPENDENT, Splitter
from alstab.kernels.c45.grower import C45
from alstab.kernels.committees import Member, bagged, boosted, repeated, subspaces
from alstab.trees.coding import Coded
from alstab.trees.options import TreeOptions

LG = -1  # stands for floor(log2 n) + 1 of the n attributes


class Recipe(NamedTuple):
    committee: Callable[[C45, Array, Generator, Array | None], Iterator[Member]]
    tried_per_node: int = 0
    best_tests: int = 0
    most_trees: int | None = None
    # Ensembles with the same stream grow the same trees: boosting-50 is boosting-1000 cut short.
    stream: str | None = None

    def size(self, trees: int) -> int:
        return min(trees, self.most_trees or trees)

    def tried(self, attribute_count: int) -> int:
        """How many attributes are drawn at a node; 0 if all are tried."""
        return attribute_count.bit_length() if self.tried_per_node == LG else self.tried_per_node

    def grow(
        self,
        data: Coded,
        rows: Array,
        options: TreeOptions,
        trees: int,
        rng: Generator,
        weights: Array | None = None,
        splitter: Splitter = INDEPENDENT,
    ) -> Iterator[Member]:
        tried = self.tried(len(data.is_nominal))
        learner = C45(data, options, tried_per_node=tried, best_tests=self.best_tests)
        committee = (
            partial(bagged, splitter=splitter) if self.committee is bagged else self.committee
        )
        return islice(committee(learner, rows, rng, weights), self.size(trees))


ENSEMBLES = {
    "bagging": Recipe(bagged),
    "boosting-1000": Recipe(boosted, stream="boosting"),
    "boosting-50": Recipe(boosted, most_trees=50, stream="boosting"),
    "random-subspaces": Recipe(subspaces),
    "random-trees-b": Recipe(repeated, best_tests=20),
    "random-forest-lg": Recipe(bagged, tried_per_node=LG),
    "random-forest-1": Recipe(bagged, tried_per_node=1),
    "random-forest-2": Recipe(bagged, tried_per_node=2),
}
