"""The folds of 10-fold and of 5x2 cross-validation."""

from typing import NamedTuple

from alstab.arrays import Array
from alstab.data.splitter import Splitter
from alstab.studies.seeds import stream


class Fold(NamedTuple):
    scheme: str
    repetition: int
    fold: int

    def divide(
        self, splitter: Splitter, labels: Array, seed: int, *purpose: str | int
    ) -> tuple[Array, Array]:
        """Marks the rows to learn from, and those to predict."""
        rng = stream(seed, *purpose, "folds", self.scheme, self.repetition)
        folds = splitter.folds(labels, _FOLD_COUNTS[self.scheme], rng)
        return splitter.teaches(folds, self.fold - 1), folds == self.fold - 1


_FOLD_COUNTS = {"10-fold": 10, "5x2": 2}
FOLDS = [Fold("10-fold", 1, fold) for fold in range(1, 11)] + [
    Fold("5x2", repetition, fold) for repetition in range(1, 6) for fold in (1, 2)
]
