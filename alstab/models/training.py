"""Grows a version of a model, with the other trees by which the SQL judges it.

Its *fold models* each lack one fold of the rows, and are updated whenever it is. So a held-out row
has had no say in the fold model that predicts it, not even through an earlier version.

Trees on *resamples* of the rows show how often its rules recur, and which columns drive the
outcome. They are grown afresh in every version, so that an update does not make a rule look surer
just by keeping it.
"""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import joblib
import numpy as np
import pyarrow as pa

from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.data.schema import TableFormat
from alstab.data.splitter import NO_FOLD, share_of
from alstab.errors import AlstabError
from alstab.kernels.committees import kernel_seed
from alstab.kernels.predict import predict, route
from alstab.kernels.regions import regions_of
from alstab.learners import precompile
from alstab.learners.builtin import Risk
from alstab.learners.learner import Classifier, Learner, make_grower
from alstab.models.batches import concatenate, prediction_table, rows_in_window
from alstab.models.options import ModelSettings
from alstab.models.version import NO_RULE, LeafValues, ModelVersion, with_others
from alstab.plugins import describe_error, origin_of
from alstab.studies.artifacts import Artifacts, Step, split_table, tree_tables
from alstab.studies.problem import Problem, random_stream, require_folds
from alstab.terminal import Notify, busy
from alstab.trees.conditions import NO_CLASS, Region
from alstab.trees.portable import Portable, reencode, to_portable
from alstab.trees.tree import LEAF, Tree, in_full_precision

_RESAMPLES, _RESAMPLE_SHARE = 20, 0.5

_LEAST_THREADED_ROWS = 10_000  # smaller trees are mostly Python, where threads only take turns
_MANY_ROWS = 50_000  # beyond which there are half as many folds and resamples
_MOST_THREADS = 8  # each has a workspace as large as the table
_OWN_TREE = -1  # in place of a fold


class FoldModel(NamedTuple):
    """A tree grown without the rows of one fold."""

    tree: Portable
    until: float = 0.0  # under --time, the latest time that had a say in it


class Predecessor(NamedTuple):
    """What an update takes over from the last version."""

    tree: Portable
    fold_models: Sequence[FoldModel]
    rules: dict[Region, int]  # their numbers
    next_rule: int
    batch_count: int  # of all batches up to that version
    fresh_learner: Learner  # for the trees on resamples, which are not anchored


class Training(NamedTuple):
    """A version as it was grown, with no cutoff yet, and the artifacts to store beside it."""

    version: ModelVersion
    fold_models: list[FoldModel]
    rows: Dataset  # the labelled rows that it learnt from
    split: pa.Table  # those rows as the evaluation set of its trees
    series: dict[str, list[Artifacts]]  # by method: the runs of its own tree, and the resamples
    rules: pa.Table  # rule, leaf, risk
    held_out: pa.Table  # a row for each out-of-fold prediction
    training_risks: pa.Table  # fold, risk, row_count


@dataclass(kw_only=True)
class Trainer:
    """Grows one version on the last `window` of all `batches`, less the `withdrawn` rows.

    `class_codes` gives each of the batches' labels its index in `classes`.
    """

    name: str
    version: int
    batches: Sequence[Dataset]
    classes: tuple[str, ...]
    class_codes: Sequence[int]
    positive: str | None
    table_format: TableFormat
    learner: Learner
    settings: ModelSettings
    predecessor: Predecessor | None = None
    window: int = 1
    withdrawn: Sequence[int] = ()

    def __post_init__(self) -> None:
        history = concatenate(self.batches)
        used = rows_in_window(self.batches, self.window, self.withdrawn)
        labels = np.array([*self.class_codes, UNLABELLED])[history.labels[used]]
        attributes = np.arange(len(history.attributes))
        self._problem = Problem(history, used, attributes, self.classes, labels)
        self._rows = np.flatnonzero(labels != UNLABELLED)
        self._pool = np.flatnonzero(labels == UNLABELLED)
        self._splitter = self._problem.splitter.take(self._rows)
        with_unknown = np.flatnonzero(~self._problem.coded.codes[self._rows].all(axis=0)).tolist()
        positive = int(self.positive != self.classes[0])
        self._table = self._problem.table._replace(positive=positive, with_unknown=with_unknown)
        self._is_chosen = any(batch.is_chosen for batch in self.batches[-self.window :])
        is_timed = history.times is not None
        named = replace(history, name=history.source)
        most = 5 if len(self._rows) > _MANY_ROWS else 10
        self._fold_count = require_folds(named, self._splitter, 1 if is_timed else 2, most)
        self._folds = np.full(len(used), NO_FOLD)
        if is_timed:
            rng = random_stream(self.settings.seed, "model folds")
            folds = self._splitter.folds(labels[self._rows], self._fold_count, rng)
            self._folds[self._rows] = folds
        else:
            if self.predecessor:
                self._fold_count = len(self.predecessor.fold_models)
            self._folds = self._assign_folds(history)[used]

    def train(self, notify: Notify) -> Training:
        """Grow all the trees. A failure in the user's own learner becomes an AlstabError."""
        origin = origin_of(self.learner)
        if origin.is_built_in:
            precompile.load_kernels([origin.source], notify)
        is_shared = origin.is_built_in and len(self._rows) >= _LEAST_THREADED_ROWS
        threads = min(joblib.cpu_count(), _MOST_THREADS) if is_shared else 1
        with busy("Growing the tree, and others to test it"):
            try:
                return self._train(threads)
            except Exception as error:
                if origin.is_built_in or isinstance(error, AlstabError | MemoryError):
                    raise
                raise AlstabError(
                    f"The learner {self.learner.name!r} raised {describe_error(error)}"
                ) from error

    def _train(self, threads: int) -> Training:
        problem, rows = self._problem, self._rows
        tree = self._fit(rows, self._pool, self.predecessor and self.predecessor.tree, "model")
        resample_count = _RESAMPLES // (1 + (len(rows) > _MANY_ROWS))
        with ThreadPoolExecutor(threads) as workers:
            fold_models = list(workers.map(self._fit_without, range(self._fold_count)))
            resamples = list(workers.map(self._fit_resample, range(1, resample_count + 1)))
        stops = route(tree, problem.coded, rows)
        values = self._leaf_values(tree, rows, stops)
        regions = regions_of(tree, problem.coded)
        leaves, rules = list(regions), np.full(len(tree.nodes), NO_RULE)
        rules[leaves] = self._number_rules(regions, values)
        held_out, risks = self._predict_held_out(rules[stops], [one for one, _ in fold_models])
        leaf_risks = pa.nulls(len(leaves), pa.float64())
        if self.positive is not None:
            leaf_risks = pa.array(values.risks[leaves])
            # A budget is a share of the table, and chosen rows are no sample of it.
            every = np.append(rows, self._pool) if self._is_chosen else rows
            reached = route(tree, problem.coded, every)
            risks[_OWN_TREE] = values.row_risks(problem.cells, reached, every)
        by_leaf = {"rule": rules[leaves], "leaf": np.arange(len(leaves)) + 1, "risk": leaf_risks}
        return Training(
            version=ModelVersion(
                name=self.name,
                version=self.version,
                learner=self.learner.name,
                target=Attribute(self.batches[-1].target, self.batches[-1].classes),
                class_codes=tuple(self.class_codes),
                positive=self.positive,
                table_format=with_others(self.table_format, values.tree),
                tree=values.tree,
                counts=values.counts,
                rules=rules,
            ),
            fold_models=[FoldModel(self._portable(one), until) for one, until in fold_models],
            rows=problem.dataset.take(problem.examples[rows]),
            split=split_table(problem, rows),
            series={"model": [self._measure(tree, rows)], "resample": resamples},
            rules=pa.table(by_leaf),
            held_out=held_out,
            training_risks=_count_risks(risks),
        )

    def predict_folds(self, classifier: Classifier) -> pa.Table:
        """Predict each fold's rows by another classifier, which learns as its fold model does."""
        rows, folds, settings = self._rows, self._folds[self._rows], self.settings
        predicted, risks = np.full(len(rows), -1), np.full(len(rows), np.nan)
        for fold in np.setdiff1d(folds, [NO_FOLD]).tolist():
            is_held_out, rng = folds == fold, random_stream(settings.seed, classifier.name, fold)
            train, test = rows[self._splitter.train_mask(is_held_out)], rows[is_held_out]
            made = classifier.predict_held_out(self._table, settings.tree, train, test, rng)
            predicted[is_held_out] = made.classes
            if self.positive is not None and made.probabilities is not None:
                risks[is_held_out] = made.probabilities[:, self._table.positive]
        labels, rules = self._problem.labels[rows], np.full(len(rows), NO_RULE)
        return prediction_table(self.classes, rules, predicted, labels, risk=risks.round(4))

    def _assign_folds(self, history: Dataset) -> Array:
        """Give each row a fold, batch by batch, so that it keeps that fold in later versions."""
        labelled = np.flatnonzero(history.labels != UNLABELLED)
        folds, assigned = np.full(len(history), NO_FOLD), labelled[:0]
        for end in accumulate(map(len, self.batches)):
            rows = labelled[labelled < end]
            rng = random_stream(self.settings.seed, "model folds", len(rows) - len(assigned))
            splitter = history.splitter.take(rows)
            assigned = splitter.folds(history.labels[rows], self._fold_count, rng, assigned)
        folds[labelled] = assigned
        return folds

    def _fit(
        self,
        rows: Array,
        pool: Array,
        previous: Portable | None,
        *purpose: str | int,
        learner: Learner | None = None,
    ) -> Tree:
        """Grow one tree, anchored to `previous`. `purpose` names its stream of random numbers."""
        table = self._table
        anchor = reencode(previous, table) if previous else None
        seed = kernel_seed(random_stream(self.settings.seed, *purpose))
        learner = learner or self.learner
        if isinstance(learner, Risk) and self.settings.decision:
            learner = learner.for_budget(self.settings.decision.budget)
        grower = make_grower(learner, table, self.settings.tree)
        tree = grower.fit(rows, pool=pool, previous=anchor, seed=seed)
        # By way of its portable form, which puts the nodes in breadth-first order.
        return reencode(to_portable(in_full_precision(tree, table.coded), table), table)

    def _fit_without(self, fold: int) -> tuple[Tree, float]:
        """Grow a fold model, and return it with the latest time that had a say in it."""
        is_held_out, times = self._folds == fold, self._problem.splitter.times
        is_training = self._problem.splitter.train_mask(is_held_out)
        rows, pool = self._rows[is_training[self._rows]], self._pool[is_training[self._pool]]
        purpose = "twin", fold  # the stream's name decides the seeds, so it cannot change
        if times is None:
            previous = self.predecessor and self.predecessor.fold_models[fold].tree
            return self._fit(rows if len(rows) else self._rows, pool, previous, *purpose), 0.0
        anchor = self._latest_before(times[is_held_out].min())
        until = max(times[is_training].max(), anchor.until if anchor else -math.inf)
        return self._fit(rows, pool, anchor and anchor.tree, *purpose), float(until)

    def _latest_before(self, time: float) -> FoldModel | None:
        """Find the last version's newest tree that saw no row from `time` on.

        Blocks of time are cut afresh for each version, so a fold has no one predecessor.
        """
        if not (last := self.predecessor):
            return None
        older = self.batches[: last.batch_count]
        latest = max(np.max(batch.times) for batch in older if batch.times is not None)
        known = [*last.fold_models, FoldModel(last.tree, latest)]
        return next((one for one in known[::-1] if one.until < time), None)

    def _fit_resample(self, number: int) -> Artifacts:
        rng, count = random_stream(self.settings.seed, "model resample", number), len(self._rows)
        [drawn] = self._splitter.nested_samples(count, [share_of(count, _RESAMPLE_SHARE)], rng)
        is_seen = np.bincount(drawn, minlength=count) > 0
        rows, fresh = self._rows[is_seen], self.predecessor and self.predecessor.fresh_learner
        tree = self._fit(rows, self._pool, None, "resample", number, learner=fresh)
        return self._measure(tree, rows, is_seen)

    def _measure(self, tree: Tree, sample: Array, is_seen: Array | None = None) -> Artifacts:
        """Make a run of one tree that was grown on `sample`, measured on the labelled rows."""
        step = Step(tree, len(sample), sample, is_seen=is_seen)
        return tree_tables(self._problem, self._rows, [step], as_models=True)

    def _portable(self, tree: Tree) -> Portable:
        return to_portable(tree, self._table, len(self._rows))

    def _leaf_values(self, tree: Tree, rows: Array, stops: Array) -> LeafValues:
        """Count the rows of each class under each node. `stops` are the nodes where they end."""
        labels, shape = self._problem.labels[rows], tree.class_weights.shape
        counts = np.bincount(stops * shape[1] + labels, minlength=math.prod(shape)).reshape(shape)
        for node in np.flatnonzero(tree.nodes["branches"])[::-1]:
            first, count = tree.nodes[["first_child", "branches"]][node]
            counts[node] = counts[first : first + count].sum(axis=0)
        if not counts[0].any():  # every row meets an unknown value
            counts[0] = np.bincount(labels, minlength=len(self.classes))
        positive = None if self.positive is None else self.classes.index(self.positive)
        return LeafValues(self._portable(tree), counts, positive)

    def _number_rules(self, regions: dict[int, Region], values: LeafValues) -> list[int]:
        """Number the leaves. A kept rule keeps its number, and the most telling new ones follow."""
        last, counts = self.predecessor, values.counts
        numbers = last.rules if last else {}

        def order(leaf: int) -> tuple[float, ...]:
            if (code := regions[leaf].class_code) == NO_CLASS:
                return (-values.risks[leaf],)
            return code != values.positive, counts[0, code], code, -counts[leaf, code]

        new = sorted((leaf for leaf, region in regions.items() if region not in numbers), key=order)
        added = {leaf: number for number, leaf in enumerate(new, last.next_rule if last else 1)}
        return [added.get(leaf) or numbers[region] for leaf, region in regions.items()]

    def _predict_held_out(
        self, rules: Array, fold_models: Sequence[Tree]
    ) -> tuple[pa.Table, dict[int, Array]]:
        """Predict each labelled row by the fold model that lacks it.

        Returns those predictions, and by fold the risks of that model's own training rows.
        """
        data, rows, folds = self._problem.coded, self._rows, self._folds[self._rows]
        predicted, risks = np.full(len(rows), -1), np.full(len(rows), np.nan)
        leaf_rows, leaf_hits = np.zeros((2, len(rows)), np.int64)
        training_risks = {}
        # Chosen rows are no sample of the table, so they cannot test a model.
        for fold, tree in enumerate(() if self._is_chosen else fold_models):
            is_held_out, stops = folds == fold, route(tree, data, rows)
            is_training, reached = self._splitter.train_mask(is_held_out), stops[is_held_out]
            is_training |= not is_training.any()
            values = self._leaf_values(tree, rows[is_training], stops[is_training])
            predicted[is_held_out] = predict(tree, data, rows[is_held_out], reached)
            counts = values.counts[reached] * (tree.nodes["attribute"][reached] == LEAF)[:, None]
            leaf_rows[is_held_out] = counts.sum(axis=1)
            said = tree.nodes["predicted"][reached]
            leaf_hits[is_held_out] = counts[np.arange(len(counts)), said]
            if self.positive is not None:
                every = values.row_risks(self._problem.cells, stops, rows)
                risks[is_held_out], training_risks[fold] = every[is_held_out], every[is_training]
        table = prediction_table(
            self.classes,
            rules,
            predicted,
            self._problem.labels[rows],
            unit=self._splitter.clusters,
            example=rows,
            fold=folds,
            leaf_rows=leaf_rows,
            leaf_hits=leaf_hits,
            risk=risks,
        )
        return table, training_risks


def _count_risks(by_fold: dict[int, Array]) -> pa.Table:
    counts = [
        {"fold": fold, "risk": risk, "row_count": count}
        for fold, risks in by_fold.items()
        for risk, count in zip(*np.unique(risks, return_counts=True), strict=True)
    ]
    columns = {"fold": pa.int32(), "risk": pa.float64(), "row_count": pa.int64()}
    return pa.Table.from_pylist(counts, pa.schema(columns))
