"""Grows a version of a model, with the trees by which the SQL judges it.

Its *twins* each lack one fold of the rows, and are updated whenever it is. So a held-out row has
had no say in the twin that predicts it, not even through an earlier version. Trees on bootstraps
show how often its rules recur. They are grown afresh in every version, so that an update does not
make a rule look surer just by keeping it.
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
from alstab.learners.settings import Settings
from alstab.models.batches import joined
from alstab.models.kept import NO_RULE, count_table
from alstab.models.values import Values, first_cuts, share_above
from alstab.studies.problem import Problem
from alstab.studies.seeds import stream
from alstab.studies.splitting import require_folds
from alstab.trees.conditions import NO_CLASS, Region
from alstab.trees.portable import Portable, portable, transplant
from alstab.trees.tree import LEAF, Tree, in_full_precision

RESAMPLES = 20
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
    batch_count: int  # of all that there had been
    fresh_learner: Learner  # for the trees on bootstraps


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
        self._table = self._problem.table._replace(positive=int(self.positive != self.classes[0]))
        self._is_chosen = any(batch.is_chosen for batch in self.batches[-self.window :])
        is_timed = history.times is not None
        named = replace(history, name=history.source)
        most = 5 if len(self._rows) > _MANY_ROWS else 10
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
        with ThreadPoolExecutor(threads) as workers:
            twins = list(workers.map(self._twin, range(self._fold_count)))
            resampled = list(workers.map(self._resampled, range(1, RESAMPLES + 1)))
        data, rows = self._problem.coded, self._rows
        stops = route(tree, data, rows)
        values = self._values(tree, rows, stops)
        by_leaf = regions_of(tree, data)
        leaves, rules = list(by_leaf), np.full(len(tree.nodes), NO_RULE)
        rules[leaves] = self._numbers(by_leaf, values)
        own = {"rule": rules[leaves]}
        if self.positive is not None:
            own["risk"] = values.risks[leaves]
            # A budget is a share of the table, and chosen rows are no sample of it.
            every = np.append(rows, self._pool) if self._is_chosen else rows
            risks = self._risks(values, every, route(tree, data, every))
            own["reach"] = share_above(risks, own["risk"])
        return Grown(
            values.tree,
            values.counts,
            rules,
            [Twin(self._portable(twin), until) for twin, until in twins],
            self._problem.spans().tolist(),
            {
                "regions": self._region_table([outline(tree, data), *resampled], own),
                "trials": self._trials(rules[stops], [one for one, _ in twins], own.get("reach")),
            },
        )

    def learnt(self) -> Dataset:
        """The labelled rows."""
        return self._problem.dataset.take(self._problem.examples[self._rows])

    def _values(self, tree: Tree, rows: Array, stops: Array) -> Values:
        labels, source, shape = (
            self._problem.labels[rows],
            self._portable(tree),
            tree.class_weights.shape,
        )
        counts = np.bincount(stops * shape[1] + labels, minlength=math.prod(shape)).reshape(shape)
        for node in np.flatnonzero(tree.nodes["branches"])[::-1]:
            first, count = tree.nodes[["first_child", "branches"]][node]
            counts[node] = counts[first : first + count].sum(axis=0)
        if not counts[0].any():  # every row meets an unknown value
            counts[0] = np.bincount(labels, minlength=len(self.classes))
        return Values(
            source, counts, None if self.positive is None else self.classes.index(self.positive)
        )

    def _risks(self, values: Values, rows: Array, stops: Array) -> Array:
        risks: Array = values.risks[stops]
        if len(stuck := values.tree.stuck(stops)):
            risks[stuck] = values.row_risks(self._problem.cells[rows[stuck]], stops[stuck])
        return risks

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
        learner: Learner | None = None,
    ) -> Tree:
        table = self._table
        anchor = transplant(previous, table) if previous else None
        seed = kernel_seed(stream(self.seed, *purpose))
        grower = grower_of(learner or self.learner, table, self.settings)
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
        older = self.batches[: self.earlier.batch_count]
        latest = max(np.max(batch.times) for batch in older if batch.times is not None)
        known = [*self.earlier.twins, Twin(self.earlier.tree, latest)]
        return next((one for one in known[::-1] if one.until < time), None)

    def _resampled(self, number: int) -> Outline:
        repeats = self._splitter.bootstrap(
            len(self._rows), stream(self.seed, "model bootstrap", number)
        )
        rows, repeats = self._rows[repeats > 0], repeats[repeats > 0]
        fresh = self.earlier.fresh_learner if self.earlier else None
        tree = self._fit(rows, self._pool, None, "resample", number, repeats=repeats, learner=fresh)
        return outline(tree, self._problem.coded)

    def _region_table(self, outlines: list[Outline], own: dict[str, Array]) -> pa.Table:
        """The first is the model's own tree, whose leaves have those further columns."""
        places, columns = distinct_regions(outlines, self._problem.attributes)
        trees = np.repeat(np.arange(len(outlines)), [len(shape.leaves) for shape in outlines])
        rows = pa.table(columns).drop_columns("region_id").take(places)
        for name, column in own.items():
            rows = rows.append_column(name, pa.array(np.resize(column, len(trees)), mask=trees > 0))
        return rows.append_column("resample", pa.array(trees))

    def _portable(self, tree: Tree) -> Portable:
        return portable(tree, self._table, len(self._rows))

    def _numbers(self, regions: dict[int, Region], values: Values) -> list[int]:
        """A kept rule keeps its number. New ones follow, the positive or rarest class first."""
        numbers, counts = dict(self.earlier.rules) if self.earlier else {}, values.counts

        def place(leaf: int) -> tuple[float, ...]:
            if (code := regions[leaf].class_code) == NO_CLASS:
                return (-values.risks[leaf],)
            return code != values.positive, counts[0, code], code, -counts[leaf, code]

        new = sorted((leaf for leaf, region in regions.items() if region not in numbers), key=place)
        first = self.earlier.next_rule if self.earlier else 1
        added = {leaf: number for number, leaf in enumerate(new, first)}
        return [added.get(leaf) or numbers[region] for leaf, region in regions.items()]

    def _trials(self, rules: Array, twins: Sequence[Tree], cuts: Array | None) -> pa.Table:
        data, rows, labels = self._problem.coded, self._rows, self._problem.labels[self._rows]
        predicted, (sizes, hits) = np.full(len(rules), -1), np.zeros((2, len(rules)), np.int64)
        risks, places = np.full((2, len(rules)), np.nan)
        for fold, twin in enumerate(() if self._is_chosen else twins):
            is_held, stops = self._folds[rows] == fold, route(twin, data, rows)
            is_own, reached = self._splitter.teaches(is_held), stops[is_held]
            is_own |= not is_own.any()
            values = self._values(twin, rows[is_own], stops[is_own])
            predicted[is_held] = predict(twin, data, rows[is_held], reached)
            counts = values.counts[reached] * (twin.nodes["attribute"][reached] == LEAF)[:, None]
            sizes[is_held] = counts.sum(axis=1)
            hits[is_held] = counts[np.arange(len(counts)), twin.nodes["predicted"][reached]]
            if cuts is not None:
                every = self._risks(values, rows, stops)
                risks[is_held] = every[is_held]
                places[is_held] = first_cuts(every[is_own], every[is_held], cuts)
        more = {"leaf_rows": sizes, "leaf_hits": hits, "risk": risks, "place": places}
        return count_table(self.classes, rules, predicted, labels, self._splitter.units, **more)
