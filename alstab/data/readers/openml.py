"""Downloads datasets from OpenML, and keeps them in the user's cache folder."""

import hashlib
import json
import shutil
import socket
import time
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.error import HTTPError
from urllib.request import urlopen

import platformdirs

from alstab.checks import as_list
from alstab.data.readers.arff import read_arff
from alstab.data.readers.text import read_text
from alstab.data.table import Table
from alstab.errors import AlstabError

OPENML_API = "https://www.openml.org/api/v1/json/data"
OPENML_CACHE = platformdirs.user_cache_path("alstab") / "openml"

_TIMEOUT_SECONDS, _TRIES = 30, 4
_REFUSED = 412  # OpenML's HTTP status for an id that it does not serve
_DESCRIPTION, _ROWS = "description.json", "rows.arff"
_WAY_OUT = "download the file by other means and add it; for a suite, name its folder with --from"


def read_openml(data_id: int, timeout: float | None = None) -> tuple[Table, str]:
    """Return the table of the dataset with this id, and OpenML's name for it."""
    source, folder = f"openml:{data_id}", OPENML_CACHE / str(data_id)
    if not all((folder / name).is_file() for name in (_DESCRIPTION, _ROWS)):
        folder.mkdir(parents=True, exist_ok=True)
        # Only files that are whole and checked enter the cache.
        with TemporaryDirectory(dir=folder) as partial:
            _fetch(source, f"{OPENML_API}/{data_id}", Path(partial), timeout or _TIMEOUT_SECONDS)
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
    ignored = frozenset(left_out & set(table.names))
    return replace(table, ignored=ignored), str(about.get("name", source))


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
