"""`cfaas migrate`."""

from contextlib import closing

from cfaas.settings import load_settings


def migrate() -> None:
    """Bring the database's tables up to this version. `cfaas serve` does so itself."""
    from cfaas.runtime.storage import open_store

    settings = load_settings()
    with closing(open_store(settings if settings.database_url else settings.prepared())) as store:
        store.migrate()
    print("The database is up to date.")
