"""The active-learning study of Dwyer & Holte (2007)."""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from alstab import registry
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.splitter import share_of
from alstab.errors import listing
from alstab.kernels.committees import kernel_seed
from alstab.kinds import KINDS
from alstab.learners.growers import committee_of, grower_of
from alstab.learners.learner import Learner
from alstab.plugins.finding import settings_for
from alstab.sampling.picking import choose
from alstab.sampling.sampler import Round, Sampler
from alstab.sampling.samplers import find_samplers
from alstab.studies.artifacts import (
    Artifacts,
    Measured,
    prediction_tables,
    split_table,
    tree_tables,
)
from alstab.studies.classifiers.as_learner import AsLearner, ClassifierRound, Fitter
from alstab.studies.experiment import Method, Size, TreeExperiment
from alstab.studies.problem import Problem
from alstab.studies.seeds import stream
from alstab.studies.settings import ActiveSettings
from alstab.trees.grower import Grower

_MANY_ITERATIONS = 300
_PAPERS_SUITE = "dwyer-holte"


class Active(TreeExperiment[ActiveSettings]):
    """A run labels the pool batch by batch, and keeps the tree grown before and after each."""

    kind = KINDS["active"]

    @classmethod
    def default_methods(cls, settings: ActiveSettings) -> tuple[str, ...]:
        return registry.PAPER_SAMPLERS

    @classmethod
    def find_methods(cls, given: Sequence[Any], settings: ActiveSettings) -> list[Method]:
        return [*find_samplers(given)]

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
        self.divide(problem, problem.labels, left_out)
        rest = len(self.training)
        self.initial = min(max(share_of(rest, settings.initial_share), 1), rest - 1)
        self.budget = max(share_of(rest - self.initial, settings.pool_share), 1)
        batch = share_of(len(problem.examples), settings.batch_share)
        self.batch = min(max(batch, settings.min_batch), settings.max_batch)
        self.iterations = math.ceil(self.budget / self.batch) + 1

    def split(self) -> pa.Table:
        """The paper takes epsilon as a share of the whole range."""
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

    def compute(self, method: Method, learner: Learner, run: int) -> Artifacts:
        sampler = method
        assert isinstance(sampler, Sampler)
        table, is_tree = self.problem.table, not isinstance(learner, AsLearner)
        grower: Grower = (
            Fitter(learner, self.problem, self.settings)
            if isinstance(learner, AsLearner)
            else grower_of(learner, table, self.settings)
        )
        committee = committee_of(learner, table, self.settings) if is_tree else None
        seeds = stream(self.seed, "learner", sampler.name, run)
        [first] = self.problem.splitter.of(self.training).nested_samples(
            len(self.training), [self.initial], stream(self.seed, "initial", run)
        )
        added = self.training[first]
        rng = stream(self.seed, "sampler", sampler.name, run)
        is_labelled = np.zeros(len(self.problem.examples), dtype=bool)
        final = max(self.initial + self.budget, len(added))
        trees, tree, training, choosing = [], None, 0.0, 0.0
        while True:
            is_labelled[added] = True
            labelled = np.flatnonzero(is_labelled)
            pool = self.training[~is_labelled[self.training]]
            seed, started = kernel_seed(seeds), time.thread_time()
            tree = grower.fit(labelled, pool=pool, previous=tree, seed=seed)
            trees.append(Measured(tree, len(labelled), added))
            training += (trained := time.thread_time()) - started
            if len(labelled) == final:
                break
            guide = tree if committee is None else committee.fit(labelled, seed=seed)
            known = self.problem.cells, labelled, pool, guide, self._committee_size(sampler), rng
            count = min(self.batch, final - len(labelled))
            state = (Round if is_tree else ClassifierRound)(
                committee or grower,
                *known,
                self.problem.splitter,
                batch_size=count,
                iteration=len(trees),
            )
            added = pool[choose(sampler, state, count)[0]]
            choosing += time.thread_time() - trained
        tables = (tree_tables if is_tree else prediction_tables)(
            self.problem, self.evaluation, trees
        )
        return tables | {"timings": pa.table({"choosing": [choosing], "training": [training]})}

    def _committee_size(self, sampler: Sampler) -> int:
        return settings_for(sampler, self.settings).committee
