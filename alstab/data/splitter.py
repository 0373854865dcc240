"""Splitters, which make every fold, held-out set, bootstrap and subsample of a table's rows."""

import heapq
import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from alstab.arrays import Array

NO_FOLD = -1


class Splitter:
    """Splits independent rows. Subclasses respect groups and the order of time.

    Arrays have the shape (rows,) unless a method says otherwise. `strata` holds whole numbers,
    usually the labels, whose proportions each part should keep.
    """

    # Each row's group or period, numbered from 0 with no gaps. Its rows are always drawn together.
    clusters: Array | None = None
    times: Array | None = None

    def take(self, rows: Array) -> "Splitter":
        """Return the splitter for the rows at these positions."""
        return self

    def max_folds(self) -> float:
        """Return the largest number of folds that the rows allow."""
        return math.inf

    def folds(
        self, strata: Array, count: int, rng: Generator, assigned: Sequence[int] | Array = ()
    ) -> Array:
        """Return the fold that holds each row out, from 0 to `count` - 1, or NO_FOLD.

        `assigned` holds the folds that the first rows already have, and they keep those.
        """
        order = _shuffled_by_stratum(strata[len(assigned) :], rng)
        folds = np.empty(len(order), dtype=np.int64)
        folds[order] = np.arange(len(order)) % count
        return np.append(assigned, folds).astype(np.int64)

    def train_mask(self, is_held: Array) -> Array:
        """Return a mask of the rows to train on, given a mask of the rows that are held out."""
        return ~is_held

    def hold_out(self, strata: Array, share: float, rng: Generator) -> Array:
        """Return a mask that holds out `share` of the rows of each stratum."""
        order = _shuffled_by_stratum(strata, rng)
        is_held = np.zeros(len(strata), dtype=bool)
        for rows in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
            is_held[rows[: share_of(len(rows), share)]] = True
        return is_held

    def bootstrap(self, count: int, rng: Generator) -> Array:
        """Return how often a bootstrap sample draws each of the `count` rows."""
        return np.bincount(rng.integers(count, size=count), minlength=count)

    def nested_samples(self, count: int, sizes: list[int], rng: Generator) -> list[Array]:
        """Return the row positions of a sample of each size. Each starts with the smaller ones."""
        order = rng.permutation(count)
        return [order[:size] for size in sizes]

    def permute(self, values: Array, rng: Generator) -> Array:
        """Return the rows' values in a random order, for a permutation test."""
        return rng.permutation(values)


INDEPENDENT = Splitter()


class ByGroup(Splitter):
    """Keeps the rows of each group together. `groups` is (rows,) of any numbers."""

    clusters: Array

    def __init__(self, groups: Array) -> None:
        _, self.clusters, self._sizes = np.unique(groups, return_inverse=True, return_counts=True)

    def take(self, rows: Array) -> Splitter:
        return ByGroup(self.clusters[rows])

    def max_folds(self) -> float:
        return len(self._sizes)

    def folds(
        self, strata: Array, count: int, rng: Generator, assigned: Sequence[int] | Array = ()
    ) -> Array:
        """Give each group, largest first, to the fold with fewest rows of its rarest stratum."""
        group_folds = np.full(len(self._sizes), NO_FOLD)
        group_folds[self.clusters[: len(assigned)]] = assigned
        group_strata, row_strata = self._strata_by_rarity(strata)
        rare_sizes = np.bincount(self.clusters, row_strata == group_strata[self.clusters])
        # Sizes within a factor of two count as equal, so that another seed gives other folds.
        order = np.lexsort((rng.permutation(len(group_strata)), -np.log2(rare_sizes).astype(int)))
        for stratum in np.unique(group_strata[group_folds == NO_FOLD]):
            folds = group_folds[self.clusters]
            totals = np.bincount(folds[folds >= 0], minlength=count)
            in_stratum = np.bincount(folds[(folds >= 0) & (row_strata == stratum)], minlength=count)
            # An empty fold comes first, or a few groups might leave one empty.
            loads = (totals > 0).tolist(), in_stratum.tolist(), totals.tolist(), range(count)
            heap = sorted(zip(*loads, strict=True))
            waiting = order[(group_strata[order] == stratum) & (group_folds[order] == NO_FOLD)]
            sizes = rare_sizes[waiting].tolist(), self._sizes[waiting].tolist()
            for group, rare_size, size in zip(waiting.tolist(), *sizes, strict=True):
                _, rare_total, total, fold = heap[0]
                heapq.heapreplace(heap, (True, rare_total + rare_size, total + size, fold))
                group_folds[group] = fold
        return np.asarray(group_folds[self.clusters])

    def train_mask(self, is_held: Array) -> Array:
        return np.asarray(np.bincount(self.clusters, is_held)[self.clusters] == 0)

    def hold_out(self, strata: Array, share: float, rng: Generator) -> Array:
        group_strata, _ = self._strata_by_rarity(strata)
        is_held = np.zeros(len(self._sizes), dtype=bool)
        order, shortfall = _shuffled_by_stratum(group_strata, rng), 0.0
        for groups in np.split(order, np.flatnonzero(np.diff(group_strata[order])) + 1):
            ends = np.append(0, self._sizes[groups].cumsum())
            shortfall += share * ends[-1]
            # One group is left to train on.
            taken = min(np.abs(ends - shortfall).argmin(), len(groups) - 1)
            is_held[groups[:taken]], shortfall = True, shortfall - ends[taken]
        is_held[order[-1]] |= not is_held.any()
        return is_held[self.clusters]

    def bootstrap(self, count: int, rng: Generator) -> Array:
        return super().bootstrap(len(self._sizes), rng)[self.clusters]

    def nested_samples(self, count: int, sizes: list[int], rng: Generator) -> list[Array]:
        """Sample whole groups. Each sample has more than the last, while any remain."""
        rows = self._in_random_order(rng)
        ends = np.append(np.flatnonzero(np.diff(self.clusters[rows])) + 1, count)
        samples, place = [], -1
        for size in sizes:
            nearest = min(np.abs(ends - size).argmin(), len(ends) - 1 - (size < count))
            place = min(max(int(nearest), place + 1), len(ends) - 1)
            samples.append(rows[: ends[place]])
        return samples

    def permute(self, values: Array, rng: Generator) -> Array:
        permuted = np.empty_like(values)
        permuted[self._in_random_order(rng)] = np.sort(values)
        return permuted

    def _in_random_order(self, rng: Generator) -> Array:
        """Return the row positions, group after group, with the groups in a random order."""
        return rng.permutation(len(self._sizes))[self.clusters].argsort(kind="stable")

    def _strata_by_rarity(self, strata: Array) -> tuple[Array, Array]:
        """Return each group's rarest stratum and each row's stratum, with the rarest numbered 0."""
        row_strata = np.bincount(strata).argsort(kind="stable").argsort()[strata]
        group_strata = np.full(len(self._sizes), row_strata.max())
        np.minimum.at(group_strata, self.clusters, row_strata)
        return group_strata, row_strata


class ByTime(ByGroup):
    """Predicts each row from earlier rows only. Without `groups`, the periods act as groups."""

    times: Array

    def __init__(self, times: Array, groups: Array | None = None) -> None:
        super().__init__(_period_codes(times) if groups is None else groups)
        self.times = times

    def take(self, rows: Array) -> Splitter:
        return ByTime(self.times[rows], self.clusters[rows])

    def max_folds(self) -> float:
        return len(np.unique(self.times)) - 1

    def folds(
        self, strata: Array, count: int, rng: Generator, assigned: Sequence[int] | Array = ()
    ) -> Array:
        """Cut time into blocks of about one size. The first is NO_FOLD: nothing precedes it."""
        size = max(len(strata) // (count + 1), 1)
        return self._blocks(len(strata) - size * np.arange(count, 0, -1)) + NO_FOLD

    def train_mask(self, is_held: Array) -> Array:
        return np.asarray(self.times < self.times[is_held].min(initial=np.inf))

    def hold_out(self, strata: Array, share: float, rng: Generator) -> Array:
        return np.asarray(self._blocks(np.array([len(strata) - share_of(len(strata), share)])) > 0)

    def _blocks(self, wanted: Array) -> Array:
        """Return each row's block, cutting as near the `wanted` positions as tied times allow."""
        distinct, sizes = np.unique(self.times, return_counts=True)
        starts, cuts = sizes.cumsum() - sizes, [0]
        for number, place in enumerate(wanted):
            latest = len(distinct) - len(wanted) + number
            cuts.append(max(min(int(np.abs(starts - place).argmin()), latest), cuts[-1] + 1))
        limits = np.append(distinct, np.inf)[np.minimum(cuts[1:], len(distinct))]
        return limits.searchsorted(self.times, "right")


def share_of(count: int, share: float) -> int:
    """Return `share` of `count` as the nearest whole number, with halves rounded up."""
    return int(count * share + 0.5)


def intraclass_correlation(clusters: Array, codes: Array) -> float:
    """Estimate the intraclass correlation of `codes` within clusters, from 0 to 1.

    Both arrays are (rows,) of whole numbers. It is the kappa for two rows of one cluster having the
    same code, with two rows of different clusters as the chance level.
    """
    width, count = int(codes.max()) + 1, len(codes)
    within = _count_equal_pairs(clusters)
    between = count * (count - 1) - within
    if not within or not between:
        return 0.0
    agreeing_within = _count_equal_pairs(clusters * width + codes)
    chance = (_count_equal_pairs(codes) - agreeing_within) / between
    return max((agreeing_within / within - chance) / (1 - chance), 0.0) if chance < 1 else 0.0


def _count_equal_pairs(codes: Array) -> float:
    is_dense = codes.max() < 16 * len(codes)
    sizes = np.bincount(codes) if is_dense else np.unique(codes, return_counts=True)[1]
    return float(sizes @ (sizes - 1))


def _period_codes(times: Array) -> Array:
    """Return each row's period: its own time, with neighbours merged down to sqrt(rows) periods."""
    _, places, sizes = np.unique(times, return_inverse=True, return_counts=True)
    most = math.ceil(math.sqrt(len(times)))
    if len(sizes) <= most:
        return places
    return np.asarray(((sizes.cumsum() - sizes) * most // len(times))[places])


def _shuffled_by_stratum(strata: Array, rng: Generator) -> Array:
    order = rng.permutation(len(strata))
    return order[np.argsort(strata[order], kind="stable")]
