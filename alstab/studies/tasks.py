"""A task is one run of one series. Any process can compute it, without the warehouse."""

import pickle
import threading
import time
import traceback
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, NamedTuple

import cloudpickle

from alstab import registry
from alstab.errors import AlstabError
from alstab.learners import precompile
from alstab.learners.learner import Classifier, Size
from alstab.plugins import describe_error, fresh_copy, origin_of, receive_files
from alstab.storage.results import Result
from alstab.storage.spool import pack
from alstab.storage.studies import series_name
from alstab.studies.experiments import Experiment, Method, name_of
from alstab.studies.samplers import Sampler

_POLL_SECONDS = 1.0

# Each thread's latest experiment and its key, so that a dataset is not coded again for each task.
_latest = threading.local()


class TaskOutcome(NamedTuple):
    """A task's result, packed for the spool, with the cause if it failed and its CPU time."""

    packed: bytes
    failure: str | None
    seconds: float = 0.0


class Task(NamedTuple):
    """One run, fold or trial of one method and learner: a row of `stored_units`."""

    experiment: Experiment[Any]
    series: str  # its key, from `series_keys`
    method: Method
    learner: Classifier
    run: int
    size: Size

    def __str__(self) -> str:
        dataset = f"{self.experiment.dataset.name}, " if self.experiment.dataset else ""
        series = series_name(name_of(self.method), self.learner.name, self.experiment.split)
        return f"{dataset}{series}, {self.experiment.kind.run_word} {self.run}"

    @property
    def learner_names(self) -> list[str]:
        """The learners whose kernels it may call."""
        if isinstance(self.method, Classifier):
            return [self.method.learner_name]
        learner = origin_of(self.learner).source
        # A sampler's committee may be of C4.5's trees, whatever the learner.
        has_committee = isinstance(self.method, Sampler) and learner != "cart"
        return [learner, registry.PAPER_LEARNERS[0]] if has_committee else [learner]

    def compute(self) -> TaskOutcome:
        """Compute it in this thread. An error becomes its outcome, so that the others go on."""
        started, experiment = time.thread_time(), self.experiment
        try:
            tables = experiment.compute(fresh_copy(self.method), fresh_copy(self.learner), self.run)
        except (Exception, SystemExit) as error:
            return self.failed(describe_error(error), traceback.format_exc())
        seconds = time.thread_time() - started
        label = experiment.run_labels[self.run - 1] if experiment.run_labels else None
        result = Result(self.series, self.run, tables, seconds, label)
        return TaskOutcome(pack(result), None, seconds)

    def failed(self, cause: str, trace: str | None = None) -> TaskOutcome:
        result = Result(self.series, self.run, {}, failure=cause, traceback=trace)
        return TaskOutcome(pack(result), cause)

    def pickled(self) -> bytes:
        """Serialize it for another process, with the user's files but not its experiment."""
        files = origin_of(self.method).files | origin_of(self.learner).files
        try:
            return pickle.dumps((self.experiment.key, files, cloudpickle.dumps(self[1:])))
        except Exception as error:
            raise AlstabError(
                f"The code for {self} cannot be sent to another process ({error}). Run it in this "
                "one, with jobs=1."
            ) from None


Outcomes = Generator[tuple[Task, TaskOutcome], None, None]


class Pool(ABC):
    """Other processes that compute tasks, on this machine or on a cluster."""

    def compute(self, tasks: Sequence[Task]) -> Outcomes:
        """Yield each task with its outcome as it finishes. Few are in flight, to bound memory."""
        waiting = deque(tasks)
        running: dict[Future[Any], Task] = {}
        while waiting or running:
            done = wait(running, _POLL_SECONDS, FIRST_COMPLETED).done
            capacity = self.poll()  # first, so that no result comes from a worker that is unchecked
            finished = [(running.pop(future), self.result(future)) for future in done]
            while waiting and len(running) < capacity:
                task = waiting.popleft()
                running[self.submit(task)] = task
            for task, result in finished:
                yield task, task.failed(result) if isinstance(result, str) else result

    @abstractmethod
    def poll(self) -> int:
        """Return how many tasks may be in flight now. Raises if the pool cannot be used."""

    @abstractmethod
    def submit(self, task: Task) -> Future[Any]:
        """Start a task."""

    def result(self, future: Future[TaskOutcome | str]) -> TaskOutcome | str:
        """Return a finished task's outcome, or else why there is none."""
        return future.result()


def compute_pickled(pickled_experiment: bytes, pickled_task: bytes) -> TaskOutcome | str:
    """On a worker: return the outcome of a task from `Task.pickled`, or why it cannot be loaded.

    `pickled_experiment` is read only if this thread's last task had another one.
    """
    key, files, fields = pickle.loads(pickled_task)
    if getattr(_latest, "key", None) != key:
        _latest.experiment, _latest.key = pickle.loads(pickled_experiment), key
    try:
        receive_files(files)
        task = Task(_latest.experiment, *pickle.loads(fields))
    except Exception as error:
        return (
            f"The worker could not load your code: {describe_error(error)}. Move what a script or "
            "notebook defines to a file of its own, and install any package on the worker too."
        )
    precompile.load_kernels(task.learner_names)
    return task.compute()
