"""A context's alerts, in the order in which they were committed."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select

from cfaas_tenants.anchors import Anchors, MemoryChange, Rider
from cfaas_tenants.database import Database, select_as
from cfaas_tenants.errors import Stale
from cfaas_tenants.ids import id_after
from cfaas_tenants.schema import alerts, contexts
from cfaas_tenants.versions import Context

KEPT_ALERTS = 10_000
"""For each context. Older ones are forgotten, and their anchors stay."""

Body = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class StoredAlert:
    id: str
    anchor_id: str | None
    body: Body
    raised_at: float


class Alerts:
    """One tenant's."""

    def __init__(self, database: Database, anchors: Anchors, tenant_id: str) -> None:
        self._database, self._anchors, self._tenant_id = database, anchors, tenant_id

    def page(
        self, context_id: str, after: str | None, before: str | None, limit: int, newest: bool
    ) -> list[StoredAlert]:
        query = select_as(StoredAlert, alerts).where(alerts.c.id > (after or ""))
        query = query.filter_by(tenant_id=self._tenant_id, context_id=context_id)
        query = query.where(alerts.c.id < before) if before else query
        order = alerts.c.id.desc() if newest else alerts.c.id
        return self._database.rows(StoredAlert, query.order_by(order).limit(limit))

    def clearing(self, context_id: str) -> Rider:
        """Deletes all of the context's, in another change's transaction."""

        def run(connection: Connection) -> None:
            connection.execute(
                delete(alerts).filter_by(tenant_id=self._tenant_id, context_id=context_id)
            )

        return run

    def add(self, context: Context, bodies: Sequence[Body], memory: MemoryChange) -> None:
        """With the change that they tell of. `Stale` if another change has come first."""
        unchanged = select(contexts.c.id).filter_by(
            id=context.id, revision=context.revision, memory_version=context.memory_version
        )
        with self._database.write_for(self._tenant_id) as connection:
            if not connection.scalar(unchanged):
                raise Stale
            self.write(connection, context.id, bodies, memory)

    def write(
        self,
        connection: Connection,
        context_id: str,
        bodies: Sequence[Body],
        memory: MemoryChange | None = None,
    ) -> list[StoredAlert]:
        """In a transaction that holds the tenant's lock."""
        if memory:
            self._anchors.apply(connection, context_id, memory)
        if not bodies:
            return []
        owners, written = {"tenant_id": self._tenant_id, "context_id": context_id}, []
        last = connection.scalar(select(func.max(alerts.c.id)).filter_by(**owners))
        for body in bodies:
            last = id_after("alr", last)
            written.append(StoredAlert(last, body.get("anchor"), body, time.time()))
        connection.execute(insert(alerts).values(owners), list(map(asdict, written)))
        newest = select(alerts.c.id).filter_by(**owners).order_by(alerts.c.id.desc())
        old = alerts.c.id <= newest.offset(KEPT_ALERTS).limit(1).scalar_subquery()
        connection.execute(delete(alerts).filter_by(**owners).where(old))
        return written
