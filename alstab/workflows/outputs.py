"""A user's own rows with a few columns of ours, as a file that never replaces an edited one."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from alstab.arrays import Array
from alstab.data.frames import named_frame
from alstab.data.table import Table
from alstab.errors import AlstabError
from alstab.report.files import Destination, checked_path, write_whole
from alstab.report.row_files import ENDINGS, file_content
from alstab.warehouse.file.opening import BusyError
from alstab.warehouse.file.store import Store
from alstab.warehouse.rows import scalar
from alstab.warehouse.sql import literal

_BRIEF_SECONDS = 2.0


def own_rows(source: Any, table: Table, rows: Array | None = None) -> pd.DataFrame:
    """A frame's rows as they are, and a file's as they are spelled there."""
    if (frame := named_frame(source)) is not None:
        return frame.iloc[table.row_numbers[slice(None) if rows is None else rows]].copy()
    part = table if rows is None else table.take(rows)
    texts = {column.name: column.texts.fill_null("").to_pandas() for column in part.columns}
    return pd.DataFrame(texts)


def add_columns(frame: pd.DataFrame, columns: Mapping[str, Any], at: int) -> None:
    """One whose name the user has taken gets `alstab_` before it."""
    for place, (name, values) in enumerate(columns.items(), at):
        while name in frame:
            name = f"alstab_{name}"
        frame.insert(place, name, values)


def check_output(store: Store, destination: Destination) -> Path:
    """Refuse a file unless it is empty, or is just as this warehouse wrote it."""
    path = checked_path(destination, ENDINGS)
    if path.exists() and path.stat().st_size and not _is_as_written(store, path):
        raise AlstabError(
            f"{path} has been edited, or is not alstab's own, and was left as it is. Write to "
            "another file, or delete that one."
        )
    return path


def write_output(store: Store, path: Path, rows: pd.DataFrame, like: Table | None = None) -> int:
    """Returns how many formulas were disarmed."""
    content, formulas = file_content(rows, path, like)
    check_output(store, path)  # again, since it may have been saved meanwhile
    # Without the record, the file is only protected more than it need be.
    if os.access(store.path, os.W_OK):
        with suppress(BusyError), store.write(patience=_BRIEF_SECONDS) as connection:
            digest = literal(hashlib.sha256(content).hexdigest())
            connection.execute(
                f"insert into stored_outputs select {digest} except from stored_outputs"
            )
    write_whole(path, content)
    return formulas


def _is_as_written(store: Store, path: Path) -> bool:
    if not store.path.exists() or path.samefile(store.path):
        return False
    with path.open("rb") as file:
        digest = literal(hashlib.file_digest(file, "sha256").hexdigest())
    with store.read() as connection:
        return bool(scalar(connection, f"select 1 from stored_outputs where digest = {digest}"))
