"""Erasures. One transaction makes the data unreachable; `finish` then removes what is left of it.

Each step of `finish` can be repeated, so any replica may take up an erasure after a crash.
"""

import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, insert, select, update

from cfaas_tenants.audit import Audit
from cfaas_tenants.database import Database, Query, page, select_as
from cfaas_tenants.errors import Missing, Obstructed
from cfaas_tenants.ids import new_id
from cfaas_tenants.leases import Leases
from cfaas_tenants.schema import erasures
from cfaas_tenants.scrubbing import Instructions, Redactor, scrub
from cfaas_tenants.shelf import Shelf

PATIENCE_SECONDS = 2.0
"""How long `finish` waits for a purge. A backup can hold one off for hours."""
PURGE_SHARE = 0.05
"""Of the time, the most that purges take. Erasures that arrive in between share the next one."""
PURGE_LEASE_SECONDS = 10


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
    """Audit records that were redacted or emptied, stored answers among them."""
    purge: str | None = None
    """What was done about the database's free pages and log."""
    obstacle: str | None = None
    """Why that cannot be done yet."""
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
        raise Missing("There is no erasure '{erasure_id}'.", {"erasure_id": erasure_id})

    def page(self, after: str | None, limit: int) -> list[Erasure]:
        return self._database.rows(Erasure, page(self._own, erasures.c.id, after, limit))

    def unfinished(self, context_id: str) -> list[Erasure]:
        query = UNFINISHED.filter_by(tenant_id=self._tenant_id, context_id=context_id)
        return self._database.rows(Erasure, query)

    def begin(
        self,
        connection: Connection,
        scope: str,
        instructions: Instructions | None = None,
        fingerprint: Any = None,
        **facts: Any,
    ) -> Erasure:
        """Call it in the transaction that withdraws the data, under the tenant's lock.

        By the `fingerprint`, a restore finds the same things in a backup.
        """
        erasure = self._new(scope, **facts)
        kept: dict[str, Any] = {"unscrubbed": 0}
        if scope != "tenant":
            trail = self._audit.trail(connection)
            kept = {
                "unscrubbed": trail.length,
                "mentions": instructions and instructions.sealed(trail, erasure.id),
                "fingerprint": self._sealed(connection, erasure, fingerprint),
            }
        connection.execute(insert(erasures).values(**asdict(erasure), **kept))
        return erasure

    def found_nothing(self, context_id: str, fingerprint: Any) -> Erasure:
        """The receipt of an erasure that matched no row. A backup may still have some."""
        erasure = self._new("rows", context_id=context_id, rows=0, finished_at=time.time())
        with self._database.write_for(self._tenant_id) as connection:
            sealed = self._sealed(connection, erasure, fingerprint)
            connection.execute(
                insert(erasures).values(**asdict(erasure), unscrubbed=0, fingerprint=sealed)
            )
            self._audit.record(connection, "rows.unmatched", context_id, {"erasure": erasure.id})
        return erasure

    def fingerprint(self, erasure: Erasure) -> Any:
        """None if it has none."""
        with self._database.read() as connection:
            sealed = connection.scalar(select(erasures.c.fingerprint).filter_by(id=erasure.id))
            plain = sealed and self._audit.trail(connection).key.open(sealed, erasure.id)
        return json.loads(plain) if plain else None

    def finish(self, erasure: Erasure, redactor: Redactor) -> Erasure:
        """It comes back unfinished, with its `obstacle`, if the database still holds the data."""
        with suppress(Missing):  # The tenant is gone, and its records with it.
            started = time.monotonic()
            for _ in scrub(self._database, self._audit, self._tenant_id, redactor):
                time.sleep(time.monotonic() - started)  # Half of the time is left to answers.
                started = time.monotonic()
        self._shelf.sweep(erasure.context_id)
        with self._database.write() as connection:
            swept = update(erasures).filter_by(id=erasure.id, swept_at=None)
            connection.execute(swept.values(swept_at=time.time(), mentions=None))
        patience = time.monotonic() + PATIENCE_SECONDS
        while not (erasure := self.get(erasure.id)).finished_at and time.monotonic() < patience:
            if not _purge(self._database):
                time.sleep(0.05)
        return erasure

    @property
    def _own(self) -> Query:
        return select_as(Erasure, erasures).filter_by(tenant_id=self._tenant_id)

    def _sealed(self, connection: Connection, erasure: Erasure, fingerprint: Any) -> bytes:
        return self._audit.trail(connection).key.seal(json.dumps(fingerprint).encode(), erasure.id)

    def _new(self, scope: str, **facts: Any) -> Erasure:
        asker = self._audit.actor.key_id
        return Erasure(new_id("era"), self._tenant_id, scope, asker, time.time(), **facts)


def _purge(database: Database) -> bool:
    """Finish every erasure that lacks only this. False if it could not be done now."""
    leases, holder, started = Leases(database), new_id("run"), time.monotonic()
    if not leases.hold("purge", holder, PURGE_LEASE_SECONDS):
        return False
    due = database.rows(Erasure, UNFINISHED.where(erasures.c.swept_at.is_not(None)))
    mark = update(erasures).where(erasures.c.id.in_([erasure.id for erasure in due]))
    try:
        mark = mark.values(purge=database.purge(), obstacle=None, finished_at=time.time())
        purged = True
    except Obstructed as obstacle:
        # PostgreSQL dates an erasure by its row, so that is not written again needlessly.
        cause, purged = str(obstacle), False
        mark = mark.where(erasures.c.obstacle.is_distinct_from(cause)).values(obstacle=cause)
    with database.write() as connection:
        connection.execute(mark)
    leases.hold("purge", holder, (time.monotonic() - started) * (1 / PURGE_SHARE - 1))
    return purged
