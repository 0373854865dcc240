"""Compiles every kernel ahead of the work, once, however many processes ask."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock
from numba.core import event

from alstab.data.dataset import Attribute
from alstab.trees.c45 import C45
from alstab.trees.coding import code
from alstab.trees.committees import Member, count_votes
from alstab.trees.compiling import CACHE_FOLDER
from alstab.trees.options import TreeOptions
from alstab.trees.regions import outline

COMPILING = "Compiling the learner. This happens once, and takes about half a minute."


class _FirstCompile(event.Listener):  # type: ignore[misc]
    def __init__(self, announce: Callable[[str], None] | None) -> None:
        self._announce = announce

    def on_start(self, _event: object) -> None:
        if self._announce:
            self._announce(COMPILING)
            self._announce = None

    def on_end(self, _event: object) -> None:
        pass


def warm_up(announce: Callable[[str], None] | None = None) -> None:
    """Load the kernels. `announce` hears of it if they have to be compiled."""
    with ExitStack() as stack:
        with suppress(OSError):  # with nowhere to cache, there is nothing to wait for
            stack.enter_context(FileLock(Path(CACHE_FOLDER) / "compiling.lock"))
        stack.enter_context(event.install_listener("numba:compile", _FirstCompile(announce)))
        rows = np.arange(9)
        cells = np.where(rows == 8, np.nan, rows).reshape(-1, 1)
        data = code(cells, [Attribute("x")], rows // 5, class_count=2)
        tree = C45(data, TreeOptions()).fit(rows)
        count_votes([Member(tree)], data, rows)
        outline(tree, data)
