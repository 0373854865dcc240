"""Computes units on this machine.

Each worker has pipes of its own. The pools of loky, Pebble and the standard library share one, and
hang for good if a worker is killed halfway through sending a result. Those of loky and the standard
library also leave their workers running when the parent is killed.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, cast

from alstab.worker.units import Job, Outcome, Outcomes, Unit, compute, failed, order_of

_QUEUED_PER_WORKER = 3
_DIED = "The worker process died, perhaps for lack of memory."
_START = "import sys; sys.path[:] = sys.argv[1:]; from alstab.worker.serving import serve; serve()"


def available_cores() -> int:
    """Those that this process may use, within any limit set by a container or a scheduler."""
    import joblib

    return int(joblib.cpu_count())


def compute_locally(units: Sequence[Unit], jobs: int) -> Outcomes:
    if jobs == 1:
        for unit in units:
            yield unit, compute(unit)
        return
    interrupted = yield from _in_workers(units, jobs)
    # These get a second try, with the machine's memory to themselves.
    for unit in (yield from _in_workers(interrupted, jobs=1)):
        yield unit, failed(unit, _DIED)


def _in_workers(
    units: Sequence[Unit], jobs: int
) -> Generator[tuple[Unit, Outcome], None, list[Unit]]:
    """Work through the units, and return those during which a worker died."""
    waiting, interrupted = deque(units), []
    workers: list[_Worker] = []
    replies: _Replies = queue.SimpleQueue()
    try:
        while waiting or any(worker.units for worker in workers):
            while waiting and len(workers) < jobs:
                with _interrupts_held():
                    workers.append(_Worker(replies))
            _deal(waiting, workers)
            worker, reply = replies.get()
            if reply is not None:
                unit = worker.units.popleft()
                yield unit, failed(unit, reply) if isinstance(reply, str) else reply
                continue
            worker.stop()
            workers.remove(worker)
            if worker.units:
                interrupted.append(worker.units.popleft())
                waiting.extendleft(reversed(worker.units))
    finally:
        with _interrupts_held():
            for worker in workers:
                worker.stop()
    return interrupted


def _deal(waiting: deque[Unit], workers: Sequence["_Worker"]) -> None:
    while waiting:
        idlest = min(workers, key=lambda worker: len(worker.units))
        # The last few are not queued behind a unit that may be a long one.
        if len(idlest.units) >= (_QUEUED_PER_WORKER if len(waiting) > 2 * len(workers) else 1):
            return
        idlest.give(waiting.popleft())


class _Worker:
    """A process that answers its `units` in order. Its reply is None once it is dead."""

    def __init__(self, replies: "_Replies") -> None:
        self.units: deque[Unit] = deque()
        self._job: Job | None = None
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        )
        self._orders = cast(IO[bytes], self._process.stdin)
        threading.Thread(target=self._listen, args=(replies,), daemon=True).start()

    def give(self, unit: Unit) -> None:
        job = None if unit.job is self._job else pickle.dumps(unit.job)
        self._job = unit.job
        self.units.append(unit)
        with suppress(OSError):  # if it is dead, `_listen` says so
            pickle.dump((job, order_of(unit)), self._orders)
            self._orders.flush()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._orders.close()

    def _listen(self, replies: "_Replies") -> None:
        try:
            with cast(IO[bytes], self._process.stdout) as answers:
                while True:
                    replies.put((self, pickle.load(answers)))
        except Exception:  # the pipe has ended, perhaps in the middle of a result
            replies.put((self, None))


_Replies = queue.SimpleQueue[tuple[_Worker, Outcome | str | None]]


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
