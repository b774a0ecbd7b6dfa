"""Clears deleted rows out of a database's pages and log, one short step for each table.

Records are many, and sealed. Only the tables that hold keys or plain text are written anew.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager

from sqlalchemy import Connection, inspect
from sqlalchemy.exc import DBAPIError

from cfaas_tenants.errors import Obstructed

TABLES = (
    "tenants",
    "keys",
    "contexts",
    "previous_versions",
    "segments",
    "alerts",
    "jobs",
    "anchor_revisions",
    "memory_notes",
    "erasures",
)
REWRITTEN_ROWS = 20_000
"""Writers wait while SQLite rewrites a table, so in a longer one deleted rows are only zeroed."""
PATIENCE_MS = 50
"""Writers wait too, while a purge waits for readers."""

_STILL_SEEN = (
    "A transaction that began before the erasure, such as a backup, can still read the erased"
    " data. The erasure goes on when that ends."
)
# The erasure's last transaction, against all that holds back what VACUUM may remove.
_OLDER_TRANSACTIONS = """
    SELECT count(*) FROM (
        SELECT backend_xid AS held FROM pg_stat_activity
        UNION ALL SELECT backend_xmin FROM pg_stat_activity
            WHERE pid <> pg_backend_pid() AND (datname = current_database() OR datname IS NULL)
        UNION ALL SELECT xmin FROM pg_replication_slots
        UNION ALL SELECT transaction FROM pg_prepared_xacts
    ) AS holders
    WHERE age(held) >= (SELECT min(age(xmin)) FROM (
        SELECT xmin FROM erasures WHERE finished_at IS NULL UNION ALL SELECT xmin FROM master_key
    ) AS changes)
"""


def purge_sqlite(connection: Connection, turn: Callable[[], AbstractContextManager[object]]) -> str:
    """`secure_delete` zeroes deleted rows, but can miss a copy left when a page was split."""
    run, how = connection.exec_driver_sql, "rewritten"
    connection.detach()  # Its settings must not go back to the pool.
    run("PRAGMA foreign_keys = OFF")
    run("PRAGMA temp_store = MEMORY")
    for table in TABLES:
        if run(f"SELECT count(*) FROM {table}").scalar_one() > REWRITTEN_ROWS:
            how = "zeroed"
            continue
        with turn():
            run("BEGIN IMMEDIATE")
            run(f"CREATE TEMP TABLE kept AS SELECT * FROM {table}")
            run(f"DELETE FROM {table}")
            run(f"INSERT INTO {table} SELECT * FROM kept")
            run("DROP TABLE kept")
            run("COMMIT")
    run("PRAGMA wal_checkpoint(PASSIVE)")
    run(f"PRAGMA busy_timeout = {PATIENCE_MS}")
    with turn():
        if run("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
            raise Obstructed(_STILL_SEEN)
    return how


def purge_postgres(connection: Connection) -> str:
    """CLUSTER rewrites a table as VACUUM FULL does, but inside a transaction.

    So its time limit can be local to that, and never reaches another client of a pooler. It
    reports no error when it keeps dead rows.
    """
    from psycopg.errors import InsufficientPrivilege, LockNotAvailable

    run = connection.exec_driver_sql
    with connection.begin():
        if run(_OLDER_TRANSACTIONS).scalar_one():
            raise Obstructed(_STILL_SEEN)
        indexes = {table: inspect(connection).get_pk_constraint(table)["name"] for table in TABLES}
    for table, index in indexes.items():
        try:
            with connection.begin():
                run(f"SET LOCAL lock_timeout = {PATIENCE_MS}")
                run(f'CLUSTER "{table}" USING "{index}"')
        except DBAPIError as error:
            if isinstance(error.orig, LockNotAvailable):
                raise Obstructed(_STILL_SEEN) from None
            if isinstance(error.orig, InsufficientPrivilege):
                raise Obstructed(
                    f"The database role may not rewrite the table '{table}'. Make it the owner of"
                    " the tables, and the erasure goes on."
                ) from None
            raise
    connection.execution_options(isolation_level="AUTOCOMMIT")
    run("VACUUM (SKIP_LOCKED) records")
    return "vacuumed"
