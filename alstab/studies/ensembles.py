"""The ensemble study: each ensemble predicts the same 10-fold and 5x2 folds."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from alstab.data.dataset import UNLABELLED, Dataset
from alstab.kinds import KINDS
from alstab.learners.learner import Learner
from alstab.studies.artifacts import Artifacts
from alstab.studies.experiment import Experiment, Method, Size, check_usable, name_of
from alstab.studies.seeds import stream
from alstab.studies.settings import EnsembleSettings
from alstab.studies.splitting import FOLDS, in_fold
from alstab.trees.coding import Coded, code
from alstab.trees.committees import count_votes
from alstab.trees.ensembles import ENSEMBLES

_MEAN_TRAINING_SHARE = 0.7  # of nine tenths and a half
_MANY_CELLS = 50_000_000


class Ensembles(Experiment[EnsembleSettings]):
    """A run is one fold. All classes and unknown values are kept; member trees are not."""

    kind = KINDS["ensembles"]
    runs = len(FOLDS)

    def prepare(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._examples = np.flatnonzero(dataset.labels != UNLABELLED)
        self._labels = dataset.labels[self._examples]
        self.class_count = len(dataset.classes)
        check_usable(dataset.name, self._labels, len(dataset.attributes))

    @cached_property
    def _coded(self) -> Coded:
        dataset = self._dataset
        return code(dataset.cells, dataset.attributes, dataset.labels, self.class_count)

    def run_labels(self) -> list[str]:
        return [f"{fold.scheme} {fold.repetition}.{fold.fold}" for fold in FOLDS]

    def advice(self) -> str | None:
        if self._dataset.cells.size * self.settings.trees < _MANY_CELLS:
            return None
        return "Time grows with the number of trees. For less, start a study with fewer --trees."

    def size(self, method: Method) -> Size:
        recipe = ENSEMBLES[name_of(method)]
        trees, attributes = recipe.size(self.settings.trees), len(self._dataset.attributes)
        # Sending rows down the tree costs about as much as trying three attributes.
        effort = (recipe.tried(attributes) or attributes) + 3
        return Size(trees, trees * _MEAN_TRAINING_SHARE * len(self._examples) * effort)

    def compute(self, method: Method, learner: Learner, run: int) -> Artifacts:
        recipe, fold = ENSEMBLES[name_of(method)], FOLDS[run - 1]
        is_held = in_fold(self._labels, fold, self.seed)
        training, held = self._examples[~is_held], self._examples[is_held]
        rng = stream(self.seed, "ensemble", recipe.stream or name_of(method), run)
        options = self.settings.tree_options(learner.name)
        members = recipe.grow(self._coded, training, options, self.settings.trees, rng)
        predicted = count_votes(members, self._coded, held).argmax(axis=1)
        row = fold._asdict() | {"examples": held, "predicted": predicted}
        return {"folds": pa.Table.from_pylist([row])}
