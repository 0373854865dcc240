"""Committees of trees, grown one member at a time so that none need be kept.

Where rows have `weights`, each counts as that many rows.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from alstab.arrays import Array
from alstab.data.splitter import INDEPENDENT, Splitter
from alstab.kernels.c45.grower import C45
from alstab.kernels.predicting import add_votes, gathered, predict
from alstab.trees.coding import Coded
from alstab.trees.grower import Grower
from alstab.trees.tree import Tree


class Member(NamedTuple):
    tree: Tree
    vote: float = 1.0


def kernel_seed(rng: Generator) -> int:
    return int(rng.bit_generator.random_raw())


def bagged(
    learner: Grower,
    rows: Array,
    rng: Generator,
    weights: Array | None = None,
    splitter: Splitter = INDEPENDENT,
) -> Iterator[Member]:
    """Trees on bootstraps of `rows`, without end. The splitter is theirs."""
    while True:
        if weights is None:
            repeats = splitter.bootstrap(len(rows), rng)
        else:
            repeats = rng.multinomial(round(weights.sum()), weights / weights.sum())
        yield Member(learner.fit(rows, repeats, seed=kernel_seed(rng)))


def repeated(
    learner: Grower, rows: Array, rng: Generator, weights: Array | None = None
) -> Iterator[Member]:
    """Trees on all of `rows`, which differ only by the learner's own random choices."""
    while True:
        yield Member(learner.fit(rows, weights, seed=kernel_seed(rng)))


def subspaces(
    learner: C45, rows: Array, rng: Generator, weights: Array | None = None
) -> Iterator[Member]:
    """Trees on all of `rows`, each with a random half of the attributes, rounded up."""
    count = len(learner.data.is_nominal)
    while True:
        attributes = np.sort(rng.permutation(count)[: (count + 1) // 2])
        yield Member(learner.fit(rows, weights, attributes=attributes))


def boosted(
    learner: Grower,
    rows: Array,
    rng: Generator,
    weights: Array | None = None,
    predict: Callable[..., Array] = predict,
) -> Iterator[Member]:
    """AdaBoost.M1 by resampling (Freund & Schapire, 1996), without end.

    A member with error 1/2 or more gets no vote. One with error 0 votes as if it had missed half a
    row. After either, the weights start again from even.
    """
    own, places = gathered(learner.data, rows)
    count = len(rows) if weights is None else round(weights.sum())
    even = np.full(count, 1 / count) if weights is None else weights / weights.sum()
    shares, seeds = even, rng.spawn(1)[0]  # apart, so that they do not move the draws
    while True:
        tree = learner.fit(rows, rng.multinomial(count, shares), seed=kernel_seed(seeds))
        is_wrong = predict(tree, own, places) != own.labels
        error = float(shares.compress(is_wrong).sum())
        if 0 < error < 0.5:
            # The misses and the hits each get half of the weight.
            shares = shares / np.array([1 - error, error]).take(is_wrong)
            shares /= shares.sum()
        else:
            shares = even
            error = min(error or 0.5 / count, 0.5)
        yield Member(tree, math.log(1 - error) - math.log(error))


def count_votes(members: Iterable[Member], data: Coded, rows: Array) -> Array:
    """(rows, classes): the votes for each class. If no member has a vote, the first decides."""
    votes = np.zeros((len(rows), data.class_count))
    first = None
    for member in members:
        first = first or member
        if member.vote > 0:
            add_votes(votes, member.tree, data, rows, member.vote)
    if first and not votes[:1].any():
        add_votes(votes, first.tree, data, rows, 1.0)
    return votes
