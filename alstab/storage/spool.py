"""The spool: a folder beside the warehouse where finished results wait for the write lock."""

import json
import threading
import time
import uuid
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from alstab.errors import AlstabError
from alstab.storage.atomic import atomic_write
from alstab.storage.connect import BusyError
from alstab.storage.results import Result, store_results
from alstab.storage.scores import score_finished_series
from alstab.storage.store import BRIEF_PATIENCE_SECONDS, Store

_BYTES_PER_TRANSACTION = 48 << 20
_CHECKSUM_BYTES = 4
# Between transactions the file is free for queries. Each has a fixed cost, so they are few.
_FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 10.0
_SHORTEST_PAUSE_SECONDS = 0.15  # long enough for a waiting query to get in

_T = TypeVar("_T")


def pack(result: Result) -> bytes:
    """Serialize a result as an Arrow stream with one row per table, followed by a checksum."""
    header = json.dumps(result._replace(tables={})._asdict())
    parts = {"name": list(result.tables), "table": list(map(_to_bytes, result.tables.values()))}
    schema = pa.schema({"name": pa.string(), "table": pa.large_binary()}, {"result": header})
    stream = _to_bytes(pa.table(parts, schema))
    return stream + _checksum(stream)


def unpack(packed: bytes) -> Result | None:
    """Read what `pack` wrote, or return None if the bytes are damaged."""
    stream = memoryview(packed)[:-_CHECKSUM_BYTES]
    if not stream or packed[-_CHECKSUM_BYTES:] != _checksum(stream):
        return None
    parts = pa.ipc.open_stream(stream).read_all()
    tables = {
        part["name"]: pa.ipc.open_stream(part["table"]).read_all() for part in parts.to_pylist()
    }
    return Result(**json.loads(parts.schema.metadata[b"result"]))._replace(tables=tables)


class Spool:
    """One run's use of the spool folder. Several processes may fill and drain it at once.

    `planned_runs` maps the key of each series of this run to the number of runs that it is to have.
    After a drain, `stored_seconds` maps each of those series that still exists to its stored runs
    and the time that each took, which tells this run's results from those of another process.
    """

    def __init__(self, store: Store, planned_runs: dict[str, int] | None = None) -> None:
        self._store = store
        self.folder = store.spool_folder
        self.planned_runs = planned_runs or {}
        self.stored_seconds: dict[str, dict[int, float]] = {key: {} for key in self.planned_runs}

    def add(self, packed: bytes) -> None:
        """Write one packed result to the folder."""
        path = self.folder / f"{time.time_ns()}-{uuid.uuid4().hex}.arrow"
        try:
            while True:
                self.folder.mkdir(exist_ok=True)
                with suppress(FileNotFoundError):  # another run has just removed the folder
                    with atomic_write(path, sweep=False) as partial:
                        partial.write_bytes(packed)
                    return
        except OSError as error:
            raise AlstabError(
                f"Could not write to {self.folder}: {error.strerror}. Put that right and run "
                "again; the results so far are kept."
            ) from None

    def waiting(self) -> list[Path]:
        return self._store.spooled()

    def drain(self, patience: float) -> bool:
        """Store and score one transaction's worth of results. Returns True if more may be left."""
        paths, results, size = [], [], 0
        for path in self.waiting():
            try:
                packed = path.read_bytes()
            except FileNotFoundError:  # another run has stored it
                continue
            size += len(packed)
            # A file damaged by a power failure is dropped, and the next run computes it again.
            if result := unpack(packed):
                results.append(result)
            paths.append(path)
            if size > _BYTES_PER_TRANSACTION:
                break
        with self._store.write(patience=patience) as connection:
            stored = store_results(connection, results, self.planned_runs)
            score_finished_series(connection)
        self.stored_seconds = stored
        for path in paths:
            path.unlink(missing_ok=True)
        return size > _BYTES_PER_TRANSACTION

    def drain_all(self, wait: float, notify: Callable[[str], None]) -> None:
        """Store every waiting result, score every finished series, and remove the folder."""
        try:
            while wait_for_lock(self.drain, wait, notify):
                time.sleep(_SHORTEST_PAUSE_SECONDS)
        except BusyError as busy:
            if not self.waiting():
                raise
            note = f"The results are safe in {self.folder}, and the next `alstab run` stores them."
            raise BusyError(busy.reason, note) from None
        with suppress(OSError):
            for path in self.folder.glob("*.partial"):
                path.unlink()  # if its writer is alive, it starts again
            self.folder.rmdir()


class SpoolWriter(threading.Thread):
    """Drains a spool every few seconds while the workers go on. A failure is kept in `error`."""

    def __init__(self, spool: Spool, notify: Callable[[str], None]) -> None:
        super().__init__(name="alstab-writer")
        self._spool = spool
        self._notify = notify
        self._stopping = threading.Event()
        self._stopped = threading.Event()
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            self._drain_until_stopped()
        except Exception as error:
            self.error = error
        finally:
            self._stopped.set()

    def stop(self) -> None:
        """Wait for the current transaction, if any, and end the thread."""
        self._stopping.set()
        # After a Ctrl-C in `join`, Python 3.11 would exit in the middle of the transaction.
        if self.ident is not None:
            self._stopped.wait()

    def _drain_until_stopped(self) -> None:
        started = time.monotonic()
        pause, last_reason = _FIRST_PAUSE_SECONDS, None
        while not self._stopping.wait(pause):
            try:
                if self._spool.waiting() and self._spool.drain(BRIEF_PATIENCE_SECONDS):
                    pause = _SHORTEST_PAUSE_SECONDS
                    continue
            except BusyError as busy:
                if busy.reason != last_reason:
                    self._notify(f"Results are kept until the warehouse is free. {busy.reason}")
                last_reason = busy.reason
            age = time.monotonic() - started
            pause = min(_FIRST_PAUSE_SECONDS + age / 4, _LONGEST_PAUSE_SECONDS)


def wait_for_lock(attempt: Callable[[float], _T], wait: float, notify: Callable[[str], None]) -> _T:
    """Return `attempt(patience)`. If the file stays locked, say why and allow it `wait` seconds."""
    try:
        return attempt(min(wait, BRIEF_PATIENCE_SECONDS))
    except BusyError as busy:
        if wait <= BRIEF_PATIENCE_SECONDS or not busy.can_wait:
            raise
        notify(f"Waiting up to {wait:g} s for the warehouse. {busy.reason}")
    return attempt(wait)


def _checksum(stream: bytes | memoryview) -> bytes:
    return zlib.crc32(stream).to_bytes(_CHECKSUM_BYTES)


def _to_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue().to_pybytes())
