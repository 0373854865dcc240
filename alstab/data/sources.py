"""Finds what a source stands for, and hands it to the reader of its format."""

import difflib
import os
import re
import unicodedata
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from alstab.data.builtin import BUILTIN_NAMES, load_builtin
from alstab.data.columns.plan import Plan
from alstab.data.frames import as_frame, dataset_frame, frame_table, named_frame
from alstab.data.options import Reading, Source
from alstab.data.readers.arff import looks_like_arff, read_arff
from alstab.data.readers.c45 import read_c45
from alstab.data.readers.delimited import read_delimited
from alstab.data.readers.openml import read_openml
from alstab.data.readers.parquet import read_parquet
from alstab.data.readers.text import COMPRESSED_ENDINGS, first_bytes, read_text
from alstab.data.table import Table, mask
from alstab.errors import AlstabError

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_C45_ENDINGS = (".names", ".data", ".test")


class Origin(NamedTuple):
    """What a source says about itself."""

    name: str  # the default name of the dataset
    description: str
    positive: tuple[str, ...] = ()  # its usual positive classes


def open_source(
    source: Source, reading: Reading, schema: Plan | None = None
) -> tuple[Table, Origin]:
    """Read a path, a built-in name, `openml:ID` or a table in memory, without parsing its cells.

    With a schema the columns are known, so even a row whose cells are all empty is kept.
    """
    table, origin = _open(source, reading, schema)
    if schema is None and not table.has_schema:
        is_filled = np.zeros(len(table), dtype=np.bool_)
        for column in table.columns:
            is_filled |= mask(column.raw.is_valid())
        table = table if is_filled.all() else table.take(np.flatnonzero(is_filled))
    if not len(table):
        raise AlstabError(f"{table.source} has column names but no rows.")
    return table, origin


def _open(source: Source, reading: Reading, schema: Plan | None) -> tuple[Table, Origin]:
    if not isinstance(source, str | os.PathLike):
        return frame_table(_to_frame(source)), Origin("data", "a DataFrame")
    if isinstance(source, str) and source.lower().startswith("openml:"):
        if not (found := re.fullmatch(r"openml:([1-9][0-9]{0,8})", source.lower())):
            raise AlstabError(f"Name an OpenML dataset by its id, like openml:31, not {source!r}.")
        table, name = read_openml(int(found[1]), reading.timeout)
        return table, Origin(name, f"OpenML dataset {found[1]}")
    path = Path(source).expanduser()
    if isinstance(source, str) and source in BUILTIN_NAMES and not path.is_file():
        dataset = load_builtin(source)
        table = frame_table(dataset_frame(dataset), source, "a built-in dataset", first_row=1)
        table = replace(table, target=dataset.target, has_schema=True)
        return table, Origin(source, dataset.source, dataset.positive)
    if not path.is_file():
        raise _not_a_file(path)
    uncompressed = path.with_suffix("") if path.suffix.lower() in COMPRESSED_ENDINGS else path
    table = _read_file(path, uncompressed, reading, schema)
    return table, Origin(_decode_file_name(uncompressed.stem), _decode_file_name(path.name))


def _to_frame(source: object) -> pd.DataFrame:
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


def _read_file(path: Path, uncompressed: Path, reading: Reading, schema: Plan | None) -> Table:
    """Choose the reader by the file's content where possible, since endings are often wrong.

    `uncompressed` is the path without an ending such as .gz.
    """
    notes: list[str] = []
    start, ending = first_bytes(path), uncompressed.suffix.lower()
    if start.startswith(b"PK\x03\x04"):
        from alstab.data.readers.workbook import read_workbook  # openpyxl is slow to import

        return read_workbook(path, reading, notes, schema)
    if start.startswith(b"PAR1") and (ending == ".parquet" or start[4:5] == b"\x15"):
        return read_parquet(path)
    if start.startswith(_OLD_OFFICE):
        raise AlstabError(
            f"{path.name} is an old .xls workbook, or has a password. Save it as xlsx or CSV."
        )
    encoding = reading.encoding
    if ending in _C45_ENDINGS and reading.header_row is None:
        names = path if ending == ".names" else _sibling_file(uncompressed, ".names")
        data = _sibling_file(uncompressed, ".data") if ending == ".names" else path
        if data is None:
            raise AlstabError(f"{path.name} needs its rows beside it, in {uncompressed.stem}.data.")
        if names is not None:
            declared, rows = (read_text(file, encoding, notes) for file in (names, data))
            return read_c45(names.name, declared, data.name, rows, notes)
    text = read_text(path, encoding, notes)
    if ending == ".arff" or looks_like_arff(text):
        return read_arff(path.name, text, notes)
    return read_delimited(path.name, text, reading, notes, schema)


def _sibling_file(uncompressed: Path, ending: str) -> Path | None:
    """Find the file with the same stem and this ending, in either case and perhaps compressed."""
    paths = (
        uncompressed.with_suffix(spelling + compression)
        for spelling in (ending, ending.upper())
        for compression in ("", *COMPRESSED_ENDINGS)
    )
    return next(filter(Path.is_file, paths), None)


def _decode_file_name(name: str) -> str:
    """Return a file's name as valid text, whatever bytes the file system holds."""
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
