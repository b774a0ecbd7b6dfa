"""Opens the store that the settings name, and keeps tables in it as Parquet."""

from io import BytesIO

import polars as pl

from cfaas.settings import Settings
from cfaas_tenants import Context, Database, LocalObjects, Store, TenantStore


def open_store(settings: Settings) -> Store:
    url = settings.database_url
    database = Database(url.get_secret_value() if url else settings.data_dir / "cfaas.sqlite")
    return Store(database, LocalObjects(settings.data_dir / "objects"))


def encode_table(table: pl.DataFrame) -> bytes:
    buffer = BytesIO()
    table.write_parquet(buffer)
    return buffer.getvalue()


def stored_table(store: TenantStore, context: Context) -> pl.DataFrame | None:
    version = store.contexts.table(context)
    return None if version is None else pl.read_parquet(store.contexts.read(version))
