"""Computes units on this machine."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager

import loky

from alstab.worker.units import Outcome, Outcomes, Unit, compute, failed

_QUEUED_PER_WORKER = 3
_DIED = "The worker process died, perhaps for lack of memory. Try fewer --jobs."


def available_cores() -> int:
    """Those that this process may use, within any limit set by a container or a scheduler."""
    return int(loky.cpu_count())


def compute_locally(units: Sequence[Unit], jobs: int) -> Outcomes:
    if jobs == 1:
        for unit in units:
            yield unit, compute(unit)
        return
    waiting = deque(units)
    while waiting:
        lost = yield from _until_a_death(waiting, jobs, jobs * _QUEUED_PER_WORKER)
        # Any of these may be the killer, so they go again one at a time.
        suspects = deque(lost)
        while suspects:
            for unit in (yield from _until_a_death(suspects, jobs=1, window=1)):
                yield unit, failed(unit, _DIED)


def _until_a_death(
    waiting: deque[Unit], jobs: int, window: int
) -> Generator[tuple[Unit, Outcome], None, list[Unit]]:
    """Work through `waiting`. If a worker dies, return the units that were in flight."""
    # Unlike the standard pool, loky needs no __main__ guard and can send a notebook's own sampler.
    pool = loky.ProcessPoolExecutor(
        jobs,
        initializer=_start_worker,
        initargs=(os.getpid(),),
        env={"OPENBLAS_NUM_THREADS": "1"},
    )
    running: dict[Future[Outcome], Unit] = {}
    try:
        while waiting or running:
            while waiting and len(running) < window:
                with _interrupts_held():
                    future = pool.submit(compute, waiting[0])
                running[future] = waiting.popleft()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                outcome = future.result()
                yield running.pop(future), outcome
    except loky.BrokenProcessPool:
        pass
    finally:
        pool.shutdown(kill_workers=True)
    return list(running.values())


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A worker started in here never sees Ctrl-C, which is the parent's to deal with."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
