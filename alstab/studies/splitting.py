"""The folds of 10-fold and of 5x2 cross-validation, and those that go forward in time."""

from typing import NamedTuple

from alstab.arrays import Array
from alstab.data.dataset import Dataset
from alstab.data.splitter import Splitter
from alstab.errors import AlstabError
from alstab.studies.seeds import stream
from alstab.text import counted


class Fold(NamedTuple):
    scheme: str
    repetition: int
    fold: int

    def divide(
        self, splitter: Splitter, labels: Array, seed: int, *purpose: str | int
    ) -> tuple[Array, Array]:
        """Marks the rows to learn from, and those to predict."""
        rng = stream(seed, *purpose, "folds", self.scheme, self.repetition)
        count = int(min(_FOLD_COUNTS[self.scheme], splitter.most_folds()))
        is_held = splitter.folds(labels, count, rng) == self.fold - 1
        return splitter.teaches(is_held), is_held


_FOLD_COUNTS = {"10-fold": 10, "5x2": 2, "forward": 10}
FOLDS = [Fold("10-fold", 1, fold) for fold in range(1, 11)] + [
    Fold("5x2", repetition, fold) for repetition in range(1, 6) for fold in (1, 2)
]


def folds_for(dataset: Dataset, splitter: Splitter) -> list[Fold]:
    if splitter.times is None:
        require_folds(dataset, splitter, _FOLD_COUNTS["10-fold"])
        return FOLDS
    count = require_folds(dataset, splitter, 1, _FOLD_COUNTS["forward"])
    return [Fold("forward", 1, fold) for fold in range(1, count + 1)]


def require_folds(dataset: Dataset, splitter: Splitter, fewest: int, most: int = 10) -> int:
    """How many folds its labelled rows allow. The splitter is theirs."""
    if (count := splitter.most_folds()) >= fewest:
        return int(min(count, most))
    role, column, extra = "group", dataset.group_column, 0
    if splitter.times is not None:
        role, column, extra = "time", dataset.time_column, 1
    raise AlstabError(
        f"The rows of {dataset.name} have {counted(int(count) + extra, 'value')} of {column!r}, "
        f"and this needs {fewest + extra}. Add rows, or give --{role} a column with more values."
    )
