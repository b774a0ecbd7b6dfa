"""Connections and transactions, the same on SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Engine,
    Select,
    Table,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.exc import (
    ArgumentError,
    DatabaseError,
    DataError,
    InterfaceError,
    InternalError,
    OperationalError,
)
from sqlalchemy.exc import TimeoutError as PoolTimeout

from cfaas_tenants.errors import Missing, StoreError, StoreUnavailable
from cfaas_tenants.objects import require_room
from cfaas_tenants.purging import purge_postgres, purge_sqlite
from cfaas_tenants.schema import tenants

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Row = TypeVar("Row")
Query = Select[*tuple[Any, ...]]

_MIGRATION_LOCK = int.from_bytes(b"cfaas")
# Without these, a server that vanishes would hold its callers for many minutes.
_PATIENCE = {"connect_timeout": "5", "tcp_user_timeout": "10000", "keepalives_idle": "5"}
_SYNCHRONOUS = {True: "FULL", False: "NORMAL"}


class Database:
    """A pool of connections to a SQLite file, or to the PostgreSQL database at a URL.

    PostgreSQL's connections keep no state between transactions, so a pooler may share them.
    """

    def __init__(self, location: Path | str, pool_size: int = 1, pool_overflow: int = 1) -> None:
        self._folder = location.parent if isinstance(location, Path) else None
        self._sqlite = isinstance(location, Path)
        self._engine = _engine(location, pool_size, pool_overflow)
        self._writer = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except (OperationalError, InterfaceError, InternalError, PoolTimeout) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StoreUnavailable(f"The database failed: {cause}") from error
        except DataError as error:
            if "NUL (0x00)" not in str(error):
                raise
            raise Missing("No name or id holds the character NUL.") from None
        except DatabaseError as error:
            if type(error.orig) is not sqlite3.DatabaseError:
                raise
            raise StoreUnavailable(f"The database is damaged: {error.orig}") from error

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Reads that all see one moment."""
        with self.read() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self, *, flush: bool = True) -> Iterator[Connection]:
        """A transaction. SQLite locks the whole file; elsewhere the caller locks its rows.

        Without `flush`, SQLite's commit survives the death of the process but not a power cut.
        """
        with self._turn(), self.read() as connection, connection.begin():
            if self._sqlite:
                if connection.info.get("flush") != flush:
                    connection.exec_driver_sql(f"PRAGMA synchronous = {_SYNCHRONOUS[flush]}")
                    connection.info["flush"] = flush
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def write_for(self, tenant_id: str, *, flush: bool = True) -> Iterator[Connection]:
        """A transaction that holds the tenant's lock, so that its writes happen one at a time."""
        with self.write(flush=flush) as connection:
            lock = select(tenants.c.id).where(tenants.c.id == tenant_id).with_for_update()
            if connection.scalar(lock) is None:
                raise Missing("The tenant does not exist.")
            yield connection

    def rows(self, kind: type[Row], query: Query) -> list[Row]:
        with self.read() as connection:
            return [kind(*row) for row in connection.execute(query)]

    @contextmanager
    def migrated(self) -> Iterator[Connection]:
        """A transaction on the latest schema, which one process holds at a time."""
        # Only the process that starts the service pays for importing Alembic.
        from cfaas_tenants.migrations import upgrade

        with self.write() as connection:
            if not self._sqlite:
                connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
                # A change that waits for a table makes every answer wait behind it.
                connection.exec_driver_sql("SET LOCAL lock_timeout = '10s'")
            upgrade(connection)
            yield connection

    def purge(self) -> str:
        """Clear deleted rows from free pages, and say how. Raises `Obstructed` if it cannot."""
        with self.read() as connection:
            if self._sqlite:
                return purge_sqlite(connection, self._turn)
            return purge_postgres(connection)

    def require_writable(self, connection: Connection) -> None:
        if self._folder:
            require_room(self._folder)
        elif connection.exec_driver_sql("SHOW transaction_read_only").scalar() == "on":
            # Hosted databases turn read-only when their disk fills.
            raise StoreUnavailable("The database is read-only.")

    def close(self) -> None:
        self._engine.dispose()

    def _turn(self) -> AbstractContextManager[object]:
        """SQLite's own wait for its lock is a sleep, so this process's writers queue here."""
        return self._writer if self._sqlite else nullcontext()


def select_as(kind: "type[DataclassInstance]", table: Table) -> Query:
    """The columns of `table` that fill the dataclass `kind`, in its order."""
    return select(*(table.c[field.name] for field in fields(kind)))


def page(query: Query, by: ColumnElement[str], after: str | None, limit: int) -> Query:
    return query.where(by > (after or "")).order_by(by).limit(limit)


def _engine(location: Path | str, pool_size: int, pool_overflow: int) -> Engine:
    if isinstance(location, Path):
        url = URL.create("sqlite", database=str(location))
        engine = create_engine(url, max_overflow=40, hide_parameters=True)
        event.listen(engine, "connect", _prepare_sqlite)
        return engine
    refusal = StoreError("A database URL looks like postgresql://user:password@host/name.")
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        raise refusal from None  # The cause may quote the password.
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise refusal
    url = url.set(drivername="postgresql+psycopg", query=_PATIENCE | dict(url.query))
    return create_engine(
        url,
        pool_size=pool_size,
        max_overflow=pool_overflow,
        pool_timeout=10,
        pool_pre_ping=True,
        hide_parameters=True,
        # Behind a pooler, the next transaction may be on a connection that never prepared it.
        connect_args={"prepare_threshold": None},
    )


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # `write` begins its own transactions.
    connection.execute("PRAGMA busy_timeout = 30000")
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA foreign_keys = ON")
