"""How much memory DuckDB may take, and where it spills what does not fit.

Left alone it fills four fifths of the machine before it spills. So it starts with less. Some work
cannot be spilled, though, and that is done again with all the memory that there is.
"""

import glob
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

import duckdb

from alstab.errors import AlstabError
from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.sql import literal

_USUAL_BYTES = 1 << 30
_BYTES_PER_THREAD = 128 << 20  # each has buffers that cannot be spilled
_BYTES_PER_STORED_BYTE = 8
_PROCESS = uuid.uuid4().hex[:6]  # machines that share a disk may share a process id

_T = TypeVar("_T")

# The files whose work has run out of the usual memory.
_demanding: set[Path] = set()


class NeedsMoreMemory(AlstabError):
    """The next connection to the file has more, so trying again may work."""


def limit(connection: Connection, file: Path) -> None:
    allowed = _most_bytes()
    if file not in _demanding and not _chosen():
        usual = max(_USUAL_BYTES, _BYTES_PER_STORED_BYTE * file.stat().st_size)
        allowed = min(usual, allowed // 2)
    _allow(connection, allowed)


def raise_limit(connection: Connection) -> None:
    """For work that cannot be spilled."""
    _allow(connection, _most_bytes())


def exhausted(file: Path, error: Exception) -> Exception:
    """What to raise when DuckDB has run out."""
    if "temp_directory" in str(error) and "offload" in str(error):
        return AlstabError(f"There is no room left to spill to {spill_folder(file)}. Free some.")
    if chosen := _chosen():
        return AlstabError(f"This needs more memory than ALSTAB_MEMORY={chosen}. Raise it.")
    if file in _demanding:
        return MemoryError()
    _demanding.add(file)
    return NeedsMoreMemory(
        blame_on_cap()
        or "This needs more memory than alstab takes at first, and nothing was changed. Try again "
        "with ALSTAB_MEMORY set to what it may use, such as 8GB."
    )


def with_enough(transaction: Callable[[], _T]) -> _T:
    """Do a whole transaction again if the usual memory was too little for it."""
    try:
        return transaction()
    except NeedsMoreMemory:
        return transaction()


def spill_folder(file: Path) -> Path:
    """One for each process, since two that share it both fail. DuckDB makes and removes it."""
    folder = file.parent if os.access(file.parent, os.W_OK) else Path(tempfile.gettempdir())
    return folder / f"{file.name}.tmp-{os.getpid()}-{_PROCESS}"


def clear_spills(file: Path) -> None:
    """Remove what killed processes left. Only the writer may, since nobody else has the file."""
    for folder in file.parent.glob(f"{glob.escape(file.name)}.tmp-[0-9]*-??????"):
        if folder != spill_folder(file):
            shutil.rmtree(folder, ignore_errors=True)


def _allow(connection: Connection, size: int) -> None:
    threads = min(_machine()[1], max(size // _BYTES_PER_THREAD, 1))
    connection.execute(f"set memory_limit = '{size} bytes'; set threads = {threads}")


def _chosen() -> str:
    return os.environ.get("ALSTAB_MEMORY", "").strip()


def _most_bytes() -> int:
    if _chosen():
        return _in_bytes(_chosen())
    cap = _process_cap()  # which counts Python and its libraries too
    return min(_machine()[0], cap // 2) if cap else _machine()[0]


def _process_cap() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    caps = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min((cap for cap in caps if cap != resource.RLIM_INFINITY), default=None)


def blame_on_cap() -> str | None:
    """What to say when memory or threads have run out under a `ulimit`."""
    if not (cap := _process_cap()):
        return None
    return (
        f"Out of memory under this shell's limit of {cap / 1e9:.1f} GB (ulimit -v or -d), which "
        "also counts memory that libraries only reserve. Raise or remove that limit."
    )


@cache
def _machine() -> tuple[int, int]:
    """The bytes and threads that DuckDB would take, within a container's or Slurm's limits."""
    with duckdb.connect() as connection:
        [(size, threads)] = connection.execute(
            "select parse_formatted_bytes(current_setting('memory_limit')),"
            " current_setting('threads')"
        ).fetchall()
    return size, threads


@cache
def _in_bytes(size: str) -> int:
    try:
        with duckdb.connect() as connection:
            return int(scalar(connection, f"select parse_formatted_bytes({literal(size)})"))
    except duckdb.Error:
        raise AlstabError(f"ALSTAB_MEMORY is {size!r}, but must be a size, such as 4GB.") from None
