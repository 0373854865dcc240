import shutil

import pytest

from alstab.storage.store import Store


@pytest.fixture(scope="session")
def _empty_file(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("empty") / "empty.duckdb")
    with store.write(create=True):
        return store.path


@pytest.fixture
def db(tmp_path, _empty_file):
    """The path of a new, empty warehouse."""
    return shutil.copy(_empty_file, tmp_path / "test.duckdb")


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))
    monkeypatch.delenv("ALSTAB_DB", raising=False)
    monkeypatch.setenv("COLUMNS", "100")
