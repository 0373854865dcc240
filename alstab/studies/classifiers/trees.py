"""Any learner's single tree, and the ensembles, as classifiers."""

from dataclasses import replace

from numpy.random import Generator

from alstab.arrays import Array
from alstab.kernels import predicting
from alstab.kernels.committees import count_votes, kernel_seed
from alstab.kernels.ensembles import ENSEMBLES
from alstab.learners.growers import grower_of
from alstab.learners.learner import Learner
from alstab.studies.classifiers.classifier import Classifier, Predictions, Task

_ROUTING = 3  # sending rows down a tree costs about as much as trying so many attributes


class OneTree(Classifier):
    heeds = ("balance", "max_leaves", "prefer")

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self.name = self.learner_name = learner.name
        self.max_classes = learner.max_classes
        self.fingerprinted = learner

    def effort(self, task: Task) -> tuple[int, float]:
        return 1, len(task.dataset.attributes) + _ROUTING

    def predict(self, task: Task, training: Array, held: Array, rng: Generator) -> Predictions:
        grower = grower_of(self.learner, task.table, self.settings(task))
        tree = grower.fit(training, seed=kernel_seed(rng))
        return Predictions(
            predicting.predict(tree, grower.data, held),
            predicting.probabilities(tree, grower.data, held),
        )


class Ensemble(Classifier):
    """Its probabilities are the shares of the vote."""

    learner_name = "entropy"

    def __init__(self, name: str, *, prune: bool = False) -> None:
        self.name, self._recipe, self._prune = name, ENSEMBLES[name], prune

    @property
    def stream(self) -> tuple[str, ...]:
        return "ensemble", self._recipe.stream or self.name

    def effort(self, task: Task) -> tuple[int, float]:
        recipe, attributes = self._recipe, len(task.dataset.attributes)
        trees = recipe.size(self.settings(task).trees)
        return trees, trees * ((recipe.tried(attributes) or attributes) + _ROUTING)

    def predict(self, task: Task, training: Array, held: Array, rng: Generator) -> Predictions:
        options = replace(self.settings(task), prune=self._prune).tree_options(self.learner_name)
        data, splitter, size = (
            task.table.coded,
            task.dataset.splitter.of(training),
            self.settings(task).trees,
        )
        members = self._recipe.grow(data, training, options, size, rng, None, splitter)
        votes = count_votes(members, data, held)
        return Predictions(votes.argmax(axis=1), votes / votes.sum(axis=1, keepdims=True))
