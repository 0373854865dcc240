import shutil
import warnings

import pytest

from alstab import AlstabWarning, Warehouse
from models.machines import machines


@pytest.fixture(scope="session")
def _fitted(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("fitted") / "fitted.duckdb")
    warehouse.fit(machines(), "state", name="line")
    return warehouse.path


@pytest.fixture
def warehouse(_fitted, tmp_path, monkeypatch):
    """With the model `line`. It is the command line's warehouse too."""
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings(action="ignore", category=AlstabWarning):
        yield Warehouse(shutil.copy(_fitted, "alstab.duckdb"))
