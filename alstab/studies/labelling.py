"""One round of active learning on a user's table, whose unlabelled rows are the pool."""

import numpy as np

from alstab.data.dataset import UNLABELLED, Dataset
from alstab.sampling.picking import choose
from alstab.sampling.sampler import Round, Sampler
from alstab.studies.artifacts import Artifacts, Measured, carried_over, tree_tables
from alstab.studies.problem import Problem
from alstab.studies.seeds import stream
from alstab.studies.settings import SuggestSettings
from alstab.trees import predicting
from alstab.trees.c45 import C45
from alstab.trees.coding import recode
from alstab.trees.compiling import Array
from alstab.trees.portable import Portable, identity, portable


class Labelling:
    """The tree on the rows labelled so far. Rows with unknown values are kept."""

    def __init__(self, dataset: Dataset, settings: SuggestSettings, criterion: str | None) -> None:
        rows, attributes = (np.arange(size) for size in dataset.cells.shape)
        self.problem = problem = Problem.of(dataset, rows, attributes)
        self.criterion = criterion or ("dkm" if len(problem.classes) == 2 else "entropy")
        self.labelled = np.flatnonzero(problem.labels != UNLABELLED)
        self.pool = np.flatnonzero(problem.labels == UNLABELLED)
        self._settings = settings
        self._learner = C45(problem.coded, settings.tree_options(self.criterion))
        self._tree = self._learner.fit(self.labelled)

    def pick(self, sampler: Sampler, count: int, seed: int) -> tuple[Array, Array]:
        """Up to `count` rows of the pool, most wanted first, and their scores."""
        if not len(self.pool):
            return self.pool, np.empty(0)
        state = Round(
            self._learner,
            self.problem.cells,
            self.labelled,
            self.pool,
            self._tree,
            self._settings.committee,
            stream(seed, "suggest", sampler.name, len(self.labelled)),
        )
        places, scores = choose(sampler, state, count)
        return self.pool[places], scores

    def tables(self, earlier: "Labelling | None") -> Artifacts:
        """The earlier round's tree and then this one's, both measured on all of this table."""
        trees = [Measured(self._tree, len(self.labelled), self.labelled)]
        if earlier is not None:
            predicted = earlier._predict(self.problem.dataset)
            trees.insert(0, carried_over(earlier._portable(), predicted, self.problem))
        return tree_tables(self.problem, self.problem.examples, trees)

    def _portable(self) -> Portable:
        problem = self.problem
        return portable(
            self._tree,
            problem.coded,
            problem.dataset.attributes,
            problem.classes,
            len(self.labelled),
        )

    def _predict(self, table: Dataset) -> Array:
        """The tree's classes for the rows of a later table, whose columns and values may differ."""
        own = self.problem.dataset.attributes
        places = {identity(attribute): place for place, attribute in enumerate(table.attributes)}
        cells = np.full((len(table), len(own)), np.nan)
        for position, attribute in enumerate(own):
            if (place := places.get(identity(attribute))) is None:
                continue
            column = table.cells[:, place]
            if attribute.values is not None:
                codes = {value: code for code, value in enumerate(attribute.values)}
                theirs = [
                    codes.get(value, np.nan) for value in table.attributes[place].values or ()
                ]
                column = np.array([*theirs, np.nan])[np.nan_to_num(column, nan=-1).astype(np.intp)]
            cells[:, position] = column
        return predicting.predict(
            self._tree, recode(cells, self.problem.coded), np.arange(len(table))
        )
