"""Stratified hold-out sets and cross-validation folds."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from alstab.studies.seeds import stream
from alstab.trees.compiling import Array


class Fold(NamedTuple):
    scheme: str
    repetition: int
    fold: int


_FOLD_COUNTS = {"10-fold": 10, "5x2": 2}
FOLDS = [Fold("10-fold", 1, fold) for fold in range(1, 11)] + [
    Fold("5x2", repetition, fold) for repetition in range(1, 6) for fold in (1, 2)
]


def share_of(count: int, share: float) -> int:
    """The nearest whole number, with halves rounded up."""
    return int(count * share + 0.5)


def _shuffled_by_stratum(strata: Array, rng: Generator) -> Array:
    order = rng.permutation(len(strata))
    return order[np.argsort(strata[order], kind="stable")]


def hold_out(strata: Array, share: float, rng: Generator) -> Array:
    """Marks `share` of the rows of each stratum."""
    order = _shuffled_by_stratum(strata, rng)
    is_held = np.zeros(len(strata), dtype=bool)
    for rows in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        is_held[rows[: share_of(len(rows), share)]] = True
    return is_held


def in_fold(labels: Array, fold: Fold, seed: int, *purpose: str | int) -> Array:
    """Marks the rows that a fold holds out. Each class is dealt round the folds like cards."""
    rng = stream(seed, *purpose, "folds", fold.scheme, fold.repetition)
    order = _shuffled_by_stratum(labels, rng)
    is_held = np.zeros(len(labels), dtype=bool)
    is_held[order[fold.fold - 1 :: _FOLD_COUNTS[fold.scheme]]] = True
    return is_held
