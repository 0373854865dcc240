"""One round of active learning on a user's table, whose unlabelled rows are the pool."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.errors import AlstabError
from alstab.kernels.committees import kernel_seed
from alstab.learners.c45 import steadier_c45
from alstab.learners.growers import committee_of, grower_of
from alstab.learners.learner import Learner
from alstab.plugins.finding import settings_for
from alstab.sampling.picking import choose
from alstab.sampling.sampler import Round, Sampler
from alstab.studies.artifacts import Artifacts, Measured, tree_tables
from alstab.studies.problem import Problem
from alstab.studies.seeds import stream
from alstab.studies.settings import SuggestSettings
from alstab.trees.coding import CodedTable
from alstab.trees.portable import Portable, class_codes, identity, portable, transplant
from alstab.trees.tree import Tree

_MOST_LANDMARKS = 200


class Labelling:
    """The tree on the rows labelled so far. `earlier` is the last round's.

    `as_model` grows the very tree that `fit` would.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: SuggestSettings,
        learner: Learner | None,
        seed: int,
        earlier: Portable | None = None,
        *,
        as_model: bool = False,
    ) -> None:
        self.problem = problem = Problem.whole(dataset)
        self.learner = learner or steadier_c45(len(problem.classes))
        self.labelled = np.flatnonzero(problem.labels != UNLABELLED)
        self.pool = np.flatnonzero(problem.labels == UNLABELLED)
        self.notes: list[str] = []
        self._settings, self._seed = settings, seed
        self._earlier = self._carried_over(earlier) if earlier else None
        own_seed = kernel_seed(
            stream(seed, *(["model"] if as_model else ["learner", len(self.labelled)]))
        )
        grower = grower_of(self.learner, problem.table, settings)
        previous = self._earlier and self._earlier.tree
        self._tree = grower.fit(self.labelled, pool=self.pool, previous=previous, seed=own_seed)
        committee = None if as_model else committee_of(self.learner, problem.table, settings)
        self._committee = committee or grower
        self._guide: Tree = committee.fit(self.labelled, seed=own_seed) if committee else self._tree

    def pick(self, sampler: Sampler, count: int, iteration: int = 1) -> tuple[Array, Array]:
        """Up to `count` rows of the pool, most wanted first, and their scores."""

        def from_among(pool: Array) -> tuple[Array, Array]:
            rng = stream(self._seed, "suggest", sampler.name, len(self.labelled))
            known = (
                self.problem.cells,
                self.labelled,
                pool,
                self._guide,
                settings_for(sampler, self._settings).committee,
            )
            state = Round(
                self._committee,
                *known,
                rng,
                self.problem.splitter,
                batch_size=count,
                iteration=iteration,
            )
            places, scores = choose(sampler, state, count)
            return pool[places], scores

        if not len(self.pool):
            return self.pool, np.empty(0)
        return _distinct_first(self.problem.cells, self.pool, from_among)

    def tables(self) -> Artifacts:
        """The earlier round's tree and then this one's, both measured on all of this table."""
        trees = [self._earlier, Measured(self._tree, len(self.labelled), self.labelled)]
        return tree_tables(self.problem, self.problem.examples, list(filter(None, trees)))

    def portable(self) -> Portable:
        return portable(self._tree, self.problem.table, len(self.labelled))

    def _carried_over(self, earlier: Portable) -> Measured | None:
        table = self.problem.table
        try:
            tree = transplant(earlier, table)
        except AlstabError as change:
            self.notes.append(f"{change} So this round's tree cannot be compared with the last.")
            return None
        # On its own attributes, where a value that this table has lost keeps its branch.
        cells = _cells_as(earlier.attributes, table)
        predicted = class_codes(earlier, table.classes)[
            earlier.predict(cells, earlier.stops(cells))
        ]
        return Measured(tree, earlier.labelled, np.empty(0, dtype=np.intp), predicted)


def _cells_as(attributes: Sequence[Attribute], table: CodedTable) -> Array:
    """A later table's cells under earlier attributes. What those lack is unknown."""
    places = {identity(attribute): place for place, attribute in enumerate(table.attributes)}
    cells = np.full((len(table.cells), len(attributes)), np.nan)
    for position, attribute in enumerate(attributes):
        if (place := places.get(identity(attribute))) is None:
            continue
        column = table.cells[:, place]
        if attribute.values is not None:
            codes = {value: code for code, value in enumerate(attribute.values)}
            theirs = [codes.get(value, np.nan) for value in table.attributes[place].values or ()]
            column = np.array([*theirs, np.nan])[np.nan_to_num(column, nan=-1).astype(np.intp)]
        cells[:, position] = column
    return cells


def _distinct_first(
    cells: Array, pool: Array, pick: Callable[[Array], tuple[Array, Array]]
) -> tuple[Array, Array]:
    """A row's twin says little more than it does, so twins only fill up a batch."""
    rows, scores = pick(pool)
    if not pd.DataFrame(cells[rows]).duplicated().any():
        return rows, scores
    distinct, own_scores = pick(pool[~pd.DataFrame(cells[pool]).duplicated().to_numpy()])
    is_spare = ~np.isin(rows, distinct)
    return (
        np.concatenate([distinct, rows[is_spare]])[: len(rows)],
        np.concatenate([own_scores, scores[is_spare]])[: len(rows)],
    )


def spread_out(dataset: Dataset, count: int, seed: int) -> tuple[Array, Array]:
    """With no two classes to tell apart yet: rows far from the labelled ones and from each other.

    Each is the farthest from all before it. Its score is that distance, from 0 to 1.
    """
    is_nominal = np.array([attribute.values is not None for attribute in dataset.attributes])
    ranks = np.nan_to_num(
        rankdata(dataset.cells, axis=0, nan_policy="omit") / len(dataset), nan=0.5
    )
    places = np.where(is_nominal, np.nan_to_num(dataset.cells, nan=-1), ranks).astype(np.float32)
    rng = stream(seed, "spread")
    pool = rng.permutation(np.flatnonzero(dataset.labels == UNLABELLED))
    candidates, gaps = places[pool], np.ones(len(pool))

    def move_away_from(place: Array) -> None:
        # Two nominal values are 1 apart, however their codes differ.
        np.minimum(gaps, np.abs(candidates - place).clip(max=1).mean(axis=1), out=gaps)

    for row in rng.permutation(np.flatnonzero(dataset.labels != UNLABELLED))[:_MOST_LANDMARKS]:
        move_away_from(places[row])
    chosen, scores = [], []
    for _ in range(min(count, len(pool))):
        chosen.append(farthest := int(gaps.argmax()))
        scores.append(gaps[farthest])
        move_away_from(candidates[farthest])
        gaps[farthest] = -1
    return pool[chosen], np.round(scores, 6)
