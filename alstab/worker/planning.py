"""Works out which units of a study are missing."""

from collections import defaultdict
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
from alstab.warehouse.rows import Connection, column, select
from alstab.warehouse.sql import literal, statement
from alstab.warehouse.storing.datasets import dataset_id, load_dataset
from alstab.warehouse.storing.methods import forget
from alstab.warehouse.storing.ownership import remove_results
from alstab.warehouse.storing.results import Series, plan_all, series_keys, store_split
from alstab.warehouse.storing.studies import Study, save_study
from alstab.worker.provenance import record
from alstab.worker.request import Request, Scope, resolve
from alstab.worker.units import Job, Unit


class SeriesPlan(NamedTuple):
    method: Method
    learner: Learner
    runs: int
    missing: list[int]
    size: Size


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
        names = [
            *dict.fromkeys(
                request.datasets or progress.redone or _default_datasets(connection, scope.study)
            )
        ]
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
    plan.notes = list(dict.fromkeys(plan.notes))
    plan.parts.sort(key=lambda part: (part.split, part.cost))
    if own_runs := [len(runs) for part in plan.parts if (runs := part.experiment.run_labels())]:
        plan.study = replace(plan.study, runs=max(own_runs))
    return plan


def register(connection: Connection, plan: Plan) -> list[Unit]:
    """Record the study, its series and its splits, and list the units to compute."""
    study = plan.study
    study_id = save_study(connection, study)
    for method in plan.scope.redone:
        forget(connection, study, method)
    record(connection, replace(study, study_id=study_id), plan.scope.methods, plan.scope.learners)
    # Splits that were asked for once, and given up before they had any result.
    if study.study_id and KINDS[study.kind].stores_trees:
        beyond = f"study_id = {study_id} and split > {study.splits}"
        if column(connection, f"from stored_series where {beyond} limit 1"):
            remove_results(connection, beyond)
    planned, rows = [], []
    for part in plan.parts:
        owner = None if part.dataset is None else dataset_id(connection, part.dataset.name)
        split = part.experiment.split()
        if owner is not None and split is not None:
            store_split(connection, study_id, owner, split, part.split)
        experiment = part.experiment
        job = Job(study.kind, part.dataset, experiment.settings, experiment.seed, part.split)
        for series in part.series:
            names = name_of(series.method), series.learner.name
            rows.append(Series(owner, *names, series.runs, part.split))
            planned.append((job, experiment.run_labels(), series))
    ids = plan_all(connection, study_id, rows)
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


_Place = tuple[str | None, int, str, str]  # a series' dataset, split, method and learner


class _Progress:
    """What a study already holds."""

    def __init__(self, connection: Connection, scope: Scope) -> None:
        self._scope = scope
        self.stored: dict[_Place, set[int]] = defaultdict(set)
        self.redone: list[str] = []  # the datasets that lose results
        self._settled: set[_Place] = set()
        self._class_counts: dict[str | None, int] = defaultdict(int)
        for row in select(
            connection, statement("series_progress", runs=scope.runs, study_id=scope.study.study_id)
        ).records:
            key = (row["name"], row["split"], row["method"], row["criterion"])
            self._class_counts[row["name"]] = row["class_count"] or 0
            if any(one.name == key[2 + one.is_learner] for one in scope.redone):
                self.redone.append(row["name"])
                continue
            self.stored[key].update(row["runs"] or ())
            if row["is_settled"]:
                self._settled.add(key)

    def is_complete(self, dataset: str | None, split: int) -> bool:
        able = [one for one in self._scope.learners if one.takes(self._class_counts[dataset])]
        return bool(able) and all(
            (dataset, split, name_of(method), learner.name) in self._settled
            for method in self._scope.methods
            for learner in able
        )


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
    runs = len(experiment.run_labels() or ()) or scope.runs
    part = DatasetPlan(dataset, split, experiment, [])
    for learner, method in product(able, scope.methods):
        stored = progress.stored[name, split, name_of(method), learner.name]
        missing = sorted(set(range(1, runs + 1)) - stored)
        part.series.append(SeriesPlan(method, learner, runs, missing, experiment.size(method)))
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
