"""Opens the store that the settings name, and keeps tables in it as Parquet."""

import logging
from io import BytesIO
from pathlib import Path

import polars as pl

from cfaas.errors import Conflict, InvalidInput
from cfaas.messages import say
from cfaas.settings import Settings
from cfaas_tenants import (
    Context,
    Damaged,
    Database,
    Keyring,
    LocalObjects,
    Missing,
    Objects,
    S3Objects,
    Stale,
    Store,
    Table,
    TenantStore,
)
from cfaas_tenants.shelf import has_checksum

log = logging.getLogger(__name__)


def open_store(settings: Settings) -> Store:
    url = settings.database_url
    location = url.get_secret_value() if url else sqlite_file(settings)
    database = Database(location, settings.database_pool_size, settings.database_pool_overflow)
    return Store(database, open_objects(settings), Keyring(settings.master_keys))


def existing_store(settings: Settings) -> Store:
    """For commands and replicas. It migrates nothing, and refuses another version's schema."""
    if not (settings.database_url or sqlite_file(settings).exists()):
        raise InvalidInput(f"There is no store in {settings.data_dir}. Name its --data-dir.")
    store = open_store(settings)
    try:
        store.check()
    except BaseException:
        store.close()
        raise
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


def table_bytes(store: TenantStore, context: Context, table: Table) -> bytes | None:
    """None if it is damaged or missing."""
    try:
        data = store.contexts.read(table)
        if not has_checksum(table.object):
            pl.read_parquet(data)
    except (Missing, Damaged, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        if table not in store.contexts.tables(context):
            raise Stale from None  # Replaced and dropped since it was listed.
        log.error("The table %s is damaged or missing.", table.object)
        return None
    return data


def intact_bytes(store: TenantStore, context: Context) -> bytes | None:
    """The current table, for work that can do without it. None if there is none, or it is lost."""
    table = store.contexts.table(context)
    if table is None and context.table_version:
        raise Stale  # Replaced and dropped since the context was read.
    return None if table is None else table_bytes(store, context, table)


def stored_bytes(store: TenantStore, context: Context) -> bytes | None:
    """None if the context has no table yet."""
    if (stored := intact_bytes(store, context)) is None and context.table_version:
        raise table_damaged(context)
    return stored


def table_damaged(context: Context) -> Conflict:
    detail = say(
        "The stored table of '{name}' is damaged or missing. Replace the whole table, or roll it"
        " back.",
        name=context.name,
    )
    return Conflict(detail, code="table_damaged")


def stored_table(store: TenantStore, context: Context) -> pl.DataFrame | None:
    stored = stored_bytes(store, context)
    return None if stored is None else pl.read_parquet(stored)
