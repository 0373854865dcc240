"""Opens a DuckDB file, and says what stands in the way."""

import random
import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from alstab.errors import AlstabError
from alstab.warehouse import format
from alstab.warehouse.rows import Connection

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "storage_compatibility_version": "v1.5.0",
}
_HOLDER = re.compile(r"held in (.+?) \(PID (\d+)\)")
_THIS_PROCESS = "another connection in this process"
_DISK_TROUBLE = (
    duckdb.FatalException,
    duckdb.IOException,
    duckdb.SerializationException,
    duckdb.TransactionException,
)

# DuckDB's lock keeps out other processes only, and two threads would hand out the same ids.
_WRITERS: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


class BusyError(AlstabError):
    """Someone else holds the file. Trying again later may work."""

    def __init__(self, path: Path, holder: str, comfort: str = "") -> None:
        super().__init__(
            f"{path} is held by {holder}. Close that connection, or wait for it to finish, and "
            f"try again. {comfort}".strip()
        )
        self.path, self.holder = path, holder


def log_of(path: Path) -> Path:
    """DuckDB's log of the commits that are not yet in the file. A kill can leave one."""
    return path.with_name(path.name + ".wal")


def discard(path: Path) -> None:
    """Delete a file that was only partly made, with its log."""
    for leftover in (path, log_of(path)):
        with suppress(OSError):
            leftover.unlink()


@contextmanager
def connected(path: Path, *, read_only: bool, patience: float) -> Iterator[Connection]:
    """Waits up to `patience` seconds for the file, and creates it if it is opened for writing."""
    deadline = time.monotonic() + patience
    turn = threading.Lock() if read_only else _WRITERS[path.resolve()]
    if not turn.acquire(timeout=min(patience, threading.TIMEOUT_MAX)):
        raise BusyError(path, _THIS_PROCESS)
    try:
        with _explained(path), _when_free(path, read_only, deadline) as connection:
            connection.execute("set enable_progress_bar = false")
            yield connection
    finally:
        turn.release()


def _when_free(path: Path, read_only: bool, deadline: float) -> Connection:
    while True:
        try:
            # An absolute path cannot be taken for :memory: or for the address of a service.
            return duckdb.connect(path.absolute(), read_only=read_only, config=_SETTINGS)
        except duckdb.Error as error:
            if holder := _holder(error):
                if time.monotonic() >= deadline:
                    raise BusyError(path, holder) from None
            elif re.search("not a valid DuckDB|in-memory data|Is a directory|xtension", str(error)):
                raise format.not_a_warehouse(path) from None
            elif re.search("version number|newer version", str(error)):
                raise AlstabError(
                    f"{path} was written by a newer DuckDB than this one ({duckdb.__version__}), "
                    "and was left untouched. Upgrade alstab to open it."
                ) from None
            else:
                raise
        time.sleep(random.uniform(0.01, 0.1))


def _holder(error: duckdb.Error) -> str | None:
    text = str(error)
    if isinstance(error, duckdb.ConnectionException) or "handle conflict" in text:
        return _THIS_PROCESS
    if "Could not set lock" in text or "already open in" in text:
        found = _HOLDER.search(text)
        return f"{found[1]} (process {found[2]})" if found else "another process"
    return None


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turns trouble with the disk, the file or memory into a message."""
    try:
        yield
    except _DISK_TROUBLE as error:
        if "read enough bytes" in str(error) and f'"{path.absolute()}"' in str(error):
            raise format.cut_short(path) from None
        raise AlstabError(
            f"Could not use {path}: {str(error).splitlines()[0]}\nIf the disk is full or "
            "read-only, put that right and try again. If the file is damaged, restore a copy."
        ) from None
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except RuntimeError as error:
        if "interrupted" not in str(error):  # as DuckDB reports a Ctrl-C
            raise
        raise KeyboardInterrupt from None
