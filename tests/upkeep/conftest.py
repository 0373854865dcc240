import shutil

import pytest

from warehouses import fill_with_every_kind


@pytest.fixture(scope="session")
def original(tmp_path_factory, _empty_file):
    """A warehouse with a study of each kind, not to be changed."""
    return fill_with_every_kind(
        shutil.copy(_empty_file, tmp_path_factory.mktemp("kinds") / "original.duckdb")
    )


@pytest.fixture
def full(original, tmp_path):
    return shutil.copy(original, tmp_path / "full.duckdb")
