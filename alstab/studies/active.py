"""The active-learning study of Dwyer & Holte (2007)."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from alstab import registry
from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.splitter import share_of
from alstab.errors import listing
from alstab.kernels.committees import Member, boosted_trees, kernel_seed
from alstab.kinds import KINDS
from alstab.learners.learner import Classifier, Learner, Predictions, Size, committee_of, grower_of
from alstab.learners.settings import Settings
from alstab.plugins.finding import settings_for
from alstab.sampling.picking import choose_batch
from alstab.sampling.sampler import Round, Sampler
from alstab.sampling.samplers import find_samplers
from alstab.studies.artifacts import (
    Artifacts,
    Step,
    prediction_tables,
    split_table,
    tree_tables,
)
from alstab.studies.experiment import Method, TreeExperiment
from alstab.studies.problem import Problem
from alstab.studies.seeds import stream
from alstab.studies.settings import ActiveSettings
from alstab.trees.coding import CodedTable

_MANY_ITERATIONS = 300
_PAPERS_SUITE = "dwyer-holte"


class Active(TreeExperiment[ActiveSettings]):
    """Active learning. A run labels the pool batch by batch, and keeps a tree for each batch."""

    kind = KINDS["active"]
    methods = registry.PAPER_SAMPLERS

    @classmethod
    def find_methods(cls, given: Sequence[Any], settings: ActiveSettings) -> Sequence[Method]:
        return find_samplers(given)

    def prepare(self, dataset: Dataset) -> None:
        settings = self.settings
        labelled = np.flatnonzero(dataset.labels != UNLABELLED)
        part = labelled, np.arange(len(dataset.attributes))
        if settings.max_unknown is not None:
            part = dataset.complete_part(settings.max_unknown)
        elif _PAPERS_SUITE in dataset.suites:
            part = dataset.complete_part()
        problem = Problem.of(dataset, *part)
        dropped = np.delete([a.name for a in dataset.attributes], problem.attributes)
        lost = len(labelled) - len(problem.examples)
        left_out = ""
        if lost or len(dropped):
            left_out = " once those with unknown values are dropped (see --max-unknown)"
            names = f" ({listing(dropped)})" if 0 < len(dropped) <= 5 else ""
            self.notes.append(
                f"{dataset.name}: unknown values cost {len(dropped)} of {len(dataset.attributes)} "
                f"attributes{names} and {lost:,} of {len(dataset):,} rows."
            )
        self.hold_out(problem, problem.labels, left_out)
        rest = len(self.training)
        # In rows: those labelled at first, those labelled later in all, and those of one batch.
        self.initial = min(max(share_of(rest, settings.initial_share), 1), rest - 1)
        self.budget = max(share_of(rest - self.initial, settings.pool_share), 1)
        batch = share_of(len(problem.examples), settings.batch_share)
        self.batch = min(max(batch, settings.min_batch), settings.max_batch)
        self.iterations = math.ceil(self.budget / self.batch) + 1

    def split(self) -> pa.Table:
        """Return the split. The paper takes epsilon as a share of the whole range of a column."""
        return split_table(self.problem, self.evaluation, with_outliers=True)

    def advice(self) -> str | None:
        if self.iterations <= _MANY_ITERATIONS:
            return None
        return (
            f"{self.problem.dataset.name} takes {self.iterations:,} iterations of {self.batch} "
            f"rows. For about 50, start a study with --max-batch {math.ceil(self.budget / 50)}."
        )

    def size(self, method: Method) -> Size:
        assert isinstance(method, Sampler)
        members = self._committee_size(method) if method.uses_committee else 0
        trees = self.iterations + members * (self.iterations - 1)
        cells = (self.initial + self.budget / 2) * len(self.problem.attributes)
        return Size(trees, trees * cells)

    def compute(self, method: Method, learner: Classifier, run: int) -> Artifacts:
        assert isinstance(method, Sampler)
        problem, table = self.problem, self.problem.table
        if isinstance(learner, Learner):
            grower = grower_of(learner, table, self.settings)
            committee, round_type = committee_of(learner, table, self.settings), Round
        else:
            grower = _PredictionGrower(learner, table, self.settings)
            committee, round_type = None, _PredictionRound
        seeds = stream(self.seed, "learner", method.name, run)
        rng = stream(self.seed, "sampler", method.name, run)
        [first] = problem.splitter.take(self.training).nested_samples(
            len(self.training), [self.initial], stream(self.seed, "initial", run)
        )
        added, is_labelled = self.training[first], np.zeros(len(problem.examples), dtype=bool)
        final_size = max(self.initial + self.budget, len(added))
        steps: list[Step[Any]] = []
        tree, training_seconds, choosing_seconds = None, 0.0, 0.0
        while True:
            is_labelled[added] = True
            labelled, pool = np.flatnonzero(is_labelled), self.training[~is_labelled[self.training]]
            seed, started = kernel_seed(seeds), time.thread_time()
            tree = grower.fit(labelled, pool=pool, previous=tree, seed=seed)
            steps.append(Step(tree, len(labelled), added))
            training_seconds += (trained := time.thread_time()) - started
            if len(labelled) == final_size:
                break
            state = round_type(
                committee or grower,
                problem.cells,
                labelled,
                pool,
                committee.fit(labelled, seed=seed) if committee else tree,
                self._committee_size(method),
                rng,
                problem.splitter,
                batch_size=min(self.batch, final_size - len(labelled)),
                iteration=len(steps),
            )
            added = pool[choose_batch(method, state, state.batch_size)[0]]
            choosing_seconds += time.thread_time() - trained
        tables_of = tree_tables if isinstance(learner, Learner) else prediction_tables
        timings = pa.table({"choosing": [choosing_seconds], "training": [training_seconds]})
        return tables_of(problem, self.evaluation, steps) | {"timings": timings}

    def _committee_size(self, sampler: Sampler) -> int:
        return settings_for(sampler, self.settings).committee


class _PredictionGrower:
    """Stands in for a `Grower`, for a classifier that is no tree.

    In place of a tree, `fit` returns the classifier's `Predictions` for every row of the table.
    """

    def __init__(self, classifier: Classifier, table: CodedTable, settings: Settings) -> None:
        self.data = table.coded
        self._classifier, self._table, self._settings = classifier, table, settings

    def fit(self, rows: Array, weights: Array | None = None, *, seed: int = 0, **_: Any) -> Any:
        rows, labels = rows if weights is None else rows.repeat(weights), self.data.labels
        if np.ptp(labels[rows]) == 0:  # most classifiers refuse a single class
            only = np.full(len(labels), labels[rows[0]])
            return Predictions(only, np.eye(self.data.class_count)[only])
        everyone, rng = np.arange(len(labels)), np.random.default_rng(seed)
        return self._classifier.predict_held_out(self._table, self._settings, rows, everyone, rng)


class _PredictionRound(Round):
    """A round whose `tree`, and each member's, is the `Predictions` of a `_PredictionGrower`."""

    def boosted(self) -> Iterator[Member]:
        def predict(fitted: Predictions, *_: object) -> Array:
            return fitted.classes[self.labelled]

        members = boosted_trees(self._grower, self.labelled, self.rng, None, predict)
        return islice(members, self._committee_size)

    def votes(self, committee: Iterable[Any]) -> Array:
        votes, members = np.zeros((len(self.pool), self.class_count)), list(committee)
        for member in [one for one in members if one.vote > 0] or [Member(members[0].tree)]:
            votes[np.arange(len(votes)), member.tree.classes[self.pool]] += member.vote
        return votes

    def probabilities(self, tree: Any, *, laplace: bool = False) -> Array:
        """Return (pool rows, classes). With no leaves to count, `laplace` only avoids 0."""
        if tree.probabilities is None:
            shares = np.eye(self.class_count)[tree.classes[self.pool]]
        else:
            shares = tree.probabilities[self.pool]
        if tree.are_scores:
            from scipy.special import softmax  # which no other run need import

            shares = softmax(shares, axis=1)
        result: Array = (shares + 1e-3) / (1 + 1e-3 * self.class_count) if laplace else shares
        return result
