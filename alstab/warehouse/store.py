"""Opens the warehouse file, briefly.

A DuckDB writer locks out every other process, and a reader locks out writers. So nothing here
holds the file for longer than one job, and whoever finds it locked waits a turn.
"""

import os
import random
import re
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from alstab.errors import AlstabError, AlstabWarning
from alstab.warehouse import format
from alstab.warehouse.rows import Connection

DEFAULT_PATH = "alstab.duckdb"
PATIENCE_SECONDS = 20.0

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "storage_compatibility_version": "v1.5.0",
}
_HOLDER = re.compile(r"held in (.+?) \(PID (\d+)\)")


class BusyError(AlstabError):
    """Someone else holds the file. Trying again later may work."""

    def __init__(self, path: Path, holder: str, comfort: str = "") -> None:
        super().__init__(
            f"{path} is held by {holder}. Close that connection, or wait for it to finish, and "
            f"try again. {comfort}".strip()
        )
        self.path, self.holder = path, holder


class Store:
    """The way to one warehouse file."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(path or os.environ.get("ALSTAB_DB") or DEFAULT_PATH).expanduser()
        self._is_checked = False

    @property
    def spool_folder(self) -> Path:
        """Where finished results wait to be stored."""
        return self.path.with_name(self.path.name + ".spool")

    @contextmanager
    def read(self, patience: float = PATIENCE_SECONDS) -> Iterator[Connection]:
        """A read-only connection. It never creates the file."""
        with self._connect(read_only=True, patience=patience) as connection:
            is_usable = format.is_current(connection, self.path)
            if not is_usable and not os.access(self.path, os.W_OK):
                # An archived file still answers, through the views that it was written with.
                is_usable = format.revision(connection) == format.REVISIONS[-1]
            self._is_checked = True
            if is_usable:
                yield connection
                return
        with self.write(patience=patience):
            pass
        with self._connect(read_only=True, patience=patience) as connection:
            yield connection

    @contextmanager
    def write(
        self, *, create: bool = False, patience: float = PATIENCE_SECONDS
    ) -> Iterator[Connection]:
        """A connection in a transaction, which commits if the block ends without an error."""
        if create and not self.path.exists():
            self._create()
        if not self._is_checked:
            # Opening for writing could alter a file that turns out not to be ours.
            with self._connect(read_only=True, patience=patience) as connection:
                format.is_current(connection, self.path)
            self._is_checked = True
        with self._connect(read_only=False, patience=patience) as connection:
            if not format.is_current(connection, self.path):
                self._upgrade(connection)
            connection.begin()
            yield connection
            connection.commit()

    def _create(self) -> None:
        from alstab.warehouse.migrate import migrate

        if not self.path.parent.is_dir():
            raise AlstabError(
                f"The folder {self.path.parent} does not exist. Create it, or change --db."
            )
        # Built under another name, so that a kill leaves no half-made warehouse.
        partial = self.path.with_name(f"{self.path.name}.new-{os.getpid()}")
        try:
            with _explained(self.path), _open(partial, read_only=False) as connection:
                migrate(connection)
            try:
                os.link(partial, self.path)  # unlike a rename, never replaces a rival's new file
            except OSError:
                if not self.path.exists():  # a file system without hard links
                    partial.rename(self.path)
        finally:
            with suppress(OSError):
                partial.unlink()

    def _upgrade(self, connection: Connection) -> None:
        from alstab.warehouse.migrate import upgrade

        if backup := upgrade(connection, self.path):
            message = f"Upgraded {self.path} to this release's format. The old one is {backup}."
            warnings.warn(message, AlstabWarning, stacklevel=2)

    @contextmanager
    def _connect(self, *, read_only: bool, patience: float) -> Iterator[Connection]:
        if not self.path.exists():
            raise AlstabError(
                f"There is no warehouse at {self.path}. Check --db, or start one with "
                "`alstab add` or `alstab demo`."
            )
        deadline = time.monotonic() + patience
        with _explained(self.path):
            while True:
                try:
                    connection = self._try_to_open(read_only)
                    break
                except BusyError:
                    if time.monotonic() >= deadline:
                        raise
                    time.sleep(random.uniform(0.01, 0.1))
            with connection:
                yield connection

    def _try_to_open(self, read_only: bool) -> Connection:
        try:
            return _open(self.path, read_only=read_only)
        except duckdb.Error as error:
            text = str(error)
            if isinstance(error, duckdb.ConnectionException) or "handle conflict" in text:
                holder = "another connection in this process"
            elif "Could not set lock" in text or "already open in" in text:
                found = _HOLDER.search(text)
                holder = f"{found[1]} (process {found[2]})" if found else "another process"
            elif re.search("not a valid DuckDB|in-memory database|Is a directory|xtension", text):
                raise format.not_a_warehouse(self.path) from None
            else:
                raise
            raise BusyError(self.path, holder) from None


def _open(path: Path, *, read_only: bool) -> Connection:
    # An absolute path cannot be taken for :memory: or for the address of a service.
    connection = duckdb.connect(path.absolute(), read_only=read_only, config=_SETTINGS)
    connection.execute("set enable_progress_bar = false")
    return connection


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turns trouble with the disk or the file into a message."""
    try:
        yield
    except (duckdb.IOException, duckdb.FatalException, duckdb.SerializationException) as error:
        raise AlstabError(
            f"Could not use {path}: {error}\nIf the disk is full or read-only, put that right and "
            "try again. If the file is damaged or cut short, restore it from a copy."
        ) from None
