"""Checks every tree against its regions."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alstab.trees.conditions import NO_CLASS
from alstab.warehouse.rows import Connection
from alstab.warehouse.sql import statement
from alstab.warehouse.upkeep.checking.problem import Problem

_REGIONS_PER_READ = 100_000
_BITMAPS_KEPT = 256

_Array = NDArray[Any]


def _bits(bitmap: bytes) -> _Array:
    return np.unpackbits(np.frombuffer(bitmap, np.uint8))


class _Regions:
    """The regions of some runs, and the evaluation examples in each."""

    def __init__(self, connection: Connection, runs: str) -> None:
        table = connection.sql(
            "select region_id, class_code, support, cover::blob as cover, members"
            f" from stored_regions where {runs} order by region_id"
        ).to_arrow_table()
        self.ids, self.classes, self.supports = (table[index].to_numpy() for index in range(3))
        self.is_used = np.zeros(len(table), dtype=bool)
        covers = table["cover"].to_pylist()
        members = table["members"].combine_chunks()
        listed, starts = members.values.to_numpy(False), members.offsets.to_pylist()

        @lru_cache(_BITMAPS_KEPT)
        def covered(index: int) -> _Array:
            return np.flatnonzero(_bits(covers[index]))

        self.examples: Callable[[int], _Array] = lambda index: (
            listed[starts[index] : starts[index + 1]] if covers[index] is None else covered(index)
        )


def regions_and_predictions(connection: Connection) -> Iterator[Problem]:
    """Find trees whose regions do not partition the examples, or mispredict them.

    NumPy does this in time that grows with the examples. In SQL it would take a bitmap per leaf.
    """
    for series_id, first, last, example_count in connection.execute(
        statement("pieces_of_series", regions=_REGIONS_PER_READ)
    ).fetchall():
        runs = f"series_id = {series_id} and run between {first} and {last}"
        regions = _Regions(connection, runs)
        for tree_id, *tree in connection.execute(
            "select tree_id, region_ids, len(list_filter(node_attributes, lambda a: a = -1)),"
            f" predicted::blob[], unrouted::blob from stored_trees where {runs}"
            " and len(node_attributes) > 0 order by tree_id"
        ).fetchall():
            if fault := _tree_fault(regions, example_count, *tree):
                yield Problem(f"tree {tree_id} {fault}", series_id)
        if unused := regions.ids[~regions.is_used].tolist():
            yield Problem(f"region {unused[0]} belongs to no tree", series_id, len(unused))


def _tree_fault(
    regions: _Regions,
    example_count: int,
    region_ids: list[int],
    leaf_count: int,
    planes: list[bytes],
    unrouted: bytes | None,
) -> str | None:
    wanted = np.array(region_ids, dtype=np.int64)
    leaves = np.searchsorted(regions.ids, wanted)
    leaves = leaves[leaves < len(regions.ids)]
    regions.is_used[leaves] = True
    if not 0 < len(leaves) == leaf_count or not np.array_equal(regions.ids[leaves], wanted):
        return "has a leaf with no region"
    parts = [regions.examples(leaf) for leaf in leaves.tolist()]
    supports = [len(part) for part in parts]
    if supports != regions.supports[leaves].tolist():
        return "has a region whose support is not the number of its examples"
    routed = np.concatenate(parts)
    placed = routed if unrouted is None else np.append(routed, np.flatnonzero(_bits(unrouted)))
    if not _is_each_once(placed, example_count):
        return "has regions that do not partition the evaluation set"
    # An example that meets an unknown value has no region to agree with.
    classes = np.repeat(regions.classes[leaves], supports)
    routed, classes = routed[classes != NO_CLASS], classes[classes != NO_CLASS]
    for plane in planes:
        if len(plane) != (example_count + 7) // 8:
            return "has predictions for another evaluation set"
        if (_bits(plane).take(routed) != classes & 1).any():
            return "predicts another class than its region for an example"
        classes >>= 1
    return "lacks some of its predictions" if classes.any() or not planes else None


def _is_each_once(places: _Array, count: int) -> bool:
    if len(places) != count or not 0 <= places.min() <= places.max() < count:
        return False
    is_seen = np.zeros(count, dtype=bool)
    is_seen[places] = True
    return bool(is_seen.all())
