"""Every division of a table's rows, and every draw from them."""

import numpy as np
from numpy.random import Generator

from alstab.arrays import Array


class Splitter:
    """For rows that are independent. A subclass knows what ties its table's rows together.

    Each array that a method takes or gives has an element for each of those rows.
    """

    def of(self, rows: Array) -> "Splitter":
        """The splitter for some of the rows."""
        return self

    def folds(self, strata: Array, count: int, rng: Generator) -> Array:
        """The fold that holds each row out, from 0. Each stratum is dealt round like cards."""
        folds = np.empty(len(strata), dtype=np.int64)
        folds[_shuffled_by_stratum(strata, rng)] = np.arange(len(strata)) % count
        return folds

    def teaches(self, folds: Array, fold: int) -> Array:
        """Marks the rows to learn from before a fold is predicted."""
        is_other: Array = folds != fold
        return is_other

    def hold_out(self, strata: Array, share: float, rng: Generator) -> Array:
        """Marks `share` of the rows of each stratum."""
        order = _shuffled_by_stratum(strata, rng)
        is_held = np.zeros(len(strata), dtype=bool)
        for rows in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
            is_held[rows[: share_of(len(rows), share)]] = True
        return is_held

    def bootstrap(self, count: int, rng: Generator) -> Array:
        """How often each of the `count` rows is drawn, in as many draws with replacement."""
        return np.bincount(rng.integers(count, size=count), minlength=count)

    def nested_samples(self, count: int, sizes: list[int], rng: Generator) -> list[Array]:
        """The places of so many of the `count` rows. Each sample starts with all smaller ones."""
        order = rng.permutation(count)
        return [order[:size] for size in sizes]


INDEPENDENT = Splitter()


def share_of(count: int, share: float) -> int:
    """The nearest whole number, with halves rounded up."""
    return int(count * share + 0.5)


def _shuffled_by_stratum(strata: Array, rng: Generator) -> Array:
    order = rng.permutation(len(strata))
    return order[np.argsort(strata[order], kind="stable")]
