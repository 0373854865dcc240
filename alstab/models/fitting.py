"""Grows a version of a model, with the trees by which the SQL judges it.

Its *twins* each lack one fold of the rows, and are updated whenever it is. So a held-out row has
had no say in the twin that predicts it, not even through an earlier version. Trees on bootstraps
show how often its rules recur: after an update, how often other rows would have led to them too.
"""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.splitter import NO_FOLD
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
from alstab.studies.splitting import require_folds
from alstab.trees.conditions import Region
from alstab.trees.portable import Portable, portable, transplant
from alstab.trees.tree import LEAF, Tree, in_full_precision

RESAMPLES = 20
_FEW_RESAMPLES = 5  # for a large update, where each tree takes many times longer
_MANY_ROWS = 50_000


class Twin(NamedTuple):
    tree: Portable
    until: float = 0.0  # under --time, the latest time that had a say in it


class Earlier(NamedTuple):
    """The last version."""

    tree: Portable
    twins: Sequence[Twin]
    rules: dict[Region, int]
    next_rule: int


class Grown(NamedTuple):
    tree: Portable
    counts: Array  # by node: the labelled rows of each class
    rules: Array  # by node
    twins: list[Twin]
    spans: list[float]
    tables: dict[str, pa.Table]  # by their stored names, less the prefix


@dataclass
class Growing:
    """It learns from the last `window` of all its `batches`, less the rows that are `withdrawn`.

    `class_codes` gives each label its place in `classes`.
    """

    batches: Sequence[Dataset]
    classes: tuple[str, ...]
    class_codes: Sequence[int]
    positive: str | None
    learner: Learner
    settings: Settings
    seed: int
    earlier: Earlier | None = None
    window: int = 1
    withdrawn: Sequence[int] = ()

    def __post_init__(self) -> None:
        history = joined(self.batches)
        forgotten = sum(map(len, self.batches[: -self.window]))
        used = np.setdiff1d(np.arange(forgotten, len(history)), self.withdrawn)
        labels = np.array([*self.class_codes, UNLABELLED])[history.labels[used]]
        attributes = np.arange(len(history.attributes))
        self._problem = Problem(history, used, attributes, self.classes, labels)
        self._rows = np.flatnonzero(labels != UNLABELLED)
        self._pool = np.flatnonzero(labels == UNLABELLED)
        self._splitter = self._problem.splitter.of(self._rows)
        self._is_large = len(self._rows) > _MANY_ROWS
        is_timed = history.times is not None
        named = replace(history, name=history.source)
        most = 5 if self._is_large else 10
        self._fold_count = require_folds(named, self._splitter, 1 if is_timed else 2, most)
        self._folds = np.full(len(used), NO_FOLD)
        if is_timed:
            rng = stream(self.seed, "model folds")
            self._folds[self._rows] = self._splitter.folds(
                labels[self._rows], self._fold_count, rng
            )
        else:
            self._fold_count = len(self.earlier.twins) if self.earlier else self._fold_count
            self._folds = self._dealt(history)[used]

    def grow(self, threads: int) -> Grown:
        anchor = self.earlier and self.earlier.tree
        tree = self._fit(self._rows, self._pool, anchor, "model")
        resamples = _FEW_RESAMPLES if self._is_large and anchor else RESAMPLES
        with ThreadPoolExecutor(threads) as workers:
            twins = list(workers.map(self._twin, range(self._fold_count)))
            resampled = list(workers.map(self._resampled, range(1, resamples + 1)))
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
            [Twin(self._portable(twin), until) for twin, until in twins],
            self._problem.spans().tolist(),
            {
                "regions": self._region_table([outline(tree, data), *resampled], rules[leaves]),
                "trials": self._trials(rules[route(tree, data, rows)], [one for one, _ in twins]),
            },
        )

    def _dealt(self, history: Dataset) -> Array:
        """Batch by batch, so that a row and its group stay in one fold through all versions."""
        labelled = np.flatnonzero(history.labels != UNLABELLED)
        folds, dealt = np.full(len(history), NO_FOLD), labelled[:0]
        for end in accumulate(map(len, self.batches)):
            rows = labelled[labelled < end]
            rng = stream(self.seed, "model folds", len(rows) - len(dealt))
            splitter = history.splitter.of(rows)
            dealt = splitter.folds(history.labels[rows], self._fold_count, rng, dealt)
        folds[labelled] = dealt
        return folds

    def _fit(
        self,
        rows: Array,
        pool: Array,
        previous: Portable | None,
        *purpose: str | int,
        repeats: Array | None = None,
    ) -> Tree:
        table = self._problem.table
        anchor = transplant(previous, table) if previous else None
        seed = kernel_seed(stream(self.seed, *purpose))
        grower = grower_of(self.learner, table, self.settings)
        tree = grower.fit(rows, repeats, pool=pool, previous=anchor, seed=seed)
        # By way of its portable form, which puts the nodes in breadth-first order.
        return transplant(portable(in_full_precision(tree, table.coded), table), table)

    def _twin(self, fold: int) -> tuple[Tree, float]:
        is_held, times = self._folds == fold, self._problem.splitter.times
        teaches = self._problem.splitter.teaches(is_held)
        rows, pool = self._rows[teaches[self._rows]], self._pool[teaches[self._pool]]
        if times is None:
            previous = self.earlier and self.earlier.twins[fold].tree
            return self._fit(rows if len(rows) else self._rows, pool, previous, "twin", fold), 0.0
        anchor = self._latest_before(times[is_held].min())
        until = max(times[teaches].max(), anchor.until if anchor else -math.inf)
        return self._fit(rows, pool, anchor and anchor.tree, "twin", fold), float(until)

    def _latest_before(self, time: float) -> Twin | None:
        """Of the last version and its twins. Blocks of time are cut afresh for each version."""
        if not self.earlier:
            return None
        latest = max(np.max(batch.times) for batch in self.batches[:-1] if batch.times is not None)
        known = [*self.earlier.twins, Twin(self.earlier.tree, latest)]
        return next((one for one in known[::-1] if one.until < time), None)

    def _resampled(self, number: int) -> Outline:
        repeats = self._splitter.bootstrap(
            len(self._rows), stream(self.seed, "model bootstrap", number)
        )
        rows, repeats = self._rows[repeats > 0], repeats[repeats > 0]
        anchor = self.earlier and self.earlier.tree
        tree = self._fit(rows, self._pool, anchor, "resample", number, repeats=repeats)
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
        predicted, (sizes, hits) = np.full(len(rules), -1), np.zeros((2, len(rules)), np.int64)
        for fold, twin in enumerate(twins):
            is_held, stops = self._folds[self._rows] == fold, route(twin, data, self._rows)
            predicted[is_held] = predict(twin, data, self._rows[is_held], stops[is_held])
            is_own = self._splitter.teaches(is_held) & (twin.nodes["attribute"][stops] == LEAF)
            is_hit = is_own & (twin.nodes["predicted"][stops] == labels)
            for counts, is_counted in ((sizes, is_own), (hits, is_hit)):
                by_node = np.bincount(stops[is_counted], minlength=len(twin.nodes))
                counts[is_held] = by_node[stops[is_held]]
        units = self._splitter.units
        return count_table(
            self.classes, rules, predicted, labels, units, leaf_rows=sizes, leaf_hits=hits
        )
