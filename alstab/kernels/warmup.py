"""Compiles kernels ahead of the work, once, however many processes ask."""

import os
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress

import numpy as np
from filelock import FileLock
from numba.core import event

from alstab.data.dataset import Attribute
from alstab.kernels.c45.grower import C45
from alstab.kernels.committees import Member, count_votes
from alstab.kernels.compiling import CACHE_ROOT
from alstab.kernels.regions import outline_tree
from alstab.trees.coding import CodedTable, encode_table
from alstab.trees.options import TreeOptions

COMPILING = "Compiling the learner. This happens once, and takes about half a minute."

# Numba caches each installation apart, so none need wait for another.
_LOCK = CACHE_ROOT / f"compiling-{zlib.crc32(os.fsencode(__file__)):08x}.lock"


class _FirstCompile(event.Listener):  # type: ignore[misc]
    """Calls `announce` when Numba first starts to compile."""

    def __init__(self, announce: Callable[[str], None] | None) -> None:
        self._announce = announce

    def on_start(self, _event: object) -> None:
        if self._announce:
            self._announce(COMPILING)
            self._announce = None

    def on_end(self, _event: object) -> None:
        pass


def tiny_table() -> CodedTable:
    """Return a table that reaches every kernel: two classes, both kinds of column, an unknown."""
    rows = np.arange(12)
    cells = np.column_stack([np.where(rows == 11, np.nan, rows), rows % 3])
    attributes = Attribute("x"), Attribute("kind", ("a", "b", "c"))
    return CodedTable(
        encode_table(cells, attributes, rows // 6, 2), cells, attributes, ("no", "yes")
    )


def try_c45() -> None:
    """Use the kernels that a study of C4.5 needs."""
    data = tiny_table().coded
    rows = np.arange(len(data.labels))
    tree = C45(data, TreeOptions()).fit(rows)
    count_votes([Member(tree)], data, rows)
    count_votes([Member(tree)], data._replace(codes=data.codes.astype(np.uint8)), rows)
    outline_tree(tree, data)


def warm_up(
    announce: Callable[[str], None] | None = None, trial: Callable[[], object] = try_c45
) -> None:
    """Load the kernels that `trial` uses, and call `announce` if they have to be compiled."""
    with ExitStack() as stack:
        with suppress(OSError):  # with nowhere to cache, there is nothing to wait for
            stack.enter_context(FileLock(_LOCK))
        stack.enter_context(event.install_listener("numba:compile", _FirstCompile(announce)))
        trial()
