"""The tables that a model has learnt from. Later ones only ever add values and classes."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from alstab.arrays import Array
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


def rows_digest(batch: Dataset) -> str:
    """Of the labelled rows, in whatever order."""
    more = {"label": batch.labels.astype(np.int64), "time": batch.times}
    more["group"] = None if batch.groups is None else batch.groups.to_numpy(zero_copy_only=False)
    keys = row_keys(batch.cells, **more)[batch.labels != UNLABELLED]
    return hashlib.sha256(np.sort(keys).tobytes()).hexdigest()[:16]


def row_keys(cells: Array, **more: Array | None) -> Array:
    """A hash of each row, with those further columns that are given."""
    given = {name: column for name, column in more.items() if column is not None}
    frame = pd.DataFrame(cells + 0.0).assign(**given)
    keys: Array = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    return keys
