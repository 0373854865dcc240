"""Finished results wait in a folder beside the warehouse until its lock can be had."""

import json
import time
import uuid
import zlib
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from alstab.errors import AlstabError
from alstab.warehouse.file.memory import with_enough
from alstab.warehouse.file.store import Store
from alstab.warehouse.storing.results import (
    Result,
    keep_planned,
    series_keys,
    store_results,
    unit_seconds,
)
from alstab.warehouse.storing.scoring import score_finished_series

_BYTES_PER_TRANSACTION = 48 << 20
_CHECKSUM_BYTES = 4


def pack(result: Result) -> bytes:
    """A result as an Arrow stream whose rows are its tables, each a stream too, and a checksum."""
    header = json.dumps(result._replace(tables={})._asdict())
    parts = {"name": list(result.tables), "table": list(map(_to_bytes, result.tables.values()))}
    schema = pa.schema({"name": pa.string(), "table": pa.large_binary()}, {"result": header})
    stream = _to_bytes(pa.table(parts, schema))
    return stream + _checksum(stream)


def unpack(packed: bytes) -> Result | None:
    """None unless the bytes are just those that were packed."""
    stream = memoryview(packed)[:-_CHECKSUM_BYTES]
    if not stream or packed[-_CHECKSUM_BYTES:] != _checksum(stream):
        return None
    parts = pa.ipc.open_stream(stream).read_all()
    tables = {
        part["name"]: pa.ipc.open_stream(part["table"]).read_all() for part in parts.to_pylist()
    }
    return Result(**json.loads(parts.schema.metadata[b"result"]))._replace(tables=tables)


def _checksum(stream: bytes | memoryview) -> bytes:
    return zlib.crc32(stream).to_bytes(_CHECKSUM_BYTES)


def _to_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue().to_pybytes())


class Spool:
    """Several processes may fill and drain one spool at once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.planned_runs: dict[str, int] = {}  # by series, of the run that fills it
        # As the last drain left the file: which of those it has, and how long their units took.
        self.keys: set[str] | None = None
        self.seconds: dict[tuple[str, int], float] = {}
        self.folder = store.spool_folder

    def add(self, packed: bytes) -> None:
        partial = self.folder / f"{time.time_ns()}-{uuid.uuid4().hex}.partial"
        try:
            while True:
                self.folder.mkdir(exist_ok=True)
                with suppress(FileNotFoundError):  # another run has just tidied up
                    partial.write_bytes(packed)
                    partial.rename(partial.with_suffix(".arrow"))
                    return
        except OSError as error:
            with suppress(OSError):
                partial.unlink()
            raise AlstabError(
                f"Could not write to {self.folder}: {error.strerror}. Put that right and run "
                "again; the results so far are kept."
            ) from None

    def waiting(self) -> list[Path]:
        return self._store.spooled()

    def drain(self, patience: float) -> bool:
        """Store and score what is waiting, in one transaction. True if some had to be left."""
        taken, results, size = [], [], 0
        for path in self.waiting():
            try:
                packed = path.read_bytes()
            except FileNotFoundError:  # another run has stored it
                continue
            size += len(packed)
            # A file spoilt by a power failure is dropped, and its unit computed again.
            if result := unpack(packed):
                results.append(result)
            taken.append(path)
            if size > _BYTES_PER_TRANSACTION:
                break
        with_enough(lambda: self._store_all(results, patience))
        for path in taken:
            path.unlink(missing_ok=True)
        return size > _BYTES_PER_TRANSACTION

    def _store_all(self, results: list[Result], patience: float) -> None:
        with self._store.write(patience=patience) as connection:
            keys = series_keys(connection)
            keep_planned(connection, keys, self.planned_runs)
            store_results(connection, results, keys)
            score_finished_series(connection)
            ours = {number: key for number, key in keys.items() if key in self.planned_runs}
            seconds = unit_seconds(connection, ours)
        self.keys, self.seconds = set(ours.values()), seconds

    def tidy(self) -> None:
        """Remove what a killed process left half written, and the folder if it is empty."""
        with suppress(OSError):
            for path in self.folder.glob("*.partial"):
                path.unlink()  # if its writer is alive, it starts again
            self.folder.rmdir()
