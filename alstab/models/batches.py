"""The tables that a model has learnt from. Later ones only ever add values and classes."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from alstab.arrays import Array, stirred
from alstab.data.columns.plan import Plan
from alstab.data.copies import row_keys
from alstab.data.dataset import UNLABELLED, Dataset

SUITE = "model"  # keeps them out of the studies that take every dataset


def batch_name(model: str, version: int) -> str:
    return f"{model}:batch-{version}"


def joined(batches: Sequence[Dataset]) -> Dataset:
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


def rows_digest(batch: Dataset, fitted: Plan) -> str:
    """Of the labelled rows, in whatever order."""
    classes = fitted.target.values if fitted.target else ()
    labels = _lasting(batch.labels, batch.classes, classes).astype(np.int64)
    keys = _keys(batch, fitted, label=labels)[batch.labels != UNLABELLED]
    return hashlib.sha256(np.sort(keys).tobytes()).hexdigest()[:16]


def row_identities(batch: Dataset, fitted: Plan) -> Array:
    """A number for each row, whatever its label, that it would have in another file too."""
    return numbered(_keys(batch, fitted)).view(np.int64)


def numbered(keys: Array) -> Array:
    """Equal keys made distinct: the first of each is mixed with 0, the second with 1, and so on."""
    return stirred(keys, pd.Series(keys).groupby(keys).cumcount().to_numpy(np.uint64))


def _keys(batch: Dataset, fitted: Plan, **more: Array) -> Array:
    columns = zip(batch.cells.T, batch.attributes, fitted.attributes, strict=True)
    cells = np.column_stack([_lasting(own, now.values, then.values) for own, now, then in columns])
    groups = None if batch.groups is None else batch.groups.to_numpy(zero_copy_only=False)
    return row_keys(cells, **more, time=batch.times, group=groups)


def _lasting(codes: Array, now: Sequence[str] | None, then: Sequence[str] | None) -> Array:
    """A new value's code depends on which others are in the file, so a hash stands for it."""
    if not now or len(now) == (count := len(then or ())):
        return codes
    hashes = pd.util.hash_array(np.array(now, dtype=object)) % 2**40 + count
    return np.where(codes >= count, hashes[np.nan_to_num(codes).astype(np.intp)], codes)
