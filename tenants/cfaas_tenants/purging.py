"""Clears deleted rows out of a database's free pages and log, as far as each kind allows."""

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from cfaas_tenants.schema import metadata, records

REWRITE_BYTES = 128 * 2**20
"""Writers wait while a SQLite file is rewritten, so a larger one is not."""


def purge_sqlite(connection: Connection) -> str | None:
    run = connection.exec_driver_sql
    size = run("PRAGMA page_count").scalar_one() * run("PRAGMA page_size").scalar_one()
    # `secure_delete` zeroes deleted rows, but can miss a copy left when a page was split.
    if rewrite := size <= REWRITE_BYTES:
        run("VACUUM")
    patience = run("PRAGMA busy_timeout").scalar_one()
    run("PRAGMA busy_timeout = 500")  # Writers wait too, while this waits for readers.
    try:
        busy = run("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
    finally:
        run(f"PRAGMA busy_timeout = {patience}")
    return None if busy else "rewritten" if rewrite else "zeroed"


def purge_postgres(connection: Connection) -> str | None:
    """Records are many, and sealed. The tables that may hold plain text are small."""
    from psycopg.errors import LockNotAvailable

    run = connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql
    run("SET lock_timeout = '300ms'")
    try:
        for table in metadata.sorted_tables:
            if table is not records:
                run(f'VACUUM (FULL, ANALYZE) "{table.name}"')
        run("VACUUM (SKIP_LOCKED) records")
    except OperationalError as error:
        if isinstance(error.orig, LockNotAvailable):
            return None
        raise
    finally:
        run("RESET lock_timeout")
    return "vacuumed"
