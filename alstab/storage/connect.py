"""Connects to a DuckDB file: waits for its lock, limits memory, and explains what goes wrong."""

import glob
import os
import random
import re
import shutil
import signal
import socket
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

from alstab.errors import AlstabError
from alstab.storage.atomic import atomic_write
from alstab.storage.sql import database_path, identifier, literal, scalar
from alstab.terminal import busy

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "custom_user_agent": "alstab",
    "storage_compatibility_version": "v1.5.0",
}
_BYTES_PER_THREAD = 128 << 20  # each has buffers that cannot be spilled
_PROCESS_TAG = uuid.uuid4().hex[:6]  # machines that share a disk may share a process id
# DuckDB's words on POSIX, on Windows, and for a file that this process has attached elsewhere.
_LOCKED = re.compile("Could not set lock|used by another process|handle conflict")
_DISK_ERRORS = (
    duckdb.FatalException,
    duckdb.IOException,
    duckdb.SerializationException,
    duckdb.TransactionException,
)


class BusyError(AlstabError):
    """The file is locked. If `can_wait`, trying again later may work."""

    def __init__(self, reason: str, note: str = "", *, can_wait: bool = True) -> None:
        super().__init__(
            f"{reason} Close that connection, or wait for it to finish, and try again. "
            f"{note}".strip()
        )
        self.reason, self.can_wait = reason, can_wait


class _Access:
    """How the threads of this process share one file, which DuckDB's lock does not govern."""

    def __init__(self) -> None:
        self.writing = threading.Lock()  # two writers would hand out the same ids
        self.opening = threading.RLock()  # keeps `connections` true to DuckDB's own count
        self.connections = 0  # that are open with alstab's configuration


_ACCESS: dict[str, _Access] = {}  # by resolved path


@contextmanager
def connected(path: Path, *, read_only: bool, patience: float) -> Iterator[DuckDBPyConnection]:
    """Open a file, waiting up to `patience` seconds for its lock. A writer creates it if needed."""
    deadline, file = time.monotonic() + patience, path.resolve()
    access = _ACCESS.setdefault(str(file), _Access())
    with _explained(path), ExitStack() as stack:
        if not read_only:
            require_writable_folder(path)
            if not access.writing.acquire(timeout=min(patience, threading.TIMEOUT_MAX)):
                raise _held_by_a_thread(path)
            stack.callback(access.writing.release)
        while True:
            try:
                connection = stack.enter_context(_opened(path, read_only, access))
                break
            except BusyError as error:
                if not error.can_wait or time.monotonic() >= deadline:
                    raise
            time.sleep(random.uniform(0.01, 0.1))
        if read_only:
            stack.enter_context(_interruptible(connection))
        else:  # no other process has the file open, so any spill folder but ours is abandoned
            spills = file.parent.glob(f"{glob.escape(file.name)}.tmp-[0-9]*-??????")
            for folder in set(spills) - {_spill_folder(file)}:
                shutil.rmtree(folder, ignore_errors=True)
        with access.opening:  # the threads share the settings
            _configure(connection)
        with busy("Querying the warehouse"):
            yield connection


def is_shared(connection: DuckDBPyConnection) -> bool:
    """Tell whether the user has the file open too, in this process. Its settings are theirs."""
    return bool(scalar(connection, "select current_setting('custom_user_agent') <> 'alstab'"))


def is_lock_error(error: duckdb.Error) -> bool:
    """Tell whether DuckDB failed because it could not lock a file."""
    return bool(_LOCKED.search(str(error)))


def wal_path(path: Path) -> Path:
    """Return the path of a file's write-ahead log, which a killed writer leaves behind."""
    name, mark, rest = path.name.partition("?")  # which DuckDB takes for the start of a query
    return path.with_name(f"{name}.wal{mark}{rest}")


def copy_database(connection: DuckDBPyConnection, target: Path) -> None:
    """Write all that the warehouse holds to `target`, atomically and with no free space."""
    name = scalar(connection, "select current_database()")
    with atomic_write(target) as partial:
        # DuckDB makes the copy: opening the file from Python would drop this process's lock on it.
        connection.execute(
            f"attach {literal(str(partial.absolute()))} as alstab_copy"
            " (read_write, storage_version 'v1.5.0');"
            f"copy from database {identifier(name)} to alstab_copy;"
            "checkpoint alstab_copy; detach alstab_copy"
        )
        shutil.copymode(database_path(connection), partial)


def ulimit_advice() -> str | None:
    """Return the message for running out of memory under a `ulimit`, or None if there is none."""
    if not (limit := _ulimit_bytes()):
        return None
    return (
        f"Out of memory under this shell's limit of {limit / 1e9:.1f} GB (ulimit -v or -d), which "
        "also counts memory that libraries only reserve. Raise or remove that limit."
    )


def require_writable_folder(path: Path) -> None:
    """Refuse a warehouse in a folder where DuckDB would misplace its log."""
    if "?" in str(folder := path.resolve().parent):
        raise AlstabError(
            f"DuckDB cannot write in {folder}, whose name has a question mark. Rename that "
            "folder, or keep the warehouse in another with --db."
        )


def cannot_use(path: Path, cause: str | None) -> AlstabError:
    return AlstabError(
        f"Could not use {path}: {cause}\nIf the disk is full or read-only, put that right and try "
        "again. If the file is damaged, restore a copy."
    )


def not_a_warehouse(path: Path) -> AlstabError:
    return AlstabError(
        f"{path} is not an alstab warehouse, and was left untouched. Name another file with --db."
    )


def cut_short(path: Path) -> AlstabError:
    return AlstabError(
        f"{path} is cut short, as by a copy that did not finish, and was left untouched. Copy it "
        "again, or restore it from a backup."
    )


@contextmanager
def _opened(path: Path, read_only: bool, access: _Access) -> Iterator[DuckDBPyConnection]:
    """Try once to open the file. Raises BusyError if it is locked."""
    config = _CONFIG | {"temp_directory": str(_spill_folder(path.resolve()))}
    with access.opening:
        try:
            # An absolute path cannot be taken for :memory: or for the address of a service.
            connection = duckdb.connect(path.absolute(), read_only=read_only, config=config)
            is_ours = True
        except duckdb.ConnectionException:  # this process has it open with another configuration
            if access.connections:
                raise _held_by_a_thread(path) from None
            connection, is_ours = _join_users_connection(path, read_only), False
        except duckdb.Error as error:
            raise _cannot_open(path, error) from None
        access.connections += is_ours
    try:
        yield connection
    finally:
        with access.opening:
            access.connections -= is_ours
            connection.close()


def _join_users_connection(path: Path, read_only: bool) -> DuckDBPyConnection:
    """A reader can work beside a read-only connection that has DuckDB's default configuration."""
    if read_only:
        with suppress(duckdb.ConnectionException):
            return duckdb.connect(path.absolute(), read_only=True)
    raise BusyError(
        f"{path} is held by a DuckDB connection in this process, such as one left open in a "
        "notebook.",
        can_wait=False,
    ) from None


def _configure(connection: DuckDBPyConnection) -> None:
    connection.execute("set enable_progress_bar = false")  # DuckDB would draw it on stdout
    if is_shared(connection):
        return
    with suppress(duckdb.ParserException):  # DuckDB 1.5 has no such optimizer
        # It would copy all nominal values into every row that has a rule.
        connection.execute("set disabled_optimizers = 'projection_pullup'")
    # Allow $ALSTAB_MEMORY, or else half of DuckDB's default, which leaves room for the workers.
    current = "parse_formatted_bytes(current_setting('memory_limit'))"
    size = f"{current} // 2"
    if chosen := _chosen_memory():
        size = f"parse_formatted_bytes({literal(chosen)})"
    elif ulimit := _ulimit_bytes():  # which counts Python and its libraries too
        size = f"least({size}, {ulimit // 4})"
    try:
        connection.execute(f"reset memory_limit; set memory_limit = ({size})::varchar || ' bytes'")
    except duckdb.InvalidInputException:
        raise AlstabError(
            f"ALSTAB_MEMORY is {chosen!r}, but must be a size, such as 4GB."
        ) from None
    affordable = f"greatest({current} // {_BYTES_PER_THREAD}, 1)"
    connection.execute(f"set threads = least(current_setting('threads'), {affordable})")


def _chosen_memory() -> str:
    return os.environ.get("ALSTAB_MEMORY", "").strip()


def _ulimit_bytes() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min((limit for limit in limits if limit != resource.RLIM_INFINITY), default=None)


def _spill_folder(file: Path) -> Path:
    """Each process has its own, since two that share one both fail. DuckDB makes and removes it."""
    folder = file.parent if os.access(file.parent, os.W_OK) else Path(tempfile.gettempdir())
    return folder / f"{file.name}.tmp-{os.getpid()}-{_PROCESS_TAG}"


@contextmanager
def _interruptible(connection: DuckDBPyConnection) -> Iterator[None]:
    """Make Ctrl-C stop a query at once. DuckDB checks only between its tasks, which may be long."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    previous = signal.set_wakeup_fd(sender.fileno(), warn_on_full_buffer=False)

    def forward_signals() -> None:
        while number := receiver.recv(1):
            if number[0] == signal.SIGINT:
                connection.interrupt()
            with suppress(OSError):
                os.write(previous, number)  # to an event loop, if there is one

    thread = threading.Thread(target=forward_signals, daemon=True)
    thread.start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        sender.close()
        thread.join()
        receiver.close()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turn DuckDB's errors about the disk, the file or memory into an AlstabError."""
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.OutOfMemoryException as error:
        raise _out_of_memory(path, error) from None
    except duckdb.Error as error:
        # DuckDB 2 gives a wrong checksum no class of its own.
        if not isinstance(error, _DISK_ERRORS) and "Corrupt database file" not in str(error):
            raise
        if "read enough bytes" in str(error) and f'"{path.absolute()}"' in str(error):
            raise cut_short(path) from None
        raise cannot_use(path, str(error).splitlines()[0]) from None
    except RuntimeError as error:
        if "interrupted" not in str(error):  # as DuckDB reports a Ctrl-C
            raise
        raise KeyboardInterrupt from None


def _cannot_open(path: Path, error: duckdb.Error) -> Exception:
    text = str(error)
    if is_lock_error(error):
        return BusyError(f"{path} could not be locked ({' '.join(text.split())}).")
    # The first is from DuckDB's attempt to read a CSV or JSON file as a table.
    if isinstance(error, duckdb.InvalidInputException) or re.search(
        "not a valid DuckDB|in-memory data|Is a directory|xtension", text
    ):
        return not_a_warehouse(path)
    if re.search("version number|newer version", text):
        return AlstabError(
            f"{path} was written by a newer DuckDB than this one ({duckdb.__version__}), and was "
            "left untouched. Upgrade alstab to open it."
        )
    return error


def _held_by_a_thread(path: Path) -> BusyError:
    return BusyError(f"{path} is held by another connection in this process.")


def _out_of_memory(path: Path, error: duckdb.Error) -> AlstabError:
    if "temp_directory" in str(error) and "offload" in str(error):
        folder = _spill_folder(path.resolve())
        return AlstabError(f"There is no room left to spill to {folder}. Free some.")
    if chosen := _chosen_memory():
        return AlstabError(f"This needs more memory than ALSTAB_MEMORY={chosen}. Raise it.")
    return AlstabError(
        ulimit_advice()
        or "This needs more memory than alstab takes by default, and nothing was changed. Try "
        "again with ALSTAB_MEMORY set to what it may use, such as 8GB."
    )
