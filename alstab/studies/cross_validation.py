"""The studies on folds: cv, its preset for ensembles, and the null study."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from alstab import checks, registry
from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.data.splitter import INDEPENDENT
from alstab.errors import AlstabError
from alstab.kernels.c45.grower import C45
from alstab.kernels.predict import predict
from alstab.learners.learner import Classifier, Learner, Size
from alstab.registry import KINDS
from alstab.studies.artifacts import Artifacts
from alstab.studies.classifiers import Ensemble, find_classifiers
from alstab.studies.experiments import Experiment, Method, check_usable
from alstab.studies.options import ClassifierSettings, CrossValidationSettings, NullSettings
from alstab.studies.problem import FOLDS, folds_for, positive_code, random_stream
from alstab.trees.coding import CodedTable, encode_table

_MEAN_TRAINING_SHARE = 0.7  # of nine tenths and a half
_MANY_CELLS = 50_000_000
_FEWER_TREES = "Time grows with the number of trees. For less, start a study with fewer --trees."

_ATTRIBUTE_BLOCK = [Attribute(f"x{number}") for number in range(5)]


class CrossValidation(Experiment[ClassifierSettings]):
    """A run is one fold, of which only predictions are stored. Every class and row is used."""

    kind = KINDS["cv"]
    methods: ClassVar[tuple[str, ...]] = ("entropy", *registry.BASELINES)
    learners: ClassVar[tuple[str, ...]] = (registry.NO_LEARNER,)
    runs = len(FOLDS)
    stores_probabilities = True

    @classmethod
    def find_methods(cls, given: Sequence[Any], settings: ClassifierSettings) -> Sequence[Method]:
        return find_classifiers(given)

    @classmethod
    def find_learners(cls, given: Sequence[Any]) -> Sequence[Classifier]:
        if registry.NO_LEARNER not in cls.learners:
            return super().find_learners(given)
        if list(given) != list(cls.learners):
            raise AlstabError("In a cv study a learner is a classifier. Name it with --classifier.")
        return [_NoLearner()]

    def prepare(self, dataset: Dataset) -> None:
        self._dataset, self.class_count = dataset, len(dataset.classes)
        self._examples = np.flatnonzero(dataset.labels != UNLABELLED)
        self._labels = dataset.labels[self._examples]
        check_usable(dataset.name, self._labels, len(dataset.attributes))
        self._splitter, settings = dataset.splitter.take(self._examples), self.settings
        if isinstance(settings, CrossValidationSettings):
            self._folds = folds_for(dataset, self._splitter, settings.folds, settings.repeats)
        else:
            self._folds = folds_for(dataset, self._splitter)
        self.run_labels = [f"{fold.scheme} {fold.repetition}.{fold.fold}" for fold in self._folds]

    @cached_property
    def _table(self) -> CodedTable:
        dataset, cells, labels = self._dataset, self._dataset.cells, self._dataset.labels
        coded = encode_table(cells, dataset.attributes, labels, self.class_count)
        names = dataset.attributes, dataset.classes
        positive = positive_code(dataset, dataset.classes, labels)
        return CodedTable(coded, cells, *names, dataset.splitter, positive, dataset.ordered)

    def plan(self, method: Method) -> Size:
        assert isinstance(method, Classifier)
        if not method.takes(self.class_count):
            raise AlstabError(
                f"{self._dataset.name} has {self.class_count} classes and {method.name} takes "
                f"{method.max_classes}. Here classifiers learn every class, whatever --positive "
                "says: choose other classifiers or datasets."
            )
        for name in Learner.optional_settings:
            if getattr(self.settings, name) and name not in method.optional_settings:
                self.notes.append(f"--{name.replace('_', '-')} does not apply to {method.name}.")
        cells = self._dataset.cells
        if isinstance(method, Ensemble) and cells.size * self.settings.trees >= _MANY_CELLS:
            self.advice = _FEWER_TREES
        trees, cost_per_row = method.fit_size(cells.shape, self.settings)
        return Size(trees, _MEAN_TRAINING_SHARE * len(self._examples) * cost_per_row)

    def compute(self, method: Method, learner: Classifier, run: int) -> Artifacts:
        assert isinstance(method, Classifier)
        fold = self._folds[run - 1]
        is_train, is_test = fold.masks(self._splitter, self._labels, self.seed)
        train, test = self._examples[is_train], self._examples[is_test]
        rng = random_stream(self.seed, *method.random_purpose, run)
        result = method.predict_held_out(self._table, self.settings, train, test, rng)
        row = fold.stored | {"examples": test, "predicted": result.classes.astype(np.int64)}
        if self.stores_probabilities and result.probabilities is not None:
            row |= {"probabilities": result.probabilities.ravel(), "are_scores": result.are_scores}
        return {"folds": pa.Table.from_pylist([row])}


class Ensembles(CrossValidation):
    """The preset of Banfield et al. (2007): their eight ensembles, on 10-fold and 5x2 folds."""

    kind = KINDS["ensembles"]
    methods = registry.ENSEMBLES
    learners = ("entropy",)
    stores_probabilities = False

    @classmethod
    def find_methods(cls, given: Sequence[Any], settings: ClassifierSettings) -> Sequence[Method]:
        for name in given:
            checks.choice("ensemble", name, cls.methods)
        return [Ensemble(name, prune=settings.prune) for name in given]


class Null(Experiment[NullSettings]):
    """A run is one trial on a fresh sample.

    Learners A and B are both C4.5, each on its own block of attributes. The blocks are independent
    and, with no advantage, identically distributed, so the true errors are equal by symmetry.
    """

    kind = KINDS["null"]
    methods = kind.methods
    runs = 2000
    uses_datasets = False

    def plan(self, method: Method) -> Size:
        trees = len(FOLDS) * (len(self.settings.advantages) + 1)
        return Size(trees, trees * self.settings.rows * len(_ATTRIBUTE_BLOCK))

    def compute(self, method: Method, learner: Classifier, run: int) -> Artifacts:
        settings = self.settings
        rng = random_stream(self.seed, "trial", run)
        labels = rng.integers(2, size=settings.rows)
        signs = (2 * labels - 1)[:, np.newaxis]
        noise_a, noise_b = rng.standard_normal((2, settings.rows, len(_ATTRIBUTE_BLOCK)))
        test_masks = [fold.masks(INDEPENDENT, labels, self.seed, "trial", run)[1] for fold in FOLDS]

        def fold_errors(cells: Array) -> list[int]:
            data = encode_table(cells, _ATTRIBUTE_BLOCK, labels, class_count=2)
            grower = C45(data, settings.tree_options(learner.name))
            counts = []
            for is_test in test_masks:
                tree = grower.fit(np.flatnonzero(~is_test))
                predicted = predict(tree, data, np.flatnonzero(is_test))
                counts.append(int((predicted != labels[is_test]).sum()))
            return counts

        errors_b = fold_errors(noise_b + signs * settings.separation)
        rows = []
        for advantage in settings.advantages:
            errors_a = fold_errors(noise_a + signs * (settings.separation + advantage))
            for fold, is_test, a, b in zip(FOLDS, test_masks, errors_a, errors_b, strict=True):
                counts = {"tested": int(is_test.sum()), "errors_a": a, "errors_b": b}
                rows.append(fold.stored | {"advantage": advantage} | counts)
        return {"trial_folds": pa.Table.from_pylist(rows)}


class _NoLearner(Learner):
    name = registry.NO_LEARNER
