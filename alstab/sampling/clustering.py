"""Groups like rows, without their labels and without random numbers."""

import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from alstab.arrays import Array

_ROWS_PER_GROUP = 10
# Linkage takes time and memory as the square of the rows, so a larger table is cut up first.
_LARGEST_BLOCK = 2000
_MOST_VALUES = 20  # of a nominal column; the rarer ones count as one

# Every round of every run on a dataset asks for the same groups.
_latest: tuple[weakref.ref[Any], Array, Array] | None = None


def groups_of(cells: Array, is_nominal: Array, rows: Array) -> Array:
    """A group for each of `rows`, by average linkage. There is one to ten distinct rows."""
    global _latest
    latest = _latest
    if not (latest and latest[0]() is cells and np.array_equal(latest[1], rows)):
        latest = _latest = weakref.ref(cells), rows, _cluster(_points(cells[rows], is_nominal))
    return latest[2]


def _points(cells: Array, is_nominal: Array) -> Array:
    """Each column spans a distance of 1. Numbers count by rank, as they do for a tree."""
    columns = [np.zeros(len(cells), dtype=np.float32)]
    for column, nominal in zip(cells.T, is_nominal, strict=True):
        values, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        if nominal:
            common = np.argsort(-counts, kind="stable")[:_MOST_VALUES]
            columns += [(codes == code) * np.float32(0.5**0.5) for code in common]
        else:
            known = max(counts[~np.isnan(values)].sum(), 1)
            ranks = np.where(np.isnan(values), 0.5, (np.cumsum(counts) - counts / 2) / known)
            columns.append(ranks.astype(np.float32)[codes])
    return np.column_stack(columns)


def _cluster(points: Array) -> Array:
    from scipy.cluster.hierarchy import fcluster, linkage

    points, twins = np.unique(points, axis=0, return_inverse=True)
    groups, taken = np.zeros(len(points), dtype=np.int64), 0
    for block in _blocks(points, np.arange(len(points))):
        if len(block) > 1:
            merges = linkage(points[block], "average")
            merges[:, 2] = np.arange(len(merges))  # so that tied distances can be cut between
            wanted = -(-len(block) // _ROWS_PER_GROUP)
            groups[block] = taken + fcluster(merges, len(block) - wanted - 0.5, "distance")
            taken += wanted
    return groups[twins.ravel()]


def _blocks(points: Array, rows: Array) -> Iterator[Array]:
    """Halves along the column that varies most, until they are small enough."""
    if len(rows) <= _LARGEST_BLOCK:
        yield rows
        return
    widest = points[rows, points[rows].var(axis=0).argmax()]
    is_low = widest <= widest.mean()  # which keeps a nominal value together
    if is_low.all() or not is_low.any():
        is_low = np.arange(len(rows)) < len(rows) // 2
    for half in (rows[is_low], rows[~is_low]):
        yield from _blocks(points, half)
