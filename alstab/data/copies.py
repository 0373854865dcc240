"""Rows that stand in a table more than once, as after oversampling or a careless join.

A copy is no new evidence, and a classifier that has learnt it has seen the test. But in a table
of few or coarse columns, rows are also alike by chance, and then each of them counts.
"""

import numpy as np
import pandas as pd

from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Dataset

_FEWEST_ROWS = 10
_LEAST_SHARE = 0.05  # of some class; fewer copies change no figure by more than that
_BY_CHANCE = 0.01
_SAMPLED_ROWS, _MOST_CELLS = 100, 2_000_000


def row_keys(cells: Array, **more: Array | None) -> Array:
    """A hash of each row, with those further columns that are given."""
    given = {name: column for name, column in more.items() if column is not None}
    frame = pd.DataFrame(cells + 0.0).assign(**given)
    keys: Array = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    return keys


def copied_rows(dataset: Dataset) -> Array:
    """Marks the labelled rows that are copies of earlier ones."""
    rows = np.flatnonzero(dataset.labels != UNLABELLED)
    groups = None if dataset.groups is None else dataset.splitter.units
    keys = pd.Series(row_keys(dataset.cells, group=groups, time=dataset.times)[rows])
    labels = dataset.labels[rows]
    alike = keys.groupby([keys, labels])
    turns, sizes = alike.cumcount().to_numpy(), alike.transform("size").to_numpy()
    is_copy = np.zeros(len(dataset), dtype=bool)
    repeats, totals = np.bincount(labels, turns > 0), np.bincount(labels)
    if not ((repeats >= _FEWEST_ROWS) & (repeats >= _LEAST_SHARE * totals)).any():
        return is_copy

    is_first = turns == 0
    is_disputed = keys.groupby(keys).transform("size").to_numpy() > sizes
    repeated = np.flatnonzero(is_first & (sizes > 1))
    if (
        len(repeated) >= _FEWEST_ROWS
        and (np.bincount(labels, is_disputed) <= totals / 10).all()
        and _are_distinctive(dataset.cells[rows], is_first, repeated)
    ):
        # One row that is far commoner than the others, such as all zeros, is a real state.
        is_copy[rows] = ~is_first & (sizes <= max(10 * np.median(sizes[repeated]), len(rows) / 100))
        return is_copy
    # Each row of the table may stand twice, or each row of one class ten times.
    is_whole = np.gcd.reduce(sizes) > 1
    for is_own in [labels >= 0] if is_whole else (labels == code for code in np.unique(labels)):
        if (is_own & is_first).sum() >= 2 * _FEWEST_ROWS:
            is_copy[rows[is_own]] = turns[is_own] % np.gcd.reduce(sizes[is_own]) > 0
    return is_copy


def _are_distinctive(cells: Array, is_first: Array, repeated: Array) -> bool:
    """Whether chance would seldom give these rows twice.

    Chance gives near misses more often than exact ones. So each other row counts as the
    probability that it would have matched in the columns where it differs.
    """
    rng = np.random.default_rng(0)
    by_chance = pd.Series(row_keys(rng.permuted(cells, axis=0))).duplicated().sum()
    if by_chance > (~is_first).sum() / 2:
        return False
    cells = np.nan_to_num(cells, nan=np.pi)
    others = rng.permutation(np.flatnonzero(is_first))[: _MOST_CELLS // cells.shape[1]]
    distinct = cells[others]
    sizes = (np.unique(column, return_counts=True)[1] for column in distinct.T)
    costs = np.log(np.minimum([own @ own / len(others) ** 2 for own in sizes], 0.5))
    expected = [
        np.exp(scores[scores < 0]).sum() * is_first.sum() / len(others)
        for row in rng.permutation(repeated)[:_SAMPLED_ROWS]
        for scores in [(distinct != cells[row]) @ costs]
    ]
    return bool(np.median(expected) < _BY_CHANCE)
