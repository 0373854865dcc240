"""Carries out a request: plan, compute, store."""

import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from alstab import checks
from alstab.errors import AlstabError, AlstabWarning
from alstab.kinds import KINDS, RUNNABLE
from alstab.trees.warming import warm_up
from alstab.warehouse.rows import Connection
from alstab.warehouse.spool import Spool
from alstab.warehouse.store import Store
from alstab.worker.local import available_cores, compute_locally
from alstab.worker.planning import Plan, make_plan, register
from alstab.worker.request import Request
from alstab.worker.units import Outcomes, Unit
from alstab.worker.writer import Writer, drain_all, patiently

DEFAULT_WAIT_SECONDS = 60.0
# Below this cost, about two seconds of work, starting other processes takes longer than it saves.
_SMALL_JOB = 3e7


class Listener:
    """Hears how a run is going. This one passes on only the plan's notes, as warnings."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        pass

    def tell(self, message: str) -> None:
        """The run is waiting, or compiling."""

    def planned(self, plan: Plan) -> None:
        """The size of the job is known."""
        for note in plan.notes:
            warnings.warn(note, AlstabWarning, stacklevel=4)

    def advanced(self, unit: Unit) -> None:
        """A unit has finished or failed."""


@dataclass
class RunSummary:
    """What a run did, or under `dry_run` would do."""

    study: str
    units: int
    trees: int
    seconds: float = 0.0
    notes: list[str] = field(default_factory=list)


def run(
    store: Store,
    request: Request,
    listener: Listener,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    wait: float = DEFAULT_WAIT_SECONDS,
    dry_run: bool = False,
) -> RunSummary:
    """Compute what is missing. Raises, once the rest is stored, if any unit failed."""
    started = time.monotonic()
    checks.number("wait", wait, at_least=0)
    if jobs is not None:
        checks.whole("jobs", jobs, 1, 1024)
        if scheduler:
            raise AlstabError("--jobs counts local processes. Leave it out with --scheduler.")
    spool = Spool(store)
    if not dry_run and spool.folder.exists() and store.path.exists():
        drain_all(spool, wait, listener.tell)

    kind = KINDS[request.kind].experiment_type if request.kind in RUNNABLE else None
    starts_file = kind is not None and not kind.uses_datasets and not store.path.exists()

    def look(patience: float) -> Plan:
        with _nothing_stored() if starts_file else store.read(patience) as connection:
            return make_plan(connection, request)

    def book(patience: float) -> tuple[Plan, list[Unit]]:
        if starts_file:
            look(patience)  # so that a request that is refused leaves no file
        with store.write(create=starts_file, patience=patience) as connection:
            plan = make_plan(connection, request)
            return plan, register(connection, plan)

    failures = []
    with ExitStack() as stack:
        compute: Callable[[Sequence[Unit]], Outcomes] = partial(_here, jobs, listener)
        if scheduler and not dry_run:
            from alstab.worker.cluster import connect

            compute = stack.enter_context(connect(scheduler, listener.tell)).compute
        if dry_run:
            plan, units = patiently(look, wait, listener.tell), list[Unit]()
        else:
            plan, units = patiently(book, wait, listener.tell)
        listener.planned(plan)
        if units:
            spool.planned_runs = {unit.series: unit.run for unit in units}  # runs come in order
            failures = _work(compute(units), spool, listener)
    if plan.parts and not dry_run:
        drain_all(spool, wait, listener.tell)
    if failures:
        raise AlstabError(
            f"{len(failures):,} of {len(units):,} units failed, and the others are stored. The "
            f"first: {failures[0]}\n`alstab status` lists them, and the next run tries them again."
        )
    return RunSummary(
        plan.study.name,
        units=sum(part.units for part in plan.parts),
        trees=sum(part.trees for part in plan.parts),
        seconds=time.monotonic() - started,
        notes=plan.notes,
    )


def _nothing_stored() -> AbstractContextManager[Connection]:
    from alstab.warehouse.scratch import scratch  # which imports Alembic, slowly

    return scratch()


def _here(jobs: int | None, listener: Listener, units: Sequence[Unit]) -> Outcomes:
    warm_up(listener.tell)  # before the workers start, so that they find the kernels cached
    if jobs is None:
        jobs = 1 if sum(unit.cost for unit in units) < _SMALL_JOB else available_cores()
    return compute_locally(units, min(jobs, len(units)))


def _work(outcomes: Outcomes, spool: Spool, listener: Listener) -> list[str]:
    """Spool each outcome as it arrives. Returns the failures."""
    failures = []
    writer = Writer(spool, listener.tell)
    try:
        writer.start()
        with closing(outcomes):
            for unit, outcome in outcomes:
                spool.add(outcome.packed)
                listener.advanced(unit)
                if outcome.failure:
                    failures.append(f"{unit}: {outcome.failure}")
                if writer.error:
                    raise writer.error
    finally:
        writer.stop()
    return failures
