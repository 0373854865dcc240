"""Computes tasks on a Dask cluster. Its workers need alstab, but no shared disk and no database."""

import logging
import pickle
import platform
import queue
import threading
import uuid
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager
from itertools import product
from typing import Any

from alstab.errors import AlstabError
from alstab.plugins import origin_of
from alstab.studies.experiments import Experiment
from alstab.studies.scope import package_versions
from alstab.studies.tasks import Outcomes, Pool, Task, TaskOutcome, compute_pickled

try:
    import distributed
except ImportError:
    raise AlstabError(
        "--scheduler needs Dask. In alstab's folder, run: pip install '.[cluster]'"
    ) from None

_CONNECT_SECONDS = 5
_TASKS_PER_THREAD = 3
_LOST = "Lost the Dask scheduler. The results so far are kept: run again to go on."
# Sent as text, because the scheduler unpickles each call and need not have alstab installed.
_TASK_CODE = (
    f"__import__('pkgutil').resolve_name('{compute_pickled.__module__}:{compute_pickled.__name__}')"
    "(experiment, task)"
)


@contextmanager
def connect_to_cluster(address: str, notify: Callable[[str], None]) -> Iterator["DaskPool"]:
    """Connect to a scheduler, and refuse it if its workers have other versions than ours."""
    with ExitStack() as stack:
        for handler in logging.getLogger("distributed").handlers:
            handler.addFilter(_is_no_traceback)
            stack.callback(handler.removeFilter, _is_no_traceback)
        yield DaskPool(stack.enter_context(_connect_client(address)), notify)


class DaskPool(Pool):
    """The workers of one scheduler, which may come and go."""

    def __init__(self, client: Any, notify: Callable[[str], None]) -> None:
        self._client = client
        self._notify = notify
        self._packages = ["alstab", "numpy", "sklearn"]  # whose versions may change a result
        self._threads: dict[str, int] = {}  # by address, of the workers that have been checked
        self._assigned: dict[Future[Any], str | None] = {}  # each task in flight, to its worker
        self._sent: dict[Experiment[Any], Any] = {}  # the latest experiment sent, and its future
        self.poll()
        if not self._threads:
            notify("The scheduler has no workers yet. Waiting for some.")

    def compute(self, tasks: Sequence[Task]) -> Outcomes:
        methods = {id(one): one for task in tasks for one in (task.method, task.learner)}
        used = {name for method in methods.values() for name in package_versions(origin_of(method))}
        self._packages += sorted(used - {*self._packages, "numba"})
        self._check_versions(list(self._threads))
        return super().compute(tasks)

    def poll(self) -> int:
        with self._while_connected():
            threads = self._client.nthreads()
        self._check_versions(list(threads.keys() - self._threads.keys()))
        if self._threads and not threads:
            self._notify(
                "The last Dask worker has gone. Waiting for another; after Ctrl-C, the next run "
                "goes on from here."
            )
        self._threads = threads
        return _TASKS_PER_THREAD * max(sum(threads.values()), 1)

    def submit(self, task: Task) -> Future[Any]:
        # Left alone, Dask would queue every task on a worker that has its experiment already.
        load = Counter(self._assigned.values())
        worker = min(self._threads, key=lambda one: load[one] / self._threads[one], default=None)
        placement = {"workers": [worker], "allow_other_workers": True} if worker else {}
        with self._while_connected():
            names = {"experiment": self._send(task.experiment), "task": task.pickled()}
            executor = self._client.get_executor(pure=False, **placement)
            future: Future[Any] = executor.submit(eval, _TASK_CODE, names)
        self._assigned[future] = worker
        return future

    def result(self, future: Future[Any]) -> TaskOutcome | str:
        del self._assigned[future]
        with self._while_connected():
            error = future.exception()
        if isinstance(error, distributed.KilledWorker):
            return "Each worker that tried it died, perhaps for lack of memory."
        return f"{type(error).__name__}: {error}" if error else future.result()

    def _send(self, experiment: Experiment[Any]) -> Any:
        """Return Dask's future for a pickled experiment. Dask frees it once no task needs it."""
        if experiment not in self._sent:
            # Unlike scattered data, the result of a call is restored if its worker dies.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                key = f"alstab-experiment-{uuid.uuid4().hex}"
                future = self._client.submit(bytes, pickle.dumps(experiment), key=key)
            self._sent = {experiment: future}
        return self._sent[experiment]

    def _check_versions(self, workers: list[str]) -> None:
        """Refuse a worker whose Python or packages differ from ours."""

        # It is nested so that it is pickled whole, and can run on a worker that lacks alstab.
        def installed(packages: list[str]) -> dict[str, str | None]:
            found: dict[str, str | None] = {}
            for name in packages:
                try:
                    found[name] = getattr(__import__(name), "__version__", "")
                except ImportError:
                    found[name] = None
            return found

        ours = platform.python_version()
        # Python comes first, since another version of it would crash on that function's bytecode.
        for address, python in self._run_on(workers, platform.python_version).items():
            if python.split(".")[:2] != ours.split(".")[:2]:
                raise AlstabError(
                    f"The Dask worker {address} runs Python {python}, and this is Python {ours}. "
                    "Use the same version on every worker."
                )
        wanted = installed(self._packages)
        versions = self._run_on(workers, installed, self._packages)
        for (address, found), name in product(versions.items(), wanted):
            if found[name] != wanted[name]:
                has = f"no {name}" if found[name] is None else f"{name} {found[name]}"
                raise AlstabError(
                    f"The Dask worker {address} has {has}, and this is {name} {wanted[name]}. "
                    "Install the same release on every worker."
                )

    def _run_on(
        self, workers: list[str], function: Callable[..., Any], *arguments: Any
    ) -> dict[str, Any]:
        """Return each worker's answer by its address. One that dies meanwhile gives none."""
        if not workers:
            return {}
        with self._while_connected():
            return dict(self._client.run(function, *arguments, workers=workers, on_error="ignore"))

    @contextmanager
    def _while_connected(self) -> Iterator[None]:
        if self._client.status != "running":
            raise AlstabError(_LOST)
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                raise AlstabError(_LOST) from None
            raise


def _connect_client(address: str) -> Any:
    """Connect in a thread, because Dask waits for ever on a port that is open but silent."""
    answers: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def connect() -> None:
        try:
            answers.put(distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
        except Exception as error:
            answers.put(error)

    threading.Thread(target=connect, daemon=True).start()
    try:
        answer = answers.get(timeout=2 * _CONNECT_SECONDS)
    except queue.Empty:
        answer = TimeoutError("the port is open, but silent")
    if isinstance(answer, Exception):
        raise AlstabError(
            f"No Dask scheduler answers at {address} ({answer}). Check the address, which looks "
            "like tcp://HOST:8786, or leave out --scheduler to run here."
        )
    return answer


def _is_no_traceback(record: logging.LogRecord) -> bool:
    """Filter out the tracebacks that Dask logs for a lost scheduler or worker, which we report."""
    return not record.exc_info and "Couldn't gather" not in record.getMessage()
