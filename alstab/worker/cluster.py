"""Computes units on a Dask cluster. Its workers need alstab, but no shared disk and no database."""

import itertools
import pickle
import queue
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache
from typing import Any

from alstab.errors import AlstabError
from alstab.trees.warming import warm_up
from alstab.version import __version__
from alstab.worker.units import Job, Outcome, Outcomes, Unit, compute_order, failed, order_of

try:
    import distributed
except ImportError:
    raise AlstabError(
        "--scheduler needs Dask. In alstab's folder, run: pip install '.[cluster]'"
    ) from None

_CONNECT_SECONDS = 5
_QUEUED_PER_THREAD = 3
_SECONDS_BETWEEN_COUNTS = 1.0


@contextmanager
def connect(address: str, tell: Callable[[str], None]) -> Iterator["Cluster"]:
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AlstabError(
            f"No Dask scheduler answers at {address} ({error}). Check the address, which looks "
            "like tcp://HOST:8786, or leave out --scheduler to run here."
        ) from None
    with client:
        yield Cluster(client, tell)


class Cluster:
    """Keeps only a few units queued per thread, so that the results in flight are bounded."""

    def __init__(self, client: Any, tell: Callable[[str], None]) -> None:
        self._client = client
        self._checked: set[str] = set()
        self._count_workers()
        if not self._threads:
            tell("The scheduler has no workers yet. Waiting for some.")

    def compute(self, units: Sequence[Unit]) -> Outcomes:
        release = __version__

        def task(job: Any, order: bytes) -> Any:
            # Nested, so that it travels by value and the scheduler needs no alstab.
            from alstab.worker.cluster import compute_here

            return compute_here(job, order, release)

        waiting = iter(units)
        running: dict[Any, Unit] = {}
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        job = shared = None
        while True:
            room = _QUEUED_PER_THREAD * max(self._threads, 1) - len(running)
            for unit in itertools.islice(waiting, max(room, 0)):
                if unit.job is not job:
                    job, shared = unit.job, self._share(unit.job)
                future = self._client.submit(task, shared, order_of(unit), pure=False)
                future.add_done_callback(finished.put)
                running[future] = unit
            if not running:
                return
            if time.monotonic() - self._counted_at > _SECONDS_BETWEEN_COUNTS:
                self._count_workers()
            try:
                future = finished.get(timeout=_SECONDS_BETWEEN_COUNTS)
            except queue.Empty:
                continue
            unit = running.pop(future)
            yield unit, self._outcome(unit, future)

    def _share(self, job: Job) -> Any:
        """The dataset as a task's result, which Dask copies to each worker once.

        Scattered data would be lost with the worker that held it; a task is simply run again.
        """
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            key = f"dataset-{job.key}"
            return self._client.submit(pickle.loads, pickle.dumps(job), key=key)

    def _outcome(self, unit: Unit, future: Any) -> Outcome:
        try:
            reply: Outcome | str = future.result()
        except distributed.KilledWorker:
            return failed(unit, "Each worker that tried it died, perhaps for lack of memory.")
        except CancelledError:
            raise _lost_scheduler() from None
        except Exception as error:
            self._count_workers()  # a newcomer with another alstab is the likeliest cause
            return failed(unit, f"{type(error).__name__}: {error}")
        finally:
            future.release()
        return failed(unit, reply) if isinstance(reply, str) else reply

    def _count_workers(self) -> None:
        """Count the threads, and refuse any new worker whose alstab is not ours."""

        def installed() -> str:  # nested, so that it travels by value to a worker without alstab
            try:
                return f"alstab {__import__('alstab').__version__}"
            except ImportError:
                return "no alstab"

        if self._client.status != "running":
            raise _lost_scheduler()
        try:
            threads = self._client.nthreads()
            newcomers = list(set(threads) - self._checked)
            found = (
                self._client.run(installed, workers=newcomers, on_error="ignore")
                if newcomers
                else {}
            )
        except OSError:
            raise _lost_scheduler() from None
        for address, version in found.items():
            if version != f"alstab {__version__}":
                raise AlstabError(
                    f"The Dask worker {address} has {version}, and this is alstab {__version__}. "
                    "Install the same release on every worker."
                )
        self._checked.update(found)
        self._threads: int = sum(threads.values())
        self._counted_at = time.monotonic()


def _lost_scheduler() -> AlstabError:
    return AlstabError("Lost the Dask scheduler. The results so far are kept: run again to go on.")


_warm_up_once = cache(warm_up)


def compute_here(job: Job, order: bytes, version: str) -> Outcome | str:
    """What a Dask worker runs."""
    if version != __version__:
        raise AlstabError(f"This worker has alstab {__version__}, not {version}.")
    _warm_up_once()
    return compute_order(job, order)
