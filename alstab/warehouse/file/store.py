"""Opens the warehouse file, briefly.

A DuckDB writer locks out every other process, and a reader locks out writers. So nothing here
holds the file for longer than one job, and whoever finds it locked waits a turn.
"""

import glob
import os
import shutil
import time
import uuid
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from alstab.errors import AlstabError, AlstabWarning
from alstab.warehouse.file import format
from alstab.warehouse.file.opening import (
    cannot_use,
    connected,
    copy_whole,
    discard,
    log_of,
    require_writable_folder,
)
from alstab.warehouse.rows import Connection

DEFAULT_PATH = "alstab.duckdb"
PATIENCE_SECONDS = 20.0

_ABANDONED_AFTER_SECONDS = 600


class Store:
    """The way to one warehouse file."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(path or os.environ.get("ALSTAB_DB") or DEFAULT_PATH).expanduser()
        self._is_inspected = False

    @property
    def spool_folder(self) -> Path:
        """Where finished results wait to be stored."""
        return self.path.with_name(self.path.name + ".spool")

    def spooled(self) -> list[Path]:
        """The results that are waiting, oldest first."""
        try:
            return sorted(self.spool_folder.glob("*.arrow"))
        except FileNotFoundError:  # a run has just tidied the folder away
            return []

    @contextmanager
    def inspect(self, patience: float = PATIENCE_SECONDS) -> Iterator[Connection]:
        """A read-only connection to a whole file of ours, which may be of an older format."""
        with self._connect(read_only=True, patience=patience) as connection:
            format.is_current(connection, self.path)
            format.require_whole(connection, self.path, thorough=True)
            self._is_inspected = True
            yield connection

    @contextmanager
    def read(self, patience: float = PATIENCE_SECONDS) -> Iterator[Connection]:
        """A read-only connection. It never creates the file."""
        with self._connect(read_only=True, patience=patience) as connection:
            is_usable = format.is_current(connection, self.path)
            format.require_whole(connection, self.path, thorough=False)
            if not is_usable and not os.access(self.path, os.W_OK):
                # An archived file still answers, through the views that it was written with.
                is_usable = format.revision(connection) == format.REVISIONS[-1]
            # No writer is at work, so a log is what a kill left. A copy of the file would lack it.
            has_log = log_of(self.path).exists() and os.access(self.path, os.W_OK)
            if is_usable and not has_log:
                yield connection
                return
        try:
            with self.write(patience=0 if is_usable else patience):
                pass
        except AlstabError:
            if not is_usable:
                raise
        with self._connect(read_only=True, patience=patience) as connection:
            yield connection

    @contextmanager
    def write(
        self, *, create: bool = False, patience: float = PATIENCE_SECONDS
    ) -> Iterator[Connection]:
        """A connection in a transaction, which commits if the block ends without an error."""
        if create and not self.path.exists():
            self._create()
        if not self._is_inspected and log_of(self.path).exists():
            # A writer would replay the log into the file, which may turn out not to be ours.
            with self.inspect(patience):
                pass
        with self._connect(read_only=False, patience=patience) as connection:
            is_current = format.is_current(connection, self.path)
            format.require_whole(connection, self.path, thorough=not self._is_inspected)
            self._is_inspected = True
            if not is_current:
                self._upgrade(connection)
            connection.begin()
            yield connection
            connection.commit()

    def compact(self) -> None:
        """Write the file afresh. DuckDB leaves deleted rows readable in its free space."""
        with self._connect(read_only=False, patience=PATIENCE_SECONDS) as connection:
            connection.execute("checkpoint; pragma disable_checkpoint_on_shutdown")
            copy_whole(connection, self.path.resolve())
            time.sleep(0.1)  # so that a process that has just opened the old file finds it locked

    def backups(self) -> list[Path]:
        """Those that upgrades have left."""
        return sorted(self.path.parent.glob(glob.escape(self.path.name) + ".format-*.backup"))

    def upgraded_copy(self, path: Path) -> "Store":
        """A copy in this release's format. The file itself is only read."""
        from alstab.warehouse.file.migrate import migrate

        with self.inspect():
            # The log goes first, because closing the main file drops this process's lock.
            with suppress(FileNotFoundError):
                shutil.copyfile(log_of(self.path), log_of(path))
            shutil.copyfile(self.path, path)
        with connected(path, read_only=False, patience=0) as connection:
            migrate(connection)
        return Store(path)

    def _create(self) -> None:
        from alstab.warehouse.file.migrate import empty_warehouse

        require_writable_folder(self.path)
        if not self.path.parent.is_dir():
            raise AlstabError(
                f"The folder {self.path.parent} does not exist. Create it, or change --db."
            )
        for stale in self.path.parent.glob(glob.escape(self.path.name) + ".new-*.partial*"):
            with suppress(OSError):
                if time.time() - stale.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    stale.unlink()
        # Built under another name, so that a kill leaves no half-made warehouse.
        partial = self.path.with_name(f"{self.path.name}.new-{uuid.uuid4().hex[:8]}.partial")
        try:
            partial.write_bytes(empty_warehouse())
            if log_of(self.path).exists() and not self.path.exists():
                log_of(self.path).unlink(missing_ok=True)  # of a deleted warehouse
            try:
                os.link(partial, self.path)  # unlike a rename, never replaces a rival's new file
            except OSError:
                if not self.path.exists():  # a file system without hard links
                    partial.rename(self.path)
        except OSError as error:
            raise cannot_use(self.path, error.strerror) from None
        finally:
            discard(partial)

    def _upgrade(self, connection: Connection) -> None:
        from alstab.warehouse.file.migrate import upgrade

        if backup := upgrade(connection, self.path):
            message = f"Upgraded {self.path} to this release's format. The old one is {backup}."
            warnings.warn(message, AlstabWarning, stacklevel=2)

    def _connect(self, *, read_only: bool, patience: float) -> AbstractContextManager[Connection]:
        if not self.path.exists():
            raise AlstabError(
                f"There is no warehouse at {self.path}. Check --db, or start one with "
                "`alstab add` or `alstab demo`."
            )
        if not self.path.is_file():
            raise format.not_a_warehouse(self.path)
        return connected(self.path, read_only=read_only, patience=patience)
