"""Every division of a table's rows, and every draw from them."""

import heapq
import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from alstab.arrays import Array

NO_FOLD = -1


class Splitter:
    """For rows that are independent. A subclass knows what ties its table's rows together.

    Each array that a method takes or gives has an element for each of those rows.
    """

    # What is drawn whole and counted once: each row's group or period, from 0 with no gaps.
    units: Array | None = None
    times: Array | None = None

    def of(self, rows: Array) -> "Splitter":
        """The splitter for some of the rows."""
        return self

    def most_folds(self) -> float:
        return math.inf

    def folds(
        self, strata: Array, count: int, rng: Generator, dealt: Sequence[int] | Array = ()
    ) -> Array:
        """The fold that holds each row out, from 0. The first rows may have been `dealt` already.

        Each stratum is dealt round like cards.
        """
        order = _shuffled_by_stratum(strata[len(dealt) :], rng)
        folds = np.empty(len(order), dtype=np.int64)
        folds[order] = np.arange(len(order)) % count
        return np.append(dealt, folds).astype(np.int64)

    def teaches(self, is_held: Array) -> Array:
        """Marks the rows that may be learnt from, before those held out are predicted."""
        return ~is_held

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

    def shuffled(self, values: Array, rng: Generator) -> Array:
        """The rows' values, dealt to them again at random."""
        return rng.permutation(values)


INDEPENDENT = Splitter()


class ByGroup(Splitter):
    """The rows of a group stay together. `groups` are any numbers."""

    units: Array

    def __init__(self, groups: Array) -> None:
        _, self.units, self._sizes = np.unique(groups, return_inverse=True, return_counts=True)

    def of(self, rows: Array) -> Splitter:
        return ByGroup(self.units[rows])

    def most_folds(self) -> float:
        return len(self._sizes)

    def folds(
        self, strata: Array, count: int, rng: Generator, dealt: Sequence[int] | Array = ()
    ) -> Array:
        """Large groups first, each to the fold with the fewest rows of its rarest stratum."""
        of_group = np.full(len(self._sizes), NO_FOLD)
        of_group[self.units[: len(dealt)]] = dealt
        kinds, by_rarity = self._rarest(strata)
        own = np.bincount(self.units, by_rarity == kinds[self.units])
        # Sizes within a factor of two count as equal, so that another seed gives other folds.
        order = np.lexsort((rng.permutation(len(kinds)), -np.log2(own).astype(int)))
        for kind in np.unique(kinds[of_group == NO_FOLD]):
            folds = of_group[self.units]
            totals = np.bincount(folds[folds >= 0], minlength=count)
            alike = np.bincount(folds[(folds >= 0) & (by_rarity == kind)], minlength=count)
            # An empty fold comes first, or a few groups might leave one so.
            loads = (totals > 0).tolist(), alike.tolist(), totals.tolist(), range(count)
            heap = sorted(zip(*loads, strict=True))
            waiting = order[(kinds[order] == kind) & (of_group[order] == NO_FOLD)]
            chosen = []
            for rows, size in zip(
                own[waiting].tolist(), self._sizes[waiting].tolist(), strict=True
            ):
                _, held, total, fold = heap[0]
                heapq.heapreplace(heap, (True, held + rows, total + size, fold))
                chosen.append(fold)
            of_group[waiting] = chosen
        result: Array = of_group[self.units]
        return result

    def teaches(self, is_held: Array) -> Array:
        result: Array = np.bincount(self.units, is_held)[self.units] == 0
        return result

    def hold_out(self, strata: Array, share: float, rng: Generator) -> Array:
        kinds, is_held = self._rarest(strata)[0], np.zeros(len(self._sizes), dtype=bool)
        order, owed = _shuffled_by_stratum(kinds, rng), 0.0
        for groups in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
            ends = np.append(0, self._sizes[groups].cumsum())
            owed += share * ends[-1]
            taken = min(np.abs(ends - owed).argmin(), len(groups) - 1)  # one is left to learn from
            is_held[groups[:taken]], owed = True, owed - ends[taken]
        is_held[order[-1]] |= not is_held.any()
        return is_held[self.units]

    def bootstrap(self, count: int, rng: Generator) -> Array:
        return super().bootstrap(len(self._sizes), rng)[self.units]

    def nested_samples(self, count: int, sizes: list[int], rng: Generator) -> list[Array]:
        """Each has whole groups: at least one more than the last, as long as there are any."""
        rows = self._in_random_order(rng)
        ends = np.append(np.flatnonzero(np.diff(self.units[rows])) + 1, count)
        samples, place = [], -1
        for size in sizes:
            nearest = min(np.abs(ends - size).argmin(), len(ends) - 1 - (size < count))
            place = min(max(int(nearest), place + 1), len(ends) - 1)
            samples.append(rows[: ends[place]])
        return samples

    def shuffled(self, values: Array, rng: Generator) -> Array:
        dealt = np.empty_like(values)
        dealt[self._in_random_order(rng)] = np.sort(values)
        return dealt

    def _in_random_order(self, rng: Generator) -> Array:
        return rng.permutation(len(self._sizes))[self.units].argsort(kind="stable")

    def _rarest(self, strata: Array) -> tuple[Array, Array]:
        """Each group's rarest stratum and each row's own, numbered from the rarest of all."""
        by_rarity = np.bincount(strata).argsort(kind="stable").argsort()[strata]
        kinds = np.full(len(self._sizes), by_rarity.max())
        np.minimum.at(kinds, self.units, by_rarity)
        return kinds, by_rarity


class ByTime(ByGroup):
    """A row is predicted from earlier rows only. Without `groups`, periods are drawn whole."""

    times: Array

    def __init__(self, times: Array, groups: Array | None = None) -> None:
        super().__init__(periods(times) if groups is None else groups)
        self.times = times

    def of(self, rows: Array) -> Splitter:
        return ByTime(self.times[rows], self.units[rows])

    def most_folds(self) -> float:
        return len(np.unique(self.times)) - 1

    def folds(
        self, strata: Array, count: int, rng: Generator, dealt: Sequence[int] | Array = ()
    ) -> Array:
        """Blocks of about one size, in order. The first has no fold, since nothing precedes it."""
        size = max(len(strata) // (count + 1), 1)
        return self._blocks(len(strata) - size * np.arange(count, 0, -1)) + NO_FOLD

    def teaches(self, is_held: Array) -> Array:
        result: Array = self.times < self.times[is_held].min(initial=np.inf)
        return result

    def hold_out(self, strata: Array, share: float, rng: Generator) -> Array:
        result: Array = self._blocks(np.array([len(strata) - share_of(len(strata), share)])) > 0
        return result

    def _blocks(self, wanted: Array) -> Array:
        """Cut the rows, in order of time, as near to those places as equal times allow."""
        moments, sizes = np.unique(self.times, return_counts=True)
        starts, cuts = sizes.cumsum() - sizes, [0]
        for number, place in enumerate(wanted):
            latest = len(moments) - len(wanted) + number
            cuts.append(max(min(int(np.abs(starts - place).argmin()), latest), cuts[-1] + 1))
        return np.append(moments, np.inf)[np.minimum(cuts[1:], len(moments))].searchsorted(
            self.times, "right"
        )


def periods(times: Array) -> Array:
    """Each time is a period. If there are more than the root of the rows, neighbours are joined."""
    _, places, sizes = np.unique(times, return_inverse=True, return_counts=True)
    most = math.ceil(math.sqrt(len(times)))
    if len(sizes) <= most:
        return places
    joined: Array = ((sizes.cumsum() - sizes) * most // len(times))[places]
    return joined


def share_of(count: int, share: float) -> int:
    """The nearest whole number, with halves rounded up."""
    return int(count * share + 0.5)


def _shuffled_by_stratum(strata: Array, rng: Generator) -> Array:
    order = rng.permutation(len(strata))
    return order[np.argsort(strata[order], kind="stable")]


def correlation(units: Array, codes: Array) -> float:
    """How much likelier two rows of one unit are to have one code than two of different units."""
    width, count = int(codes.max()) + 1, len(codes)
    together, alike = _pairs(units), _pairs(codes)
    both, apart = _pairs(units * width + codes), count * (count - 1) - together
    if not together or not apart:
        return 0.0
    chance = (alike - both) / apart
    return max((both / together - chance) / (1 - chance), 0.0) if chance < 1 else 0.0


def _pairs(codes: Array) -> float:
    is_dense = codes.max() < 16 * len(codes)
    sizes = np.bincount(codes) if is_dense else np.unique(codes, return_counts=True)[1]
    return float(sizes @ (sizes - 1))
