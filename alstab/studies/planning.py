"""Works out which tasks a study lacks, and records the plan in the warehouse.

Under `--redo`, the new results gather in a staging study and then replace the old ones all at once.
So a kill or an error in the user's code loses nothing, and old and new code are never ranked
together.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from alstab.data.dataset import Dataset
from alstab.errors import AlstabError
from alstab.learners.learner import Classifier, Size, class_refusal
from alstab.registry import KINDS
from alstab.storage.datasets import dataset_id, load_dataset
from alstab.storage.results import Series, plan_all, series_keys, store_split
from alstab.storage.sql import Record, column, literal, scalar, select, statement
from alstab.storage.studies import (
    REDO,
    Study,
    all_studies,
    get_study,
    remove_results,
    remove_series,
    remove_study,
    save_study,
    series_name,
    tidy_redos,
)
from alstab.studies.experiments import Experiment, Method, name_of
from alstab.studies.options import Request
from alstab.studies.problem import seed_of_split
from alstab.studies.scope import Scope, changed_methods, record_methods, resolve_scope
from alstab.studies.tasks import Task, TaskContext
from alstab.text import counted


class SeriesRef(NamedTuple):
    """Identifies a series within its study. `dataset` is None if the study draws its own data."""

    dataset: str | None
    split: int
    method: str
    learner: str


class SeriesPlan(NamedTuple):
    """The number of runs that one series is to have, and which of them (from 1) it lacks."""

    ref: SeriesRef
    method: Method
    learner: Classifier
    runs: int
    missing: list[int]
    size: Size  # of one run
    is_redone: bool


@dataclass
class SplitPlan:
    """The work on one split of one dataset."""

    dataset: Dataset | None
    split: int
    experiment: Experiment[Any]
    series: list[SeriesPlan]

    @property
    def task_count(self) -> int:
        return sum(len(series.missing) for series in self.series)

    @property
    def trees(self) -> int:
        return sum(len(series.missing) * series.size.trees for series in self.series)

    @property
    def cost(self) -> float:
        return sum(len(series.missing) * series.size.cost for series in self.series)


@dataclass
class StudyPlan:
    """The work that a study lacks, by split and then cheapest first, so that ranks come early."""

    study: Study
    scope: Scope
    parts: list[SplitPlan] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def redone(self) -> list[SeriesRef]:
        """The series whose stored results are to be replaced."""
        return [series.ref for part in self.parts for series in part.series if series.is_redone]


def make_plan(connection: DuckDBPyConnection, request: Request) -> StudyPlan:
    """Plan a request without writing anything. A dataset with nothing missing is not loaded."""
    scope = resolve_scope(connection, request)
    experiment_type = KINDS[scope.study.kind].experiment_type
    if request.datasets and not experiment_type.uses_datasets:
        raise AlstabError(f"A {scope.study.kind} study draws its own data. Leave out --dataset.")
    plan = StudyPlan(scope.study, scope, notes=list(scope.notes))
    stored = _StoredRuns(connection, scope)
    names: list[str | None] = [None]
    if experiment_type.uses_datasets:
        asked = request.datasets or [str(ref.dataset) for ref in stored.outdated]
        names = list(dict.fromkeys(asked or _default_datasets(connection, scope.study)))
    refusals = []
    for name in names:
        splits = [n for n in range(1, scope.splits + 1) if not stored.is_complete(name, n)]
        dataset = load_dataset(connection, name) if name is not None and splits else None
        try:
            parts = [_plan_split(scope, dataset, split, stored) for split in splits]
        except AlstabError as refusal:
            if request.datasets:
                raise
            refusals.append(str(refusal))
            continue
        plan.parts += parts
        plan.notes += [note for part in parts if part.task_count for note in part.experiment.notes]
    if refusals and len(refusals) == len(names):
        raise AlstabError("\n".join(refusals))
    plan.notes += [f"Skipped: {refusal}" for refusal in refusals]
    plan.notes += filter(None, (part.experiment.advice() for part in plan.parts))
    plan.notes += _check_redo(scope, stored.outdated, plan.redone)
    plan.notes = list(dict.fromkeys(plan.notes))
    plan.parts.sort(key=lambda part: (part.split, part.cost))
    if fixed_runs := [len(runs) for part in plan.parts if (runs := part.experiment.run_labels())]:
        plan.study = replace(plan.study, runs=max(fixed_runs))
    return plan


class _StoredRuns:
    """The runs that a study has already, by series.

    For a series that is being redone, `usable` has those of the staging study, and `outdated`
    those that they will replace.
    """

    def __init__(self, connection: DuckDBPyConnection, scope: Scope) -> None:
        self._scope = scope
        self.usable: dict[SeriesRef, set[int]] = defaultdict(set)
        self.outdated: dict[SeriesRef, list[int]] = {}
        self._complete: set[SeriesRef] = set()
        self._class_counts: dict[str | None, int] = defaultdict(int)
        for ref, row in self._series(connection, scope.study):
            self._class_counts[ref.dataset] = row["class_count"] or 0
            if scope.redoes(ref.method, ref.learner):
                self.outdated[ref] = row["runs"] or []
                continue
            self.usable[ref].update(row["runs"] or ())
            if row["is_settled"]:
                self._complete.add(ref)
        if staging := _resumable_redo(connection, scope):
            for ref, row in self._series(connection, staging):
                if scope.redoes(ref.method, ref.learner):
                    self.usable[ref].update(row["runs"] or ())

    def is_complete(self, dataset: str | None, split: int) -> bool:
        """Tell whether every series that is asked for on this split is stored and scored."""
        learners = [one for one in self._scope.learners if one.takes(self._class_counts[dataset])]
        return bool(learners) and all(
            SeriesRef(dataset, split, name_of(method), learner.name) in self._complete
            for method, learner in product(self._scope.methods, learners)
        )

    def _series(
        self, connection: DuckDBPyConnection, study: Study
    ) -> Iterator[tuple[SeriesRef, Record]]:
        sql = statement("series_progress", runs=self._scope.runs, study_id=study.study_id)
        for row in select(connection, sql).records:
            yield SeriesRef(row["name"], row["split"], row["method"], row["criterion"]), row


def _plan_split(
    scope: Scope, dataset: Dataset | None, split: int, stored: _StoredRuns
) -> SplitPlan:
    name = None if dataset is None else dataset.name
    seed = seed_of_split(scope.study.seed or 0, split)
    experiment = KINDS[scope.study.kind].experiment_type(dataset, scope.settings, seed)
    learners = [learner for learner in scope.learners if learner.takes(experiment.class_count)]
    for learner in scope.learners:
        if refusal := class_refusal(learner, str(name), experiment.class_count):
            if not learners:
                raise AlstabError(refusal)
            experiment.notes.append(f"Left out {learner.name}: {refusal}")
    for method in scope.methods:
        experiment.check_method(method)
    part = SplitPlan(dataset, split, experiment, [])
    for learner, method in product(learners, scope.methods):
        ref = SeriesRef(name, split, name_of(method), learner.name)
        runs = len(experiment.run_labels() or ()) or max(
            [scope.runs, *stored.outdated.get(ref, ())]
        )
        missing = sorted(set(range(1, runs + 1)) - stored.usable[ref])
        size, is_redone = experiment.size(method), scope.redoes(ref.method, ref.learner)
        part.series.append(SeriesPlan(ref, method, learner, runs, missing, size, is_redone))
    return part


def _default_datasets(connection: DuckDBPyConnection, study: Study) -> list[str]:
    """List the user's own datasets, those of the kind's suites, and any that the study has."""
    suites = literal(KINDS[study.kind].suites)
    sql = statement("default_datasets", suites=suites, study_id=study.study_id)
    if not (names := column(connection, sql)):
        raise AlstabError(
            f"There is no dataset for a study of the kind {study.kind}. Add one with `alstab add`, "
            "or name one of another suite with --dataset."
        )
    return names


def register_plan(connection: DuckDBPyConnection, plan: StudyPlan) -> list[Task]:
    """Record the study, its series and its splits, and return the tasks to compute."""
    study, scope = replace(plan.study, study_id=save_study(connection, plan.study)), plan.scope
    redone = {one.name for one in scope.redone}
    methods = [one for one in scope.methods if name_of(one) not in redone]
    record_methods(
        connection, study, methods, [one for one in scope.learners if one.name not in redone]
    )
    # These are splits that were once asked for, and given up before they had any result.
    beyond = f"study_id = {study.study_id} and split > {study.splits}"
    if KINDS[study.kind].stores_trees and column(connection, f"from stored_series where {beyond}"):
        remove_results(connection, beyond)
    tasks = _register_series(connection, plan, study, is_redone=False)
    if plan.redone:
        staging = _begin_redo(connection, plan, study)
        tasks += _register_series(connection, plan, staging, is_redone=True)
    return tasks


def _register_series(
    connection: DuckDBPyConnection, plan: StudyPlan, study: Study, *, is_redone: bool
) -> list[Task]:
    planned, rows = [], []
    for part in plan.parts:
        chosen = [series for series in part.series if series.is_redone == is_redone]
        owner = None if part.dataset is None else dataset_id(connection, part.dataset.name)
        experiment = part.experiment
        if chosen and owner is not None and (split := experiment.split()) is not None:
            store_split(connection, study.study_id, owner, split, part.split)
        context = TaskContext(
            study.kind, part.dataset, experiment.settings, experiment.seed, part.split
        )
        for series in chosen:
            ref = series.ref
            rows.append(Series(owner, ref.method, ref.learner, series.runs, ref.split))
            planned.append((context, experiment.run_labels(), series))
    ids = plan_all(connection, study.study_id, rows)
    keys = series_keys(connection)
    return [
        Task(
            context,
            keys[series_id],
            series.method,
            series.learner,
            run,
            label=labels[run - 1] if labels else None,
            cost=series.size.cost,
            trees=series.size.trees,
        )
        for (context, labels, series), series_id in zip(planned, ids, strict=True)
        for run in series.missing
    ]


def _check_redo(
    scope: Scope, outdated: Mapping[SeriesRef, list[int]], redone: Sequence[SeriesRef]
) -> list[str]:
    """Return a note on what a redo replaces. Raises if it would leave results of changed code."""
    left = [ref for ref, runs in outdated.items() if runs and ref not in redone]
    for one in scope.changed:
        stale = [ref for ref in left if one.name == (ref.learner if one.is_learner else ref.method)]
        if stale:
            raise AlstabError(
                f"The {one.kind} {one.name!r} has changed, and this would leave results of its old "
                f"code: {_list_series(stale)}. Redo those too, remove them, or give it a new name."
            )
    if not (replaced := [ref for ref in redone if outdated.get(ref)]):
        return []
    count = counted(sum(len(outdated[ref]) for ref in replaced), "stored result")
    return [f"Once all the new ones are there, they replace {count}: {_list_series(replaced)}."]


def _list_series(refs: Sequence[SeriesRef]) -> str:
    series = "; ".join(dict.fromkeys(series_name(ref.method, ref.learner, 1) for ref in refs))
    datasets = ", ".join(dict.fromkeys(ref.dataset for ref in refs if ref.dataset))
    return f"{series} on {datasets}" if datasets else series


def _resumable_redo(connection: DuckDBPyConnection, scope: Scope) -> Study | None:
    """Return the staging study of an unfinished redo, unless the code has changed again."""
    study = scope.study
    staging = all_studies(connection, with_redos=True).get(study.name + REDO)
    if staging is None or changed_methods(connection, staging, scope.methods, scope.learners)[0]:
        return None
    return staging if (staging.seed, staging.settings) == (study.seed, study.settings) else None


def _begin_redo(connection: DuckDBPyConnection, plan: StudyPlan, study: Study) -> Study:
    """Create or resume the staging study, with the evaluation sets of `study`, and return it."""
    if not (staging := _resumable_redo(connection, plan.scope)):
        if abandoned := all_studies(connection, with_redos=True).get(study.name + REDO):
            remove_study(connection, abandoned.study_id)
        staging = replace(study, name=study.name + REDO, study_id=0, methods=(), criteria=())
    methods = dict.fromkeys([*staging.methods, *(ref.method for ref in plan.redone)])
    criteria = dict.fromkeys([*staging.criteria, *(ref.learner for ref in plan.redone)])
    staging = replace(staging, methods=tuple(methods), criteria=tuple(criteria))
    staging = replace(staging, study_id=save_study(connection, staging))
    record_methods(connection, staging, plan.scope.methods, plan.scope.learners)
    connection.execute(statement("copy_splits", source=study.study_id, target=staging.study_id))
    return staging


def finish_redo(connection: DuckDBPyConnection, plan: StudyPlan) -> None:
    """Move the staging study's series into the study itself, in place of the old ones."""
    study = get_study(connection, plan.study.name)
    staging = get_study(connection, plan.study.name + REDO)
    refs = ", ".join(literal([str(part or "") for part in ref]) for ref in plan.redone)
    old = statement("series_at", study_id=study.study_id, places=refs)
    new = statement("series_at", study_id=staging.study_id, places=refs)
    finished = f"select count(*) from stored_series where {new} and scored_runs = planned_runs"
    if scalar(connection, finished) < len(plan.redone):
        raise AlstabError(f"The results of {staging.name!r} changed meanwhile. Run again.")
    remove_series(connection, old)
    connection.execute(statement("copy_splits", source=staging.study_id, target=study.study_id))
    connection.execute(f"update stored_series set study_id = {study.study_id} where {new}")
    record_methods(connection, study, plan.scope.methods, plan.scope.learners)
    tidy_redos(connection)
