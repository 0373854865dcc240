"""Grows a version of a model, with the trees by which the SQL judges it.

Its *twins* each lack one fold of the rows, and are updated whenever it is. So a held-out row has
had no say in the twin that predicts it, not even through an earlier version. Trees on bootstraps
show how often its rules recur.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.kernels.committees import kernel_seed
from alstab.kernels.predicting import predict, route
from alstab.kernels.regions import Outline, distinct_regions, outline, regions_of
from alstab.learners.growers import grower_of
from alstab.learners.learner import Learner
from alstab.learners.reshaping import weighed
from alstab.learners.settings import Settings
from alstab.models.batches import joined
from alstab.models.kept import NO_RULE, count_table
from alstab.studies.problem import Problem
from alstab.studies.seeds import stream
from alstab.trees.conditions import Region
from alstab.trees.portable import Portable, portable, transplant
from alstab.trees.tree import LEAF, Tree

RESAMPLES = 20
_MANY_ROWS = 50_000


class Earlier(NamedTuple):
    """The last version."""

    tree: Portable
    twins: Sequence[Portable]
    rules: dict[Region, int]
    next_rule: int


class Grown(NamedTuple):
    tree: Portable
    counts: Array  # by node: the labelled rows of each class
    rules: Array  # by node
    twins: list[Portable]
    spans: list[float]
    tables: dict[str, pa.Table]  # by their stored names, less the prefix


@dataclass
class Growing:
    """`class_codes` gives each label its place in `classes`. `fresh` grows on the bootstraps."""

    batches: Sequence[Dataset]
    classes: tuple[str, ...]
    class_codes: Sequence[int]
    positive: str | None
    learner: Learner
    fresh: Learner
    settings: Settings
    seed: int
    earlier: Earlier | None = None

    def __post_init__(self) -> None:
        table = joined(self.batches)
        labels = np.array([*self.class_codes, UNLABELLED])[table.labels]
        everything = (np.arange(size) for size in table.cells.shape)
        self._problem = Problem(table, next(everything), next(everything), self.classes, labels)
        self._rows = np.flatnonzero(labels != UNLABELLED)
        self._pool = np.flatnonzero(labels == UNLABELLED)
        self._splitter = self._problem.splitter.of(self._rows)
        usual = 10 if len(self._rows) <= _MANY_ROWS else 5
        self._fold_count = len(self.earlier.twins) if self.earlier else usual
        # Dealt batch by batch, so that a row stays in its fold from one version to the next.
        self._folds = np.concatenate([self._dealt(batch) for batch in self.batches])

    def grow(self, threads: int) -> Grown:
        tree = self._fit(self.learner, self._rows, self.earlier and self.earlier.tree, "model")
        with ThreadPoolExecutor(threads) as workers:
            twins = list(workers.map(self._twin, range(self._fold_count)))
            resampled = list(workers.map(self._resampled, range(1, RESAMPLES + 1)))
        data, rows = self._problem.coded, self._rows
        counts = np.round(weighed(tree, data, rows, np.ones(len(rows))).class_weights)
        if not counts[0].any():  # every row meets an unknown value
            counts[0] = np.bincount(data.labels[rows], minlength=len(self.classes))
        by_leaf = regions_of(tree, data)
        leaves, regions = list(by_leaf), list(by_leaf.values())
        rules = np.full(len(tree.nodes), NO_RULE)
        rules[leaves] = self._numbers(regions, counts[leaves], counts[0])
        return Grown(
            self._portable(tree),
            counts.astype(np.int64),
            rules,
            [self._portable(twin) for twin in twins],
            self._problem.spans().tolist(),
            {
                "regions": self._region_table([outline(tree, data), *resampled], rules[leaves]),
                "trials": self._trials(rules[route(tree, data, rows)], twins),
            },
        )

    def _dealt(self, batch: Dataset) -> Array:
        rows = np.flatnonzero(batch.labels != UNLABELLED)
        rng = stream(self.seed, "model folds", len(rows))
        return batch.splitter.of(rows).folds(batch.labels[rows], self._fold_count, rng)

    def _fit(
        self,
        learner: Learner,
        rows: Array,
        previous: Portable | None,
        *purpose: str | int,
        repeats: Array | None = None,
    ) -> Tree:
        table = self._problem.table
        anchor = transplant(previous, table) if previous else None
        seed = kernel_seed(stream(self.seed, *purpose))
        grower = grower_of(learner, table, self.settings)
        tree = grower.fit(rows, repeats, pool=self._pool, previous=anchor, seed=seed)
        # By way of its portable form, which puts the nodes in breadth-first order.
        return transplant(portable(tree, table), table)

    def _twin(self, fold: int) -> Tree:
        rows = self._rows[self._splitter.teaches(self._folds, fold)]
        previous = self.earlier and self.earlier.twins[fold]
        return self._fit(self.learner, rows if len(rows) else self._rows, previous, "twin", fold)

    def _resampled(self, number: int) -> Outline:
        repeats = self._splitter.bootstrap(
            len(self._rows), stream(self.seed, "model bootstrap", number)
        )
        rows, repeats = self._rows[repeats > 0], repeats[repeats > 0]
        tree = self._fit(self.fresh, rows, None, "resample", number, repeats=repeats)
        return outline(tree, self._problem.coded)

    def _region_table(self, outlines: list[Outline], rules: Array) -> pa.Table:
        """The first is the model's own tree, which has the `rules`."""
        places, columns = distinct_regions(outlines, self._problem.attributes)
        trees = np.repeat(np.arange(len(outlines)), [len(shape.leaves) for shape in outlines])
        numbers = pa.array(np.resize(rules, len(trees)), mask=trees > 0)
        rows = pa.table(columns).drop_columns("region_id").take(places)
        return rows.append_column("resample", pa.array(trees)).append_column("rule", numbers)

    def _portable(self, tree: Tree) -> Portable:
        return portable(tree, self._problem.table, len(self._rows))

    def _numbers(self, regions: list[Region], counts: Array, totals: Array) -> list[int]:
        """A kept rule keeps its number. New ones follow, the positive or rarest class first."""
        numbers = dict(self.earlier.rules) if self.earlier else {}

        def place(leaf: int) -> tuple[bool, float, int, float]:
            code = regions[leaf].class_code
            return self.classes[code] != self.positive, totals[code], code, -counts[leaf, code]

        new = sorted((n for n, region in enumerate(regions) if region not in numbers), key=place)
        first = self.earlier.next_rule if self.earlier else 1
        added = {leaf: number for number, leaf in enumerate(new, first)}
        return [added.get(leaf) or numbers[region] for leaf, region in enumerate(regions)]

    def _trials(self, rules: Array, twins: Sequence[Tree]) -> pa.Table:
        data, labels = self._problem.coded, self._problem.labels[self._rows]
        predicted, sizes, hits = np.empty((3, len(rules)), dtype=np.int64)
        for fold, twin in enumerate(twins):
            is_held, stops = self._folds == fold, route(twin, data, self._rows)
            predicted[is_held] = predict(twin, data, self._rows[is_held], stops[is_held])
            is_own = self._splitter.teaches(self._folds, fold) & (
                twin.nodes["attribute"][stops] == LEAF
            )
            is_hit = is_own & (twin.nodes["predicted"][stops] == labels)
            for counts, is_counted in ((sizes, is_own), (hits, is_hit)):
                by_node = np.bincount(stops[is_counted], minlength=len(twin.nodes))
                counts[is_held] = by_node[stops[is_held]]
        return count_table(self.classes, rules, predicted, labels, leaf_rows=sizes, leaf_hits=hits)
