import shutil

import pytest

from alstab import Warehouse
from processes import STUDY, Processes
from support import alstab
from warehouses import contents


@pytest.fixture(scope="session")
def _datasets(tmp_path_factory, _empty_file):
    path = shutil.copy(_empty_file, tmp_path_factory.mktemp("datasets") / "datasets.duckdb")
    Warehouse(path).add("threenorm", "tic-tac-toe")
    return path


@pytest.fixture
def unrun(_datasets, tmp_path):
    """A warehouse with datasets and no results."""
    return shutil.copy(_datasets, tmp_path / "unrun.duckdb")


@pytest.fixture(scope="session")
def finished(_datasets):
    """That warehouse after an undisturbed run of STUDY. Tests must not change it."""
    path = shutil.copy(_datasets, _datasets.with_name("finished.duckdb"))
    assert alstab("run", *STUDY, "--jobs", 1, "--db", path).status == 0
    return path


@pytest.fixture(scope="session")
def undisturbed(finished):
    return contents(finished)


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as started:
        yield started
