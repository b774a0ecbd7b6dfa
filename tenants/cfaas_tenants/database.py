"""Connections and transactions, the same on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import (
    URL,
    ClauseElement,
    ColumnElement,
    Connection,
    Select,
    Table,
    create_engine,
    event,
    select,
)
from sqlalchemy.exc import InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from cfaas_tenants.errors import Missing, StoreUnavailable
from cfaas_tenants.schema import tenants

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Row = TypeVar("Row")
Query = Select[*tuple[Any, ...]]


class Database:
    """A pool of connections to a SQLite file, or to the database at a SQLAlchemy URL."""

    def __init__(self, location: Path | str) -> None:
        url = (
            URL.create("sqlite", database=str(location)) if isinstance(location, Path) else location
        )
        self._engine = create_engine(url, max_overflow=40, hide_parameters=True)
        self._sqlite = self._engine.dialect.name == "sqlite"
        if self._sqlite:
            event.listen(self._engine, "connect", _prepare_sqlite)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        driver = self._engine.dialect.loaded_dbapi
        raw = driver.OperationalError, driver.InterfaceError
        try:
            with self._engine.connect() as connection:
                try:
                    yield connection
                except raw:
                    connection.invalidate()  # SQLAlchemy saw nothing of a `Prepared` that failed.
                    raise
        except (OperationalError, InterfaceError, PoolTimeout, *raw) as error:
            raise StoreUnavailable(
                f"The database failed: {getattr(error, 'orig', error)}"
            ) from error

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction. SQLite locks the whole file; elsewhere the caller locks its rows."""
        with self.read() as connection, connection.begin():
            if self._sqlite:
                connection.connection.cursor().execute("BEGIN IMMEDIATE")
            yield connection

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

    def migrate(self) -> None:
        # Only the process that starts the service pays for importing Alembic.
        from cfaas_tenants.migrations import upgrade

        with self.write() as connection:
            upgrade(connection)

    def close(self) -> None:
        self._engine.dispose()


class Prepared:
    """A statement of the hot path, compiled once and run on the driver's own cursor.

    That skips SQLAlchemy's type conversions, so it suits only text, numbers and bytes.
    """

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._compiled: dict[str, tuple[str, list[str] | None]] = {}

    def first(self, connection: Connection, **values: Any) -> Any:
        sql, (parameters,) = self._bound(connection, [values])
        with closing(connection.connection.cursor()) as cursor:
            cursor.execute(sql, parameters)
            return cursor.fetchone()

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


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # `write` begins its own transactions.
    connection.execute("PRAGMA busy_timeout = 30000")
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA foreign_keys = ON")
