"""Finds the rows of a new table that a model has already, as when a log has grown or rolled on.

A row that looks like an old one may be alike by chance. It is taken for the same row only if its
neighbours match too, or if far more rows match than chance explains.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from alstab.arrays import Array, stirred
from alstab.data.copies import row_keys
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.models.batches import joined, numbered

_NEW = -1
# A spreadsheet keeps 15 of a number's 17 digits.
_LOST_BITS = 14
_MOSTLY_DISTINCT = 0.9
_SHORTEST_RUN = 4
_UNLIKELY = 0.05


class Overlap(NamedTuple):
    places: Array  # by new row: the old one that it is, counted through all batches, or -1
    is_repeat: Array  # by new row: it says nothing new
    corrected: Array  # the old rows that now have another label


def overlap(batch: Dataset, earlier: Sequence[Dataset], withdrawn: Sequence[int] = ()) -> Overlap:
    """`withdrawn` are the old rows that were corrected before."""
    both, count = joined([*earlier, batch]), sum(map(len, earlier))
    keys = _keys(both, [*earlier, batch])
    labelled = stirred(keys, (both.labels + 1).astype(np.uint64))
    old, new = keys[:count], keys[count:]
    places = _in_runs(new, old)
    start = 0
    for size in map(len, earlier):  # a table of few distinct rows may have no runs to go by
        own, given = labelled[start : start + size], labelled[count:]
        if np.array_equal(given[:size], own):
            places[:size] = start + np.arange(size)
        elif len(given) == size and np.array_equal(np.sort(given), np.sort(own)):
            places[given.argsort()] = start + own.argsort()
        start += size

    is_free = np.ones(count, dtype=bool)
    is_free[list(withdrawn)] = False
    live, is_alone = old[is_free], is_free.copy()
    is_alone[is_free] = ~pd.Series(live).duplicated(keep=False).to_numpy()
    is_sought = np.isin(places, withdrawn)  # their corrections lie in later batches
    places[is_sought] = _NEW
    is_free[places[places != _NEW]] = False
    if _is_no_chance(new[places == _NEW], live, old[is_alone & is_free]):
        is_sought = places == _NEW
    for by, is_offered in ((labelled, is_free), (keys, is_alone)):
        wanting, offered = np.flatnonzero(is_sought), np.flatnonzero(is_free & is_offered)
        found = _places(numbered(by[count + wanting]), numbered(by[offered]))
        places[wanting[found >= 0]] = taken = offered[found[found >= 0]]
        is_free[taken], is_sought[wanting[found >= 0]] = False, False

    then, now, is_old = both.labels[places], batch.labels, places != _NEW
    is_repeat = is_old & ((now == then) | (now == UNLABELLED))
    return Overlap(places, is_repeat, places[is_old & ~is_repeat & (then != UNLABELLED)])


def _keys(both: Dataset, batches: Sequence[Dataset]) -> Array:
    """By all but the label, and any column that some batch lacks."""
    is_shared = np.all([~np.isnan(batch.cells).all(axis=0) for batch in batches], axis=0)
    bits = np.nan_to_num(both.cells[:, is_shared] + 0.0, nan=np.pi).view(np.int64)
    rounded = ((bits + (1 << _LOST_BITS - 1)) >> _LOST_BITS).astype(np.float64)
    groups = None if both.groups is None else both.splitter.units
    return row_keys(rounded, group=groups, time=both.times, none=np.zeros(len(both)))


def _places(keys: Array, among: Array) -> Array:
    return pd.Index(among).get_indexer(pd.Index(keys))


def _in_runs(new: Array, old: Array) -> Array:
    """Match runs of rows: twice as long as it takes to tell most places in `old` apart."""
    places, length, is_enough = np.full(len(new), _NEW), 1, False
    while length < _SHORTEST_RUN or not is_enough:
        is_enough = len(pd.unique(old)) >= _MOSTLY_DISTINCT * len(old)
        new, old = (stirred(runs[:-length], runs[length:]) for runs in (new, old))
        length *= 2
    starts = np.flatnonzero(~pd.Series(old).duplicated(keep=False).to_numpy())
    found = _places(new, old[starts])
    if len(matched := np.flatnonzero(found >= 0)):
        rows = np.arange(matched[0], len(places))
        latest = matched[matched.searchsorted(rows, "right") - 1]
        places[rows] = np.where(rows - latest < length, starts[found[latest]] + rows - latest, _NEW)
    return places


def _is_no_chance(new: Array, old: Array, sought: Array) -> bool:
    """Whether too many of the `sought` rows, which occur once in `old`, are there again.

    By Good and Turing, those that occur twice say how often that should be.
    """
    sizes = pd.Series(old).value_counts().to_numpy()
    once, twice = max((sizes == 1).sum(), 1), (sizes == 2).sum()
    rate = 2 * (twice + 2 * math.sqrt(twice) + 2) / once * len(new) / len(old)
    expected = -math.expm1(-rate) * len(sought)
    seen = np.isin(sought, new, kind="sort").sum()  # NumPy 2.0's other kind overflows on digests
    if seen <= expected:
        return False
    chernoff = seen - expected - seen * math.log(seen / expected)
    return bool(chernoff < math.log(_UNLIKELY))
