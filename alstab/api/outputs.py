"""Writes the files that people go on to edit, and never over one that they have."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from alstab.errors import AlstabError
from alstab.report.files import Destination, checked_path, write_whole
from alstab.report.row_files import ENDINGS
from alstab.warehouse.literals import literal
from alstab.warehouse.opening import BusyError
from alstab.warehouse.rows import scalar
from alstab.warehouse.store import Store

_BRIEF_SECONDS = 2.0


def check_output(store: Store, destination: Destination) -> Path:
    """Refuse a file unless it is empty, or is just as this warehouse wrote it."""
    path = checked_path(destination, ENDINGS)
    if path.exists() and path.stat().st_size and not _is_as_written(store, path):
        raise AlstabError(
            f"{path} has been edited, or is not alstab's own, and was left as it is. Write to "
            "another file, or delete that one."
        )
    return path


def write_output(store: Store, path: Path, content: bytes) -> None:
    check_output(store, path)  # again, since it may have been saved meanwhile
    # Without the record, the file is only protected more than it need be.
    if os.access(store.path, os.W_OK):
        with suppress(BusyError), store.write(patience=_BRIEF_SECONDS) as connection:
            digest = literal(hashlib.sha256(content).hexdigest())
            connection.execute(
                f"insert into stored_outputs select {digest} except from stored_outputs"
            )
    write_whole(path, content)


def _is_as_written(store: Store, path: Path) -> bool:
    if not store.path.exists() or path.samefile(store.path):
        return False
    with path.open("rb") as file:
        digest = literal(hashlib.file_digest(file, "sha256").hexdigest())
    with store.read() as connection:
        return bool(scalar(connection, f"select 1 from stored_outputs where digest = {digest}"))
