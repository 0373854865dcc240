"""Hashes rows and finds the duplicates, as oversampling or a careless join leaves them."""

import numpy as np
import pandas as pd

from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Dataset

_MIN_DUPLICATES = 10
_MIN_DUPLICATE_SHARE = 0.05  # of some class; fewer change no figure by more than that
_MAX_CHANCE_MATCHES = 0.01
_SAMPLED_ROWS, _SAMPLED_CELLS = 100, 2_000_000


def row_keys(cells: Array, **more: Array | None) -> Array:
    """Hash each row of (rows, columns) `cells`, along with any further (rows,) columns."""
    given = {name: column for name, column in more.items() if column is not None}
    frame = pd.DataFrame(cells + 0.0).assign(**given)
    keys: Array = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    return keys


def find_duplicates(dataset: Dataset) -> Array:
    """Return a (rows,) mask of the labelled rows that repeat an earlier one, and not by chance.

    A duplicate is no new evidence, and leaks test rows into training. But in a table of few or
    coarse columns, rows are also equal by chance, and then each of them counts.
    """
    rows = np.flatnonzero(dataset.labels != UNLABELLED)
    groups = None if dataset.groups is None else dataset.splitter.clusters
    keys = pd.Series(row_keys(dataset.cells, group=groups, time=dataset.times)[rows])
    labels = dataset.labels[rows]
    equal_rows = keys.groupby([keys, labels])
    occurrence, sizes = equal_rows.cumcount().to_numpy(), equal_rows.transform("size").to_numpy()
    is_copy = np.zeros(len(dataset), dtype=bool)
    repeats, totals = np.bincount(labels, occurrence > 0), np.bincount(labels)
    if not ((repeats >= _MIN_DUPLICATES) & (repeats >= _MIN_DUPLICATE_SHARE * totals)).any():
        return is_copy

    is_first = occurrence == 0
    has_mixed_labels = keys.groupby(keys).transform("size").to_numpy() > sizes
    repeated = np.flatnonzero(is_first & (sizes > 1))
    if (
        len(repeated) >= _MIN_DUPLICATES
        and (np.bincount(labels, has_mixed_labels) <= totals / 10).all()
        and _are_distinctive(dataset.cells[rows], is_first, repeated)
    ):
        # One row that is far commoner than the others, such as all zeros, is a real state.
        is_copy[rows] = ~is_first & (sizes <= max(10 * np.median(sizes[repeated]), len(rows) / 100))
        return is_copy
    # Even a coarse table shows it if every row, or every row of a class, is there n times over.
    is_multiplied = np.gcd.reduce(sizes) > 1
    parts = [labels >= 0] if is_multiplied else (labels == code for code in np.unique(labels))
    for in_part in parts:
        if (in_part & is_first).sum() >= 2 * _MIN_DUPLICATES:
            is_copy[rows[in_part]] = occurrence[in_part] % np.gcd.reduce(sizes[in_part]) > 0
    return is_copy


def _are_distinctive(cells: Array, is_first: Array, repeated: Array) -> bool:
    """Return whether chance would seldom repeat the rows at the positions `repeated`.

    Chance gives near misses more often than exact matches. So a row's expected matches are summed
    over the other rows, each with the probability of matching in the columns where it differs.
    """
    rng = np.random.default_rng(0)
    by_chance = pd.Series(row_keys(rng.permuted(cells, axis=0))).duplicated().sum()
    if by_chance > (~is_first).sum() / 2:
        return False
    cells = np.nan_to_num(cells, nan=np.pi)  # so that two unknown values are equal
    others = rng.permutation(np.flatnonzero(is_first))[: _SAMPLED_CELLS // cells.shape[1]]
    distinct = cells[others]
    counts = (np.unique(column, return_counts=True)[1] for column in distinct.T)
    log_match = np.log(np.minimum([each @ each / len(others) ** 2 for each in counts], 0.5))
    expected = []
    for row in rng.permutation(repeated)[:_SAMPLED_ROWS]:
        logs = (distinct != cells[row]) @ log_match
        expected.append(np.exp(logs[logs < 0]).sum() * is_first.sum() / len(others))
    return bool(np.median(expected) < _MAX_CHANCE_MATCHES)
