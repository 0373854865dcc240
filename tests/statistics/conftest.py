import shutil

import pytest

from alstab.storage.store import Store


@pytest.fixture(scope="module")
def _open_warehouse(tmp_path_factory, _empty_file):
    path = shutil.copy(_empty_file, tmp_path_factory.mktemp("statistics") / "test.duckdb")
    with Store(path).write() as connection:
        yield connection


@pytest.fixture
def connection(_open_warehouse):
    """A connection to an empty warehouse. What the test writes is rolled back."""
    yield _open_warehouse
    _open_warehouse.rollback()
    _open_warehouse.begin()
