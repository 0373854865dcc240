"""A dataset as a study sees it: its rows and classes, its random streams and its folds."""

import hashlib
import json
import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.splitter import Splitter
from alstab.errors import AlstabError
from alstab.text import counted
from alstab.trees.coding import Coded, CodedTable, encode_table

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
    def has_unknown(self) -> Array:
        """(attributes,): whether any of the rows lacks a value."""
        return np.asarray(np.isnan(self.cells).any(axis=0))

    @cached_property
    def splitter(self) -> Splitter:
        return self.dataset.splitter.take(self.examples)

    @property
    def positive(self) -> int:
        return positive_code(self.dataset, self.classes, self.labels)

    @property
    def coded(self) -> Coded:
        return self.table.coded

    @cached_property
    def table(self) -> CodedTable:
        attributes = [self.dataset.attributes[position] for position in self.attributes]
        coded = encode_table(self.cells, attributes, self.labels, len(self.classes))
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


def positive_code(dataset: Dataset, classes: tuple[str, ...], labels: Array) -> int:
    """Return the code of the positive one of two `classes`: the one so named, or else the rarer."""
    if dataset.positive:
        return int(classes[:1] != dataset.positive)
    sizes = np.bincount(labels[labels != UNLABELLED], minlength=2)
    return int(sizes[1] <= sizes[0])


def _without_outliers(values: Array) -> Array:
    """Drop the values that lie beyond the middle 98% by over a quarter of that part's range."""
    for trimmed in (math.ceil(len(values) / 100), 1) if len(values) >= _FEWEST_VALUES else ():
        low, high = np.partition(values, [trimmed, -trimmed - 1])[[trimmed, -trimmed - 1]]
        if reach := (high - low) / 4:
            inside: Array = values[(values >= low - reach) & (values <= high + reach)]
            return inside
    return values


def random_stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """Return a generator that is seeded by a hash of the seed and of its `purpose`."""
    key = hashlib.sha256(json.dumps([seed, *purpose]).encode()).digest()
    return np.random.Generator(np.random.PCG64(int.from_bytes(key, "big")))


class Fold(NamedTuple):
    """One fold of one repetition of a scheme of cross-validation. Both count from 1."""

    scheme: str
    repetition: int
    fold: int
    out_of: int  # folds in its repetition

    @property
    def stored(self) -> dict[str, Any]:
        return {"scheme": self.scheme, "repetition": self.repetition, "fold": self.fold}

    def masks(
        self, splitter: Splitter, labels: Array, seed: int, *purpose: str | int
    ) -> tuple[Array, Array]:
        """Return two masks of the rows: those to learn from, and those to predict."""
        rng = random_stream(seed, *purpose, "folds", self.scheme, self.repetition)
        count = int(min(self.out_of, splitter.max_folds()))
        is_test = splitter.folds(labels, count, rng) == self.fold - 1
        return splitter.train_mask(is_test), is_test


def _folds(scheme: str, count: int, repeats: int = 1) -> list[Fold]:
    places = product(range(1, repeats + 1), range(1, count + 1))
    return [Fold(scheme, repetition, fold, count) for repetition, fold in places]


FOLDS = _folds("10-fold", 10) + _folds("5x2", 2, repeats=5)


def folds_for(
    dataset: Dataset, splitter: Splitter, count: int | None = None, repeats: int = 1
) -> list[Fold]:
    """Return a study's folds: 10-fold and 5x2 unless there is a `count`.

    Folds that go forward in time cannot be repeated.
    """
    if splitter.times is not None:
        return _folds("forward", require_folds(dataset, splitter, 1, count or 10))
    require_folds(dataset, splitter, count or 10)
    if count is None:
        return FOLDS
    if (rows := int((dataset.labels >= 0).sum())) < count:
        raise AlstabError(
            f"{dataset.name} has {rows:,} labelled rows, too few for --folds {count}."
        )
    return _folds(f"{count}-fold", count, repeats)


def require_folds(dataset: Dataset, splitter: Splitter, fewest: int, most: int = 10) -> int:
    """Return how many folds the labelled rows allow, up to `most`, or refuse under `fewest`.

    `splitter` must be the one for those rows.
    """
    if (count := splitter.max_folds()) >= fewest:
        return int(min(count, most))
    role, column, extra = "group", dataset.group_column, 0
    if splitter.times is not None:
        role, column, extra = "time", dataset.time_column, 1
    raise AlstabError(
        f"The rows of {dataset.name} have {counted(int(count) + extra, 'value')} of {column!r}, "
        f"and this needs {fewest + extra}. Add rows, or give --{role} a column with more values."
    )
