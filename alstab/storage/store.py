"""Reads and writes the warehouse file, one short connection at a time.

A DuckDB writer locks out every other process, and a reader locks out writers. So nothing here
holds the file for longer than one transaction, and whoever finds it locked waits.
"""

import glob
import os
import shutil
import time
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from duckdb import DuckDBPyConnection

from alstab.errors import AlstabError, AlstabWarning
from alstab.storage import catalog, migrate
from alstab.storage.atomic import atomic_write
from alstab.storage.connect import (
    cannot_use,
    connected,
    copy_database,
    not_a_warehouse,
    require_writable_folder,
    wal_path,
)

_DEFAULT_PATH = "alstab.duckdb"
# How long to wait for the file's lock: as a rule, and where there is something else to do.
_PATIENCE_SECONDS = 20.0
BRIEF_PATIENCE_SECONDS = 2.0


class Store:
    """Opens connections to one warehouse: at `path`, else at $ALSTAB_DB, else alstab.duckdb."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = Path(path or os.environ.get("ALSTAB_DB") or _DEFAULT_PATH).expanduser()
        self._is_inspected = False  # True once the file is known to be an intact warehouse

    @property
    def spool_folder(self) -> Path:
        """The folder where finished results wait to be stored."""
        return self.path.with_name(self.path.name + ".spool")

    def spooled(self) -> list[Path]:
        """List the files of the results that are waiting, oldest first."""
        try:
            return sorted(self.spool_folder.glob("*.arrow"))
        except FileNotFoundError:  # a run has just removed the folder
            return []

    @contextmanager
    def inspect(self, patience: float = _PATIENCE_SECONDS) -> Iterator[DuckDBPyConnection]:
        """Yield a read-only connection to an intact warehouse, without upgrading its format."""
        with self._connect(read_only=True, patience=patience) as connection:
            catalog.is_current(connection, self.path)
            catalog.require_intact(connection, self.path, thorough=True)
            self._is_inspected = True
            yield connection

    @contextmanager
    def read(self, patience: float = _PATIENCE_SECONDS) -> Iterator[DuckDBPyConnection]:
        """Yield a read-only connection, after upgrading the file if need be. It must exist."""
        with self._connect(read_only=True, patience=patience) as connection:
            is_usable = catalog.is_current(connection, self.path)
            catalog.require_intact(connection, self.path, thorough=False)
            if not is_usable and not os.access(self.path, os.W_OK):
                # An archived file still answers, through the views that it was written with.
                is_usable = catalog.revision(connection) == catalog.REVISIONS[-1]
            # No writer is at work, so a log is what a kill left. A copy of the file would lack it.
            has_log = wal_path(self.path).exists() and os.access(self.path, os.W_OK)
            if is_usable and not has_log:
                yield connection
                return
        try:  # opening it for writing upgrades the file and takes in the log
            with self.write(patience=0 if is_usable else patience):
                pass
        except AlstabError:
            if not is_usable:
                raise
        with self._connect(read_only=True, patience=patience) as connection:
            yield connection

    @contextmanager
    def write(
        self, *, create: bool = False, patience: float = _PATIENCE_SECONDS
    ) -> Iterator[DuckDBPyConnection]:
        """Yield a connection in a transaction, which commits if the block ends without an error."""
        if create and not self.path.exists():
            self._create()
        if not self._is_inspected and wal_path(self.path).exists():
            # A writer would replay the log into the file, which may turn out not to be ours.
            with self.inspect(patience):
                pass
        with self._connect(read_only=False, patience=patience) as connection:
            is_current = catalog.is_current(connection, self.path)
            catalog.require_intact(connection, self.path, thorough=not self._is_inspected)
            self._is_inspected = True
            if not is_current:
                self._upgrade(connection)
            connection.begin()
            yield connection
            connection.commit()

    @property
    def compaction_mark(self) -> Path:
        """A file that exists from a removal until the end of its compaction."""
        return self.path.with_name(self.path.name + ".compacting")

    def compact(self) -> None:
        """Write the file afresh. DuckDB leaves deleted rows readable in its free space."""
        self.compaction_mark.touch()
        with self._connect(read_only=False, patience=_PATIENCE_SECONDS) as connection:
            connection.execute("checkpoint; pragma disable_checkpoint_on_shutdown")
            copy_database(connection, self.path.resolve())
            time.sleep(0.1)  # so that a process that has just opened the old file finds it locked
        self.compaction_mark.unlink(missing_ok=True)

    def backups(self) -> list[Path]:
        """List the backups that upgrades have left beside the file."""
        return sorted(self.path.parent.glob(glob.escape(self.path.name) + ".format-*.backup"))

    def upgraded_copy(self, path: Path) -> "Store":
        """Copy the warehouse to `path` and upgrade the copy. The original is only read."""
        with self.inspect():
            # The log goes first, because closing the main file drops this process's lock.
            with suppress(FileNotFoundError):
                shutil.copyfile(wal_path(self.path), wal_path(path))
            shutil.copyfile(self.path, path)
        with connected(path, read_only=False, patience=0) as connection:
            migrate.migrate(connection)
        return Store(path)

    def _upgrade(self, connection: DuckDBPyConnection) -> None:
        """Migrate the file. If its tables are to change, first back it up."""
        revision = catalog.revision(connection)
        backup = self.path.with_name(f"{self.path.name}.format-{revision}.backup")
        if is_older := revision != catalog.REVISIONS[-1]:
            copy_database(connection, backup)
        migrate.migrate(connection)
        if is_older:
            note = f"Upgraded {self.path} to this release's format. The old one is {backup}."
            warnings.warn(note, AlstabWarning, stacklevel=1)

    def _create(self) -> None:
        require_writable_folder(self.path)
        if not self.path.parent.is_dir():
            raise AlstabError(
                f"The folder {self.path.parent} does not exist. Create it, or change --db."
            )
        try:
            # Another process may be creating the same file, and the first to finish wins.
            with atomic_write(self.path, replace=False) as partial:
                partial.write_bytes(migrate.empty_warehouse())
                if wal_path(self.path).exists() and not self.path.exists():
                    wal_path(self.path).unlink(missing_ok=True)  # of a deleted warehouse
        except OSError as error:
            raise cannot_use(self.path, error.strerror) from None

    def _connect(
        self, *, read_only: bool, patience: float
    ) -> AbstractContextManager[DuckDBPyConnection]:
        if not self.path.exists():
            raise AlstabError(
                f"There is no warehouse at {self.path}. Check --db, or start one with "
                "`alstab add` or `alstab demo`."
            )
        if not self.path.is_file():
            raise not_a_warehouse(self.path)
        return connected(self.path, read_only=read_only, patience=patience)
