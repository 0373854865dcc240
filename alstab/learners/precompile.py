"""Compiles the kernels of the learners that are about to be used, once for all processes."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
from filelock import FileLock
from numba.core import event

from alstab import registry
from alstab.data.dataset import Attribute
from alstab.kernels.committees import Member, count_votes
from alstab.kernels.compiling import CACHE_ROOT
from alstab.kernels.regions import outline_tree
from alstab.learners.builtin import find_learner
from alstab.learners.settings import Settings
from alstab.trees.coding import CodedTable, encode_table

COMPILING = "Compiling the learner. This happens once, and takes about half a minute."

# Numba caches each installation apart, so none need wait for another.
_LOCK = CACHE_ROOT / f"compiling-{zlib.crc32(os.fsencode(__file__)):08x}.lock"

_loaded: set[str] = set()


def load_kernels(learners: Iterable[str], announce: Callable[[str], None] | None = None) -> None:
    """Load the named learners' kernels, and call `announce` first if any has to be compiled.

    A user's own learner is skipped, since it need not work on a made-up table.
    """
    if wanted := sorted(set(learners) & registry.LEARNERS.keys() - _loaded):
        with compile_lock(announce):
            for name in wanted:
                _use_kernels(name)
        _loaded.update(wanted)


@contextmanager
def compile_lock(announce: Callable[[str], None] | None) -> Iterator[None]:
    """Make other processes wait, and call `announce` once if Numba starts to compile."""
    with ExitStack() as stack:
        with suppress(OSError):  # with nowhere to cache, there is nothing to wait for
            stack.enter_context(FileLock(_LOCK))
        stack.enter_context(event.install_listener("numba:compile", _FirstCompile(announce)))
        yield


class _FirstCompile(event.Listener):  # type: ignore[misc]
    def __init__(self, announce: Callable[[str], None] | None) -> None:
        self._announce = announce

    def on_start(self, _event: object) -> None:
        if self._announce:
            self._announce(COMPILING)
            self._announce = None

    def on_end(self, _event: object) -> None:
        pass


def _use_kernels(learner: str) -> None:
    """Use a learner on a tiny table with two classes, both kinds of column and an unknown value."""
    rows = np.arange(12)
    cells = np.column_stack([np.where(rows == 11, np.nan, rows), rows % 3])
    attributes = Attribute("x"), Attribute("kind", ("a", "b", "c"))
    data = encode_table(cells, attributes, rows // 6, 2)
    table = CodedTable(data, cells, attributes, ("no", "yes"))
    grower = find_learner(learner).on(table, Settings())
    tree = grower.fit(rows, pool=rows, previous=grower.fit(rows))
    outline_tree(tree, data)
    count_votes([Member(tree)], data, rows)
    if learner in registry.PAPER_LEARNERS:  # a committee's rows may be packed into bytes
        count_votes([Member(tree)], data._replace(codes=data.codes.astype(np.uint8)), rows)
