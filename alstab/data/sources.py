"""Finds or downloads what a source stands for, and hands it to the reader of its format."""

import difflib
import hashlib
import json
import os
import re
import shutil
import socket
import time
import unicodedata
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.request import urlopen

import numpy as np
import pandas as pd
import platformdirs

from alstab.checks import as_list
from alstab.data.builtin import BUILTIN_NAMES, load_builtin
from alstab.data.frames import as_frame, dataset_frame, frame_table, named_frame, read_parquet
from alstab.data.options import Reading, Source
from alstab.data.readers.arff import looks_like_arff, read_arff
from alstab.data.readers.c45 import read_c45
from alstab.data.readers.delimited import read_delimited
from alstab.data.readers.grid import COMPRESSED_ENDINGS, first_bytes, read_text
from alstab.data.schema import InputSchema
from alstab.data.table import RawTable, to_mask
from alstab.errors import AlstabError

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_C45_ENDINGS = (".names", ".data", ".test")

OPENML_API = "https://www.openml.org/api/v1/json/data"
OPENML_CACHE = platformdirs.user_cache_path("alstab") / "openml"
_TIMEOUT_SECONDS, _TRIES = 30, 4
_REFUSED = 412  # OpenML's HTTP status for an id that it does not serve
_DESCRIPTION, _ROWS = "description.json", "rows.arff"
_WAY_OUT = "download the file by other means and add it; for a suite, name its folder with --from"


class SourceInfo(NamedTuple):
    """What a source says about itself."""

    name: str  # the default name of the dataset
    description: str
    positive: tuple[str, ...] = ()  # its usual positive classes


def open_source(
    source: Source, reading: Reading, schema: InputSchema | None = None
) -> tuple[RawTable, SourceInfo]:
    """Read a path, a built-in name, `openml:ID` or a table in memory, without parsing its cells.

    With a schema the columns are known, so even a row whose cells are all empty is kept.
    """
    table, origin = _open(source, reading, schema)
    if schema is None and not table.has_schema:
        is_filled = np.zeros(len(table), dtype=np.bool_)
        for column in table.columns:
            is_filled |= to_mask(column.raw.is_valid())
        table = table if is_filled.all() else table.take(np.flatnonzero(is_filled))
    if not len(table):
        raise AlstabError(f"{table.source} has column names but no rows.")
    return table, origin


def _open(
    source: Source, reading: Reading, schema: InputSchema | None
) -> tuple[RawTable, SourceInfo]:
    if not isinstance(source, str | os.PathLike):
        return frame_table(_to_frame(source)), SourceInfo("data", "a DataFrame")
    if isinstance(source, str) and source.lower().startswith("openml:"):
        if not (found := re.fullmatch(r"openml:([1-9][0-9]{0,8})", source.lower())):
            raise AlstabError(f"Name an OpenML dataset by its id, like openml:31, not {source!r}.")
        return _read_openml(found[1], reading.timeout or _TIMEOUT_SECONDS)
    path = Path(source).expanduser()
    if isinstance(source, str) and source in BUILTIN_NAMES and not path.is_file():
        dataset = load_builtin(source)
        table = frame_table(dataset_frame(dataset), source, "a built-in dataset", first_row=1)
        table = replace(table, target=dataset.target, has_schema=True)
        return table, SourceInfo(source, dataset.source, dataset.positive)
    if not path.is_file():
        raise _not_a_file(path)
    uncompressed = path.with_suffix("") if path.suffix.lower() in COMPRESSED_ENDINGS else path
    table = _read_file(path, uncompressed, reading, schema)
    return table, SourceInfo(_decode_file_name(uncompressed.stem), _decode_file_name(path.name))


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


def _read_file(
    path: Path, uncompressed: Path, reading: Reading, schema: InputSchema | None
) -> RawTable:
    """Choose the reader by the file's content where possible, since endings are often wrong.

    `uncompressed` is the path without an ending such as .gz.
    """
    notes: list[str] = []
    start, ending = first_bytes(path), uncompressed.suffix.lower()
    if start.startswith(b"PK\x03\x04"):
        from alstab.data.readers.workbook import read_workbook  # openpyxl is slow to import

        return read_workbook(path, reading, schema)
    if start.startswith(b"PAR1") and (ending == ".parquet" or start[4:5] == b"\x15"):
        return read_parquet(path)
    if start.startswith(_OLD_OFFICE):
        raise AlstabError(
            f"{path.name} is an old .xls workbook, or has a password. Save it as xlsx or CSV."
        )
    if ending in _C45_ENDINGS and reading.header_row is None:
        names = path if ending == ".names" else _sibling_file(uncompressed, ".names")
        data = _sibling_file(uncompressed, ".data") if ending == ".names" else path
        if data is None:
            raise AlstabError(f"{path.name} needs its rows beside it, in {uncompressed.stem}.data.")
        if names is not None:
            declared, rows = (read_text(file, reading.encoding, notes) for file in (names, data))
            return read_c45(names.name, declared, data.name, rows, notes)
    text = read_text(path, reading.encoding, notes)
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
    text = name.encode(errors="surrogateescape").decode(errors="replace")
    return unicodedata.normalize("NFC", text)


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


def _read_openml(data_id: str, timeout: float) -> tuple[RawTable, SourceInfo]:
    source, folder = f"openml:{data_id}", OPENML_CACHE / data_id
    if not all((folder / name).is_file() for name in (_DESCRIPTION, _ROWS)):
        folder.mkdir(parents=True, exist_ok=True)
        # Only files that are whole and checked enter the cache.
        with TemporaryDirectory(dir=folder) as partial:
            _fetch(source, f"{OPENML_API}/{data_id}", Path(partial), timeout)
            for name in (_DESCRIPTION, _ROWS):
                Path(partial, name).replace(folder / name)
    about, notes = _description(folder), []
    if about.get("status", "active") != "active":
        notes.append(f"OpenML marks {source} as inactive. Look there for a newer version.")
    for problem in filter(None, map(about.get, ("error", "warning"))):
        notes.append(f"OpenML reports a problem with {source}, which may be unusable: {problem}")
    table = read_arff(source, read_text(folder / _ROWS, None, notes), notes)
    if (target := about.get("default_target_attribute")) in table.names:
        table = replace(table, target=target)
    left_out = {*as_list(about.get("row_id_attribute")), *as_list(about.get("ignore_attribute"))}
    table = replace(table, ignored=frozenset(left_out & set(table.names)))
    return table, SourceInfo(str(about.get("name", source)), f"OpenML dataset {data_id}")


def _description(folder: Path) -> Any:
    return json.loads((folder / _DESCRIPTION).read_bytes())["data_set_description"]


def _fetch(source: str, url: str, folder: Path, timeout: float) -> None:
    """Download the description at `url`, and then the file that it names, into the folder."""
    _download(source, url, folder / _DESCRIPTION, timeout)
    try:
        about = _description(folder)
        url, checksum = str(about["url"]), about["md5_checksum"]
    except (ValueError, KeyError, TypeError):
        raise _not_delivered(source, "its answer is no description of a dataset") from None
    if not url.startswith(("https://", "http://")):
        raise _not_delivered(source, "its description names no file to download")
    _download(source, url, folder / _ROWS, timeout)
    with (folder / _ROWS).open("rb") as file:
        if hashlib.file_digest(file, "md5").hexdigest() != checksum:
            raise _not_delivered(source, "the file does not match its checksum")


def _download(source: str, url: str, path: Path, timeout: float) -> None:
    """Save one URL, trying again after any failure but a refusal or a lack of network."""
    for tries_left in reversed(range(_TRIES)):
        try:
            with urlopen(url, timeout=float(timeout)) as response, path.open("wb") as file:
                shutil.copyfileobj(response, file)
            return
        except (OSError, HTTPException) as error:
            if isinstance(error, HTTPError):
                error.close()
                if error.code == _REFUSED:
                    raise _not_delivered(source, "it serves no dataset with that id") from None
            reason = getattr(error, "reason", error)
            is_offline = isinstance(reason, ConnectionRefusedError | socket.gaierror)
            if tries_left and not is_offline:
                time.sleep(1)
                continue
            cure = "Running this again resumes with what is still missing. Do so later"
            if is_offline:
                cure = "Check the network"
            elif isinstance(reason, TimeoutError):
                cure += f", with a --timeout of more than {timeout:g} seconds"
            raise AlstabError(
                f"Could not download {source} from OpenML ({error}). {cure}, or {_WAY_OUT}."
            ) from None


def _not_delivered(source: str, problem: str) -> AlstabError:
    return AlstabError(f"OpenML did not deliver {source}: {problem}. Check the id, or {_WAY_OUT}.")
