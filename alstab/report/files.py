"""Writes a file, unless that would replace one that the user has made or edited."""

import hashlib
import os
import secrets
import shutil
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from alstab.errors import AlstabError
from alstab.warehouse.file.opening import BusyError
from alstab.warehouse.file.store import Store
from alstab.warehouse.rows import scalar
from alstab.warehouse.sql import literal

Destination = str | os.PathLike[str]

FIGURE_ENDINGS = (".png", ".svg", ".pdf")
REPORT_ENDINGS = (".html", ".htm")
_BRIEF_SECONDS = 2.0


class Output:
    """Making one refuses a path that cannot be written, before any work is spent on its content.

    `replace` is None for a command that has no such flag.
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
        self._require_free()

    def write(self, content: bytes) -> None:
        self._require_free()  # again, since it may have been saved meanwhile
        # Without the record, the file is only protected more than it need be.
        if os.access(self._store.path, os.W_OK):
            with suppress(BusyError), self._store.write(patience=_BRIEF_SECONDS) as connection:
                digest = literal(hashlib.sha256(content).hexdigest())
                connection.execute(
                    f"insert into stored_outputs select {digest} except from stored_outputs"
                )
        _write_whole(self.path, content)

    def _require_free(self) -> None:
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


def _write_whole(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that a failure leaves the old one as it was."""
    target = path.resolve()
    stem = f".alstab-{zlib.crc32(os.fsencode(target.name)):x}-"
    partial = target.with_name(stem + secrets.token_hex(6))
    try:
        partial.write_bytes(content)
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise AlstabError(
            f"Could not write {path}: {error.strerror or error}. Nothing was changed. "
            "Check the folder's space and permissions, or name another file."
        ) from None
    finally:
        for left in target.parent.glob(f"{stem}*"):  # also by a process that was killed
            with suppress(OSError):
                left.unlink()
