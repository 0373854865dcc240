"""Writes a command's output: never over a user's edits, and with CSV text kept as text."""

import csv
import hashlib
import json
import math
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain, count
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO

from alstab.errors import AlstabError
from alstab.options import Place
from alstab.storage.atomic import atomic_write
from alstab.storage.connect import BusyError
from alstab.storage.sql import literal, scalar
from alstab.storage.store import BRIEF_PATIENCE_SECONDS, Store

FIGURE_ENDINGS = (".png", ".svg", ".pdf")
REPORT_ENDINGS = (".html", ".htm")
# A negative number held as text is no formula, and a quote before it would spoil it.
_FORMULA = re.compile(r"(?!-\d+([.,]\d+)?([eE][-+]?\d+)?\Z)(\s*[=+\-@]|[\t\r])")


class OutputFile:
    """A file that a command will write. Its path is checked before any work is spent on it.

    The warehouse records the digest of each such file, which is how it knows one that it may write
    over. `replace` allows any, and is None for a command that has no such flag.
    """

    def __init__(
        self, store: Store, destination: Place, endings: Sequence[str], replace: bool | None = None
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
        # The record may be skipped, since the file is then only protected more than it need be.
        if os.access(self._store.path, os.W_OK):
            digest = literal(hashlib.sha256(content).hexdigest())
            record = f"insert into stored_outputs select {digest} except from stored_outputs"
            with suppress(BusyError), self._store.write(patience=BRIEF_PATIENCE_SECONDS) as writer:
                writer.execute(record)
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


def write_csv(
    file: TextIO,
    columns: Sequence[str],
    rows: Iterable[Iterable[Any]],
    separator: str = ",",
    line_end: str = "\n",
    formula: re.Pattern[str] = _FORMULA,
) -> int:
    """Write a header and rows, and return how many texts matched `formula` and got a leading `'`.

    Open `file` with `newline=""`. None and NaN become empty cells, and numbers are not rounded.
    """
    formulas = 0

    def cell(value: Any) -> str:
        nonlocal formulas
        if not isinstance(value, str):
            return "" if isinstance(value, float) and math.isnan(value) else as_text(value)
        if not formula.match(value):
            return value
        formulas += 1
        return "'" + value

    # Told to end rows with LF, `csv` would leave a CR in a cell unquoted.
    lines = SimpleNamespace(write=lambda line: file.write(line.removesuffix("\r\n") + line_end))
    csv.writer(lines, delimiter=separator).writerows(
        map(cell, row) for row in chain([columns], rows)
    )
    return formulas


def save_csv(path: Path, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> int:
    """Write a CSV file, and return its number of rows."""
    written = count()
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, columns, (row for row, _ in zip(rows, written, strict=False)))
    return next(written)


def to_json_value(value: Any) -> Any:
    """Convert a value from DuckDB to one that JSON can hold. NaN and infinities become None."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [to_json_value(item) for item in value]
    if isinstance(value, dict):
        return {str(key): to_json_value(item) for key, item in value.items()}
    return value.hex() if isinstance(value, bytes) else str(value)


def as_text(value: Any) -> str:
    """Format a value without rounding. None is empty, and a list or a struct is JSON."""
    if value is None:
        return ""
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(to_json_value(value), ensure_ascii=False)
    return value.hex() if isinstance(value, bytes) else str(value)
