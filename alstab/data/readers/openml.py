"""Datasets from OpenML, through scikit-learn's `fetch_openml` and its cache."""

import gzip
import json
import socket
import sys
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

_TIMEOUT_SECONDS = 30
_NO_NETWORK = (ConnectionRefusedError, socket.gaierror)
_WAY_OUT = "download the file by other means and add it; for a suite, name its folder with --from"


def read_openml(data_id: int, timeout: float | None = None) -> tuple[Table, str]:
    """The table, and OpenML's name for it."""
    source = f"openml:{data_id}"
    bunch, notes = _fetch(source, data_id, timeout or _TIMEOUT_SECONDS)
    # fetch_openml sorts nominal values, and C4.5's ties follow their declared order. Reading the
    # file that it cached also makes the dataset the same as one from a folder.
    table = read_arff(source, read_text(_cached_file(source, bunch.details), None, notes), notes)
    left_out: set[str] = set()
    for key in ("row_id_attribute", "ignore_attribute"):
        listed = bunch.details.get(key) or []
        left_out.update([listed] if isinstance(listed, str) else listed)
    features = json.loads(gzip.decompress(_page("features/", data_id).read_bytes()))
    targets = [
        feature["name"]
        for feature in features["data_features"]["feature"]
        if feature["is_target"] == "true" and feature["name"] in table.names
    ]
    target = targets[0] if len(targets) == 1 else None
    table = replace(table, target=target, ignored=frozenset(left_out & set(table.names)))
    return table, str(bunch.details["name"])


def _fetch(source: str, data_id: int, timeout: float) -> tuple[Any, list[str]]:
    from sklearn.datasets import fetch_openml

    said: dict[str, None] = {}

    def hear(message: Warning | str, *_: object, **__: object) -> None:
        # fetch_openml warns before it pauses and tries again, which is no use without a network.
        error = sys.exception()
        if error and isinstance(getattr(error, "reason", None), _NO_NETWORK):
            raise error
        said[str(message)] = None

    usual_timeout = socket.getdefaulttimeout()  # fetch_openml takes no time limit
    socket.setdefaulttimeout(float(timeout))
    try:
        with warnings.catch_warnings(action="always"):
            warnings.showwarning = hear
            # Its own reading of the rows goes unused. It can fail on classes that are numbers,
            # and refuses a target that lacks a label.
            bunch = fetch_openml(
                data_id=data_id, target_column=None, read_csv_kwargs={"nrows": 1, "dtype": str}
            )
    except (OSError, HTTPException) as error:
        raise _not_downloaded(source, error, timeout) from None
    except (ValueError, KeyError, EOFError) as error:
        raise _not_delivered(source, data_id, error) from None
    finally:
        socket.setdefaulttimeout(usual_timeout)
    return bunch, [text for text in said if text.startswith(("OpenML", "Version"))]


def _not_downloaded(source: str, error: Exception, timeout: float) -> AlstabError:
    reason = getattr(error, "reason", error)
    cure = "Running this again resumes with what is still missing. Do so later"
    if isinstance(reason, _NO_NETWORK):
        cure = "Check the network"
    elif isinstance(reason, TimeoutError):
        cure += f", with a --timeout of more than {timeout:g} seconds"
    return AlstabError(f"Could not download {source} from OpenML ({error}). {cure}, or {_WAY_OUT}.")


def _not_delivered(source: str, data_id: int, error: Exception) -> AlstabError:
    # fetch_openml says "not found" whichever of the dataset's pages is refused.
    if "not found" in str(error) and _page("", data_id).is_file():
        page = "qualities" if _page("features/", data_id).is_file() else "features"
        return AlstabError(
            f"OpenML has {source}, but not its page of {page} (HTTP 412), without which "
            f"scikit-learn will not fetch it. Try again later, or {_WAY_OUT}."
        )
    return AlstabError(f"OpenML did not deliver {source}: {error}\nCheck the id, or {_WAY_OUT}.")


def _cache() -> Path:
    from sklearn.datasets import get_data_home

    return Path(get_data_home(), "openml", "openml.org")


def _page(kind: str, data_id: int) -> Path:
    return _cache() / f"api/v1/json/data/{kind}{data_id}.gz"


def _cached_file(source: str, details: dict[str, Any]) -> Path:
    # Older releases of scikit-learn download by the file's id.
    for address in (urlparse(details["url"]).path, f"data/v1/download/{details.get('file_id')}"):
        if (path := _cache() / f"{address.lstrip('/')}.gz").is_file():
            return path
    raise AlstabError(f"scikit-learn's cache {_cache()} lacks {source}. Try again, or {_WAY_OUT}.")
