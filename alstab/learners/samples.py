"""Lets a user's learner work on DataFrames, and takes back the tree in whichever form it gives."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from alstab.arrays import Array
from alstab.data.frames import cells_frame, spelled
from alstab.errors import AlstabError, listing
from alstab.learners.reshaping import weighed
from alstab.learners.settings import Settings
from alstab.trees.coding import CodedTable
from alstab.trees.grower import Given
from alstab.trees.nested import from_dict, to_dict
from alstab.trees.portable import transplant
from alstab.trees.scikit import from_one_hot
from alstab.trees.tree import Tree


class Sample(NamedTuple):
    """All that a learner may know. Nominal columns are categoricals, and NaN is unknown."""

    X: pd.DataFrame
    y: Array  # the name of each row's class
    weights: Array  # a row that a bootstrap drew twice has the weight 2
    pool: pd.DataFrame  # rows that have no label yet; often there are none
    previous: dict[str, Any] | None  # the run's last tree, in the form of `to_dict`
    seed: int  # for every random choice
    settings: Settings
    groups: Array | None = None  # each row's group or period, if rows are not independent


class SampleGrower:
    def __init__(
        self, name: str, grow: Callable[[Sample], Any], table: CodedTable, settings: Settings
    ) -> None:
        self.data = table.coded
        self._name, self._grow = name, grow
        self._table = table
        self._settings = settings

    def fit(self, rows: Array, repeats: Array | None = None, **given: Unpack[Given]) -> Tree:
        data, cells, attributes, classes, splitter = self._table[:5]
        weights = np.ones(len(rows)) if repeats is None else repeats.astype(np.float64)
        rows, weights = rows[weights > 0], weights[weights > 0]
        previous = given.get("previous")
        grown = self._grow(
            Sample(
                X=cells_frame(cells[rows], attributes),
                y=np.array(classes, dtype=object)[data.labels[rows]],
                weights=weights.copy(),
                pool=cells_frame(cells[given.get("pool", rows[:0])], attributes),
                previous=None if previous is None else to_dict(previous, self._table),
                seed=given.get("seed", 0) % 2**32,
                settings=self._settings,
                groups=splitter.of(rows).units,
            )
        )
        if hasattr(grown, "tree_") and hasattr(grown, "classes_"):
            return self._from_scikit_learn(grown)
        nested = grown.to_dict() if hasattr(grown, "to_dict") else grown
        if not isinstance(nested, Mapping):
            raise AlstabError(
                f"The learner {self._name!r} gave a {type(grown).__name__}. Its `grow` "
                "must return a fitted tree, or nested dictionaries as `to_dict()` gives them."
            )
        # A C45Classifier's thresholds are in single precision, and those of our own trees are not.
        is_exact = getattr(getattr(grown, "_scheme", None), "is_exact", False)
        table = self._table if is_exact else self._table.in_single_precision()
        tree = transplant(from_dict(nested, attributes, classes), table)
        return weighed(tree, data, rows, weights)

    def _from_scikit_learn(self, fitted: Any) -> Tree:
        meanings = {
            name if values is None else f"{name}_{value}": (
                position,
                -1 if values is None else code,
            )
            for position, (name, values) in enumerate(self._table.attributes)
            for code, value in enumerate(values or [""])
        }
        names = list(getattr(fitted, "feature_names_in_", ["its columns, which have no names"]))
        if strange := [name for name in names if name not in meanings]:
            raise AlstabError(
                f"The tree of the learner {self._name!r} uses {listing(strange)}. Fit it "
                "on `sample.X`, or on `pandas.get_dummies(sample.X)` if a column is nominal."
            )
        classes = [spelled(name) for name in fitted.classes_]
        return from_one_hot(fitted, [meanings[name] for name in names], classes, self._table)
