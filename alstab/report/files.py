"""Writes a file, unless that would replace one that the user has made or edited."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from alstab.errors import AlstabError
from alstab.warehouse.file.atomic import atomic_write
from alstab.warehouse.file.opening import BusyError
from alstab.warehouse.file.store import BRIEF_PATIENCE_SECONDS, Store
from alstab.warehouse.rows import scalar
from alstab.warehouse.sql import literal

Destination = str | os.PathLike[str]

FIGURE_ENDINGS = (".png", ".svg", ".pdf")
REPORT_ENDINGS = (".html", ".htm")


class Output:
    """A file that a command will write. Its path is checked before any work is spent on it.

    The warehouse records the digest of each such file, which is how it knows one that it may write
    over. `replace` allows any, and is None for a command that has no such flag.
    """

    def __init__(
        self,
        store: Store,
        destination: Destination,
        endings: Sequence[str],
        replace: bool | None = None,
    ) -> None:
        self._store, self._replace = store, replace
        self.path = path = Path(destination).expanduser()
        if path.is_dir():
            raise AlstabError(
                f"{path} is a folder. Name a file, such as {path / 'out'}{endings[0]}."
            )
        if path.suffix.lower() not in endings:
            raise AlstabError(
                f"Cannot tell which format to write to {path}. End the name in "
                f"{', '.join(endings[:-1])} or {endings[-1]}."
            )
        if not path.parent.is_dir():
            raise AlstabError(
                f"The folder {path.parent} does not exist. Create it, or name another."
            )
        if path.exists() and not os.access(path, os.W_OK):
            raise AlstabError(f"{path} is read-only. Name another file.")
        self._require_replaceable()

    def write(self, content: bytes) -> None:
        """Replace the file in one step, so that a failure leaves the old one as it was."""
        self._require_replaceable()  # again, since it may have been saved meanwhile
        self._record_digest(content)
        try:
            with atomic_write(self.path.resolve()) as partial:
                partial.write_bytes(content)
                if self.path.exists():
                    shutil.copymode(self.path, partial)
        except OSError as error:
            raise AlstabError(
                f"Could not write {self.path}: {error.strerror or error}. Nothing was changed. "
                "Check the folder's space and permissions, or name another file."
            ) from None

    def _record_digest(self, content: bytes) -> None:
        """This may be skipped, since the file is then only protected more than it need be."""
        if os.access(self._store.path, os.W_OK):
            with (
                suppress(BusyError),
                self._store.write(patience=BRIEF_PATIENCE_SECONDS) as connection,
            ):
                digest = literal(hashlib.sha256(content).hexdigest())
                connection.execute(
                    f"insert into stored_outputs select {digest} except from stored_outputs"
                )

    def _require_replaceable(self) -> None:
        path, store = self.path, self._store
        if not path.exists() or not path.stat().st_size:
            return
        if store.path.exists() and not path.samefile(store.path):
            with path.open("rb") as file, store.read() as connection:
                digest = literal(hashlib.file_digest(file, "sha256").hexdigest())
                if self._replace or scalar(
                    connection, f"from stored_outputs where digest = {digest}"
                ):
                    return
        cure = "delete it" if self._replace is None else "pass --replace"
        raise AlstabError(
            f"{path} has been edited, or was not written from this warehouse, and was left as it "
            f"is. Write to another file, or {cure}."
        )
