"""Erasures. One transaction makes the data unreachable; `finish` then removes what is left of it.

Each step of `finish` can be repeated, so any replica may take up an erasure after a crash.
"""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, insert, update

from cfaas_tenants.audit import BATCH, Audit
from cfaas_tenants.database import Database, Query, page, select_as
from cfaas_tenants.errors import Missing
from cfaas_tenants.ids import new_id
from cfaas_tenants.schema import erasures, records
from cfaas_tenants.shelf import Shelf
from cfaas_tenants.trail import ERASING, REFUSAL, STORED, Trail, tombstone


@dataclass(frozen=True, slots=True)
class Erasure:
    """A receipt. It outlives its tenant, and holds nothing of what was erased."""

    id: str
    tenant_id: str
    scope: str
    """`rows`, `context`, `tenant`, or `mentions` of something that was deleted."""
    key_id: str
    requested_at: float
    context_id: str | None = None
    job_id: str | None = None
    rows: int | None = None
    records: int = 0
    """Audit records whose contents, stored answers among them, were erased."""
    purge: str | None = None
    """What was done about the database's free pages and log."""
    finished_at: float | None = None


UNFINISHED = select_as(Erasure, erasures).where(erasures.c.finished_at.is_(None))


class Erasures:
    """One tenant's erasures."""

    def __init__(self, database: Database, shelf: Shelf, audit: Audit, tenant_id: str) -> None:
        self._database, self._shelf, self._audit = database, shelf, audit
        self._tenant_id = tenant_id

    def get(self, erasure_id: str) -> Erasure:
        for erasure in self._database.rows(Erasure, self._own.filter_by(id=erasure_id)):
            return erasure
        raise Missing(f"There is no erasure '{erasure_id}'.")

    def page(self, after: str | None, limit: int) -> list[Erasure]:
        return self._database.rows(Erasure, page(self._own, erasures.c.id, after, limit))

    def unfinished(self, context_id: str) -> list[Erasure]:
        query = UNFINISHED.filter_by(tenant_id=self._tenant_id, context_id=context_id)
        return self._database.rows(Erasure, query)

    def begin(self, connection: Connection, scope: str, **facts: Any) -> Erasure:
        """Call it in the transaction that withdraws the data, under the tenant's lock."""
        erasure = Erasure(
            new_id("era"), self._tenant_id, scope, self._audit.actor.key_id, time.time(), **facts
        )
        unscrubbed = 0 if scope == "tenant" else self._audit.trail(connection).length
        connection.execute(insert(erasures).values(**asdict(erasure), unscrubbed=unscrubbed))
        return erasure

    def forget(self, connection: Connection, context_id: str, texts: Sequence[str]) -> Erasure:
        """Begin to erase those of a context's records so far that hold any of `texts`."""
        erasure = self.begin(connection, "mentions", context_id=context_id)
        sealed = self._audit.trail(connection).key.seal(json.dumps(texts).encode(), erasure.id)
        connection.execute(update(erasures).filter_by(id=erasure.id).values(mentions=sealed))
        return erasure

    def finish(self, erasure: Erasure) -> Erasure:
        """It comes back unfinished if a long read, such as a backup, still sees the old pages."""
        while self._scrub_batch(erasure):
            pass
        self._shelf.sweep(erasure.context_id)
        if purge := self._database.purge():
            with self._database.write() as connection:
                finish = update(erasures).filter_by(id=erasure.id, finished_at=None)
                connection.execute(finish.values(purge=purge, finished_at=time.time()))
        return self.get(erasure.id)

    @property
    def _own(self) -> Query:
        return select_as(Erasure, erasures).filter_by(tenant_id=self._tenant_id)

    def _scrub_batch(self, erasure: Erasure) -> bool:
        """Work back through the trail, a short lock at a time. False once nothing is left."""
        own = erasures.c.tenant_id == self._tenant_id, erasures.c.id == erasure.id
        try:
            with self._database.write_for(self._tenant_id) as connection:
                row = connection.execute(erasures.select().where(*own)).one()
                start = max(row.unscrubbed - BATCH, 0)
                count = self._scrub(self._audit.trail(connection), row, start)
                progress = {"unscrubbed": start, "records": row.records + count}
                progress["mentions"] = row.mentions if start else None
                connection.execute(update(erasures).where(*own).values(progress))
        except Missing:
            return False  # The tenant is gone, and its records with it.
        return start > 0

    def _scrub(self, trail: Trail, erasure: Any, start: int) -> int:
        of_context = (records.c.context_id == erasure.context_id) & records.c.kind.not_in(ERASING)
        # A refusal whose context could not be told may quote anything.
        stray = (records.c.context_id == "") & (records.c.kind == REFUSAL)
        batch = (
            records.c.position.between(start + 1, erasure.unscrubbed)
            & (of_context | stray)
            & records.c.payload.is_not(None)
        )
        scrub = update(records).filter_by(tenant_id=self._tenant_id).values(retry_tag=None)
        if erasure.scope != "mentions":
            return trail.connection.execute(scrub.where(batch).values(payload=None)).rowcount
        texts = json.loads(trail.key.open(erasure.mentions or b"", erasure.id) or "[]")
        rows = trail.connection.execute(STORED.where(batch), {"tenant": self._tenant_id}).all()
        found = [
            {"at": record.position, "stone": tombstone(trail.key, record.id)}
            for record in map(trail.opened, rows)
            if _mentions((record.request or b"") + (record.reply or b""), texts)
        ]
        if found:
            one = scrub.filter_by(position=bindparam("at")).values(payload=bindparam("stone"))
            trail.connection.execute(one, found)
        return len(found)


def _mentions(payload: bytes, texts: list[str]) -> bool:
    """In any letter case, and whether or not the JSON escapes it."""
    folded = payload.decode(errors="replace").casefold()
    return any(
        json.dumps(text, ensure_ascii=escaped)[1:-1].casefold() in folded
        for text in texts
        for escaped in (True, False)
    )
