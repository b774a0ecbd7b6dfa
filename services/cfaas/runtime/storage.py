"""Opens the store that the settings name, and keeps tables in it as Parquet."""

from io import BytesIO
from pathlib import Path

import polars as pl

from cfaas.errors import InvalidInput
from cfaas.settings import Settings
from cfaas_tenants import (
    Context,
    Database,
    Keyring,
    LocalObjects,
    Objects,
    S3Objects,
    Stale,
    Store,
    TenantStore,
)


def open_store(settings: Settings) -> Store:
    url = settings.database_url
    database = Database(url.get_secret_value() if url else sqlite_file(settings))
    return Store(database, open_objects(settings), Keyring(settings.master_keys))


def existing_store(settings: Settings) -> Store:
    """For commands, to which a missing store means a mistyped folder. It migrates nothing."""
    if not (settings.database_url or sqlite_file(settings).exists()):
        raise InvalidInput(f"There is no store in {settings.data_dir}. Name its --data-dir.")
    store = open_store(settings)
    store.check()
    return store


def sqlite_file(settings: Settings) -> Path:
    return settings.data_dir / "cfaas.sqlite"


def open_objects(settings: Settings) -> Objects:
    if settings.objects_url is None:
        return LocalObjects(settings.data_dir / "objects")
    key, secret = settings.s3_access_key_id, settings.s3_secret_access_key
    # Left to itself, the client would ask a cloud's metadata address for credentials.
    if not ((key and secret) or settings.s3_ambient_credentials):
        raise InvalidInput(
            "Set CFAAS_S3_ACCESS_KEY_ID and CFAAS_S3_SECRET_ACCESS_KEY, or set"
            " CFAAS_S3_AMBIENT_CREDENTIALS=true to use the role of this host or pod."
        )
    return S3Objects(
        settings.objects_url,
        endpoint=settings.s3_endpoint,
        region=settings.s3_region,
        access_key_id=key,
        secret_access_key=secret and secret.get_secret_value(),
    )


def encode_table(table: pl.DataFrame) -> bytes:
    buffer = BytesIO()
    table.write_parquet(buffer)
    return buffer.getvalue()


def stored_bytes(store: TenantStore, context: Context) -> bytes | None:
    version = store.contexts.table(context)
    if version is None and context.table_version:
        raise Stale  # Replaced and dropped since the context was read.
    return None if version is None else store.contexts.read(version)


def stored_table(store: TenantStore, context: Context) -> pl.DataFrame | None:
    stored = stored_bytes(store, context)
    return None if stored is None else pl.read_parquet(stored)
