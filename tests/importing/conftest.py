import shutil
import warnings
from pathlib import Path

import pytest

from alstab import AlstabWarning, Warehouse

PRINTED = Path(__file__).parent / "printed"


@pytest.fixture(scope="session")
def _with_parts(tmp_path_factory, _empty_file):
    path = shutil.copy(_empty_file, tmp_path_factory.mktemp("parts") / "parts.duckdb")
    with warnings.catch_warnings(action="ignore", category=AlstabWarning):
        Warehouse(path).add(PRINTED / "parts.csv", target="state")
    return path


@pytest.fixture
def warehouse(_with_parts, tmp_path, monkeypatch):
    """The default warehouse of an empty folder. It holds the dataset parts."""
    monkeypatch.chdir(tmp_path)
    return Warehouse(shutil.copy(_with_parts, "alstab.duckdb"))
