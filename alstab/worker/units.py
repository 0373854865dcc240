"""A unit of work, and how any process computes one without the database."""

import pickle
import threading
import time
import traceback
import uuid
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cloudpickle

from alstab.data.dataset import Dataset
from alstab.errors import AlstabError
from alstab.kinds import KINDS
from alstab.learners.learner import Learner
from alstab.plugins.finding import fresh, origin_of
from alstab.plugins.loading import described, receive
from alstab.studies.experiment import Experiment, Method, name_of
from alstab.warehouse.storing.results import Result
from alstab.warehouse.storing.spool import pack
from alstab.warehouse.storing.studies import series_name


@dataclass(frozen=True, eq=False)
class Job:
    """What the units of one split of a dataset share."""

    kind: str
    dataset: Dataset | None
    settings: Any
    seed: int  # of the split
    split: int = 1
    key: str = field(default_factory=lambda: uuid.uuid4().hex)


class Unit(NamedTuple):
    job: Job
    series: str
    method: Method
    learner: Learner
    run: int
    label: str | None
    cost: float
    trees: int = 0

    def __str__(self) -> str:
        dataset = f"{self.job.dataset.name}, " if self.job.dataset else ""
        series = series_name(name_of(self.method), self.learner.name, self.job.split)
        return f"{dataset}{series}, {KINDS[self.job.kind].run_word} {self.run}"


class Outcome(NamedTuple):
    packed: bytes
    failure: str | None
    seconds: float = 0.0


Outcomes = Generator[tuple[Unit, Outcome], None, None]

# The latest job's experiment, so that a dataset is coded once and not once a unit.
_latest = threading.local()


def _experiment(job: Job) -> Experiment[Any]:
    if getattr(_latest, "key", None) != job.key:
        _latest.experiment = KINDS[job.kind].experiment_type(job.dataset, job.settings, job.seed)
        _latest.key = job.key
    experiment: Experiment[Any] = _latest.experiment
    return experiment


def compute(unit: Unit) -> Outcome:
    """A failure is an outcome too, so that the other units go on."""
    started = time.thread_time()
    try:
        tables = _experiment(unit.job).compute(fresh(unit.method), fresh(unit.learner), unit.run)
    except (Exception, SystemExit) as error:
        return failed(unit, described(error), traceback.format_exc())
    seconds = time.thread_time() - started
    return Outcome(pack(Result(unit.series, unit.run, tables, seconds, unit.label)), None, seconds)


def order_of(unit: Unit) -> bytes:
    """A unit without its job, for another process. The user's own files go with it."""
    files = origin_of(unit.method).files | origin_of(unit.learner).files
    try:
        return pickle.dumps((files, cloudpickle.dumps(unit[1:])))
    except Exception as error:
        raise AlstabError(
            f"The code for {unit} cannot be sent to another process ({error}). Run it in this one, "
            "with jobs=1."
        ) from None


def compute_order(
    job: Job, order: bytes, prepare: Callable[[Unit], None] | None = None
) -> Outcome | str:
    """The outcome, or why the order could not even be read."""
    try:
        files, fields = pickle.loads(order)
        receive(files)
        unit = Unit(job, *pickle.loads(fields))
    except Exception as error:
        return (
            f"The worker could not load your code: {described(error)}. Move what a script or "
            "notebook defines to a file of its own, and install any package on the worker too."
        )
    if prepare:
        prepare(unit)
    return compute(unit)


def failed(unit: Unit, cause: str, trace: str | None = None) -> Outcome:
    return Outcome(pack(Result(unit.series, unit.run, {}, failure=cause, traceback=trace)), cause)
