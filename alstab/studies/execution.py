"""Runs a study: plans the missing tasks, computes and stores them, and shows the progress."""

import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

import joblib
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from alstab import checks
from alstab.errors import AlstabError, AlstabWarning
from alstab.learners import precompile
from alstab.plugins import keep_digests_after_run
from alstab.registry import KINDS, RUNNABLE
from alstab.storage.methods import finishing
from alstab.storage.migrate import scratch_warehouse
from alstab.storage.spool import Spool, SpoolWriter, wait_for_lock
from alstab.storage.store import Store
from alstab.storage.studies import REDO, get_study
from alstab.studies import planning
from alstab.studies.local_pool import compute_locally
from alstab.studies.options import Request
from alstab.studies.planning import SeriesPlan, StudyPlan, work_of
from alstab.studies.tasks import Outcomes, Task
from alstab.terminal import LIVE_DISPLAY, say, stderr
from alstab.text import counted, printable

# Below this cost, about two seconds of work, starting other processes takes longer than it saves.
_LEAST_PARALLEL_COST = 3e7

_SECONDS_BETWEEN_LINES = 15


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


class RunListener(AbstractContextManager["RunListener"]):
    """Receives a run's progress. This base class only raises the plan's notes as warnings."""

    def __exit__(self, *_error: object) -> None:
        pass

    def notify(self, message: str) -> None:
        """Called when the run has to wait or to compile."""

    def planned(self, plan: StudyPlan) -> None:
        """Called once, before any task is computed."""
        for note in plan.notes:
            warnings.warn(note, AlstabWarning, stacklevel=4)

    def advanced(self, task: Task) -> None:
        """Called when a task has finished or failed."""


def run(
    store: Store,
    request: Request,
    listener: RunListener,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    wait: float = 60.0,
    dry_run: bool = False,
) -> RunSummary:
    """Compute what a study lacks. If any task fails, this raises once the rest are stored."""
    started = time.monotonic()
    checks.number("wait", wait, at_least=0)
    if jobs is not None:
        checks.whole("jobs", jobs, 1, 1024)
        if scheduler:
            raise AlstabError("--jobs counts local processes. Leave it out with --scheduler.")
    if dry_run:
        plan = wait_for_lock(partial(_plan_only, store, request), wait, listener.notify)
        listener.planned(plan)
        (count, size), seconds = work_of(plan.series), time.monotonic() - started
        study = plan.study
        return RunSummary(study.name, count, size.trees, seconds, plan.notes, kind=study.kind)

    if store.spool_folder.exists() and store.path.exists():
        Spool(store).drain_all(wait, listener.notify)  # what an interrupted run left
    with ExitStack() as stack:
        compute: Callable[[Sequence[Task]], Outcomes] = partial(_compute_here, jobs, listener)
        if scheduler:
            from alstab.studies.cluster import connect_to_cluster  # Dask is optional

            compute = stack.enter_context(connect_to_cluster(scheduler, listener.notify)).compute
        plan, tasks = wait_for_lock(partial(_plan_and_save, store, request), wait, listener.notify)
        listener.planned(plan)
        stack.callback(keep_digests_after_run, [*plan.scope.methods, *plan.scope.learners])
        spool = Spool(store, {task.series: task.run for task in tasks})  # runs come in order
        computed, failures = _spool_outcomes(compute(tasks), spool, listener) if tasks else ([], [])
    if plan.series:
        spool.drain_all(wait, listener.notify)
    if plan.redone and not failures:
        with store.write(patience=wait) as connection:
            planning.finish_redo(connection, plan)
    summary = _summarize(plan, computed, spool)
    if failures:
        with store.read(wait) as connection:
            study = get_study(connection, plan.study.name + (REDO if plan.redone else ""))
            cure = finishing(connection, study)
        raise AlstabError(
            f"{len(failures):,} of {counted(len(tasks), KINDS[study.kind].run_word)} failed, and "
            f"{summary.units:,} were stored. The first to fail: {failures[0]}\n`alstab status` "
            f"lists them, and `alstab remove` gives up on a dataset or a method. {cure}"
        )
    summary.seconds = time.monotonic() - started
    return summary


def make_listener(progress: bool, dry_run: bool = False) -> RunListener:
    """Return a listener that shows progress if asked to, and otherwise only warns."""
    return ProgressListener(dry_run) if progress else RunListener()


def _starts_warehouse(store: Store, request: Request) -> bool:
    """A study that draws its own data may be the first thing in a new warehouse."""
    return (
        request.kind in RUNNABLE
        and not KINDS[request.kind].experiment_type.uses_datasets
        and not store.path.exists()
    )


def _plan_only(store: Store, request: Request, patience: float) -> StudyPlan:
    is_new = _starts_warehouse(store, request)
    with scratch_warehouse() if is_new else store.read(patience) as connection:
        return planning.make_plan(connection, request)


def _plan_and_save(store: Store, request: Request, patience: float) -> tuple[StudyPlan, list[Task]]:
    if create := _starts_warehouse(store, request):
        _plan_only(store, request, patience)  # so that a request that is refused leaves no file
    with store.write(create=create, patience=patience) as connection:
        plan = planning.make_plan(connection, request)
        if plan.series:  # the transaction that stores the results will checkpoint for both
            connection.execute("pragma disable_checkpoint_on_shutdown")
        return plan, planning.register_plan(connection, plan)


def _compute_here(jobs: int | None, listener: RunListener, tasks: Sequence[Task]) -> Outcomes:
    # This comes before the workers start, so that they find the kernels cached.
    learners = {name for task in tasks for name in task.learner_names}
    precompile.load_kernels(learners, listener.notify)
    if jobs is None:
        is_small = sum(task.size.cost for task in tasks) < _LEAST_PARALLEL_COST
        jobs = 1 if is_small else int(joblib.cpu_count())  # within a container's or Slurm's limit
    return compute_locally(tasks, min(jobs, len(tasks)))


def _spool_outcomes(
    outcomes: Outcomes, spool: Spool, listener: RunListener
) -> tuple[list[tuple[Task, float]], list[str]]:
    """Spool each outcome as it arrives, while a thread stores those that came before.

    Returns the tasks that succeeded with their seconds, and a line on each that failed.
    """
    computed, failures, writer = [], [], SpoolWriter(spool, listener.notify)
    try:
        writer.start()
        with closing(outcomes):
            for task, outcome in outcomes:
                spool.add(outcome.packed)
                listener.advanced(task)
                if outcome.failure:
                    failures.append(f"{task}: {outcome.failure}")
                else:
                    computed.append((task, outcome.seconds))
                if writer.error:
                    raise writer.error
                if not spool.stored_seconds:
                    break  # all the series have been removed, so the rest could not be stored
    finally:
        writer.stop()
    return computed, failures


def _summarize(plan: StudyPlan, computed: list[tuple[Task, float]], spool: Spool) -> RunSummary:
    """Count the results that the warehouse holds in the end, and warn of those that it lacks."""
    stored, discarded = [], Counter[str]()
    for task, seconds in computed:
        runs = spool.stored_seconds.get(task.series)
        if runs is None:
            discarded["the study or the dataset was removed or replaced meanwhile."] += 1
        elif task.run not in runs:
            cause = "the results were removed or damaged meanwhile. Run again to compute them."
            discarded[cause] += 1
        elif runs[task.run] != seconds:
            discarded["another `alstab run` stored the same first."] += 1
        else:
            stored.append(task)
    word = KINDS[plan.study.kind].run_word
    notes = [f"Discarded {counted(count, word)}: {cause}" for cause, count in discarded.items()]
    for note in notes:
        warnings.warn(note, AlstabWarning, stacklevel=4)
    return RunSummary(
        plan.study.name,
        units=len(stored),
        trees=sum(task.size.trees for task in stored),
        notes=[*plan.notes, *notes],
        discarded=discarded.total(),
        kind=plan.study.kind,
    )


class ProgressListener(RunListener):
    """Reports a run's progress: with a bar on a terminal, or a line now and then in a log."""

    def __init__(self, dry_run: bool) -> None:
        self._dry_run = dry_run
        self._bar = Progress(
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.description}", markup=False),
            console=stderr,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
        )
        self._bar_id = self._bar.add_task("starting", total=1)
        self._word = "run"
        self._count = self._done_count = 0
        self._cost = self._done_cost = 0.0
        self._started = self._last_line = time.monotonic()

    def __exit__(self, *error: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
            LIVE_DISPLAY.release()
        if error[0] is KeyboardInterrupt and self._done_count:
            self.notify("Interrupted. What has finished is kept: run again to go on.")

    def notify(self, message: str) -> None:
        say(message)

    def planned(self, plan: StudyPlan) -> None:
        self._count, (_, self._cost) = work_of(plan.series)
        self._word = KINDS[plan.study.kind].run_word
        by_dataset = defaultdict(list)
        for one in plan.series:
            if one.missing and one.ref.dataset:
                by_dataset[one.ref.dataset].append(one)
        where = f" on {counted(len(by_dataset), 'dataset')}" if by_dataset else ""
        needs = f"needs {self._describe(plan.series, where)}" if self._count else None
        self.notify(f"The study {plan.study.name!r} {needs or 'has nothing missing'}.")
        for name, series in by_dataset.items() if self._dry_run else ():
            share = work_of(series)[1].cost / self._cost
            self.notify(f"  {name}: {self._describe(series)}, {share:.0%} of the time")
        super().planned(plan)
        wants_bar = self._count and not self._dry_run and stderr.is_terminal
        if wants_bar and LIVE_DISPLAY.acquire(blocking=False):
            self._bar.start()

    def _describe(self, series: list[SeriesPlan], where: str = "") -> str:
        count, size = work_of(series)
        trees = f", with {counted(size.trees, 'tree')} to grow" if size.trees else ""
        return counted(count, self._word) + where + trees

    def advanced(self, task: Task) -> None:
        now = time.monotonic()
        if self._done_count == 0:  # compiling and starting workers say nothing of the pace
            self._started = self._last_line = now
        self._done_count += 1
        self._done_cost += task.size.cost
        share = min(self._done_cost / self._cost, 1)
        status = f"{self._done_count:,} of {counted(self._count, self._word)}"
        if self._done_count == self._count:
            status += ", storing"
        elif now - self._started > 2:
            seconds_left = (now - self._started) * (1 - share) / share
            status += f", about {timedelta(seconds=round(seconds_left))} left"
        if task.experiment.dataset:
            status += f" ({printable(task.experiment.dataset.name)})"
        self._bar.update(self._bar_id, completed=share, description=status)
        if not stderr.is_terminal and now - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = now
            self.notify(f"{share:.0%}: {status}")
