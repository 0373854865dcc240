"""The tables that a model has learnt from. Later ones only ever add values and classes."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Dataset

SUITE = "model"  # keeps them out of the studies that take every dataset
_MOSTLY_DISTINCT = 0.9


def batch_name(model: str, version: int) -> str:
    return f"{model}:batch-{version}"


def joined(batches: Sequence[Dataset]) -> Dataset:
    if len(batches) == 1:
        return batches[0]
    cells = np.concatenate([batch.cells for batch in batches])
    return replace(batches[-1], cells=cells, labels=np.concatenate([b.labels for b in batches]))


def rows_digest(batch: Dataset) -> str:
    """Of the labelled rows, in whatever order."""
    return hashlib.sha256(np.sort(_keys(batch)[1]).tobytes()).hexdigest()[:16]


def already_learnt(batch: Dataset, earlier: Sequence[Dataset]) -> Array:
    """Marks the rows of any earlier batch that this one holds whole, as a growing log does.

    A table of few distinct rows may hold another by chance. That counts only if they are all that
    it has, or come first in it.
    """
    rows, keys = _keys(batch)
    is_old = np.zeros(len(batch), dtype=bool)
    for old in earlier:
        theirs = _keys(old)[1]
        is_shared = np.isin(_numbered(keys), _numbered(theirs))
        is_no_chance = (
            len(keys) == len(theirs)
            or len(np.unique(theirs)) >= _MOSTLY_DISTINCT * len(theirs)
            or np.array_equal(keys[: len(theirs)], theirs)
        )
        if is_shared.sum() == len(theirs) and is_no_chance:
            is_old[rows[is_shared]] = True
            rows, keys = rows[~is_shared], keys[~is_shared]
    return is_old


def _keys(batch: Dataset) -> tuple[Array, Array]:
    """The labelled rows, and a hash of each."""
    rows = np.flatnonzero(batch.labels != UNLABELLED)
    frame = pd.DataFrame(batch.cells[rows] + 0.0).assign(label=batch.labels[rows].astype(np.int64))
    return rows, pd.util.hash_pandas_object(frame, index=False).to_numpy()


def _numbered(keys: Array) -> Array:
    """Equal keys made distinct: the first of each is as it was, the second one more, and so on."""
    result: Array = keys + pd.Series(keys).groupby(keys).cumcount().to_numpy(np.uint64)
    return result
