"""The studies in which every method predicts the same 10-fold and 5x2 folds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from alstab import registry
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.errors import AlstabError
from alstab.kinds import KINDS
from alstab.learners.learner import Learner
from alstab.studies.artifacts import Artifacts
from alstab.studies.classifiers.classifier import Classifier, Task
from alstab.studies.classifiers.finding import find_classifiers
from alstab.studies.classifiers.trees import Ensemble
from alstab.studies.experiment import Experiment, Method, Size, check_usable
from alstab.studies.seeds import stream
from alstab.studies.settings import CrossValidationSettings
from alstab.studies.splitting import FOLDS, folds_for

_MEAN_TRAINING_SHARE = 0.7  # of nine tenths and a half
_MANY_CELLS = 50_000_000


class _Folds(Experiment[CrossValidationSettings]):
    """A run is one fold. All classes and unknown values are kept; what was learnt is not."""

    runs = len(FOLDS)
    stores_probabilities = False

    def prepare(self, dataset: Dataset) -> None:
        self._task = Task(dataset, self.settings)
        self._examples = np.flatnonzero(dataset.labels != UNLABELLED)
        self._labels = dataset.labels[self._examples]
        self._has_ensembles = False
        self.class_count = len(dataset.classes)
        check_usable(dataset.name, self._labels, len(dataset.attributes))
        self._splitter = dataset.splitter.of(self._examples)
        self._folds = folds_for(
            dataset,
            self._splitter,
            *(
                getattr(self.settings, name)
                for name in ("folds", "repeats")
                if hasattr(self.settings, name)
            ),
        )

    def run_labels(self) -> list[str]:
        return [f"{fold.scheme} {fold.repetition}.{fold.fold}" for fold in self._folds]

    def admit(self, method: Any) -> None:
        self._has_ensembles |= isinstance(method, Ensemble)
        if self.class_count > (method.max_classes or self.class_count):
            raise AlstabError(
                f"{self._task.dataset.name} has {self.class_count} classes and {method.name} takes "
                f"{method.max_classes}. Here classifiers learn every class, whatever --positive "
                "says: choose other classifiers or datasets."
            )
        for name in ("balance", "max_leaves", "prefer"):
            if getattr(self.settings, name) and name not in method.heeds:
                self.notes.append(f"--{name.replace('_', '-')} does not apply to {method.name}.")

    def advice(self) -> str | None:
        cells = self._task.dataset.cells.size * self.settings.trees
        if cells < _MANY_CELLS or not self._has_ensembles:
            return None
        return "Time grows with the number of trees. For less, start a study with fewer --trees."

    def size(self, method: Any) -> Size:
        trees, cells = method.effort(self._task)
        return Size(trees, _MEAN_TRAINING_SHARE * len(self._examples) * cells)

    def compute(self, method: Method, learner: Learner, run: int) -> Artifacts:
        assert isinstance(method, Classifier)
        fold = self._folds[run - 1]
        training, held = (
            self._examples[marks] for marks in fold.divide(self._splitter, self._labels, self.seed)
        )
        rng = stream(self.seed, *method.stream, run)
        predicted, probabilities, are_scores = method.predict(self._task, training, held, rng)
        row = fold.stored | {"examples": held, "predicted": predicted.astype(np.int64)}
        if self.stores_probabilities and probabilities is not None:
            row |= {"probabilities": probabilities.ravel(), "are_scores": are_scores}
        return {"folds": pa.Table.from_pylist([row])}


class Ensembles(_Folds):
    kind = KINDS["ensembles"]

    @classmethod
    def find_methods(cls, given: Sequence[Any], settings: CrossValidationSettings) -> list[Method]:
        names = super().find_methods(given, settings)
        return [Ensemble(str(name), prune=settings.prune) for name in names]


class _NoLearner(Learner):
    name = registry.NO_LEARNER


class CrossValidation(_Folds):
    kind = KINDS["cv"]
    learners = (registry.NO_LEARNER,)
    stores_probabilities = True

    @classmethod
    def default_methods(cls, settings: CrossValidationSettings) -> tuple[str, ...]:
        return ("entropy", *registry.BASELINES)

    @classmethod
    def find_methods(cls, given: Sequence[Any], settings: CrossValidationSettings) -> list[Method]:
        return [*find_classifiers(given)]

    @classmethod
    def find_learners(cls, given: Sequence[Any]) -> list[Learner]:
        if list(given) != list(cls.learners):
            raise AlstabError("In a cv study a learner is a classifier. Name it with --classifier.")
        return [_NoLearner()]
