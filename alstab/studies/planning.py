"""Works out which tasks a study lacks, and records the plan in the warehouse.

Under `--redo`, the new results gather in a staging study and then replace the old ones all at once.
So a kill or an error in the user's code loses nothing, and old and new code are never ranked
together.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby, product
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from alstab.data.dataset import Dataset
from alstab.errors import AlstabError
from alstab.learners.learner import Classifier, Size, class_refusal
from alstab.registry import KINDS
from alstab.storage import studies
from alstab.storage.datasets import dataset_id, load_dataset
from alstab.storage.methods import Recorded
from alstab.storage.results import Series, plan_all, series_keys, store_split
from alstab.storage.sql import Record, column, literal, scalar, select, statement
from alstab.storage.studies import REDO, Study, all_studies, get_study, series_name
from alstab.studies.experiments import Experiment, Method, TreeExperiment, name_of
from alstab.studies.options import Request
from alstab.studies.scope import Scope, changed_methods, record_methods, resolve_scope
from alstab.studies.tasks import Task
from alstab.text import counted


class SeriesRef(NamedTuple):
    """Identifies a series within its study. `dataset` is None if the study draws its own data."""

    dataset: str | None
    split: int
    method: str
    learner: str

    def uses(self, *methods: Recorded) -> bool:
        """Tell whether its method or its learner is one of these."""
        return any(one.name == (self.learner if one.is_learner else self.method) for one in methods)


_Runs = Mapping[SeriesRef, list[int]]  # the numbers of each series' stored runs


class SeriesPlan(NamedTuple):
    """The number of runs that one series is to have, and which of them (from 1) it lacks."""

    ref: SeriesRef
    runs: int
    missing: list[int]
    experiment: Experiment[Any]
    method: Method
    learner: Classifier
    size: Size  # of one run


class StudyPlan(NamedTuple):
    """The work that a study lacks, by split and then cheapest first, so that ranks come early."""

    study: Study
    scope: Scope
    series: list[SeriesPlan]
    redone: list[SeriesRef]  # those whose stored results are to be replaced
    notes: list[str]


def make_plan(connection: DuckDBPyConnection, request: Request) -> StudyPlan:
    """Plan a request without writing anything. A dataset with nothing missing is not loaded."""
    scope = resolve_scope(connection, request)
    study, stored = scope.study, _stored_series(connection, scope, scope.study)
    # What is redone goes on from the staging study's runs, which will replace the outdated ones.
    outdated = {ref: row["runs"] or [] for ref, row in stored.items() if ref.uses(*scope.redone)}
    usable = {ref: row["runs"] or [] for ref, row in stored.items() if ref not in outdated}
    if staging := _resumable_redo(connection, scope):
        staged = _stored_series(connection, scope, staging)
        usable |= {ref: row["runs"] or [] for ref, row in staged.items() if ref.uses(*scope.redone)}

    names = _datasets(connection, study, request.datasets, outdated)
    parts, refusals = [], []  # a part is the series on one split of one dataset
    for name in names:
        splits = _unfinished_splits(scope, name, stored)
        dataset = load_dataset(connection, name) if name is not None and splits else None
        try:
            parts += [_plan_split(scope, dataset, split, usable, outdated) for split in splits]
        except AlstabError as refusal:
            if request.datasets:
                raise
            refusals.append(str(refusal))
    if len(refusals) == len(names):
        raise AlstabError("\n".join(refusals))

    notes = [note for part in parts if work_of(part)[0] for note in part[0].experiment.notes]
    notes += [f"Skipped: {refusal}" for refusal in refusals]
    notes += filter(None, (part[0].experiment.advice for part in parts))
    parts.sort(key=lambda part: (part[0].ref.split, work_of(part)[1].cost))
    series = list(chain(*parts))
    if fixed_runs := [one.runs for one in series if one.experiment.run_labels]:
        study = replace(study, runs=max(fixed_runs))
    redone = [one.ref for one in series if one.ref.uses(*scope.redone)]
    notes = [*scope.notes, *notes, *_check_redo(scope, outdated, redone)]
    return StudyPlan(study, scope, series, redone, list(dict.fromkeys(notes)))


def register_plan(connection: DuckDBPyConnection, plan: StudyPlan) -> list[Task]:
    """Record the study, its series and its splits, and return the tasks to compute."""
    study_id = studies.save_study(connection, plan.study)
    study, scope = replace(plan.study, study_id=study_id), plan.scope
    record_methods(connection, study, scope, skipped={one.name for one in scope.redone})
    # These are splits that were once asked for, and given up before they had any result.
    beyond = f"study_id = {study.study_id} and split > {study.splits}"
    if KINDS[study.kind].stores_trees and column(connection, f"from stored_series where {beyond}"):
        studies.remove_results(connection, beyond)
    kept = [one for one in plan.series if not one.ref.uses(*scope.redone)]
    tasks = _register_series(connection, study, kept)
    if redone := [one for one in plan.series if one.ref.uses(*scope.redone)]:
        tasks += _register_series(connection, _begin_redo(connection, plan, study), redone)
    return tasks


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
    studies.remove_series(connection, old)
    connection.execute(statement("copy_splits", source=staging.study_id, target=study.study_id))
    connection.execute(f"update stored_series set study_id = {study.study_id} where {new}")
    record_methods(connection, study, plan.scope)
    studies.tidy_redos(connection)


def work_of(series: Iterable[SeriesPlan]) -> tuple[int, Size]:
    """Count the tasks that some series lack, and add up their sizes."""
    count, trees, cost = 0, 0, 0.0
    for one in series:
        count += len(one.missing)
        trees += len(one.missing) * one.size.trees
        cost += len(one.missing) * one.size.cost
    return count, Size(trees, cost)


def _stored_series(
    connection: DuckDBPyConnection, scope: Scope, study: Study
) -> dict[SeriesRef, Record]:
    sql = statement("series_progress", runs=scope.runs, study_id=study.study_id)
    return {
        SeriesRef(row["name"], row["split"], row["method"], row["criterion"]): row
        for row in select(connection, sql).records
    }


def _datasets(
    connection: DuckDBPyConnection, study: Study, asked: Sequence[str], redone: Iterable[SeriesRef]
) -> Sequence[str | None]:
    """Name the datasets to plan: by default the user's own, the study's and its kind's suites."""
    kind = KINDS[study.kind]
    if not kind.experiment_type.uses_datasets:
        if asked:
            raise AlstabError(f"A {study.kind} study draws its own data. Leave out --dataset.")
        return [None]
    sql = statement("default_datasets", suites=literal(kind.suites), study_id=study.study_id)
    if not (names := asked or [str(ref.dataset) for ref in redone] or column(connection, sql)):
        raise AlstabError(
            f"There is no dataset for a study of the kind {study.kind}. Add one with `alstab add`, "
            "or name one of another suite with --dataset."
        )
    return list(dict.fromkeys(names))


def _unfinished_splits(
    scope: Scope, dataset: str | None, stored: Mapping[SeriesRef, Record]
) -> list[int]:
    """List a dataset's splits on which some series that is asked for is not stored and scored."""
    own = {ref: row for ref, row in stored.items() if ref.dataset == dataset}
    finished = {ref for ref in own if own[ref]["is_settled"] and not ref.uses(*scope.redone)}
    class_count = max((row["class_count"] or 0 for row in own.values()), default=0)
    learners = [one.name for one in scope.learners if one.takes(class_count)]
    pairs = list(product(map(name_of, scope.methods), learners))
    return [
        split
        for split in range(1, scope.splits + 1)
        if not pairs or any(SeriesRef(dataset, split, *pair) not in finished for pair in pairs)
    ]


def _plan_split(
    scope: Scope, dataset: Dataset | None, split: int, usable: _Runs, outdated: _Runs
) -> list[SeriesPlan]:
    name, study = None if dataset is None else dataset.name, scope.study
    experiment = KINDS[study.kind].experiment_type(dataset, scope.settings, study.seed or 0, split)
    learners = [learner for learner in scope.learners if learner.takes(experiment.class_count)]
    for learner in scope.learners:
        if refusal := class_refusal(learner, str(name), experiment.class_count):
            if not learners:
                raise AlstabError(refusal)
            experiment.notes.append(f"Left out {learner.name}: {refusal}")
    series = []
    for learner, method in product(learners, scope.methods):
        ref, size = SeriesRef(name, split, name_of(method), learner.name), experiment.plan(method)
        runs = len(experiment.run_labels) or max([scope.runs, *outdated.get(ref, ())])
        missing = sorted(set(range(1, runs + 1)).difference(usable.get(ref, ())))
        series.append(SeriesPlan(ref, runs, missing, experiment, method, learner, size))
    return series


def _register_series(
    connection: DuckDBPyConnection, study: Study, series: Sequence[SeriesPlan]
) -> list[Task]:
    rows = []
    for experiment, part in groupby(series, lambda one: one.experiment):
        owner = dataset_id(connection, experiment.dataset.name) if experiment.dataset else None
        if owner is not None and isinstance(experiment, TreeExperiment):
            store_split(connection, study.study_id, owner, experiment.split_row(), experiment.split)
        rows += [Series(owner, ref.method, ref.learner, runs, ref.split) for ref, runs, *_ in part]
    ids, keys = plan_all(connection, study.study_id, rows), series_keys(connection)
    return [
        Task(one.experiment, keys[series_id], one.method, one.learner, run, one.size)
        for one, series_id in zip(series, ids, strict=True)
        for run in one.missing
    ]


def _check_redo(scope: Scope, outdated: _Runs, redone: Sequence[SeriesRef]) -> list[str]:
    """Return a note on what a redo replaces. Raises if it would leave results of changed code."""
    left = [ref for ref, runs in outdated.items() if runs and ref not in redone]
    for one in scope.changed:
        if stale := [ref for ref in left if ref.uses(one)]:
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
            studies.remove_study(connection, abandoned.study_id)
        staging = replace(study, name=study.name + REDO, study_id=0, methods=(), criteria=())
    refs = plan.redone
    staging = staging.widened((ref.method for ref in refs), (ref.learner for ref in refs))
    staging = replace(staging, study_id=studies.save_study(connection, staging))
    record_methods(connection, staging, plan.scope)
    connection.execute(statement("copy_splits", source=study.study_id, target=staging.study_id))
    return staging
