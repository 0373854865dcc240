"""Sets a learner to work, with the settings that apply to all learners alike."""

from typing import Unpack

import numpy as np

from alstab.arrays import Array
from alstab.errors import AlstabError
from alstab.learners.learner import Learner
from alstab.learners.reshaping import cut_back
from alstab.learners.settings import Settings
from alstab.plugins.finding import settings_for
from alstab.trees.coding import CodedTable
from alstab.trees.grower import Given, Grower
from alstab.trees.tree import Tree


def class_refusal(learner: Learner, dataset: str, class_count: int) -> str | None:
    """Why a learner cannot take a dataset, if it cannot."""
    if learner.takes(class_count):
        return None
    return (
        f"{dataset} has {class_count} classes and {learner.name} takes {learner.max_classes}. "
        "To set a class against the rest, pass --positive CLASS with a new --name."
    )


def grower_of(learner: Learner, table: CodedTable, settings: Settings) -> Grower:
    if refusal := class_refusal(learner, "The table", len(table.classes)):
        raise AlstabError(refusal)
    settings = settings_for(learner, settings)
    return _adjusted(learner.on(table, settings), settings)


def committee_of(learner: Learner, table: CodedTable, settings: Settings) -> Grower | None:
    """What grows a sampler's trees, if not the learner itself."""
    settings = settings_for(learner, settings)
    other = learner.committee(table, settings)
    return other and _adjusted(other, settings)


def balanced(labels: Array, weights: Array) -> Array:
    """The weights, scaled so that each class has the same share of their sum."""
    by_class = np.bincount(labels, weights)
    scales = np.divide(weights.sum(), by_class, out=np.zeros_like(by_class), where=by_class > 0)
    result: Array = weights * scales[labels] / np.count_nonzero(by_class)
    return result


def _adjusted(grower: Grower, settings: Settings) -> Grower:
    return _Adjusted(grower, settings) if settings.balance or settings.max_leaves else grower


class _Adjusted:
    def __init__(self, grower: Grower, settings: Settings) -> None:
        self.data = grower.data
        self._grower = grower
        self._settings = settings

    def fit(self, rows: Array, repeats: Array | None = None, **given: Unpack[Given]) -> Tree:
        if self._settings.balance:
            weights = np.ones(len(rows)) if repeats is None else repeats
            repeats = balanced(self.data.labels[rows], weights)
        tree = self._grower.fit(rows, repeats, **given)
        most = self._settings.max_leaves
        return tree if most is None else cut_back(tree, most)
