"""Compiles the kernels of the learners that are about to be used, and no others."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from alstab import registry
from alstab.kernels.predict import probabilities
from alstab.kernels.regions import outline_tree
from alstab.kernels.warmup import tiny_table, try_c45, warm_up
from alstab.learners.builtin import find_learner
from alstab.learners.settings import Settings

_loaded: set[str] = set()


def load_kernels(learners: Iterable[str], announce: Callable[[str], None] | None = None) -> None:
    """Load the named learners' kernels, and call `announce` first if any has to be compiled.

    A user's own learner is skipped, since it need not work on a made-up table.
    """
    if wanted := sorted(set(learners) & registry.LEARNERS.keys() - _loaded):
        warm_up(announce, partial(_grow_tiny_trees, wanted))
        _loaded.update(wanted)


def _grow_tiny_trees(learners: list[str]) -> None:
    table = tiny_table()
    rows = np.arange(len(table.cells))
    for name in learners:
        if name in registry.PAPER_LEARNERS:
            try_c45()
            continue
        grower = find_learner(name).on(table, Settings())
        tree = grower.fit(rows, pool=rows, previous=grower.fit(rows))
        probabilities(tree, table.coded, rows)
        outline_tree(tree, table.coded)
