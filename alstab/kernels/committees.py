"""Committees of trees: bagging, boosting, random subspaces and forests, and how they vote.

Each is an endless iterator of members, so that no tree need be kept once it has voted. `rows` are
indexes into the grower's data. Where they have `weights`, each counts as that many rows.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from alstab.arrays import Array
from alstab.data.splitter import INDEPENDENT, Splitter
from alstab.kernels.c45.grower import C45
from alstab.kernels.predict import add_votes, pack_rows, predict
from alstab.trees.coding import Coded
from alstab.trees.options import TreeOptions
from alstab.trees.tree import Grower, Tree

LG = -1  # stands for floor(log2 n) + 1 of the n attributes


class Member(NamedTuple):
    """One tree of a committee."""

    tree: Tree
    vote: float = 1.0  # the weight of its vote


def kernel_seed(rng: Generator) -> int:
    """Draw a 64-bit seed for `Grower.fit`."""
    return int(rng.bit_generator.random_raw())


def bagged_trees(
    grower: Grower,
    rows: Array,
    rng: Generator,
    weights: Array | None = None,
    splitter: Splitter = INDEPENDENT,
) -> Iterator[Member]:
    """Yield trees grown on bootstraps of `rows`. `splitter` must be the one for those rows."""
    while True:
        if weights is None:
            draws = splitter.bootstrap(len(rows), rng)
        else:
            draws = rng.multinomial(round(weights.sum()), weights / weights.sum())
        yield Member(grower.fit(rows, draws, seed=kernel_seed(rng)))


def boosted_trees(
    grower: Grower,
    rows: Array,
    rng: Generator,
    weights: Array | None = None,
    predict: Callable[..., Array] = predict,
) -> Iterator[Member]:
    """Yield the trees of AdaBoost.M1 by resampling (Freund & Schapire, 1996).

    A member with error 1/2 or more gets no vote. One with error 0 votes as if it had missed half a
    row. After either, the rows' weights start again from uniform.
    """
    packed, packed_rows = pack_rows(grower.data, rows)
    size = len(rows) if weights is None else round(weights.sum())
    uniform = np.full(size, 1 / size) if weights is None else weights / weights.sum()
    probabilities = uniform
    seeds = rng.spawn(1)[0]  # a stream of their own, which leaves the draws of rows as they are
    while True:
        tree = grower.fit(rows, rng.multinomial(size, probabilities), seed=kernel_seed(seeds))
        is_wrong = predict(tree, packed, packed_rows) != packed.labels
        error = float(probabilities.compress(is_wrong).sum())
        if 0 < error < 0.5:
            # The misses and the hits each get half of the weight.
            probabilities = probabilities / np.array([1 - error, error]).take(is_wrong)
            probabilities /= probabilities.sum()
        else:
            probabilities = uniform
            error = min(error or 0.5 / size, 0.5)
        yield Member(tree, math.log(1 - error) - math.log(error))


def count_votes(members: Iterable[Member], data: Coded, rows: Array) -> Array:
    """Return the weighted votes as (rows, classes). If no member has a vote, the first decides."""
    votes = np.zeros((len(rows), data.class_count))
    first = None
    for member in members:
        first = first or member
        if member.vote > 0:
            add_votes(votes, member.tree, data, rows, member.vote)
    if first and not votes[:1].any():
        add_votes(votes, first.tree, data, rows, 1.0)
    return votes


class EnsembleRecipe(NamedTuple):
    """An ensemble of C4.5 trees: a kind of committee, and the options of its grower."""

    kind: Literal["bagged", "boosted", "subspaces", "randomised"]
    max_features: int = 0  # these two are as in `C45`
    best_tests: int = 0
    max_trees: int | None = None
    # Ensembles with the same stream grow the same trees: boosting-50 is boosting-1000 cut short.
    stream: str | None = None

    def size(self, trees: int) -> int:
        """Return how many trees it grows when a study asks for `trees`."""
        return min(trees, self.max_trees or trees)

    def features_per_node(self, attribute_count: int) -> int:
        """Return how many attributes are drawn at a node, or 0 if all are tried."""
        return attribute_count.bit_length() if self.max_features == LG else self.max_features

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
        """Yield the ensemble's members. Only a bagged one draws its rows by `splitter`."""
        width = len(data.is_nominal)
        features = self.features_per_node(width)
        grower = C45(data, options, max_features=features, best_tests=self.best_tests)
        if self.kind == "bagged":
            members = bagged_trees(grower, rows, rng, weights, splitter)
        elif self.kind == "boosted":
            members = boosted_trees(grower, rows, rng, weights)
        elif self.kind == "subspaces":  # each tree has a random half of the attributes
            halves = (np.sort(rng.permutation(width)[: (width + 1) // 2]) for _ in count())
            members = (Member(grower.fit(rows, weights, attributes=half)) for half in halves)
        else:  # the trees differ only by the grower's own random choices
            members = (Member(grower.fit(rows, weights, seed=kernel_seed(rng))) for _ in count())
        return islice(members, self.size(trees))


# The eight ensembles of Banfield, Hall, Bowyer & Kegelmeyer (2007).
ENSEMBLES = {
    "bagging": EnsembleRecipe("bagged"),
    "boosting-1000": EnsembleRecipe("boosted", stream="boosting"),
    "boosting-50": EnsembleRecipe("boosted", max_trees=50, stream="boosting"),
    "random-subspaces": EnsembleRecipe("subspaces"),
    "random-trees-b": EnsembleRecipe("randomised", best_tests=20),
    "random-forest-lg": EnsembleRecipe("bagged", max_features=LG),
    "random-forest-1": EnsembleRecipe("bagged", max_features=1),
    "random-forest-2": EnsembleRecipe("bagged", max_features=2),
}
