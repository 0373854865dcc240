"""Clusters like rows, without their labels and without random numbers."""

import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from alstab.arrays import Array

_ROWS_PER_CLUSTER = 10
# Linkage takes time and memory as the square of the rows, so a larger table is cut up first.
_LARGEST_BLOCK = 2000
_MAX_VALUES = 20  # of a nominal column; the rarer ones count as one

# Every round of every run on a dataset asks for the same clusters.
_last_clusters: tuple[weakref.ref[Any], Array, Array] | None = None


def cluster_rows(cells: Array, is_nominal: Array, rows: Array) -> Array:
    """Return a cluster for each of `rows`, by average linkage: one for ten distinct rows."""
    global _last_clusters
    latest = _last_clusters
    if not (latest and latest[0]() is cells and np.array_equal(latest[1], rows)):
        clusters = _cluster(_as_points(cells[rows], is_nominal))
        latest = _last_clusters = weakref.ref(cells), rows, clusters
    return latest[2]


def _as_points(cells: Array, is_nominal: Array) -> Array:
    """Embed the rows so that each column spans a distance of 1. Numbers count by their rank."""
    columns = [np.zeros(len(cells), dtype=np.float32)]
    for column, nominal in zip(cells.T, is_nominal, strict=True):
        values, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        if nominal:
            common = np.argsort(-counts, kind="stable")[:_MAX_VALUES]
            columns += [(codes == code) * np.float32(0.5**0.5) for code in common]
        else:
            known = max(counts[~np.isnan(values)].sum(), 1)
            ranks = np.where(np.isnan(values), 0.5, (np.cumsum(counts) - counts / 2) / known)
            columns.append(ranks.astype(np.float32)[codes])
    return np.column_stack(columns)


def _cluster(points: Array) -> Array:
    from scipy.cluster.hierarchy import fcluster, linkage

    points, point_of_row = np.unique(points, axis=0, return_inverse=True)
    clusters, cluster_count = np.zeros(len(points), dtype=np.int64), 0
    for block in _split_blocks(points, np.arange(len(points))):
        if len(block) > 1:
            merges = linkage(points[block], "average")
            merges[:, 2] = np.arange(len(merges))  # so that tied distances can be cut between
            wanted = -(-len(block) // _ROWS_PER_CLUSTER)
            height = len(block) - wanted - 0.5
            clusters[block] = cluster_count + fcluster(merges, height, "distance")
            cluster_count += wanted
    return clusters[point_of_row.ravel()]


def _split_blocks(points: Array, rows: Array) -> Iterator[Array]:
    """Halve the rows along the column that varies most, until each block is small enough."""
    if len(rows) <= _LARGEST_BLOCK:
        yield rows
        return
    widest = points[rows, points[rows].var(axis=0).argmax()]
    is_low = widest <= widest.mean()  # which keeps a nominal value together
    if is_low.all() or not is_low.any():
        is_low = np.arange(len(rows)) < len(rows) // 2
    for half in (rows[is_low], rows[~is_low]):
        yield from _split_blocks(points, half)
