"""Any classifier in the place of a tree, in an active study. It has predictions, and no regions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, Unpack

import numpy as np
from scipy.special import softmax

from alstab.arrays import Array
from alstab.kernels import committees
from alstab.kernels.committees import Member
from alstab.learners.learner import Learner
from alstab.learners.settings import Settings
from alstab.plugins.finding import origin_of
from alstab.plugins.fingerprints import ORIGIN
from alstab.sampling.sampler import Round
from alstab.studies.classifiers.classifier import Classifier, Predictions, Task
from alstab.studies.classifiers.finding import find_classifiers
from alstab.studies.classifiers.trees import OneTree
from alstab.studies.problem import Problem
from alstab.studies.settings import CrossValidationSettings
from alstab.trees.grower import Given

# Each iteration grows an ensemble afresh, and a committee ten more.
_TREES = 100


class AsLearner(Learner):
    def __init__(self, classifier: Classifier) -> None:
        self.classifier, self.name = classifier, classifier.name
        self.fingerprinted = getattr(classifier, "fingerprinted", None)
        vars(self)[ORIGIN] = origin_of(classifier)


def as_learners(given: Any) -> list[Learner]:
    """A learner that is given as a classifier keeps its regions."""
    found: list[Learner] = []
    for one in find_classifiers(given):
        found.append(one.learner if isinstance(one, OneTree) else AsLearner(one))
        vars(found[-1]).update({"name": one.name, ORIGIN: origin_of(one)})
    return found


class Fitter:
    """As a `Grower`, but what it grows is a classifier's predictions for all the problem's rows."""

    def __init__(self, learner: AsLearner, problem: Problem, settings: Settings) -> None:
        self.data, self._classifier = problem.coded, learner.classifier
        dataset = replace(
            problem.dataset.take(problem.examples),
            attributes=tuple(problem.table.attributes),
            cells=problem.cells,
            classes=problem.classes,
            labels=problem.labels,
        )
        shared = {name: getattr(settings, name) for name in Settings.__dataclass_fields__}
        self._task = Task(dataset, CrossValidationSettings(**shared, trees=_TREES))

    def fit(self, rows: Array, repeats: Array | None = None, **given: Unpack[Given]) -> Any:
        rows, labels = rows if repeats is None else rows.repeat(repeats), self.data.labels
        if np.ptp(labels[rows]) == 0:  # which most classifiers refuse
            only = np.full(len(labels), labels[rows[0]])
            return Predictions(only, np.eye(self.data.class_count)[only])
        rng = np.random.default_rng(given.get("seed", 0))
        return self._classifier.predict(self._task, rows, np.arange(len(labels)), rng)


class ClassifierRound(Round):
    """Its `tree`, and each member's, is what a `Fitter` gives."""

    def boosted(self) -> Iterator[Member]:
        def predict(fitted: Predictions, *_: object) -> Array:
            return fitted.classes[self.labelled]

        members = committees.boosted(self._learner, self.labelled, self.rng, None, predict)
        return islice(members, self._committee_size)

    def votes(self, committee: Iterable[Any]) -> Array:
        votes, members = np.zeros((len(self.pool), self.class_count)), list(committee)
        for member in [one for one in members if one.vote > 0] or [Member(members[0].tree)]:
            votes[np.arange(len(votes)), member.tree.classes[self.pool]] += member.vote
        return votes

    def probabilities(self, tree: Any, *, laplace: bool = False) -> Array:
        """`laplace` only keeps them above 0."""
        if tree.probabilities is None:
            shares = np.eye(self.class_count)[tree.classes[self.pool]]
        else:
            shares = tree.probabilities[self.pool]
        shares = softmax(shares, axis=1) if tree.are_scores else shares
        result: Array = (shares + 1e-3) / (1 + 1e-3 * self.class_count) if laplace else shares
        return result
