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
from alstab.plugins.finding import forgive_state
from alstab.text import counted
from alstab.warehouse.file.store import Store
from alstab.warehouse.rows import Connection
from alstab.warehouse.storing.methods import finishing
from alstab.warehouse.storing.spool import Spool
from alstab.warehouse.storing.studies import REDO, get_study
from alstab.worker import redoing
from alstab.worker.kernels import load_kernels
from alstab.worker.ledger import Ledger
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
    """What a run did, or under `dry_run` would do.

    `units` counts the runs, folds or trials that it computed and that are now stored, and
    `discarded` those that it computed in vain.
    """

    study: str
    units: int
    trees: int
    seconds: float = 0.0
    notes: list[str] = field(default_factory=list)
    discarded: int = 0
    kind: str = "active"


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
        drain_all(Spool(store), wait, listener.tell)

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
            if plan.parts:  # the next transaction writes the log into the file for both
                connection.execute("pragma disable_checkpoint_on_shutdown")
            return plan, register(connection, plan)

    ledger = Ledger()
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
            stack.callback(forgive_state, [*plan.scope.methods, *plan.scope.learners])
            _work(compute(units), spool, ledger, listener)
    if plan.parts and not dry_run:
        drain_all(spool, wait, listener.tell)
    if plan.redone and not dry_run and not ledger.failures:
        with store.write(patience=wait) as connection:
            redoing.finish(connection, plan.scope, plan.redone)
    summary = RunSummary(plan.study.name, 0, 0, notes=list(plan.notes), kind=plan.study.kind)
    word = KINDS[summary.kind].run_word
    if dry_run:
        summary.units = sum(part.units for part in plan.parts)
        summary.trees = sum(part.trees for part in plan.parts)
    elif units:
        tally = ledger.settle(spool, word)
        summary.units, summary.discarded = len(tally.stored), tally.discarded
        summary.trees = sum(unit.trees for unit in tally.stored)
        summary.notes += tally.notes
        for note in tally.notes:
            warnings.warn(note, AlstabWarning, stacklevel=3)
    if ledger.failures:
        with store.read(wait) as connection:
            study = get_study(connection, plan.study.name + REDO * bool(plan.redone))
            cure = finishing(connection, study)
        raise AlstabError(
            f"{len(ledger.failures):,} of {counted(len(units), word)} failed, and "
            f"{summary.units:,} were stored. The first to fail: {ledger.failures[0]}\n"
            "`alstab status` lists them, and `alstab remove` gives up on a dataset or a method. "
            + cure
        )
    summary.seconds = time.monotonic() - started
    return summary


def _nothing_stored() -> AbstractContextManager[Connection]:
    from alstab.warehouse.file.scratch import scratch  # which imports Alembic, slowly

    return scratch()


def _here(jobs: int | None, listener: Listener, units: Sequence[Unit]) -> Outcomes:
    load_kernels(units, listener.tell)  # before the workers start, so that they find them cached
    if jobs is None:
        jobs = 1 if sum(unit.cost for unit in units) < _SMALL_JOB else available_cores()
    return compute_locally(units, min(jobs, len(units)))


def _work(outcomes: Outcomes, spool: Spool, ledger: Ledger, listener: Listener) -> None:
    """Spool each outcome as it arrives."""
    writer = Writer(spool, listener.tell)
    try:
        writer.start()
        with closing(outcomes):
            for unit, outcome in outcomes:
                spool.add(outcome.packed)
                listener.advanced(unit)
                ledger.note(unit, outcome)
                if writer.error:
                    raise writer.error
                if spool.keys == set():
                    return  # there is nowhere left to store the rest
    finally:
        writer.stop()
