"""One round of active learning on a user's table, whose unlabelled rows are the pool."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.errors import AlstabError
from alstab.kernels.committees import kernel_seed
from alstab.learners.c45 import default_c45
from alstab.learners.learner import Learner, committee_of, grower_of
from alstab.plugins.finding import settings_for
from alstab.sampling.picking import choose_batch
from alstab.sampling.sampler import Round, Sampler
from alstab.studies.artifacts import Artifacts, Step, tree_tables
from alstab.studies.problem import Problem
from alstab.studies.seeds import stream
from alstab.studies.settings import SuggestSettings
from alstab.trees.coding import CodedTable
from alstab.trees.portable import Portable, attribute_key, class_codes, portable, transplant
from alstab.trees.tree import Tree

_MAX_LABELLED_COMPARED = 200


class Labelling:
    """One round of labelling: the tree on the rows labelled so far, and the rows to label next.

    `earlier` is the last round's tree. `as_model` grows the very tree that `fit` would.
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
        self.learner = learner or default_c45(len(problem.classes))
        self.labelled = np.flatnonzero(problem.labels != UNLABELLED)
        self.pool = np.flatnonzero(problem.labels == UNLABELLED)
        self.notes: list[str] = []
        self._settings, self._seed = settings, seed
        self._earlier = self._recode_earlier(earlier) if earlier else None
        rng = stream(seed, "model") if as_model else stream(seed, "learner", len(self.labelled))
        tree_seed = kernel_seed(rng)
        grower = grower_of(self.learner, problem.table, settings)
        previous = self._earlier and self._earlier.model
        self._tree = grower.fit(self.labelled, pool=self.pool, previous=previous, seed=tree_seed)
        committee = None if as_model else committee_of(self.learner, problem.table, settings)
        self._committee = committee or grower
        self._sampler_tree = (
            committee.fit(self.labelled, seed=tree_seed) if committee else self._tree
        )

    def pick(self, sampler: Sampler, count: int, iteration: int = 1) -> tuple[Array, Array]:
        """Return up to `count` rows of the pool, most wanted first, and their scores."""

        def pick_from(pool: Array) -> tuple[Array, Array]:
            state = Round(
                self._committee,
                self.problem.cells,
                self.labelled,
                pool,
                self._sampler_tree,
                settings_for(sampler, self._settings).committee,
                stream(self._seed, "suggest", sampler.name, len(self.labelled)),
                self.problem.splitter,
                batch_size=count,
                iteration=iteration,
            )
            chosen, scores = choose_batch(sampler, state, count)
            return pool[chosen], scores

        if not len(self.pool):
            return self.pool, np.empty(0)
        return _distinct_first(self.problem.cells, self.pool, pick_from)

    def tables(self) -> Artifacts:
        """Return the tables of the last round's tree and this one's, both on all of this table."""
        trees = [self._earlier, Step(self._tree, len(self.labelled), self.labelled)]
        return tree_tables(self.problem, self.problem.examples, list(filter(None, trees)))

    def portable(self) -> Portable:
        """Return this round's tree."""
        return portable(self._tree, self.problem.table, len(self.labelled))

    def _recode_earlier(self, earlier: Portable) -> Step[Tree] | None:
        """Return the last round's tree on this table, or None with a note if it does not fit."""
        table = self.problem.table
        try:
            tree = transplant(earlier, table)
        except AlstabError as change:
            self.notes.append(f"{change} So this round's tree cannot be compared with the last.")
            return None
        # On its own attributes, where a value that this table has lost keeps its branch.
        cells = _cells_as(earlier.attributes, table)
        own_classes = earlier.predict(cells, earlier.stops(cells))
        predicted = class_codes(earlier, table.classes)[own_classes]
        return Step(tree, earlier.labelled, np.empty(0, dtype=np.intp), predicted)


def _cells_as(attributes: Sequence[Attribute], table: CodedTable) -> Array:
    """Return a table's cells under earlier `attributes`. What those lack is unknown."""
    places = {attribute_key(attribute): place for place, attribute in enumerate(table.attributes)}
    cells = np.full((len(table.cells), len(attributes)), np.nan)
    for position, attribute in enumerate(attributes):
        if (place := places.get(attribute_key(attribute))) is None:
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
    """Pick rows with `pick`, but take a duplicate of a picked row only to fill the batch."""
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
    """Pick unlabelled rows by farthest-first traversal, for when no two classes are known yet.

    Return the rows and their scores. A score is the distance, from 0 to 1, to the nearest row that
    is labelled or was picked before.
    """
    is_nominal = np.array([attribute.values is not None for attribute in dataset.attributes])
    ranks = np.nan_to_num(
        rankdata(dataset.cells, axis=0, nan_policy="omit") / len(dataset), nan=0.5
    )
    points = np.where(is_nominal, np.nan_to_num(dataset.cells, nan=-1), ranks).astype(np.float32)
    rng = stream(seed, "spread")
    pool = rng.permutation(np.flatnonzero(dataset.labels == UNLABELLED))
    candidates, gaps = points[pool], np.ones(len(pool))

    def move_away_from(point: Array) -> None:
        # Two nominal values are 1 apart, however their codes differ.
        np.minimum(gaps, np.abs(candidates - point).clip(max=1).mean(axis=1), out=gaps)

    for row in rng.permutation(np.flatnonzero(dataset.labels != UNLABELLED))[
        :_MAX_LABELLED_COMPARED
    ]:
        move_away_from(points[row])
    chosen, scores = [], []
    for _ in range(min(count, len(pool))):
        chosen.append(farthest := int(gaps.argmax()))
        scores.append(gaps[farthest])
        move_away_from(candidates[farthest])
        gaps[farthest] = -1
    return pool[chosen], np.round(scores, 6)
