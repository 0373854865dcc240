"""Lays rows out for the quick search."""

import numpy as np

from alstab.arrays import Array
from alstab.kernels.c45.candidates import SMALLEST_GAP
from alstab.kernels.c45.pair_memory import HALF_BITS, ITEM, Pairs
from alstab.kernels.c45.workspace import CUT, HOME, Workspace
from alstab.trees.coding import Coded

_MOST_TABLED_CODES = 128
_SAVED_TABLES = 64
_MOST_ITEMS = 1 << 24  # 400 MB with their order


def _allocate(order: Array, table_width: int) -> Pairs:
    list_count, row_count = order.shape
    return Pairs(
        tables=np.empty((1 + _SAVED_TABLES, table_width), np.int64),
        order=order,
        lists=np.empty((2, list_count, row_count + 1), ITEM),
        branch_of_row=np.empty(row_count, np.uint8),
        sums=np.empty(row_count + _MOST_TABLED_CODES, np.int64),
        places=np.empty(row_count + _MOST_TABLED_CODES, np.uint32),
        cuts=np.empty(row_count + _MOST_TABLED_CODES, CUT),
    )


NO_PAIRS = _allocate(np.empty((0, 0), np.uint64), 0)


class Layout:
    """Which attributes of a dataset get tables, and which get lists."""

    def __init__(self, data: Coded) -> None:
        code_counts = np.diff(data.first_level)
        is_tabled = code_counts <= _MOST_TABLED_CODES
        # A table takes every two codes to have a cut between them.
        is_close = data.levels[:-1] >= data.levels[1:].astype(np.float64) - SMALLEST_GAP
        is_tabled[data.first_level.searchsorted(np.flatnonzero(is_close), "right") - 1] = False
        widths = code_counts * is_tabled
        self._tabled, self._listed = np.flatnonzero(is_tabled), np.flatnonzero(~is_tabled)
        self._width = int(widths.sum())
        self._homes = np.empty(len(widths), HOME)
        self._homes["table"] = np.where(is_tabled, np.cumsum(widths) - widths, -1)
        self._homes["place"] = np.where(is_tabled, is_tabled.cumsum(), (~is_tabled).cumsum()) - 1
        self._starts = self._homes["table"][is_tabled].astype(np.uint16)
        self._data = data
        self._suits = (
            data.class_count == 2
            and not data.has_unknown
            and not data.is_nominal[self._listed].any()
            and self._width <= np.iinfo(np.uint16).max
        )

    def takes(self, row_count: int) -> bool:
        return self._suits and row_count * len(self._listed) <= _MOST_ITEMS

    def of_rows(self, rows: Array, work: Workspace) -> tuple[Coded, Workspace, Pairs]:
        """What `build` needs for these rows, which it then knows by their places."""
        codes = self._data.codes.take(rows, axis=0)
        tabled = codes.take(self._tabled, axis=1) if len(self._listed) else codes
        cells = tabled.astype(np.uint16)
        cells += self._starts
        order = np.left_shift(codes.T[self._listed], HALF_BITS, dtype=np.uint64, order="C")
        order |= np.arange(len(rows), dtype=np.uint64)
        order.sort(axis=1)
        return (
            self._data._replace(codes=codes, labels=self._data.labels.take(rows)),
            work._replace(homes=self._homes, cells=cells),
            _allocate(order, self._width),
        )
