"""The batches of rows that a model has learnt from, and the detection of repeated rows.

Later batches only ever add nominal values and classes, so all batches of a model can be joined.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from alstab.arrays import Array, hash_combine
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.diagnostics import hash_rows
from alstab.data.schema import InputSchema
from alstab.models.version import NO_RULE

_SUITE = "model"  # the batches' suite, which keeps them out of studies of all datasets
_NEW = -1
# A spreadsheet keeps 15 of a number's 17 digits.
_LOST_BITS = 14
_MOSTLY_DISTINCT = 0.9
_SHORTEST_RUN = 4
_SIGNIFICANCE_LEVEL = 0.05


class Overlap(NamedTuple):
    """Which rows of a new batch are old ones."""

    old_rows: Array  # (new rows,): the index of the same row in the joined old batches, or -1
    is_repeat: Array  # (new rows,): it is an old row, with the same label or none
    corrected: Array  # the old rows that now have another label


def as_batch(rows: Dataset, model: str, version: int) -> Dataset:
    return replace(rows, name=f"{model}:batch-{version}", suites=(_SUITE,))


def concatenate(batches: Sequence[Dataset]) -> Dataset:
    """Join batches into one dataset, with the attributes and classes of the last."""
    if len(batches) == 1:
        return batches[0]
    groups = [batch.groups.cast(pa.large_string()) for batch in batches if batch.groups is not None]
    times = [batch.times for batch in batches if batch.times is not None]
    return replace(
        batches[-1],
        cells=np.concatenate([batch.cells for batch in batches]),
        labels=np.concatenate([batch.labels for batch in batches]),
        groups=pa.concat_arrays(groups) if groups else None,
        times=np.concatenate(times) if times else None,
    )


def rows_in_window(batches: Sequence[Dataset], window: int, withdrawn: Sequence[int]) -> Array:
    """Index the last `window` batches' rows in the joined batches, without `withdrawn` rows."""
    first, end = sum(map(len, batches[:-window])), sum(map(len, batches))
    return np.setdiff1d(np.arange(first, end), withdrawn)


def prediction_table(
    classes: Sequence[str], rules: Array, predicted: Array, actual: Array, **more: Array | None
) -> pa.Table:
    """Make a table of each row's rule and classes, for the SQL to count.

    `predicted` and `actual` index `classes`. NO_RULE, a prediction of -1 and NaN become null.
    """
    names = pa.array(classes, pa.string())
    columns = {
        "rule": pa.array(rules, mask=rules == NO_RULE),
        "predicted": names.take(pa.array(predicted, mask=predicted < 0)),
        "actual": names.take(actual),
    }
    given = {name: pa.array(one, from_pandas=True) for name, one in more.items() if one is not None}
    return pa.table(columns | given)


def rows_digest(batch: Dataset, fitted: InputSchema) -> str:
    """Hash the labelled rows of a batch, whatever their order."""
    classes = fitted.target.values if fitted.target else ()
    labels = _reproducible_codes(batch.labels, batch.classes, classes).astype(np.int64)
    keys = _row_hashes(batch, fitted, label=labels)[batch.labels != UNLABELLED]
    return hashlib.sha256(np.sort(keys).tobytes()).hexdigest()[:16]


def row_identities(batch: Dataset, fitted: InputSchema) -> Array:
    """Return a key for each row that ignores its label, and is the same in any file."""
    return _make_distinct(_row_hashes(batch, fitted)).view(np.int64)


def _make_distinct(keys: Array) -> Array:
    """Make equal keys distinct: the first of each is mixed with 0, the second with 1, and so on."""
    return hash_combine(keys, pd.Series(keys).groupby(keys).cumcount().to_numpy(np.uint64))


def _row_hashes(batch: Dataset, fitted: InputSchema, **more: Array) -> Array:
    columns = zip(batch.cells.T, batch.attributes, fitted.attributes, strict=True)
    cells = [_reproducible_codes(codes, new.values, old.values) for codes, new, old in columns]
    groups = None if batch.groups is None else batch.groups.to_numpy(zero_copy_only=False)
    return hash_rows(np.column_stack(cells), **more, time=batch.times, group=groups)


def _reproducible_codes(
    codes: Array, values: Sequence[str] | None, fitted: Sequence[str] | None
) -> Array:
    """Replace each new value's code by a hash, since the code depends on the rest of the file."""
    if not values or len(values) == (count := len(fitted or ())):
        return codes
    hashes = pd.util.hash_array(np.array(values, dtype=object)) % 2**40 + count
    return np.where(codes >= count, hashes[np.nan_to_num(codes).astype(np.intp)], codes)


def find_overlap(
    batch: Dataset, earlier: Sequence[Dataset], withdrawn: Sequence[int] = ()
) -> Overlap:
    """Find the rows of a new batch that are in earlier ones, as when exports of a log overlap.

    A row that looks like an old one may be alike by chance. It is taken for the same row only if
    its neighbours match too, or if far more rows match than chance explains. `withdrawn` are the
    old rows whose labels were corrected before.
    """
    both, count = concatenate([*earlier, batch]), sum(map(len, earlier))
    keys = _comparable_hashes(both, [*earlier, batch])
    labelled = hash_combine(keys, (both.labels + 1).astype(np.uint64))
    old, new = keys[:count], keys[count:]
    old_rows = _match_runs(new, old)
    start = 0
    for size in map(len, earlier):  # a table of few distinct rows may have no runs to go by
        own, given = labelled[start : start + size], labelled[count:]
        if np.array_equal(given[:size], own):
            old_rows[:size] = start + np.arange(size)
        elif len(given) == size and np.array_equal(np.sort(given), np.sort(own)):
            old_rows[given.argsort()] = start + own.argsort()
        start += size

    is_unmatched = np.ones(count, dtype=bool)
    is_unmatched[list(withdrawn)] = False
    current, is_unique = old[is_unmatched], is_unmatched.copy()
    is_unique[is_unmatched] = ~pd.Series(current).duplicated(keep=False).to_numpy()
    needs_match = np.isin(old_rows, withdrawn)  # their corrections lie in later batches
    old_rows[needs_match] = _NEW
    is_unmatched[old_rows[old_rows != _NEW]] = False
    if _exceeds_chance(new[old_rows == _NEW], current, old[is_unique & is_unmatched]):
        needs_match = old_rows == _NEW
    for by, is_candidate in ((labelled, is_unmatched), (keys, is_unique)):
        pending = np.flatnonzero(needs_match)
        candidates = np.flatnonzero(is_unmatched & is_candidate)
        found = _index_in(_make_distinct(by[count + pending]), _make_distinct(by[candidates]))
        old_rows[pending[found >= 0]] = taken = candidates[found[found >= 0]]
        is_unmatched[taken], needs_match[pending[found >= 0]] = False, False

    old_labels, new_labels, is_old = both.labels[old_rows], batch.labels, old_rows != _NEW
    is_repeat = is_old & ((new_labels == old_labels) | (new_labels == UNLABELLED))
    return Overlap(old_rows, is_repeat, old_rows[is_old & ~is_repeat & (old_labels != UNLABELLED)])


def _comparable_hashes(both: Dataset, batches: Sequence[Dataset]) -> Array:
    """Hash each row without its label, and without any column that some batch lacks."""
    is_shared = np.all([~np.isnan(batch.cells).all(axis=0) for batch in batches], axis=0)
    bits = np.nan_to_num(both.cells[:, is_shared] + 0.0, nan=np.pi).view(np.int64)
    rounded = ((bits + (1 << _LOST_BITS - 1)) >> _LOST_BITS).astype(np.float64)
    groups = None if both.groups is None else both.splitter.clusters
    return hash_rows(rounded, group=groups, time=both.times, none=np.zeros(len(both)))


def _index_in(keys: Array, among: Array) -> Array:
    return pd.Index(among).get_indexer(pd.Index(keys))


def _match_runs(new: Array, old: Array) -> Array:
    """Find each new row's index in `old`, or _NEW, by matching runs of consecutive rows.

    The run length is twice that at which most runs in `old` are distinct.
    """
    old_rows, length, is_enough = np.full(len(new), _NEW), 1, False
    while length < _SHORTEST_RUN or not is_enough:
        is_enough = len(pd.unique(old)) >= _MOSTLY_DISTINCT * len(old)
        new, old = (hash_combine(runs[:-length], runs[length:]) for runs in (new, old))
        length *= 2
    starts = np.flatnonzero(~pd.Series(old).duplicated(keep=False).to_numpy())
    found = _index_in(new, old[starts])
    if len(matched := np.flatnonzero(found >= 0)):
        rows = np.arange(matched[0], len(old_rows))
        latest = matched[matched.searchsorted(rows, "right") - 1]
        offsets = rows - latest
        old_rows[rows] = np.where(offsets < length, starts[found[latest]] + offsets, _NEW)
    return old_rows


def _exceeds_chance(new: Array, old: Array, singletons: Array) -> bool:
    """Whether more of the `singletons` of `old` recur in `new` than chance explains.

    The chance rate is the Good-Turing estimate, from the rows that occur once and twice in `old`.
    """
    sizes = pd.Series(old).value_counts().to_numpy()
    once, twice = max((sizes == 1).sum(), 1), (sizes == 2).sum()
    rate = 2 * (twice + 2 * math.sqrt(twice) + 2) / once * len(new) / len(old)
    expected = -math.expm1(-rate) * len(singletons)
    # NumPy 2.0's other kind overflows on hashes.
    seen = np.isin(singletons, new, kind="sort").sum()
    if seen <= expected:
        return False
    chernoff = seen - expected - seen * math.log(seen / expected)
    return bool(chernoff < math.log(_SIGNIFICANCE_LEVEL))
