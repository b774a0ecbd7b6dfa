"""Streamed rows. Each batch is a segment, numbered by the data version that it made.

A table and a model each record the last segment that they hold. A segment is deleted once the
answering model has been fitted on it.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select, update

from cfaas_tenants.account import Account, Debit
from cfaas_tenants.alerts import Alerts, Body, StoredAlert
from cfaas_tenants.anchors import MemoryChange
from cfaas_tenants.contexts import require_room
from cfaas_tenants.database import Database, select_as
from cfaas_tenants.errors import QuotaExceeded, Stale
from cfaas_tenants.jobs import enqueue
from cfaas_tenants.schema import (
    contexts,
    model_versions,
    previous_versions,
    segments,
    table_versions,
)
from cfaas_tenants.sealing import Keyring
from cfaas_tenants.shelf import Shelf
from cfaas_tenants.trail import Record
from cfaas_tenants.versions import Context, Model, NewTable


@dataclass(frozen=True, slots=True)
class Segment:
    version: int
    data: bytes


@dataclass(frozen=True, slots=True)
class Backlog:
    """The segments that the stored table does not hold yet."""

    segments: int
    rows: int
    since: float


@dataclass(frozen=True, slots=True)
class Arrival:
    """A batch of rows, with what was seen in them."""

    table: NewTable
    alerts: Sequence[Body]
    memory: MemoryChange
    max_rows: float
    max_bytes: float


class Streams:
    """One tenant's."""

    def __init__(
        self, database: Database, keyring: Keyring, shelf: Shelf, alerts: Alerts, tenant_id: str
    ) -> None:
        self._database, self._keyring, self._shelf = database, keyring, shelf
        self._alerts, self._tenant_id = alerts, tenant_id

    def append(
        self,
        arrival: Arrival,
        debit: Debit,
        record_id: str,
        reply: Callable[[list[StoredAlert]], bytes],
    ) -> Record:
        """The rows, their alerts and their charge reach the disk together, or none does.

        `Stale` unless they follow the debit's context. A retry gets its first record.
        """
        context, (data, rows) = debit.context, arrival.table
        version, owners = context.data_version + 1, {"context_id": context.id}
        advance = update(contexts).values(data_version=version)
        advance = advance.filter_by(id=context.id, revision=context.revision)
        with self._database.write() as connection:
            account = Account(connection, self._keyring, self._tenant_id, lock=True)
            if isinstance(earlier := account.admit(debit), Record):
                return earlier
            if not connection.execute(advance.filter_by(data_version=version - 1)).rowcount:
                raise Stale
            sizes = {"rows": rows, "size": len(data), "created_at": time.time()}
            connection.execute(
                insert(segments).values(
                    tenant_id=self._tenant_id, version=version, data=data, **owners, **sizes
                )
            )
            self._require_room(connection, context.id, arrival)
            # Going back to an earlier table would now lose rows that were acknowledged.
            connection.execute(delete(previous_versions).filter_by(part="table", **owners))
            # Its own record comes first, since the change to memory extends the same trail.
            alerts = self._alerts.write(connection, context.id, arrival.alerts)
            record = account.charge(debit, record_id, reply(alerts))
            account.save()
            self._alerts.write(connection, context.id, (), arrival.memory)
            return record

    def segments(self, context: Context, after: int) -> list[Segment]:
        """Up to the context's data version."""
        query = select_as(Segment, segments).order_by(segments.c.version)
        query = query.filter_by(tenant_id=self._tenant_id, context_id=context.id)
        wanted = segments.c.version.between(after + 1, context.data_version)
        return self._database.rows(Segment, query.where(wanted))

    def backlog(self, context: Context, until: int | None = None) -> Backlog:
        """Up to the data version `until`, or else the context's."""
        if not (last := context.data_version if until is None else until):
            return Backlog(0, 0, 0)
        with self._database.read() as connection:
            return self._backlog(connection, context.id, last)

    def advance(self, model: Model, extended: Model) -> None:
        """Let the same version answer with more rows. `Stale` if it no longer answers."""
        answering = select(contexts.c.model_version).filter_by(id=model.context_id)
        own = update(model_versions).filter_by(
            tenant_id=self._tenant_id,
            context_id=model.context_id,
            version=answering.scalar_subquery(),
            object=model.object,
            format=model.format,
        )
        change = {name: getattr(extended, name) for name in ("object", "size", "data_version")}
        with self._database.write_for(self._tenant_id) as connection:
            if not connection.execute(own.values(change)).rowcount:
                raise Stale
        self._shelf.delete(model.object)

    def queue_fit(self, context: Context) -> None:
        own = select(contexts.c.id).filter_by(tenant_id=self._tenant_id, id=context.id)
        with self._database.write_for(self._tenant_id) as connection:
            if connection.scalar(own):
                enqueue(connection, self._tenant_id, context.id, None)

    def _backlog(self, connection: Connection, context_id: str, last: int | None = None) -> Backlog:
        held = _current(table_versions.c.data_version, context_id).scalar_subquery()
        sums = func.count(), func.sum(segments.c.rows), func.min(segments.c.created_at)
        query = select(*sums).where(segments.c.tenant_id == self._tenant_id)
        query = query.where(segments.c.context_id == context_id, segments.c.version > held)
        query = query if last is None else query.where(segments.c.version <= last)
        count, rows, since = connection.execute(query).one()
        return Backlog(count, int(rows or 0), since or 0)

    def _require_room(self, connection: Connection, context_id: str, arrival: Arrival) -> None:
        """A row that replaces another counts too, until the next compaction."""
        rows = connection.execute(_current(table_versions.c.rows, context_id)).scalar_one()
        if (rows := rows + self._backlog(connection, context_id).rows) > arrival.max_rows:
            raise QuotaExceeded(
                "The table would have {rows:,} rows; the plan allows {quota:,}. Replace it with a"
                " shorter one, or ask for a higher 'max_rows'.",
                {"rows": rows, "quota": arrival.max_rows},
            )
        require_room(connection, self._tenant_id, arrival.max_bytes)


def _current(column: ColumnElement[int], context_id: str) -> Select[int]:
    """Of the context's current table."""
    current = select(contexts.c.table_version).filter_by(id=context_id).scalar_subquery()
    return select(column).where(
        table_versions.c.context_id == context_id, table_versions.c.version == current
    )
