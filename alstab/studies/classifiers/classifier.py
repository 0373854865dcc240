"""The interface of a classifier, and what it is given."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from numpy.random import Generator

from alstab.arrays import Array
from alstab.data.dataset import Dataset
from alstab.plugins.finding import settings_for
from alstab.studies.settings import CrossValidationSettings
from alstab.trees.coding import CodedTable, code


@dataclass(eq=False)
class Task:
    """A dataset with all its declared classes, and the study's settings."""

    dataset: Dataset
    settings: CrossValidationSettings

    @cached_property
    def table(self) -> CodedTable:
        dataset = self.dataset
        coded = code(dataset.cells, dataset.attributes, dataset.labels, len(dataset.classes))
        named = dataset.attributes, dataset.classes
        return CodedTable(coded, dataset.cells, *named, dataset.splitter, ordered=dataset.ordered)


class Predictions(NamedTuple):
    classes: Array  # as codes
    probabilities: Array | None  # (rows, classes)
    are_scores: bool = False  # they only rank the rows, as a decision function does


class Classifier(ABC):
    name: str
    learner_name = ""  # whose kernels it needs
    max_classes: int | None = None
    # Of the settings balance, max_leaves and prefer, which are not for every classifier.
    heeds: tuple[str, ...] = ()

    @property
    def stream(self) -> tuple[str, ...]:
        """What its random numbers are drawn for."""
        return "classifier", self.name

    def settings(self, task: Task) -> CrossValidationSettings:
        return settings_for(self, task.settings)

    @abstractmethod
    def effort(self, task: Task) -> tuple[int, float]:
        """The trees of ours that it grows for one fold, and the cells that it reads for one row."""

    @abstractmethod
    def predict(self, task: Task, training: Array, held: Array, rng: Generator) -> Predictions:
        """Learn from the `training` rows, and predict those `held` out."""
