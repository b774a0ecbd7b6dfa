"""A tenant's audit trail: writing changes into it, reading it, verifying it and expiring it."""

import hashlib
import json
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, func, select, tuple_, update

from cfaas_tenants.database import Database
from cfaas_tenants.errors import BrokenTrail
from cfaas_tenants.ids import new_id
from cfaas_tenants.schema import erasures, records, tenants
from cfaas_tenants.sealing import Keyring
from cfaas_tenants.trail import (
    ERASING,
    RECORD_BYTES,
    REFUSAL,
    STORED,
    Record,
    RecordHeader,
    Trail,
    following,
    link_of,
    opened_start,
    sealed_start,
    tombstone,
)

BATCH = 1_000
FETCH = 25
"""The payloads that a page reads at once. Stored effects may be large."""
PAGE_BYTES = 32 * 2**20
"""A page ends early once its payloads hold this much."""


@dataclass(frozen=True, slots=True)
class Actor:
    """Who acts through a tenant's handle: a key's or person's id, `operator` or `system`."""

    key_id: str = "system"
    trace_id: str = ""

    def header(self, tenant_id: str, kind: str, context_id: str) -> RecordHeader:
        """Of a record that is no answer, and so is free."""
        who = self.key_id, context_id, self.trace_id
        return RecordHeader(tenant_id, new_id("aud"), kind, *who, 0, 0, time.time())


@dataclass(frozen=True, slots=True)
class Verified:
    """`length` counts expired records too, so it never falls."""

    length: int
    kept: int
    erased: int
    head: str


class Audit:
    def __init__(self, database: Database, keyring: Keyring, tenant_id: str, actor: Actor) -> None:
        self._database, self._keyring, self._tenant_id = database, keyring, tenant_id
        self.actor = actor

    def trail(self, connection: Connection) -> Trail:
        return Trail(connection, self._keyring, self._tenant_id)

    def record(
        self, connection: Connection, kind: str, context_id: str | None, change: Mapping[str, Any]
    ) -> None:
        """Record a change, in the transaction that makes it under the tenant's lock."""
        trail = self.trail(connection)
        header = self.actor.header(self._tenant_id, kind, context_id or "")
        text = json.dumps(change, default=str).encode()
        trail.append(header, text, b"", trail.context_secret(header.context_id))
        trail.save()

    def length(self) -> int:
        """The position of the latest record."""
        with self._database.read() as connection:
            return self.trail(connection).length

    def page(
        self,
        after: str | None,
        limit: int,
        *,
        newest_first: bool = False,
        since: float | None = None,
        until: float | None = None,
        kinds: Collection[str] = (),
        key_ids: Collection[str] | None = None,
        through: int | None = None,
        **equal: str | None,
    ) -> tuple[list[Record], bool]:
        """Records whose header has the `equal` fields, and whether there are more.

        The whole trail comes in the chain's order. A search comes in its index's, which is that of
        time. The two differ only where a clock has stepped back, or replicas' clocks disagree.
        """
        tests = [records.c[name] == value for name, value in equal.items() if value is not None]
        tests += [records.c.kind.in_(list(kinds))] if kinds else []
        by_time = bool(tests) or (since, until, key_ids) != (None, None, None)
        order = [records.c.created_at, records.c.position] if by_time else [records.c.position]
        # The sum keeps a planner from walking the chain for this bound, in place of an index.
        tests += [] if through is None else [records.c.position + 0 <= through]
        own = select(*order).where(records.c.tenant_id == self._tenant_id)
        with self._database.read() as connection:
            cursor = connection.execute(own.where(records.c.id == after)).first() if after else None
            if after and not cursor and newest_first:
                return [], False  # It has expired, and so has all before it.
            tests += _bounds(order, since, until, tuple(cursor or ()), newest_first)
            sorting = [column.desc() if newest_first else column for column in order]
            searches = [own.where(*tests).order_by(*sorting).limit(limit + 1)]
            if key_ids is not None:  # No index is in order over several, so each is searched alone.
                searches = [searches[0].where(records.c.key_id == key_id) for key_id in key_ids]
            places = [tuple(row) for search in searches for row in connection.execute(search)]
            positions = [place[-1] for place in sorted(places, reverse=newest_first)]
            found, is_cut = self._opened(connection, positions[:limit])
        return found, is_cut or len(positions) > limit

    def verify(self) -> Verified:
        """Raises `BrokenTrail` at the first record that was changed, added, moved or removed."""
        with self._database.snapshot() as connection:
            trail = self.trail(connection)
            voided = self._voided(connection)
            waiting = select(erasures.c.id).filter_by(tenant_id=self._tenant_id)
            scrubbing = bool(connection.scalar(waiting.where(erasures.c.unscrubbed > 0)))
            first, state = self._start(trail)
            position, erased = first, 0
            for row, state in self._walk(trail):  # noqa: B007
                position = row.position
                erased += not _intact(trail, row, voided, scrubbing)
        if position < trail.length:
            raise BrokenTrail(f"Records {position + 1} to {trail.length} are missing.")
        if (position, state) != (trail.length, trail.head):
            raise BrokenTrail(f"The chain does not end at record {position}: some are missing.")
        return Verified(position, position - first, erased, link_of(state).hex())

    def expire(self, before: float) -> int:
        """Delete the oldest records, up to the first made at or after `before`.

        They are verified first, so that expiry never carries away the evidence of an edit.
        """
        count = 0
        while expired := self._expire_batch(before):
            count += expired
        return count

    def recount(self) -> None:
        """Bring the tenant's `audit_bytes` down to what expiry and erasure have left."""
        sizes = func.coalesce(func.length(records.c.payload), 0) + RECORD_BYTES
        own = tenants.c.id == self._tenant_id
        with self._database.snapshot() as connection:
            counted = connection.scalar(select(tenants.c.audit_bytes).where(own)) or 0
            held = connection.scalar(
                select(func.sum(sizes)).where(records.c.tenant_id == self._tenant_id)
            )
        if change := int(held or 0) - counted:
            with self._database.write() as connection:
                size = tenants.c.audit_bytes + change
                connection.execute(update(tenants).where(own).values(audit_bytes=size))

    def _opened(self, connection: Connection, positions: list[int]) -> tuple[list[Record], bool]:
        """Those records in that order, and whether `PAGE_BYTES` cut them short."""
        trail, room, found = self.trail(connection), PAGE_BYTES, list[Record]()
        for start in range(0, len(positions), FETCH):
            batch = positions[start : start + FETCH]
            query = STORED.where(records.c.position.in_(batch))
            rows = connection.execute(query, {"tenant": self._tenant_id}).all()
            for row in sorted(rows, key=lambda row: batch.index(row.position)):
                if room < 0:
                    return found, True
                found.append(trail.opened(row))
                room -= len(row.payload or b"")
        return found, False

    def _expire_batch(self, before: float) -> int:
        with self._database.write_for(self._tenant_id) as connection:
            trail, count = self.trail(connection), 0
            for row, state in self._walk(trail):
                if row.created_at >= before or count == BATCH:
                    break
                count, last = count + 1, (row.position, state)
            if count:
                own = delete(records).filter_by(tenant_id=self._tenant_id)
                connection.execute(own.where(records.c.position <= last[0]))
                start = {"trail_start": sealed_start(trail.key, *last)}
                connection.execute(update(tenants).filter_by(id=self._tenant_id).values(start))
        return count

    def _start(self, trail: Trail) -> tuple[int, bytes]:
        query = select(tenants.c.trail_start).filter_by(id=self._tenant_id)
        if start := opened_start(trail.key, trail.connection.execute(query).scalar_one()):
            return start
        raise BrokenTrail("The start of the chain was changed.")

    def _walk(self, trail: Trail) -> Iterator[tuple[Any, bytes]]:
        """Each kept row, checked against the one before it, with the chain's state after it."""
        position, state = self._start(trail)
        query = STORED.add_columns(records.c.digest, records.c.link)
        query = batch = query.order_by(records.c.position).limit(BATCH)
        while rows := trail.connection.execute(batch, {"tenant": self._tenant_id}).all():
            for row in rows:
                position += 1
                if row.position != position:
                    raise BrokenTrail(f"Record {position} is missing, or out of its place.")
                state = following(
                    trail.key, state, RecordHeader(*row[: len(RecordHeader._fields)]), row.digest
                )
                if link_of(state) != row.link:
                    raise BrokenTrail(f"Record {position} ({row.id}) was changed.")
                yield row, state
            batch = query.where(records.c.position > position)

    def _voided(self, connection: Connection) -> dict[str, int]:
        """For each context, the position of its last erasure. The walk vouches for these rows."""
        query = (
            select(records.c.context_id, func.max(records.c.position))
            .where(records.c.tenant_id == self._tenant_id, records.c.kind.in_(ERASING))
            .group_by(records.c.context_id)
        )
        last: dict[str, int] = {row[0]: row[1] for row in connection.execute(query)}
        return last | {"": max(last.values(), default=0)}


def _bounds(
    order: Sequence[ColumnElement[Any]],
    since: float | None,
    until: float | None,
    cursor: tuple[Any, ...],
    newest_first: bool,
) -> list[ColumnElement[bool]]:
    """One bound on each side, since a planner that is given two may start from the looser."""
    tests = []
    if cursor and newest_first and (until is None or cursor[0] <= until):
        tests.append(tuple_(*order) < cursor)
    elif until is not None:
        tests.append(records.c.created_at <= until)
    if cursor and not newest_first and (since is None or cursor[0] >= since):
        tests.append(tuple_(*order) > cursor)
    elif since is not None:
        tests.append(records.c.created_at >= since)
    return tests


def _intact(trail: Trail, row: Any, voided: dict[str, int], scrubbing: bool) -> bool:
    """False if the payload was properly erased or redacted. Any other fault is raised."""
    record = trail.opened(row)
    erasable = row.kind == REFUSAL or not record.header.under_tenant_key
    void = erasable and row.position < voided.get(row.context_id, 0)
    if row.payload == tombstone(trail.key, row.id) or (void and row.payload is None):
        return False
    # Until a scrub reaches it, an earlier redaction is under a key that has been replaced.
    if record.redacted or (void and scrubbing):
        return False
    if hashlib.sha256(row.payload or b"").digest() != row.digest:
        raise BrokenTrail(f"The contents of record {row.position} ({row.id}) were changed.")
    if record.request is None and not void:
        raise BrokenTrail(f"The key to record {row.position} ({row.id}) was changed or removed.")
    return not void
