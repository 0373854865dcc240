"""Computes units on a Dask cluster. Its workers need alstab, but no shared disk and no database."""

import logging
import pickle
import platform
import queue
import threading
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import product
from typing import Any

from alstab.errors import AlstabError
from alstab.plugins.finding import origin_of
from alstab.worker import remote
from alstab.worker.provenance import package_versions
from alstab.worker.units import Job, Outcome, Outcomes, Unit, failed, order_of

try:
    import distributed
except ImportError:
    raise AlstabError(
        "--scheduler needs Dask. In alstab's folder, run: pip install '.[cluster]'"
    ) from None

_CONNECT_SECONDS = 5
_QUEUED_PER_THREAD = 3
_SECONDS_BETWEEN_COUNTS = 1.0
# A task is text, since it may reach a worker that has not been checked yet, or a scheduler, whose
# Python would crash on our bytecode. It gives None on a worker that has been sent no job.
_TASK = "(r := __import__('sys').modules.get('alstab.worker.remote')) and r.compute(key, order)"


@contextmanager
def connect(address: str, tell: Callable[[str], None]) -> Iterator["Cluster"]:
    with _without_dask_tracebacks(), _client_of(address) as client:
        cluster = Cluster(client, tell)
        try:
            yield cluster
        finally:
            cluster.release()


def _client_of(address: str) -> Any:
    """In a thread, because Dask waits for ever on a port that is open but says nothing."""
    answers: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def dial() -> None:
        try:
            answers.put(distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
        except Exception as error:
            answers.put(error)

    threading.Thread(target=dial, daemon=True).start()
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


@contextmanager
def _without_dask_tracebacks() -> Iterator[None]:
    """Dask logs several when it loses its scheduler or a worker, and one message says it better."""

    def is_plain(record: logging.LogRecord) -> bool:
        return not record.exc_info and "Couldn't gather" not in record.getMessage()

    handlers = logging.getLogger("distributed").handlers
    for handler in handlers:
        handler.addFilter(is_plain)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(is_plain)


class Cluster:
    """Keeps only a few units queued per thread, so that the results in flight are bounded."""

    def __init__(self, client: Any, tell: Callable[[str], None]) -> None:
        self._client = client
        self._tell = tell
        self._jobs: dict[str, Job] = {}  # those that the workers should hold
        self._threads: dict[str, int] = {}
        self._supplies = 0
        self._packages = ["alstab", "numpy", "sklearn"]  # whose versions may change a result
        self._count_workers()
        if not self._threads:
            tell("The scheduler has no workers yet. Waiting for some.")

    def compute(self, units: Sequence[Unit]) -> Outcomes:
        waiting = deque(units)
        used = {
            name for unit in units for one in unit[2:4] for name in package_versions(origin_of(one))
        }
        self._packages += sorted(used - {*self._packages, "numba"})
        left = Counter(unit.job.key for unit in units)
        running: dict[Any, tuple[Unit, int]] = {}
        finished: queue.SimpleQueue[tuple[Any, Any]] = queue.SimpleQueue()

        def fetch(future: Any) -> None:
            # In a thread: a result that is lost with its worker is awaited until another has it.
            threading.Thread(target=lambda: finished.put(_reply(future)), daemon=True).start()

        while waiting or running:
            if time.monotonic() - self._counted_at > _SECONDS_BETWEEN_COUNTS:
                self._count_workers()
            window = _QUEUED_PER_THREAD * max(sum(self._threads.values()), 1)
            while waiting and len(running) < window:
                future = self._submit(waiting[0])
                future.add_done_callback(fetch)
                running[future] = (waiting.popleft(), self._supplies)
            try:
                future, reply = finished.get(timeout=_SECONDS_BETWEEN_COUNTS)
            except queue.Empty:
                continue
            unit, supplies_then = running.pop(future)
            future.release()
            if isinstance(reply, AlstabError):
                raise reply
            if reply is None:  # it went to a newcomer
                if supplies_then == self._supplies:
                    self._supply()
                waiting.appendleft(unit)
                continue
            yield unit, failed(unit, reply) if isinstance(reply, str) else reply
            left[unit.job.key] -= 1
            if not left[unit.job.key]:
                self.release([unit.job.key])

    def release(self, keys: Sequence[str] | None = None) -> None:
        """Let the workers forget these jobs, or all of ours."""
        keys = list(self._jobs) if keys is None else keys
        for key in keys:
            del self._jobs[key]
        with suppress(AlstabError):
            if keys:
                self._on_workers(remote.release, keys)

    def _submit(self, unit: Unit) -> Any:
        if unit.job.key not in self._jobs:
            self._jobs[unit.job.key] = unit.job
            self._supply()
        with self._in_touch():
            names = {"key": unit.job.key, "order": order_of(unit)}
            return self._client.submit(eval, _TASK, names, key=f"alstab-{uuid.uuid4().hex}")

    def _count_workers(self) -> None:
        with self._in_touch():
            known, self._threads = self._threads, self._client.nthreads()
        if self._threads.keys() - known.keys():
            self._supply()
        if known and not self._threads:
            self._tell(
                "The last Dask worker has gone. Waiting for another; after Ctrl-C, the next run "
                "goes on from here."
            )
        self._counted_at = time.monotonic()

    def _supply(self) -> None:
        """Refuse a worker whose Python or packages differ. Send others the jobs that they lack."""

        def installed(packages: list[str]) -> dict[str, str | None]:
            found: dict[str, str | None] = {}  # nested, so that it reaches a worker without alstab
            for name in packages:
                try:
                    found[name] = getattr(__import__(name), "__version__", "")
                except ImportError:
                    found[name] = None
            return found

        self._supplies += 1
        ours = platform.python_version()
        pythons = self._on_workers(platform.python_version)
        for address, python in pythons.items():
            if python.split(".")[:2] != ours.split(".")[:2]:
                raise AlstabError(
                    f"The Dask worker {address} runs Python {python}, and this is Python {ours}. "
                    "Use the same version on every worker."
                )
        wanted = installed(self._packages)
        versions = self._on_workers(installed, self._packages, workers=list(pythons))
        for (address, found), name in product(versions.items(), wanted):
            if found[name] != wanted[name]:
                has = f"no {name}" if found[name] is None else f"{name} {found[name]}"
                raise AlstabError(
                    f"The Dask worker {address} has {has}, and this is {name} {wanted[name]}. "
                    "Install the same release on every worker."
                )
        holdings = self._on_workers(remote.held, workers=list(versions))
        for key, job in self._jobs.items():
            if lacking := [address for address, keys in holdings.items() if key not in keys]:
                self._on_workers(remote.hold, key, pickle.dumps(job), workers=lacking)

    def _on_workers(
        self, function: Callable[..., Any], *arguments: Any, workers: list[str] | None = None
    ) -> dict[str, Any]:
        """The answers by address. A worker that dies meanwhile gives none."""
        with self._in_touch():
            return dict(self._client.run(function, *arguments, workers=workers, on_error="ignore"))

    @contextmanager
    def _in_touch(self) -> Iterator[None]:
        if self._client.status != "running":
            raise _lost_scheduler()
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                raise _lost_scheduler() from None
            raise


def _reply(future: Any) -> tuple[Any, Outcome | str | AlstabError | None]:
    try:
        return future, future.result()
    except distributed.KilledWorker:
        return future, "Each worker that tried it died, perhaps for lack of memory."
    except Exception as error:
        if isinstance(error, CancelledError) or future.client.status != "running":
            return future, _lost_scheduler()
        return future, f"{type(error).__name__}: {error}"


def _lost_scheduler() -> AlstabError:
    return AlstabError("Lost the Dask scheduler. The results so far are kept: run again to go on.")
