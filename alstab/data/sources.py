"""Finds what a source stands for, and hands it to the reader of its format."""

import difflib
import os
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from alstab.data.builtin import BUILTIN_NAMES, load_builtin
from alstab.data.columns.plan import Plan
from alstab.data.frames import as_frame, named_frame
from alstab.data.options import Reading, Source
from alstab.data.readers.arff import looks_like_arff, read_arff
from alstab.data.readers.c45 import read_c45
from alstab.data.readers.delimited import read_delimited
from alstab.data.readers.frame import dataset_table, frame_table, without_empty_rows
from alstab.data.readers.openml import read_openml
from alstab.data.readers.text import PACKED_ENDINGS, first_bytes, read_text
from alstab.data.table import Table
from alstab.errors import AlstabError

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_C45_ENDINGS = (".names", ".data", ".test")


class Origin(NamedTuple):
    """What a source says of itself."""

    name: str
    description: str
    positive: tuple[str, ...] = ()


def open_source(source: Source, reading: Reading, plan: Plan | None = None) -> tuple[Table, Origin]:
    """With `plan`, the columns are known, and even a row of unknowns is a row."""
    table, origin = _open(source, reading, plan)
    if plan is None and not table.has_schema:
        table = without_empty_rows(table)
    if not len(table):
        raise AlstabError(f"{table.source} has column names but no rows.")
    return table, origin


def _open(source: Source, reading: Reading, plan: Plan | None) -> tuple[Table, Origin]:
    if not isinstance(source, str | os.PathLike):
        return frame_table(_in_memory(source)), Origin("data", "a DataFrame")
    if isinstance(source, str) and source.lower().startswith("openml:"):
        if not (found := re.fullmatch(r"openml:([1-9][0-9]{0,8})", source.lower())):
            raise AlstabError(f"Name an OpenML dataset by its id, like openml:31, not {source!r}.")
        table, name = read_openml(int(found[1]), reading.timeout)
        return table, Origin(name, f"OpenML dataset {found[1]}")
    path = Path(source).expanduser()
    if isinstance(source, str) and source in BUILTIN_NAMES and not path.is_file():
        dataset = load_builtin(source)
        return dataset_table(dataset), Origin(source, dataset.source, dataset.positive)
    if not path.is_file():
        raise _not_a_file(path)
    plain = path.with_suffix("") if path.suffix.lower() in PACKED_ENDINGS else path
    table = _read_file(path, plain, reading, plan)
    return table, Origin(_storable(plain.stem), _storable(path.name))


def _in_memory(source: object) -> pd.DataFrame:
    try:
        frame = named_frame(source)
        return as_frame(source) if frame is None else frame
    except AlstabError:
        raise
    except (TypeError, ValueError):
        raise AlstabError(
            f"Expected a path, a name or a DataFrame, not a {type(source).__name__} like this "
            "one. A table in memory needs rows and columns: pandas, polars, Arrow or a 2D array."
        ) from None


def _read_file(path: Path, plain: Path, reading: Reading, plan: Plan | None) -> Table:
    """By what the file holds, where that can be told: endings are often wrong."""
    notes: list[str] = []
    start, ending = first_bytes(path), plain.suffix.lower()
    if start.startswith(b"PK\x03\x04"):
        from alstab.data.readers.workbook import read_workbook  # openpyxl is slow to import

        return read_workbook(path, reading, notes, plan)
    if start.startswith(b"PAR1") and (ending == ".parquet" or start[4:5] == b"\x15"):
        from alstab.data.readers.parquet import read_parquet

        return read_parquet(path)
    if start.startswith(_OLD_OFFICE):
        raise AlstabError(
            f"{path.name} is an old .xls workbook, or has a password. Save it as xlsx or CSV."
        )
    encoding = reading.encoding
    if ending in _C45_ENDINGS and reading.header_row is None:
        names = path if ending == ".names" else _partner(plain, ".names")
        data = _partner(plain, ".data") if ending == ".names" else path
        if data is None:
            raise AlstabError(f"{path.name} needs its rows beside it, in {plain.stem}.data.")
        if names is not None:
            declared, rows = (read_text(file, encoding, notes) for file in (names, data))
            return read_c45(names.name, declared, data.name, rows, notes)
    text = read_text(path, encoding, notes)
    if ending == ".arff" or looks_like_arff(text):
        return read_arff(path.name, text, notes)
    return read_delimited(path.name, text, reading, notes, plan)


def _partner(plain: Path, ending: str) -> Path | None:
    paths = (
        plain.with_suffix(spelling + packed)
        for spelling in (ending, ending.upper())
        for packed in ("", *PACKED_ENDINGS)
    )
    return next(filter(Path.is_file, paths), None)


def _storable(name: str) -> str:
    """A file's name as text, whatever bytes the file system and the locale make of it."""
    return unicodedata.normalize(
        "NFC", name.encode(errors="surrogateescape").decode(errors="replace")
    )


def _not_a_file(path: Path) -> AlstabError:
    if path.is_dir():
        return AlstabError(f"{path} is a folder. Name a file in it; for a suite, use --from.")
    if path.exists():
        return AlstabError(f"{path} is a pipe or a device. Save the table to a file first.")
    neighbours = [other.name for other in path.parent.glob("*")] if path.parent.is_dir() else []
    nearest = difflib.get_close_matches(path.name, [*neighbours, *BUILTIN_NAMES], n=1, cutoff=0.8)
    guess = f" Did you mean {nearest[0]!r}?" if nearest else ""
    if path.suffix or len(path.parts) > 1:
        return AlstabError(f"There is no file {path}.{guess}")
    return AlstabError(
        f"There is no file or built-in dataset {path}.{guess} The built-in ones are "
        f"{', '.join(BUILTIN_NAMES)}; the papers' come with --suite."
    )
