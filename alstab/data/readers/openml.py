"""Datasets from OpenML, through scikit-learn's `fetch_openml` and its cache."""

import socket
import warnings
from dataclasses import replace
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from alstab.data.readers.arff import read_arff
from alstab.data.readers.text import read_text
from alstab.data.table import Table
from alstab.errors import AlstabError

_TIMEOUT_SECONDS = 10
_WAY_OUT = "download the file by other means and add it; for a suite, name its folder with --from"


def read_openml(data_id: int, timeout: float | None = None) -> tuple[Table, str]:
    """The table, and OpenML's name for it."""
    source = f"openml:{data_id}"
    bunch, notes = _fetch(source, data_id)
    # fetch_openml sorts nominal values, and C4.5's ties follow their declared order. Reading the
    # file that it cached also makes the dataset the same as one from a folder.
    table = read_arff(source, read_text(_cached_file(source, bunch.details), None, notes), notes)
    left_out: set[str] = set()
    for key in ("row_id_attribute", "ignore_attribute"):
        listed = bunch.details.get(key) or []
        left_out.update([listed] if isinstance(listed, str) else listed)
    targets = [name for name in bunch.target_names if name in table.names]
    target = targets[0] if len(targets) == 1 else None
    table = replace(table, target=target, ignored=frozenset(left_out & set(table.names)))
    return table, str(bunch.details["name"])


def _fetch(source: str, data_id: int) -> tuple[Any, list[str]]:
    from sklearn.datasets import fetch_openml

    # fetch_openml takes no time limit, and retries its first request whatever it is told.
    usual_timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_TIMEOUT_SECONDS)
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            warnings.filterwarnings("error", "A network error occurred")
            # Its own reading of the rows goes unused, and can fail on classes that are numbers.
            bunch = fetch_openml(data_id=data_id, read_csv_kwargs={"nrows": 1, "dtype": str})
    except (OSError, HTTPException, UserWarning) as error:
        cause = error.__context__ if isinstance(error, UserWarning) else error
        raise AlstabError(
            f"Could not download {source} from OpenML ({cause}). Check the network, or {_WAY_OUT}."
        ) from None
    except (ValueError, KeyError, EOFError) as error:
        raise AlstabError(
            f"OpenML did not deliver {source}: {error}\nCheck the id, or {_WAY_OUT}."
        ) from None
    finally:
        socket.setdefaulttimeout(usual_timeout)
    said = dict.fromkeys(str(warning.message) for warning in caught)
    return bunch, [text for text in said if text.startswith(("OpenML", "Version"))]


def _cached_file(source: str, details: dict[str, Any]) -> Path:
    from sklearn.datasets import get_data_home

    cache = Path(get_data_home(), "openml", "openml.org")
    # Older releases of scikit-learn download by the file's id.
    for address in (urlparse(details["url"]).path, f"data/v1/download/{details.get('file_id')}"):
        if (path := cache / f"{address.lstrip('/')}.gz").is_file():
            return path
    raise AlstabError(f"scikit-learn's cache {cache} lacks {source}. Try again, or {_WAY_OUT}.")
