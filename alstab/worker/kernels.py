"""Compiles the kernels that some units will use, and no others."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from alstab import registry
from alstab.kernels.predicting import probabilities
from alstab.kernels.regions import outline
from alstab.kernels.warming import tiny_table, try_c45, warm_up
from alstab.learners.finding import find_learner
from alstab.learners.settings import Settings
from alstab.plugins.finding import origin_of
from alstab.sampling.sampler import Sampler
from alstab.studies.classifiers.classifier import Classifier
from alstab.worker.units import Unit

_C45 = registry.PAPER_LEARNERS
_loaded: set[str] = set()


def load_kernels(units: Sequence[Unit], announce: Callable[[str], None] | None = None) -> None:
    load({name for unit in units for name in _learners_of(unit)}, announce)


def load(learners: Iterable[str], announce: Callable[[str], None] | None = None) -> None:
    """A user's learner is not tried out, since it need not work on a made-up table."""
    if wanted := sorted(set(learners) & registry.LEARNERS.keys() - _loaded):
        warm_up(announce, partial(_try, wanted))
        _loaded.update(wanted)


def _learners_of(unit: Unit) -> list[str]:
    if isinstance(unit.method, Classifier):
        return [unit.method.learner_name]
    # A sampler's committee may be of C4.5's trees, whatever the learner.
    learner = origin_of(unit.learner).source
    has_committee = isinstance(unit.method, Sampler) and learner != "cart"
    return [learner, _C45[0]] if has_committee else [learner]


def _try(learners: list[str]) -> None:
    table = tiny_table()
    rows = np.arange(len(table.cells))
    for name in learners:
        if name in _C45:
            try_c45()
            continue
        grower = find_learner(name).on(table, Settings())
        tree = grower.fit(rows, pool=rows, previous=grower.fit(rows))
        probabilities(tree, table.coded, rows)
        outline(tree, table.coded)
