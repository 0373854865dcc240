"""A dataset as a study of single trees sees it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.splitter import Splitter
from alstab.trees.coding import Coded, CodedTable, code

_FEWEST_VALUES = 20  # of fewer, none can be called an outlier


@dataclass(frozen=True, eq=False)
class Problem:
    """Some rows and attributes of a dataset. Inside a study, a row is an index into `examples`."""

    dataset: Dataset
    examples: Array  # (rows,): their numbers in the dataset
    attributes: Array  # their positions in the dataset
    classes: tuple[str, ...]
    labels: Array  # (rows,): indexes into `classes`, or UNLABELLED

    @classmethod
    def of(cls, dataset: Dataset, examples: Array, attributes: Array) -> "Problem":
        """Set the positive classes, if any, against the rest. Drop classes that do not occur."""
        labels = dataset.labels[examples]
        occurring = np.unique(labels[labels != UNLABELLED])
        groups = [[code] for code in occurring]
        if dataset.positive:
            is_positive = np.isin(np.array(dataset.classes)[occurring], dataset.positive)
            groups = [list(part) for part in (occurring[~is_positive], occurring[is_positive])]
        names = ["|".join(dataset.classes[code] for code in group) for group in groups]
        if dataset.positive and len(groups[0]) > 1:
            names[0] = "rest" if names[1] == "other" else "other"
        new_codes = np.full(len(dataset.classes) + 1, UNLABELLED)  # the last serves UNLABELLED
        for new_code, group in enumerate(filter(None, groups)):
            new_codes[group] = new_code
        classes = tuple(name for name, group in zip(names, groups, strict=True) if group)
        return cls(dataset, examples, attributes, classes, new_codes[labels])

    @classmethod
    def whole(cls, dataset: Dataset) -> "Problem":
        """Return the problem of all a dataset's rows and attributes."""
        return cls.of(dataset, np.arange(len(dataset)), np.arange(len(dataset.attributes)))

    @cached_property
    def cells(self) -> Array:
        return self.dataset.cells[self.examples].take(self.attributes, axis=1)

    @cached_property
    def splitter(self) -> Splitter:
        return self.dataset.splitter.take(self.examples)

    @property
    def positive(self) -> int:
        """The code of the positive class of two: the one that is named so, or else the rarer."""
        sizes = np.bincount(self.labels[self.labels != UNLABELLED], minlength=2)
        return int(bool(self.dataset.positive) or sizes[1] <= sizes[0])

    @property
    def coded(self) -> Coded:
        return self.table.coded

    @cached_property
    def table(self) -> CodedTable:
        attributes = [self.dataset.attributes[position] for position in self.attributes]
        coded = code(self.cells, attributes, self.labels, len(self.classes))
        named = attributes, self.classes, self.splitter, self.positive, self.dataset.ordered
        return CodedTable(coded, self.cells, *named)

    def spans(self, *, with_outliers: bool = False) -> Array:
        """Return the range of each column of the dataset, over these rows' finite values."""
        columns = (own[np.isfinite(own)] for own in self.dataset.cells[self.examples].T)
        with np.errstate(over="ignore", invalid="ignore"):
            spans = [
                np.ptp(own if with_outliers else _without_outliers(own)) if len(own) else 0.0
                for own in columns
            ]
        return np.clip(spans, 0, np.finfo(np.float64).max)


def _without_outliers(values: Array) -> Array:
    """Drop the values that lie beyond the middle 98% by over a quarter of that part's range."""
    for trimmed in (math.ceil(len(values) / 100), 1) if len(values) >= _FEWEST_VALUES else ():
        low, high = np.partition(values, [trimmed, -trimmed - 1])[[trimmed, -trimmed - 1]]
        if reach := (high - low) / 4:
            inside: Array = values[(values >= low - reach) & (values <= high + reach)]
            return inside
    return values
