"""Opens a DuckDB file, and says what stands in the way."""

import random
import re
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import duckdb

from alstab.errors import AlstabError
from alstab.warehouse.file import format, memory
from alstab.warehouse.file.watching import interruptible, watched
from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.sql import identifier, literal

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "custom_user_agent": "alstab",
    "storage_compatibility_version": "v1.5.0",
}
# Linux and macOS say "held in", and Windows "already open in" if it can find the process.
_HOLDER = re.compile(r"(?:held|already open) in\s+(.+?) \(PID (\d+)\)")
_HELD = re.compile(
    "Conflicting lock|already open in|used by another process|temporarily unavailable"
    "|Could not set lock.*(Permission denied|Success|Undefined error)"
)
_THIS_PROCESS = "another connection in this process"
_THE_USER = "a DuckDB connection in this process, such as one left open in a notebook"
_MOMENT_SECONDS = 0.5
_DISK_TROUBLE = (
    duckdb.FatalException,
    duckdb.IOException,
    duckdb.SerializationException,
    duckdb.TransactionException,
)

# DuckDB's lock keeps out other processes only, and two threads would hand out the same ids.
_WRITERS: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)
_OPEN: defaultdict[Path, list[Connection]] = defaultdict(list)


class BusyError(AlstabError):
    """Someone else holds the file. Trying again later may work."""

    def __init__(
        self, path: Path, holder: str, comfort: str = "", *, can_wait: bool = True
    ) -> None:
        super().__init__(
            f"{path} is held by {holder}. Close that connection, or wait for it to finish, and "
            f"try again. {comfort}".strip()
        )
        self.path, self.holder, self.can_wait = path, holder, can_wait


def cannot_use(path: Path, cause: str | None) -> AlstabError:
    return AlstabError(
        f"Could not use {path}: {cause}\nIf the disk is full or read-only, put that right and try "
        "again. If the file is damaged, restore a copy."
    )


def require_writable_folder(path: Path) -> None:
    if "?" in str(folder := path.resolve().parent):
        raise AlstabError(
            f"DuckDB cannot write in {folder}, whose name has a question mark. Rename that "
            "folder, or keep the warehouse in another with --db."
        )


def log_of(path: Path) -> Path:
    """DuckDB's log of the commits that are not yet in the file. A kill can leave one."""
    name, mark, rest = path.name.partition("?")  # which DuckDB takes for the start of a query
    return path.with_name(f"{name}.wal{mark}{rest}")


def discard(path: Path) -> None:
    """Delete a file that was only partly made, with its log."""
    for leftover in (path, log_of(path)):
        with suppress(OSError):
            leftover.unlink()


def copy_whole(connection: Connection, target: Path) -> None:
    """All that the warehouse holds, with no free space. `target` appears only once it is whole."""
    # DuckDB makes the copy: opening the file from Python would drop this process's lock on it.
    partial = target.with_name(target.name + ".partial")
    discard(partial)
    name, path = connection.execute(
        "select database_name, path from duckdb_databases()"
        " where database_name = current_database()"
    ).fetchall()[0]
    try:
        connection.execute(
            f"attach {literal(str(partial.absolute()))} as alstab_copy"
            " (read_write, storage_version 'v1.5.0');"
            f"copy from database {identifier(name)} to alstab_copy;"
            "checkpoint alstab_copy; detach alstab_copy"
        )
        shutil.copymode(path, partial)
        partial.replace(target)
    finally:
        discard(partial)


@contextmanager
def connected(path: Path, *, read_only: bool, patience: float) -> Iterator[Connection]:
    """Waits up to `patience` seconds for the file, and creates it if it is opened for writing."""
    deadline = time.monotonic() + patience
    file = path.resolve()
    if not read_only:
        require_writable_folder(path)
    turn = threading.Lock() if read_only else _WRITERS[file]
    if not turn.acquire(timeout=min(patience, threading.TIMEOUT_MAX)):
        raise BusyError(path, _THIS_PROCESS)
    try:
        with _explained(path), _when_free(path, read_only, deadline) as connection:
            if not read_only:
                memory.clear_spills(file)
            if is_ours := not is_shared(connection):
                memory.limit(connection, file)
                # DuckDB 2 would copy all nominal values into every row that has a rule.
                with suppress(duckdb.ParserException):
                    connection.execute("set disabled_optimizers = 'projection_pullup'")
            # A writer's statement cannot be tried again: it has spoilt its transaction.
            with interruptible(connection) if read_only else nullcontext():
                yield watched(connection, may_grow=is_ours and read_only)
    finally:
        turn.release()


def is_shared(connection: Connection) -> bool:
    """Whether the user has the file open too, in this process. Its settings are then theirs."""
    return bool(scalar(connection, "select current_setting('custom_user_agent') <> 'alstab'"))


@contextmanager
def _when_free(path: Path, read_only: bool, deadline: float) -> Iterator[Connection]:
    file, ours_seen = path.resolve(), time.monotonic()
    settings = _SETTINGS | {"temp_directory": str(memory.spill_folder(file))}
    while True:
        try:
            connection = _connect(path, read_only, settings)
            break
        except duckdb.Error as error:
            holder = _holder(path, error)
        if holder != _THIS_PROCESS or _OPEN[file]:
            ours_seen = time.monotonic()
        elif time.monotonic() - ours_seen > _MOMENT_SECONDS:
            raise BusyError(path, _THE_USER, can_wait=False)
        if time.monotonic() >= deadline:
            raise BusyError(path, holder)
        time.sleep(random.uniform(0.01, 0.1))
    _OPEN[file].append(connection)
    try:
        with connection:
            yield connection
    finally:
        _OPEN[file].remove(connection)


def _connect(path: Path, read_only: bool, settings: dict[str, Any]) -> Connection:
    # An absolute path cannot be taken for :memory: or for the address of a service.
    try:
        return duckdb.connect(path.absolute(), read_only=read_only, config=settings)
    except duckdb.ConnectionException:
        if not read_only or _OPEN[path.resolve()]:
            raise
    # A process opens a file with one set of settings, and a notebook may have chosen DuckDB's own.
    return duckdb.connect(path.absolute(), read_only=True)


def is_held_elsewhere(error: duckdb.Error) -> bool:
    """Whether another process has the file, in the words of any system."""
    return bool(_HOLDER.search(str(error)) or _HELD.search(str(error)))


def _holder(path: Path, error: duckdb.Error) -> str:
    """Who has the file. Raises if the error has another cause, which waiting would not cure."""
    text = str(error)
    if isinstance(error, duckdb.ConnectionException) or "handle conflict" in text:
        return _THIS_PROCESS
    if found := _HOLDER.search(text):
        return f"{found[1]} (process {found[2]})"
    if is_held_elsewhere(error):
        return "another process"
    if "Could not set lock" in text:
        raise AlstabError(
            f"The disk of {path} does not allow the file locks that DuckDB needs ({text}). Keep "
            "the warehouse on a local disk, with --db."
        ) from None
    # DuckDB tries to read a CSV or JSON file as a table.
    if isinstance(error, duckdb.InvalidInputException) or re.search(
        "not a valid DuckDB|in-memory data|Is a directory|xtension", text
    ):
        raise format.not_a_warehouse(path) from None
    if re.search("version number|newer version", text):
        raise AlstabError(
            f"{path} was written by a newer DuckDB than this one ({duckdb.__version__}), and was "
            "left untouched. Upgrade alstab to open it."
        ) from None
    raise error


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turns trouble with the disk, the file or memory into a message."""
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.OutOfMemoryException as error:
        raise memory.exhausted(path.resolve(), error) from None
    except duckdb.Error as error:
        # DuckDB 2 gives a wrong checksum no class of its own.
        if not isinstance(error, _DISK_TROUBLE) and "Corrupt database file" not in str(error):
            raise
        if "read enough bytes" in str(error) and f'"{path.absolute()}"' in str(error):
            raise format.cut_short(path) from None
        raise cannot_use(path, str(error).splitlines()[0]) from None
    except RuntimeError as error:
        if "interrupted" not in str(error):  # as DuckDB reports a Ctrl-C
            raise
        raise KeyboardInterrupt from None
