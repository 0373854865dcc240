"""Works out which units of a study are missing."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from alstab.data.dataset import Dataset
from alstab.errors import AlstabError
from alstab.kinds import KINDS
from alstab.learners.finding import fingerprint
from alstab.learners.growing import class_refusal
from alstab.learners.learner import Learner
from alstab.studies.experiment import Experiment, Method, Size, name_of
from alstab.warehouse.datasets import dataset_id, load_dataset
from alstab.warehouse.literals import literal
from alstab.warehouse.results import plan_series, series_keys, store_split
from alstab.warehouse.rows import Connection, column, select
from alstab.warehouse.studies import Study, save_study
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
    dataset: Dataset | None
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
    """Datasets come cheapest first, so that a ranking can start early."""

    study: Study
    parts: list[DatasetPlan] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def make_plan(connection: Connection, request: Request) -> Plan:
    """Reads only. Datasets with nothing missing are not even loaded."""
    scope = resolve(connection, request)
    kind = KINDS[scope.study.kind].experiment_type
    if request.datasets and not kind.uses_datasets:
        raise AlstabError(f"A {scope.study.kind} study draws its own data. Leave out --dataset.")
    plan = Plan(scope.study, notes=list(scope.notes))
    progress = _Progress(connection, scope)
    names: list[str | None] = [None]
    if kind.uses_datasets:
        names = [*dict.fromkeys(request.datasets or _default_datasets(connection, scope.study))]
    refusals = []
    for name in names:
        if progress.is_complete(name):
            continue
        dataset = None if name is None else load_dataset(connection, name)
        try:
            experiment = kind(dataset, scope.settings, scope.study.seed or 0)
            plan.parts.append(_plan_dataset(scope, dataset, experiment, progress))
        except AlstabError as refusal:
            if request.datasets:
                raise
            refusals.append(str(refusal))
        else:
            plan.notes += experiment.notes if plan.parts[-1].units else []
    if refusals and len(refusals) == len(names):
        raise AlstabError("\n".join(refusals))
    plan.notes += [f"Skipped: {refusal}" for refusal in refusals]
    plan.notes += dict.fromkeys(filter(None, (part.experiment.advice() for part in plan.parts)))
    plan.parts.sort(key=lambda part: part.cost)
    if own_runs := [len(runs) for part in plan.parts if (runs := part.experiment.run_labels())]:
        plan.study = replace(plan.study, runs=max(own_runs))
    return plan


def register(connection: Connection, plan: Plan) -> list[Unit]:
    """Record the study, its series and its splits, and list the units to compute."""
    study = plan.study
    study_id = save_study(connection, study)
    planned = []
    for part in plan.parts:
        owner = None if part.dataset is None else dataset_id(connection, part.dataset.name)
        split = part.experiment.split()
        if owner is not None and split is not None:
            store_split(connection, study_id, owner, split)
        job = Job(study.kind, part.dataset, part.experiment.settings, part.experiment.seed)
        for series in part.series:
            series_id = plan_series(
                connection,
                study_id,
                owner,
                name_of(series.method),
                series.learner.name,
                series.runs,
                fingerprint(series.learner),
            )
            planned.append((job, part.experiment.run_labels(), series, series_id))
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
        )
        for job, labels, series, series_id in planned
        for run in series.missing
    ]


class _Progress:
    """What a study already holds."""

    def __init__(self, connection: Connection, scope: Scope) -> None:
        self._scope = scope
        self.stored: dict[tuple[str | None, str, str], set[int]] = defaultdict(set)
        self._settled: set[tuple[str | None, str, str]] = set()
        self._class_counts: dict[str | None, int] = defaultdict(int)
        for row in select(
            connection,
            f"""
            select
                d.name, s.method, s.criterion, len(p.classes) as class_count,
                s.scored_runs = s.planned_runs and s.scored_runs >= {scope.runs} as is_settled,
                (select list(run) from stored_units as u where u.series_id = s.series_id) as runs
            from stored_series as s
            left join stored_datasets as d using (dataset_id)
            left join stored_splits as p using (study_id, dataset_id)
            where s.study_id = {scope.study.study_id}
            """,
        ).records:
            key = (row["name"], row["method"], row["criterion"])
            self.stored[key].update(row["runs"] or ())
            if row["is_settled"]:
                self._settled.add(key)
            self._class_counts[row["name"]] = row["class_count"] or 0

    def is_complete(self, dataset: str | None) -> bool:
        able = [one for one in self._scope.learners if one.takes(self._class_counts[dataset])]
        return bool(able) and all(
            (dataset, name_of(method), learner.name) in self._settled
            for method in self._scope.methods
            for learner in able
        )


def _plan_dataset(
    scope: Scope, dataset: Dataset | None, experiment: Experiment[Any], progress: _Progress
) -> DatasetPlan:
    name = None if dataset is None else dataset.name
    able = [learner for learner in scope.learners if learner.takes(experiment.class_count)]
    for learner in scope.learners:
        if refusal := class_refusal(learner, str(name), experiment.class_count):
            if not able:
                raise AlstabError(refusal)
            experiment.notes.append(f"Left out {learner.name}: {refusal}")
    runs = len(experiment.run_labels() or ()) or scope.runs
    return DatasetPlan(
        dataset,
        experiment,
        [
            SeriesPlan(
                method,
                learner,
                runs,
                sorted(
                    set(range(1, runs + 1)) - progress.stored[name, name_of(method), learner.name]
                ),
                experiment.size(method),
            )
            for learner in able
            for method in scope.methods
        ],
    )


def _default_datasets(connection: Connection, study: Study) -> list[str]:
    """The user's own, those of the kind's suite, and any that the study already has."""
    names = column(
        connection,
        f"""
        select name from stored_datasets
        where len(suites) = 0 or list_contains(suites, {literal(KINDS[study.kind].suite)})
            or dataset_id in (
                select dataset_id from stored_series where study_id = {study.study_id}
            )
        order by name
        """,
    )
    if not names:
        raise AlstabError(
            f"There is no dataset for a study of the kind {study.kind}. Add one with `alstab add`, "
            "or name one of another suite with --dataset."
        )
    return names
