"""Connections and transactions, the same on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import (
    URL,
    ClauseElement,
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
    DataError,
    InterfaceError,
    InternalError,
    OperationalError,
    SQLAlchemyError,
)
from sqlalchemy.exc import TimeoutError as PoolTimeout

from cfaas_tenants.errors import Missing, StoreError, StoreUnavailable
from cfaas_tenants.purging import purge_postgres, purge_sqlite
from cfaas_tenants.schema import tenants

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Row = TypeVar("Row")
Query = Select[*tuple[Any, ...]]

_MIGRATION_LOCK = int.from_bytes(b"cfaas")
# Without these, a server that vanishes would hold its callers for many minutes.
_PATIENCE = {"connect_timeout": "5", "tcp_user_timeout": "10000", "keepalives_idle": "5"}
_IMPATIENCE = "busy_timeout = 0", "wal_autocheckpoint = 0", "synchronous = NORMAL"


class Database:
    """A pool of connections to a SQLite file, or to the PostgreSQL database at a URL."""

    def __init__(self, location: Path | str) -> None:
        self._sqlite = isinstance(location, Path)
        self._engine = _engine(location)
        self._impatient: Connection | None = None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        driver = self._engine.dialect.loaded_dbapi
        raw = driver.OperationalError, driver.InterfaceError, driver.InternalError
        try:
            with self._engine.connect() as connection:
                try:
                    yield connection
                except raw:
                    # SQLAlchemy saw nothing of a `Prepared` that failed.
                    connection.invalidate()
                    self._engine.dispose()
                    raise
        except (OperationalError, InterfaceError, InternalError, PoolTimeout, *raw) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StoreUnavailable(f"The database failed: {cause}") from error
        except (DataError, driver.DataError) as error:
            if "NUL (0x00)" not in str(error):
                raise
            raise Missing("No name or id holds the character NUL.") from None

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
        with self.read() as connection, connection.begin():
            if self._sqlite:
                cursor = connection.connection.cursor()
                if connection.info.get("flush") != flush:
                    cursor.execute(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
                    connection.info["flush"] = flush
                cursor.execute("BEGIN IMMEDIATE")
            yield connection

    def write_at_once(self, write: Callable[[Connection], Row]) -> Row | None:
        """A SQLite transaction that waits for no lock and no disk, as `write` without `flush`.

        None if it could not be had, and then nothing was written. One thread may call at a time,
        and some other write must follow now and then, for this never shortens the log.
        """
        if not self._sqlite:
            return None
        try:
            if self._impatient is None:
                self._impatient = self._engine.connect()
                self._impatient.detach()
                for setting in _IMPATIENCE:
                    self._impatient.connection.cursor().execute(f"PRAGMA {setting}")
            driver = self._impatient.connection.dbapi_connection
            assert isinstance(driver, sqlite3.Connection)
            with driver:
                driver.execute("BEGIN IMMEDIATE")
                return write(self._impatient)
        except (sqlite3.Error, SQLAlchemyError):
            return None

    @contextmanager
    def write_for(self, tenant_id: str) -> Iterator[Connection]:
        """A transaction that holds the tenant's lock, so that its writes happen one at a time."""
        with self.write() as connection:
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

    def purge(self) -> str | None:
        """Clear deleted rows from free pages. Says how, or None if a reader is in the way."""
        with self.read() as connection:
            return (purge_sqlite if self._sqlite else purge_postgres)(connection)

    def close(self) -> None:
        if impatient := self._impatient:
            self._impatient = None
            impatient.close()
        self._engine.dispose()


class Prepared:
    """A statement of the hot path, compiled once and run on the driver's own cursor.

    That skips SQLAlchemy's type conversions, so it suits only text, numbers and bytes.
    """

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._compiled: dict[str, tuple[str, list[str] | None]] = {}

    def all(self, connection: Connection, **values: Any) -> Any:
        sql, (parameters,) = self._bound(connection, [values])
        with closing(connection.connection.cursor()) as cursor:
            cursor.execute(sql, parameters)
            return cursor.fetchall()

    def first(self, connection: Connection, **values: Any) -> Any:
        return next(iter(self.all(connection, **values)), None)

    def run(self, connection: Connection, rows: list[dict[str, Any]]) -> None:
        with closing(connection.connection.cursor()) as cursor:
            cursor.executemany(*self._bound(connection, rows))

    def _bound(self, connection: Connection, rows: list[dict[str, Any]]) -> tuple[str, list[Any]]:
        dialect = connection.dialect
        if dialect.name not in self._compiled:
            compiled = self._statement.compile(dialect=dialect)
            self._compiled[dialect.name] = str(compiled), getattr(compiled, "positiontup", None)
        sql, order = self._compiled[dialect.name]
        return sql, [[row[name] for name in order] for row in rows] if order else rows


def select_as(kind: "type[DataclassInstance]", table: Table) -> Query:
    """The columns of `table` that fill the dataclass `kind`, in its order."""
    return select(*(table.c[field.name] for field in fields(kind)))


def page(query: Query, by: ColumnElement[str], after: str | None, limit: int) -> Query:
    return query.where(by > (after or "")).order_by(by).limit(limit)


def _engine(location: Path | str) -> Engine:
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
    return create_engine(url, max_overflow=10, pool_timeout=10, hide_parameters=True)


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # `write` begins its own transactions.
    connection.execute("PRAGMA busy_timeout = 30000")
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("PRAGMA foreign_keys = ON")
