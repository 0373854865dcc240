"""The folds of 10-fold and of 5x2 cross-validation, and those that go forward in time."""

from typing import Any, NamedTuple

from alstab.arrays import Array
from alstab.data.dataset import Dataset
from alstab.data.splitter import Splitter
from alstab.errors import AlstabError
from alstab.studies.seeds import stream
from alstab.text import counted


class Fold(NamedTuple):
    """One fold of one repetition of a scheme of cross-validation. Both count from 1."""

    scheme: str
    repetition: int
    fold: int
    out_of: int = 10  # folds in its repetition

    @property
    def stored(self) -> dict[str, Any]:
        return {"scheme": self.scheme, "repetition": self.repetition, "fold": self.fold}

    def masks(
        self, splitter: Splitter, labels: Array, seed: int, *purpose: str | int
    ) -> tuple[Array, Array]:
        """Return two masks of the rows: those to learn from, and those to predict."""
        rng = stream(seed, *purpose, "folds", self.scheme, self.repetition)
        count = int(min(self.out_of, splitter.most_folds()))
        is_test = splitter.folds(labels, count, rng) == self.fold - 1
        return splitter.teaches(is_test), is_test


FOLDS = [Fold("10-fold", 1, fold) for fold in range(1, 11)] + [
    Fold("5x2", repetition, fold, 2) for repetition in range(1, 6) for fold in (1, 2)
]


def folds_for(
    dataset: Dataset, splitter: Splitter, count: int | None = None, repeats: int = 1
) -> list[Fold]:
    """Return a study's folds: 10-fold and 5x2 unless there is a `count`.

    Folds that go forward in time cannot be repeated.
    """
    if splitter.times is not None:
        count = require_folds(dataset, splitter, 1, count or 10)
        return [Fold("forward", 1, fold, count) for fold in range(1, count + 1)]
    require_folds(dataset, splitter, count or 10)
    if count is None:
        return FOLDS
    if (rows := int((dataset.labels >= 0).sum())) < count:
        raise AlstabError(
            f"{dataset.name} has {rows:,} labelled rows, too few for --folds {count}."
        )
    return [
        Fold(f"{count}-fold", repetition + 1, fold + 1, count)
        for repetition in range(repeats)
        for fold in range(count)
    ]


def require_folds(dataset: Dataset, splitter: Splitter, fewest: int, most: int = 10) -> int:
    """Return how many folds the labelled rows allow, up to `most`, or refuse under `fewest`.

    `splitter` must be the one for those rows.
    """
    if (count := splitter.most_folds()) >= fewest:
        return int(min(count, most))
    role, column, extra = "group", dataset.group_column, 0
    if splitter.times is not None:
        role, column, extra = "time", dataset.time_column, 1
    raise AlstabError(
        f"The rows of {dataset.name} have {counted(int(count) + extra, 'value')} of {column!r}, "
        f"and this needs {fewest + extra}. Add rows, or give --{role} a column with more values."
    )
