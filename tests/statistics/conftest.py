import pytest

from alstab.warehouse.file.store import Store


@pytest.fixture
def connection(db):
    with Store(db).write() as connection:
        yield connection
