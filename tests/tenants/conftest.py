import pytest

from cfaas_tenants import Database, LocalObjects, Store


@pytest.fixture
def open_store(tmp_path):
    """Opens the same store again each time, as another replica would."""
    opened = []

    def replica():
        opened.append(Store(Database(tmp_path / "db.sqlite"), LocalObjects(tmp_path / "objects")))
        opened[-1].migrate()
        return opened[-1]

    yield replica
    for store in opened:
        store.close()


@pytest.fixture
def store(open_store):
    return open_store()
