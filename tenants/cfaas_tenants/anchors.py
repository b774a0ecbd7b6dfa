"""A context's memory: every revision of each anchor, and a few named notes."""

import json
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, func, insert, or_, select, update

from cfaas_tenants.audit import Audit
from cfaas_tenants.database import Database, Query, page, select_as
from cfaas_tenants.erasures import Erasure, Erasures
from cfaas_tenants.errors import Missing, Overtaken
from cfaas_tenants.jobs import enqueue
from cfaas_tenants.schema import alerts, contexts, memory_notes
from cfaas_tenants.schema import anchor_revisions as revisions
from cfaas_tenants.scrubbing import Instructions

_CURRENT = revisions.c.replaced_at.is_(None)

Rider = Callable[[Connection], None]
"""Work that is done inside another write's transaction."""


@dataclass(frozen=True, slots=True)
class Revision:
    """An anchor as JSON, known from `recorded_at` until `replaced_at`."""

    id: str
    revision: int
    body: str
    recorded_at: float = 0
    replaced_at: float | None = None


@dataclass(frozen=True, slots=True)
class MemoryChange:
    kind: str
    account: Mapping[str, Any] = field(default_factory=dict)
    """The audit record's kind, and what it says. Notes alone leave no record."""
    written: Sequence[Revision] = ()
    """Each is its anchor's first revision or follows the current one, or else is `Overtaken`."""
    notes: Mapping[str, Any] = field(default_factory=dict)
    """Notes to set. None removes one."""

    def __bool__(self) -> bool:
        return bool(self.written or self.notes)


class Anchors:
    """One tenant's anchors."""

    def __init__(
        self, database: Database, audit: Audit, erasures: Erasures, tenant_id: str
    ) -> None:
        self._database, self._tenant_id = database, tenant_id
        self._audit, self._erasures = audit, erasures

    def current(self, context_id: str, ids: Collection[str] | None = None) -> list[Revision]:
        query = self._own(context_id).where(_CURRENT).order_by(revisions.c.id)
        if ids is not None:
            query = query.where(revisions.c.id.in_(ids))
        return self._database.rows(Revision, query)

    def count(self, context_id: str) -> int:
        query = select(func.count()).select_from(self._own(context_id).where(_CURRENT).subquery())
        with self._database.read() as connection:
            return connection.execute(query).scalar_one()

    def page(
        self, context_id: str, as_of: float | None, after: str | None, limit: int
    ) -> list[Revision]:
        known: ColumnElement[bool] = _CURRENT
        if as_of is not None:
            known = (revisions.c.recorded_at <= as_of) & or_(known, revisions.c.replaced_at > as_of)
        query = page(self._own(context_id).where(known), revisions.c.id, after, limit)
        return self._database.rows(Revision, query)

    def history(self, context_id: str, anchor_id: str) -> list[Revision]:
        query = self._own(context_id).filter_by(id=anchor_id).order_by(revisions.c.revision)
        return self._database.rows(Revision, query)

    def notes(self, context_id: str) -> dict[str, Any]:
        query = select(memory_notes.c.name, memory_notes.c.body).filter_by(
            tenant_id=self._tenant_id, context_id=context_id
        )
        with self._database.read() as connection:
            return {row.name: row.body for row in connection.execute(query)}

    def write(
        self,
        context_id: str,
        change: MemoryChange,
        *,
        refit: bool = False,
        traceparent: str | None = None,
    ) -> str | None:
        """Apply `change` as the next memory version. Returns the fit job's id, if there is one."""
        with self._database.write_for(self._tenant_id) as connection:
            self.apply(connection, context_id, change)
            return enqueue(connection, self._tenant_id, context_id, traceparent) if refit else None

    def apply(self, connection: Connection, context_id: str, change: MemoryChange) -> None:
        """`write`, in a transaction that holds the tenant's lock."""
        owners = self._advance(connection, context_id)
        _add_revisions(connection, owners, change.written)
        _set_notes(connection, owners, change.notes)
        if change.written:
            self._audit.record(connection, change.kind, context_id, change.account)

    def erase(
        self,
        context_id: str,
        anchor: Revision,
        mentions: Sequence[str],
        notes: Mapping[str, Any],
        *,
        refit: bool,
        traceparent: str | None = None,
        also: Rider | None = None,
    ) -> Erasure:
        """Remove its every revision, and begin to take `mentions` of it out of the records."""
        with self._database.write_for(self._tenant_id) as connection:
            owners = self._advance(connection, context_id)
            own = delete(revisions).filter_by(id=anchor.id, **owners)
            erased = connection.scalars(own.returning(revisions.c.revision))
            if max(erased, default=0) != anchor.revision:
                raise Overtaken
            connection.execute(delete(alerts).filter_by(anchor_id=anchor.id, **owners))
            _set_notes(connection, owners, notes)
            job = enqueue(connection, self._tenant_id, context_id, traceparent) if refit else None
            if also:
                also(connection)
            instructions = Instructions(json.dumps(mentions), [])
            erasure = self._erasures.begin(
                connection, "mentions", instructions, anchor.id, context_id=context_id, job_id=job
            )
            self._audit.record(connection, "anchor.deleted", context_id, {"erasure": erasure.id})
            return erasure

    def rewriting(
        self,
        context_id: str,
        rewrite: Callable[[list[Revision]], list[Revision]],
        notes: Mapping[str, Any],
    ) -> Rider:
        """Puts what `rewrite` makes of every revision in their place, and keeps no history."""

        def run(connection: Connection) -> None:
            owners = self._advance(connection, context_id)
            query = self._own(context_id).order_by(revisions.c.id, revisions.c.revision)
            kept = rewrite([Revision(*row) for row in connection.execute(query)])
            connection.execute(delete(revisions).filter_by(**owners))
            if kept:
                connection.execute(insert(revisions).values(owners), list(map(asdict, kept)))
            _set_notes(connection, owners, notes)

        return run

    def _own(self, context_id: str) -> Query:
        query = select_as(Revision, revisions)
        return query.filter_by(tenant_id=self._tenant_id, context_id=context_id)

    def _advance(self, connection: Connection, context_id: str) -> dict[str, str]:
        """Move on to the next memory version, and give the columns that own its rows."""
        own = update(contexts).filter_by(tenant_id=self._tenant_id, id=context_id)
        advance = own.values(memory_version=contexts.c.memory_version + 1)
        if not connection.execute(advance).rowcount:
            raise Missing("The context no longer exists.")
        return {"tenant_id": self._tenant_id, "context_id": context_id}


def _set_notes(connection: Connection, owners: dict[str, str], notes: Mapping[str, Any]) -> None:
    for name, body in notes.items():
        connection.execute(delete(memory_notes).filter_by(name=name, **owners))
        if body is not None:
            connection.execute(insert(memory_notes).values(name=name, body=body, **owners))


def _add_revisions(
    connection: Connection, owners: dict[str, str], written: Sequence[Revision]
) -> None:
    # Whole microseconds, so that a time read from a reply finds its revision again.
    now = round(time.time(), 6)
    for one in written:
        earlier = update(revisions).filter_by(id=one.id, revision=one.revision - 1, **owners)
        if one.revision > 1 and not (
            connection.execute(earlier.where(_CURRENT).values(replaced_at=now)).rowcount
        ):
            raise Overtaken
    if written:
        rows = [{"id": one.id, "revision": one.revision, "body": one.body} for one in written]
        connection.execute(insert(revisions).values(recorded_at=now, **owners), rows)
