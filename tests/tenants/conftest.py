"""Every test here runs on SQLite with files, and on PostgreSQL with S3."""

import pytest
from sqlalchemy import create_engine

from cfaas.runtime import storage
from cfaas.settings import Settings


@pytest.fixture(params=["embedded", "real"])
def settings(request, tmp_path):
    fields = request.getfixturevalue("real_stores") if request.param == "real" else {}
    return Settings(data_dir=tmp_path, **fields).prepared()


@pytest.fixture
def open_store(settings):
    """Opens the same store again each time, as another replica would."""
    opened = []

    def replica(**changes):
        opened.append(store := storage.open_store(settings.model_copy(update=changes)))
        store.migrate()
        return store

    yield replica
    for store in opened:
        store.close()


@pytest.fixture
def store(open_store):
    return open_store()


@pytest.fixture
def objects(settings):
    return storage.open_objects(settings)


@pytest.fixture
def blobs(objects):
    """The contents of every stored object."""
    return lambda: sorted(objects.get(key) for key in objects.under(""))


@pytest.fixture
def connection(store, settings):
    """The database from the side, as its administrator has it."""
    url = f"sqlite:///{storage.sqlite_file(settings)}"
    if settings.database_url:
        url = settings.database_url.get_secret_value().replace(":", "+psycopg:", 1)
    engine = create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as opened:
        yield opened
    engine.dispose()
