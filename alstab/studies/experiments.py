"""`Experiment`, and the two studies of single trees: active learning and resampling."""

import math
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import pyarrow as pa

from alstab import checks, registry
from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.splitter import share_of
from alstab.errors import AlstabError, listing, unknown_name
from alstab.kernels.committees import Member, boosted_trees, kernel_seed
from alstab.learners.builtin import find_learners
from alstab.learners.learner import (
    Classifier,
    Learner,
    Predictions,
    Size,
    make_committee_grower,
    make_grower,
)
from alstab.learners.settings import Settings
from alstab.plugins import settings_for
from alstab.registry import KINDS, Kind
from alstab.studies.artifacts import Artifacts, Step, prediction_tables, split_table, tree_tables
from alstab.studies.options import ActiveSettings, ResampleSettings, StabilitySettings
from alstab.studies.problem import Problem, random_stream, require_folds
from alstab.studies.samplers import Round, Sampler, choose_batch, find_samplers
from alstab.trees.coding import CodedTable
from alstab.trees.tree import Tree

_FEWEST_ROWS = 10

_MANY_ITERATIONS = 300
_PAPERS_SUITE = "dwyer-holte"

BY_GROUP = "by"
_GROWING_BATCHES = 6
# These grow several trees a run, for PrevStab to compare. The others grow one, for RunStab.
_TREES_IN_A_RUN = {"halves": 2, "one-row": 2, "growing": 1 + _GROWING_BATCHES}

# What a study compares: a sampler, a classifier, or the name of a perturbation.
Method = str | Sampler | Classifier
_S = TypeVar("_S", bound=Settings)
_T = TypeVar("_T", bound=StabilitySettings)


def name_of(method: Method) -> str:
    return method if isinstance(method, str) else method.name


class Experiment(ABC, Generic[_S]):
    """One kind of study on one split of a dataset. Making one is cheap; `compute` does the work.

    A result follows from the arguments of the constructor and of `compute` alone. So a copy or a
    pickle holds only the former, and `key` tells a worker whether it has them already.
    """

    kind: ClassVar[Kind]
    methods: ClassVar[tuple[str, ...]]  # these three are a new study's defaults
    learners: ClassVar[tuple[str, ...]] = ("entropy",)
    runs: ClassVar[int]
    uses_datasets: ClassVar[bool] = True

    class_count = 2
    run_labels: Sequence[str] = ()  # what each run stands for, if the data decide the runs
    advice: str | None = None  # on how to shrink a job that will be slow

    def __init__(self, dataset: Dataset | None, settings: _S, seed: int, split: int = 1) -> None:
        self._arguments = dataset, settings, seed, split
        self.dataset, self.settings, self.split = dataset, settings, split
        self.seed = seed if split == 1 else split * 2**63 + seed  # which no study has as its own
        self.key = uuid.uuid4().hex
        self.notes: list[str] = []
        if dataset is not None:
            self.prepare(dataset)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    @classmethod
    def default_methods(cls, settings: _S) -> tuple[str, ...]:
        """Return the names of a new study's methods, if the user gives none."""
        return cls.methods

    @classmethod
    def find_methods(cls, given: Sequence[Any], settings: _S) -> Sequence[Method]:
        """Turn what the user gave into methods, or raise AlstabError."""
        known = (BY_GROUP,) if getattr(settings, "by", None) is not None else cls.kind.methods
        for name in given:
            checks.choice(cls.kind.method_word, name, known)
        return list(given)

    @classmethod
    def find_learners(cls, given: Sequence[Any]) -> Sequence[Classifier]:
        """Turn what the user gave into learners, or raise AlstabError."""
        learners = find_learners(given)
        for learner in learners:
            if not cls.kind.stores_trees and learner.name not in cls.learners:
                raise AlstabError(
                    f"This kind of study grows its trees by {listing(cls.learners)}, not by "
                    f"{learner.name}. To compare learners, use `alstab run cv` or `run resample`."
                )
        return learners

    def prepare(self, dataset: Dataset) -> None:
        """Take in the dataset, or raise AlstabError if this kind of study cannot use it."""

    @abstractmethod
    def plan(self, method: Method) -> Size:
        """Estimate the work of one run, or raise AlstabError if the method cannot be run."""

    @abstractmethod
    def compute(self, method: Method, learner: Classifier, run: int) -> Artifacts:
        """Compute the run with this number, from 1, and return the tables to store."""


class TreeExperiment(Experiment[_T]):
    """A study that stores single trees, measured on one stratified evaluation set."""

    learners = registry.PAPER_LEARNERS
    runs = 25
    # Whether epsilon is a share of a column's whole range, as in the paper.
    spans_outliers = False

    def hold_out(self, problem: Problem, strata: Array, left_out: str = "") -> None:
        """Set `evaluation` and `training`. `left_out` says why rows are missing, if they are."""
        rng = random_stream(self.seed, "evaluation")
        check_usable(problem.dataset.name, problem.labels, len(problem.attributes), left_out)
        # Some are held out, and samples of the others must be able to differ.
        require_folds(problem.dataset, problem.splitter, 4 if problem.splitter.times is None else 3)
        is_held = problem.splitter.hold_out(strata, self.settings.evaluation_share, rng)
        self.problem, self.class_count = problem, len(problem.classes)
        self.evaluation, self.training = np.flatnonzero(is_held), np.flatnonzero(~is_held)
        parts = 2 if self.settings.disjoint else 1
        self.rows_per_run = len(self.training) // parts
        clusters = problem.splitter.take(self.training).clusters
        if clusters is not None and clusters.max(initial=0) < 2 * parts - 1:
            few = "under four groups or periods" if parts > 1 else "just one group or period"
            raise AlstabError(
                f"{problem.dataset.name} has {few} left to train on, so its samples cannot "
                "differ. Add rows, or lower --evaluation-share."
            )
        if len(self.evaluation) == 0 or self.rows_per_run < 4:
            raise AlstabError(
                f"{problem.dataset.name} has {self.rows_per_run} rows to train on and "
                f"{len(self.evaluation)} to evaluate on. Add rows, or change --evaluation-share."
            )

    def training_of(self, run: int) -> Array:
        """Return the rows that a run may use. Under `disjoint`, runs 1 and 2 take a half each."""
        if not self.settings.disjoint:
            return self.training
        pair, side = divmod(run - 1, 2)
        return np.sort(self._halves(self.training, random_stream(self.seed, "pair", pair))[side])

    def _halves(self, rows: Array, rng: np.random.Generator) -> list[Array]:
        sizes = [(len(rows) + 1) // 2, len(rows)]
        half, whole = self.problem.splitter.take(rows).nested_samples(len(rows), sizes, rng)
        return [rows[half], rows[whole[len(half) :]]]

    def split_row(self) -> pa.Table:
        """Return the row of `stored_splits`."""
        return split_table(self.problem, self.evaluation, with_outliers=self.spans_outliers)


class Active(TreeExperiment[ActiveSettings]):
    """Active learning. A run labels the pool batch by batch, and keeps a tree for each batch."""

    kind = KINDS["active"]
    methods = registry.PAPER_SAMPLERS
    spans_outliers = True

    @classmethod
    def find_methods(cls, given: Sequence[Any], settings: ActiveSettings) -> Sequence[Method]:
        return find_samplers(given)

    def prepare(self, dataset: Dataset) -> None:
        settings = self.settings
        labelled = np.flatnonzero(dataset.labels != UNLABELLED)
        part = labelled, np.arange(len(dataset.attributes))
        if settings.max_unknown is not None:
            part = dataset.complete_cases(settings.max_unknown)
        elif _PAPERS_SUITE in dataset.suites:
            part = dataset.complete_cases()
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
        rest = self.rows_per_run
        if settings.initial is not None and settings.initial >= rest:
            raise AlstabError(
                f"A run on {dataset.name} has {rest:,} rows, so --initial {settings.initial} "
                "leaves it no pool. Start a study with fewer, or with --initial-share."
            )
        # In rows: those labelled at first, those labelled later in all, and those of one batch.
        initial = settings.initial or share_of(rest, settings.initial_share)
        self.initial = min(max(initial, 1), rest - 1)
        self.budget = max(share_of(rest - self.initial, settings.pool_share), 1)
        batch = share_of(len(problem.examples), settings.batch_share)
        self.batch = min(max(batch, settings.min_batch), settings.max_batch)
        self.iterations = math.ceil(self.budget / self.batch) + 1
        if self.iterations > _MANY_ITERATIONS:
            self.advice = (
                f"{dataset.name} takes {self.iterations:,} iterations of {self.batch} rows. For "
                f"about 50, start a study with --max-batch {math.ceil(self.budget / 50)}."
            )

    def plan(self, method: Method) -> Size:
        assert isinstance(method, Sampler)
        members = settings_for(method, self.settings).committee if method.uses_committee else 0
        trees = self.iterations + members * (self.iterations - 1)
        cells = (self.initial + self.budget / 2) * len(self.problem.attributes)
        return Size(trees, trees * cells)

    def compute(self, method: Method, learner: Classifier, run: int) -> Artifacts:
        assert isinstance(method, Sampler)
        problem, table = self.problem, self.problem.table
        if isinstance(learner, Learner):
            grower = make_grower(learner, table, self.settings)
            committee, round_type = make_committee_grower(learner, table, self.settings), Round
        else:
            grower = _PredictionGrower(learner, table, self.settings)
            committee, round_type = None, _PredictionRound
        seeds = random_stream(self.seed, "learner", method.name, run)
        rng = random_stream(self.seed, "sampler", method.name, run)
        training = self.training_of(run)
        [first] = problem.splitter.take(training).nested_samples(
            len(training), [self.initial], random_stream(self.seed, "initial", run)
        )
        added, is_labelled = training[first], np.zeros(len(problem.examples), dtype=bool)
        final_size = min(max(self.initial + self.budget, len(added)), len(training))
        steps: list[Step] = []
        tree, training_seconds, choosing_seconds = None, 0.0, 0.0
        while True:
            is_labelled[added] = True
            labelled, pool = np.flatnonzero(is_labelled), training[~is_labelled[training]]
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
                settings_for(method, self.settings).committee,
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


class Resample(TreeExperiment[ResampleSettings]):
    """Stability under resampling. A run grows trees on one perturbation of the training rows."""

    kind = KINDS["resample"]

    @classmethod
    def default_methods(cls, settings: ResampleSettings) -> tuple[str, ...]:
        return ("bootstrap",) if settings.by is None else (BY_GROUP,)

    def prepare(self, dataset: Dataset) -> None:
        examples, by = np.flatnonzero(dataset.labels != UNLABELLED), self.settings.by
        names = [attribute.name for attribute in dataset.attributes]
        self._groups = np.zeros(len(examples), dtype=np.intp)
        if by is not None:
            if by not in names:
                raise unknown_name(f"column of {dataset.name} called", by, names)
            examples = self._form_groups(dataset, by, examples)
        problem = Problem.of(dataset, examples, np.flatnonzero([name != by for name in names]))
        self.hold_out(problem, self._groups * len(problem.classes) + problem.labels)
        trained = set(self._groups[self.training].tolist())
        if empty := [name for at, name in enumerate(self.run_labels) if at not in trained]:
            raise AlstabError(
                f"Holding out whole groups or the latest rows leaves {by} = {listing(empty)} no "
                "row to train on. Leave out --group and --time, or --by."
            )

    def _form_groups(self, dataset: Dataset, column: str, examples: Array) -> Array:
        """Make a run of each group that is large enough, and return the examples in them."""
        names, groups = groups_of(dataset.take(examples), column)
        large = np.flatnonzero(np.bincount(groups[groups >= 0]) >= _FEWEST_ROWS)
        if len(large) < 2:
            raise AlstabError(
                f"Fewer than two values of {column!r} have {_FEWEST_ROWS} rows or more. Give --by "
                "a column that names a batch, such as a site or a month."
            )
        is_kept = np.isin(groups, large)
        if not is_kept.all():
            small = f" ({listing(np.delete(names, large))})" if len(large) < len(names) else ""
            self.notes.append(
                f"{dataset.name}: left out {(~is_kept).sum():,} rows whose {column!r} is unknown "
                f"or has fewer than {_FEWEST_ROWS} rows{small}."
            )
        self.run_labels = [names[group] for group in large]
        self._groups = large.searchsorted(groups[is_kept])
        return examples[is_kept]

    def plan(self, method: Method) -> Size:
        trees = _TREES_IN_A_RUN.get(name_of(method), 1)
        return Size(trees, trees * self.rows_per_run * len(self.problem.attributes))

    def compute(self, method: Method, learner: Classifier, run: int) -> Artifacts:
        assert isinstance(learner, Learner)
        grower = make_grower(learner, self.problem.table, self.settings)
        seeds = random_stream(self.seed, "learner", name_of(method), run)
        trees, earlier = [], np.empty(0, dtype=np.intp)
        tree: Tree | None = None
        for sample in self._samples(name_of(method), run):
            added = sample[~np.isin(sample, earlier)]
            # A tree on other rows altogether is a fresh start, and not an update.
            previous = tree if len(added) < len(sample) else None
            rows, repeats = np.unique(sample, return_counts=True)
            tree = grower.fit(rows, repeats, previous=previous, seed=kernel_seed(seeds))
            trees.append(Step(tree, len(sample), added))
            earlier = sample
        return tree_tables(self.problem, self.evaluation, trees)

    def _samples(self, method: str, run: int) -> list[Array]:
        """Return the training rows of each tree of a run. A bootstrap repeats some."""
        rows = self.training_of(run)
        rng = random_stream(self.seed, "perturbation", method, run)
        if method == BY_GROUP:
            return [rows[self._groups[rows] == run - 1]]
        splitter, count = self.problem.splitter.take(rows), len(rows)
        if method == "bootstrap":
            return [np.repeat(rows, splitter.bootstrap(count, rng))]
        if method == "halves":
            return self._halves(rows, rng)
        kept = min(max(share_of(count, self.settings.subsample_share), 1), count - 1)
        sizes = [kept, kept + 1] if method == "one-row" else [kept]
        if method == "growing":
            sizes = list(map(round, np.linspace(max(count / 4, 1), count, 1 + _GROWING_BATCHES)))
        return [rows[chosen] for chosen in splitter.nested_samples(count, sizes, rng)]


def check_usable(name: str, labels: Array, attribute_count: int, left_out: str = "") -> None:
    """Refuse a dataset that is too small for a study. `left_out` says why rows are missing."""
    if attribute_count == 0:
        lack = "no attribute"
    elif len(labels) < _FEWEST_ROWS:
        lack = f"only {len(labels)} rows"
    elif labels.min() == labels.max():
        lack = "only one class"
    else:
        return
    raise AlstabError(
        f"{name} has {lack}{left_out}. A study needs {_FEWEST_ROWS} labelled rows, two classes and "
        "an attribute."
    )


def groups_of(dataset: Dataset, column: str) -> tuple[list[str], Array]:
    """Return the values that occur in a column, and each row's index into them, or -1."""
    position = [attribute.name for attribute in dataset.attributes].index(column)
    cells, declared = dataset.cells[:, position], dataset.attributes[position].values
    values = np.unique(cells[~np.isnan(cells)])
    names = [f"{value:.15g}" if declared is None else declared[int(value)] for value in values]
    return names, np.where(np.isnan(cells), -1, values.searchsorted(cells))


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
