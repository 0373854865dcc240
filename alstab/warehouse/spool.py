"""Finished results wait in a folder beside the warehouse until its lock can be had."""

import json
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from alstab.errors import AlstabError
from alstab.warehouse.results import Result, store_results
from alstab.warehouse.scoring import score_finished_series
from alstab.warehouse.store import Store

_BYTES_PER_TRANSACTION = 48 << 20
_ABANDONED_AFTER_SECONDS = 60


def pack(result: Result) -> bytes:
    """A result as an Arrow stream whose rows are its tables, each an Arrow stream too."""
    header = json.dumps(result._replace(tables={})._asdict())
    parts = {"name": list(result.tables), "table": list(map(_to_bytes, result.tables.values()))}
    schema = pa.schema({"name": pa.string(), "table": pa.large_binary()}, {"result": header})
    return _to_bytes(pa.table(parts, schema))


def unpack(packed: bytes) -> Result:
    parts = pa.ipc.open_stream(packed).read_all()
    tables = {
        part["name"]: pa.ipc.open_stream(part["table"]).read_all() for part in parts.to_pylist()
    }
    result = Result(**json.loads(parts.schema.metadata[b"result"]))._replace(tables=tables)
    if not tables and not result.failure:
        raise pa.ArrowInvalid("cut short after its header")
    return result


def _to_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue().to_pybytes())


class Spool:
    """Several processes may fill and drain one spool at once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.folder = store.spool_folder

    def add(self, packed: bytes) -> None:
        partial = self.folder / f"{time.time_ns()}-{uuid.uuid4().hex}.partial"
        try:
            while True:
                self.folder.mkdir(exist_ok=True)
                with suppress(FileNotFoundError):  # another run has just tidied the folder away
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
            # A file cut short by a power failure is dropped, and its unit computed again.
            with suppress(pa.ArrowInvalid, OSError):
                packed = path.read_bytes()
                size += len(packed)
                results.append(unpack(packed))
            taken.append(path)
            if size > _BYTES_PER_TRANSACTION:
                break
        with self._store.write(patience=patience) as connection:
            store_results(connection, results)
            score_finished_series(connection)
        for path in taken:
            path.unlink(missing_ok=True)
        return size > _BYTES_PER_TRANSACTION

    def tidy(self) -> None:
        """Remove what a killed process left half written, and the folder if it is empty."""
        with suppress(OSError):
            for path in self.folder.glob("*.partial"):
                if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    path.unlink()
            self.folder.rmdir()
