"""Computes tasks in worker processes on this machine.

Each thread of a thread pool drives one process, so a crash costs only the task that it had. The
process pools of loky and the standard library fail every pending task when one worker dies, and
leave their workers running when the parent is killed.
"""

import copy
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import groupby
from typing import Any, NoReturn

from alstab.studies.experiments import Experiment
from alstab.studies.tasks import Outcomes, Pool, Task, TaskOutcome, compute_pickled

_TASKS_PER_WORKER = 3
_CRASHED = "The worker process died, perhaps for lack of memory."
# Unlike multiprocessing, this does not import the user's script, which so needs no __main__ guard.
_WORKER_CODE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def compute_locally(tasks: Sequence[Task], jobs: int) -> Outcomes:
    """Yield each task with its outcome, from `jobs` processes. One job runs in this process."""
    if jobs == 1:
        for planned, its_tasks in groupby(tasks, lambda task: task.experiment):
            experiment = copy.copy(planned)  # whose coded table is freed after its last task
            for task in its_tasks:
                yield task, task._replace(experiment=experiment).compute()
        return
    crashed = []
    with closing(_ProcessPool(jobs)) as pool:
        for task, outcome in pool.compute(tasks):
            if outcome.failure == _CRASHED:
                crashed.append(task)
            else:
                yield task, outcome
    # These get a second try, with the machine's memory to themselves.
    with closing(_ProcessPool(1)) as pool:
        yield from pool.compute(crashed)


class _ProcessPool(Pool):
    """Up to `size` processes, each started when its thread first needs one."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._threads = ThreadPoolExecutor(size, initializer=_block_ctrl_c)
        self._workers: dict[int, _WorkerProcess] = {}  # by the id of its thread
        self._starting = threading.Lock()
        self._is_closed = False

    def poll(self) -> int:
        return _TASKS_PER_WORKER * self._size

    def submit(self, task: Task) -> Future[TaskOutcome | str]:
        return self._threads.submit(self._compute, task.experiment, task.pickled())

    def close(self) -> None:
        with self._starting:
            self._is_closed = True
            for worker in self._workers.values():
                worker.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers.values():
            worker.close()

    def _compute(self, experiment: Experiment[Any], pickled_task: bytes) -> TaskOutcome | str:
        thread = threading.get_ident()
        with self._starting:
            if self._is_closed:
                return _CRASHED
            if thread not in self._workers:
                self._workers[thread] = _WorkerProcess()
        try:
            return self._workers[thread].compute(experiment, pickled_task)
        except (OSError, EOFError, pickle.UnpicklingError):  # perhaps in the middle of a result
            with self._starting:
                self._workers.pop(thread).close()
            return _CRASHED


class _WorkerProcess(subprocess.Popen[bytes]):
    """A process that runs `serve`, seen from its parent."""

    def __init__(self) -> None:
        super().__init__(
            [sys.executable, "-c", _WORKER_CODE, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        )
        self._experiment: Experiment[Any] | None = None

    def compute(self, experiment: Experiment[Any], pickled_task: bytes) -> TaskOutcome | str:
        assert self.stdin
        assert self.stdout
        unsent = b"" if experiment is self._experiment else pickle.dumps(experiment)
        self._experiment = experiment
        pickle.dump((unsent, pickled_task), self.stdin)
        self.stdin.flush()
        reply: TaskOutcome | str = pickle.load(self.stdout)
        return reply

    def close(self) -> None:
        with suppress(OSError), self:  # on leaving, it closes the pipes and waits
            self.kill()


def _block_ctrl_c() -> None:
    """A process inherits this from the thread that starts it. Ctrl-C is the parent's to handle."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def serve() -> NoReturn:
    """Be a worker: read tasks from stdin and write their outcomes to stdout, until stdin ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The pipes are moved aside, so that a user's sampler may print.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    requests: queue.SimpleQueue[tuple[bytes, bytes]] = queue.SimpleQueue()

    def read_requests() -> None:
        try:
            while True:
                requests.put(pickle.load(incoming))
        finally:
            os._exit(1)  # the parent has gone, so even a task that is under way is of no use

    threading.Thread(target=read_requests, daemon=True).start()
    with suppress(BrokenPipeError):
        while True:
            pickle.dump(compute_pickled(*requests.get()), outgoing)
            outgoing.flush()
    os._exit(1)
