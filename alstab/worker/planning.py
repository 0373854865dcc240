"""Works out which units of a study are missing."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, NamedTuple

from alstab.data.dataset import Dataset
from alstab.errors import AlstabError
from alstab.kinds import KINDS
from alstab.learners.growers import class_refusal
from alstab.learners.learner import Learner
from alstab.studies.experiment import Experiment, Method, Size, name_of
from alstab.studies.seeds import seed_of_split
from alstab.warehouse.rows import Connection, Record, column, select
from alstab.warehouse.sql import literal, statement
from alstab.warehouse.storing.datasets import dataset_id, load_dataset
from alstab.warehouse.storing.ownership import remove_results
from alstab.warehouse.storing.results import Series, plan_all, series_keys, store_split
from alstab.warehouse.storing.studies import Study, save_study
from alstab.worker import redoing
from alstab.worker.provenance import record
from alstab.worker.request import Request, Scope, resolve
from alstab.worker.units import Job, Unit


class SeriesPlan(NamedTuple):
    method: Method
    learner: Learner
    runs: int
    missing: list[int]
    size: Size
    is_redone: bool


@dataclass
class DatasetPlan:
    """The work on one split of one dataset."""

    dataset: Dataset | None
    split: int
    experiment: Experiment[Any]
    series: list[SeriesPlan]

    @property
    def units(self) -> int:
        return sum(len(series.missing) for series in self.series)

    @property
    def trees(self) -> int:
        return sum(len(series.missing) * series.size.trees for series in self.series)

    @property
    def cost(self) -> float:
        return sum(len(series.missing) * series.size.cost for series in self.series)


@dataclass
class Plan:
    """Split after split, datasets come cheapest first, so that a ranking can start early."""

    study: Study
    scope: Scope
    parts: list[DatasetPlan] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def redone(self) -> list[redoing.Place]:
        return [
            (
                part.dataset.name if part.dataset else None,
                part.split,
                name_of(one.method),
                one.learner.name,
            )
            for part in self.parts
            for one in part.series
            if one.is_redone
        ]


def make_plan(connection: Connection, request: Request) -> Plan:
    """Reads only. Datasets with nothing missing are not even loaded."""
    scope = resolve(connection, request)
    kind = KINDS[scope.study.kind].experiment_type
    if request.datasets and not kind.uses_datasets:
        raise AlstabError(f"A {scope.study.kind} study draws its own data. Leave out --dataset.")
    plan = Plan(scope.study, scope, notes=list(scope.notes))
    progress = _Progress(connection, scope)
    names: list[str | None] = [None]
    if kind.uses_datasets:
        asked = request.datasets or [str(place[0]) for place in progress.old]
        names = list(dict.fromkeys(asked or _default_datasets(connection, scope.study)))
    refusals = []
    for name in names:
        splits = [n for n in range(1, scope.splits + 1) if not progress.is_complete(name, n)]
        dataset = load_dataset(connection, name) if name is not None and splits else None
        try:
            parts = [_plan_dataset(scope, dataset, split, progress) for split in splits]
        except AlstabError as refusal:
            if request.datasets:
                raise
            refusals.append(str(refusal))
        else:
            plan.parts += parts
            plan.notes += [note for part in parts if part.units for note in part.experiment.notes]
    if refusals and len(refusals) == len(names):
        raise AlstabError("\n".join(refusals))
    plan.notes += [f"Skipped: {refusal}" for refusal in refusals]
    plan.notes += filter(None, (part.experiment.advice() for part in plan.parts))
    plan.notes += redoing.replacements(scope, progress.old, plan.redone)
    plan.notes = list(dict.fromkeys(plan.notes))
    plan.parts.sort(key=lambda part: (part.split, part.cost))
    if own_runs := [len(runs) for part in plan.parts if (runs := part.experiment.run_labels())]:
        plan.study = replace(plan.study, runs=max(own_runs))
    return plan


def register(connection: Connection, plan: Plan) -> list[Unit]:
    """Record the study, its series and its splits, and list the units to compute."""
    study, scope = replace(plan.study, study_id=save_study(connection, plan.study)), plan.scope
    redone = {one.name for one in scope.redone}
    methods = [one for one in scope.methods if name_of(one) not in redone]
    record(connection, study, methods, [one for one in scope.learners if one.name not in redone])
    # Splits that were asked for once, and given up before they had any result.
    beyond = f"study_id = {study.study_id} and split > {study.splits}"
    if KINDS[study.kind].stores_trees and column(connection, f"from stored_series where {beyond}"):
        remove_results(connection, beyond)
    units = _register(connection, plan, study, is_redone=False)
    if plan.redone:
        redo = redoing.begin(connection, scope, study, plan.redone)
        units += _register(connection, plan, redo, is_redone=True)
    return units


def _register(connection: Connection, plan: Plan, study: Study, *, is_redone: bool) -> list[Unit]:
    planned, rows = [], []
    for part in plan.parts:
        own = [series for series in part.series if series.is_redone == is_redone]
        owner = None if part.dataset is None else dataset_id(connection, part.dataset.name)
        experiment = part.experiment
        if own and owner is not None and (split := experiment.split()) is not None:
            store_split(connection, study.study_id, owner, split, part.split)
        job = Job(study.kind, part.dataset, experiment.settings, experiment.seed, part.split)
        for series in own:
            names = name_of(series.method), series.learner.name
            rows.append(Series(owner, *names, series.runs, part.split))
            planned.append((job, experiment.run_labels(), series))
    ids = plan_all(connection, study.study_id, rows)
    keys = series_keys(connection)
    return [
        Unit(
            job,
            keys[series_id],
            series.method,
            series.learner,
            run,
            label=labels[run - 1] if labels else None,
            cost=series.size.cost,
            trees=series.size.trees,
        )
        for (job, labels, series), series_id in zip(planned, ids, strict=True)
        for run in series.missing
    ]


class _Progress:
    """What a study already holds. For what is redone, that is what the redo has finished."""

    def __init__(self, connection: Connection, scope: Scope) -> None:
        self._scope = scope
        self.stored: dict[redoing.Place, set[int]] = defaultdict(set)
        self.old: dict[redoing.Place, list[int]] = {}  # the stored runs of the redone methods
        self._settled: set[redoing.Place] = set()
        self._class_counts: dict[str | None, int] = defaultdict(int)
        for place, row in _stored(connection, scope, scope.study):
            self._class_counts[row["name"]] = row["class_count"] or 0
            if scope.redoes(*place[2:]):
                self.old[place] = row["runs"] or []
                continue
            self.stored[place].update(row["runs"] or ())
            if row["is_settled"]:
                self._settled.add(place)
        if redo := redoing.resumable(connection, scope):
            for place, row in _stored(connection, scope, redo):
                if scope.redoes(*place[2:]):
                    self.stored[place].update(row["runs"] or ())

    def is_complete(self, dataset: str | None, split: int) -> bool:
        able = [one for one in self._scope.learners if one.takes(self._class_counts[dataset])]
        return bool(able) and all(
            (dataset, split, name_of(method), learner.name) in self._settled
            for method in self._scope.methods
            for learner in able
        )


def _stored(
    connection: Connection, scope: Scope, study: Study
) -> Iterator[tuple[redoing.Place, Record]]:
    sql = statement("series_progress", runs=scope.runs, study_id=study.study_id)
    for row in select(connection, sql).records:
        yield (row["name"], row["split"], row["method"], row["criterion"]), row


def _plan_dataset(
    scope: Scope, dataset: Dataset | None, split: int, progress: _Progress
) -> DatasetPlan:
    name = None if dataset is None else dataset.name
    seed = seed_of_split(scope.study.seed or 0, split)
    experiment = KINDS[scope.study.kind].experiment_type(dataset, scope.settings, seed)
    able = [learner for learner in scope.learners if learner.takes(experiment.class_count)]
    for learner in scope.learners:
        if refusal := class_refusal(learner, str(name), experiment.class_count):
            if not able:
                raise AlstabError(refusal)
            experiment.notes.append(f"Left out {learner.name}: {refusal}")
    for method in scope.methods:
        experiment.admit(method)
    part = DatasetPlan(dataset, split, experiment, [])
    for learner, method in product(able, scope.methods):
        place = name, split, name_of(method), learner.name
        runs = len(experiment.run_labels() or ()) or max([scope.runs, *progress.old.get(place, ())])
        missing = sorted(set(range(1, runs + 1)) - progress.stored[place])
        size, is_redone = experiment.size(method), scope.redoes(*place[2:])
        part.series.append(SeriesPlan(method, learner, runs, missing, size, is_redone))
    return part


def _default_datasets(connection: Connection, study: Study) -> list[str]:
    """The user's own, those of the kind's suites, and any that the study already has."""
    names = column(
        connection,
        statement(
            "default_datasets", suites=literal(KINDS[study.kind].suites), study_id=study.study_id
        ),
    )
    if not names:
        raise AlstabError(
            f"There is no dataset for a study of the kind {study.kind}. Add one with `alstab add`, "
            "or name one of another suite with --dataset."
        )
    return names
