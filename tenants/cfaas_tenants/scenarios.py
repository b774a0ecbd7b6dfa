"""Saved scenarios. Their text and results are sealed under their context's key, as records are.

A result is a copy of a record's reply, because a pinned one must outlive the record's expiry.
"""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from cfaas_tenants.alerts import Alerts, Body
from cfaas_tenants.anchors import Rider
from cfaas_tenants.audit import PAGE_BYTES, Audit
from cfaas_tenants.database import Database, Query, page
from cfaas_tenants.errors import Missing, QuotaExceeded, Stale, StoreUnavailable
from cfaas_tenants.ids import new_id
from cfaas_tenants.schema import contexts, records, scenarios
from cfaas_tenants.sealing import Cipher
from cfaas_tenants.trail import ROWS_ERASED

_ERASURES = (ROWS_ERASED, "anchor.deleted")
_WITH_SECRET = select(scenarios, contexts.c.secret).join_from(scenarios, contexts)


class Snapshot(NamedTuple):
    """A result, with the place and time of its record in the audit trail."""

    reply: bytes
    privacy: dict[str, Any] | None
    """The spec's rule when it was worked out."""
    position: int
    at: float


class NewResult(NamedTuple):
    answer_id: str
    reply: bytes
    privacy: dict[str, Any] | None
    shows_rows: bool


class Definition(NamedTuple):
    name: str
    note: str | None
    request: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Scenario:
    id: str
    tenant_id: str
    context_id: str
    key_id: str
    """The key that saved it."""
    first_answer_id: str
    kind: str
    language: str
    """Of the request that saved it, for runs that no request asks for."""
    watch: bool
    shows_rows: bool
    revision: int
    created_at: float
    updated_at: float
    definition: Definition
    pinned: Snapshot | None
    latest: Snapshot | None
    """None, like `pinned`, from an erasure of rows until the next run."""


_PLAIN = [
    its.name for its in fields(Scenario) if its.name not in ("definition", "pinned", "latest")
]


class Scenarios:
    """One tenant's scenarios."""

    def __init__(self, database: Database, audit: Audit, alerts: Alerts, tenant_id: str) -> None:
        self._alerts = alerts
        self._database, self._audit, self._tenant_id = database, audit, tenant_id

    def get(self, context_id: str, scenario_id: str) -> Scenario:
        with self._database.read() as connection:
            return self._get(connection, context_id, scenario_id)

    def page(
        self, context_id: str, after: str | None, limit: int, *, with_rows: bool = True
    ) -> tuple[list[Scenario], bool]:
        """Oldest first, and whether there are more. A page of large results ends early."""
        query = self._own(context_id)
        query = query if with_rows else query.where(scenarios.c.shows_rows.is_(False))
        sizes = page(query, scenarios.c.id, after, limit + 1)
        with self._database.snapshot() as connection:
            listed = connection.execute(sizes.with_only_columns(*scenarios.c["id", "size"])).all()
            ids, room = [], PAGE_BYTES
            for row in listed[:limit]:
                if room >= 0:
                    ids.append(row.id)
                    room -= row.size
            wanted = query.where(scenarios.c.id.in_(ids)).order_by(scenarios.c.id)
            return self._read(connection, wanted), len(listed) > len(ids)

    def watched(self, context_id: str) -> list[Scenario]:
        query = self._own(context_id).where(scenarios.c.watch).order_by(scenarios.c.id)
        with self._database.read() as connection:
            return self._read(connection, query)

    def require_room(self, max_count: int, max_bytes: int) -> None:
        """Call it before the charge. The last one that is let in may take the bytes past."""
        with self._database.read() as connection:
            self._require_room(connection, max_count, max_bytes)

    def add(
        self,
        context_id: str,
        definition: Definition,
        result: NewResult,
        *,
        kind: str,
        language: str,
        watch: bool,
        quota: tuple[int, int],
    ) -> Scenario:
        """An answer is saved once, so a retry gets the scenario of its first try."""
        with self._database.write_for(self._tenant_id) as connection:
            tried = self._own(context_id).where(scenarios.c.first_answer_id == result.answer_id)
            for earlier in self._read(connection, tried):
                return earlier
            self._require_room(connection, *quota)
            cipher = self._cipher(connection, context_id)
            snapshot, now = self._snapshot(connection, result), time.time()
            self._require_unerased(connection, context_id, snapshot)
            scenario = Scenario(
                id=new_id("scn"),
                tenant_id=self._tenant_id,
                context_id=context_id,
                key_id=self._audit.actor.key_id,
                first_answer_id=result.answer_id,
                kind=kind,
                language=language,
                watch=watch,
                shows_rows=result.shows_rows,
                revision=1,
                created_at=now,
                updated_at=now,
                definition=definition,
                pinned=snapshot,
                latest=snapshot,
            )
            connection.execute(insert(scenarios).values(_sealed(scenario, cipher)))
            self._record(connection, "saved", scenario, answer=result.answer_id, watch=watch)
            return scenario

    def refresh(
        self,
        context_id: str,
        scenario_id: str,
        result: NewResult,
        told: Callable[[Scenario, Scenario], list[Body]],
        *,
        pin: bool,
    ) -> Scenario:
        """A result never replaces one that was recorded later.

        `told` gives the alerts to raise with it, from the scenario before and after.
        """
        with self._database.write_for(self._tenant_id) as connection:
            before = self._get(connection, context_id, scenario_id)
            new = self._snapshot(connection, result)
            latest = _later(before.latest, new)
            pinned = _later(before.pinned, new) if pin else before.pinned or latest
            if (pinned, latest) == (before.pinned, before.latest):
                return before
            self._require_unerased(connection, context_id, new)
            shows_rows = before.shows_rows or result.shows_rows
            after = replace(before, pinned=pinned, latest=latest, shows_rows=shows_rows)
            action = "pinned" if pinned is new else "run"
            self._record(connection, action, before, answer=result.answer_id)
            self._alerts.write(connection, context_id, told(before, after))
            return self._write(connection, after, self._cipher(connection, context_id))

    def change(self, scenario: Scenario, definition: Definition, watch: bool) -> Scenario:
        """`Stale` if it has changed since `scenario` was read."""
        with self._database.write_for(self._tenant_id) as connection:
            cipher = self._cipher(connection, scenario.context_id)
            after = self._write(
                connection, replace(scenario, definition=definition, watch=watch), cipher
            )
            parts = zip(Definition._fields, scenario.definition, definition, strict=True)
            edited = [name for name, old, new in parts if old != new]
            self._record(connection, "changed", scenario, edited=edited, watch=watch)
            return after

    def delete(self, scenario: Scenario) -> None:
        with self._database.write_for(self._tenant_id) as connection:
            if not connection.execute(delete(scenarios).filter_by(**self._row(scenario))).rowcount:
                raise Stale
            self._record(connection, "deleted", scenario)

    def record_report(self, context_id: str, account: dict[str, Any]) -> None:
        with self._database.write_for(self._tenant_id) as connection:
            self._audit.record(connection, "report.made", context_id, account)

    def rewriting(self, context_id: str, rewrite: Callable[[Scenario], Scenario | None]) -> Rider:
        """For an erasure: puts what `rewrite` makes of each in its place, under the key in force.

        They are rewritten now, so that the lock is held only for those that change in between.
        """
        with self._database.snapshot() as connection:
            old = self._cipher(connection, context_id)
            found = self._read(connection, self._own(context_id))
        ready = {(one.id, one.revision): rewrite(one) for one in found}

        def run(connection: Connection) -> None:
            new = self._cipher(connection, context_id)
            for row in connection.execute(self._own(context_id)).all():
                scenario, version = _opened(row, new, old), (row.id, row.revision)
                kept = ready[version] if version in ready else rewrite(scenario)
                if kept is None:
                    connection.execute(delete(scenarios).filter_by(**self._row(scenario)))
                elif kept != scenario or not new.open(row.definition, f"definition {row.id}"):
                    self._write(connection, kept, new)

        return run

    def _own(self, context_id: str) -> Query:
        own = scenarios.c.tenant_id == self._tenant_id, scenarios.c.context_id == context_id
        return _WITH_SECRET.where(*own)

    def _row(self, scenario: Scenario) -> dict[str, Any]:
        return {"tenant_id": self._tenant_id, "id": scenario.id, "revision": scenario.revision}

    def _get(self, connection: Connection, context_id: str, scenario_id: str) -> Scenario:
        query = self._own(context_id).where(scenarios.c.id == scenario_id)
        for scenario in self._read(connection, query):
            return scenario
        raise Missing("There is no scenario '{id}'.", {"id": scenario_id})

    def _read(self, connection: Connection, query: Query) -> list[Scenario]:
        key = self._audit.trail(connection).key
        rows = connection.execute(query).all()
        return [_opened(row, key.for_context(row.context_id, row.secret)) for row in rows]

    def _write(self, connection: Connection, scenario: Scenario, cipher: Cipher) -> Scenario:
        after = replace(scenario, revision=scenario.revision + 1, updated_at=time.time())
        revise = update(scenarios).filter_by(**self._row(scenario)).values(_sealed(after, cipher))
        if not connection.execute(revise).rowcount:
            raise Stale
        return after

    def _cipher(self, connection: Connection, context_id: str) -> Cipher:
        trail = self._audit.trail(connection)
        if (secret := trail.context_secret(context_id)) is None:
            raise Missing("The context no longer exists.")
        return trail.key.for_context(context_id, secret)

    def _snapshot(self, connection: Connection, result: NewResult) -> Snapshot:
        query = select(records.c.position, records.c.created_at)
        own = query.filter_by(tenant_id=self._tenant_id, id=result.answer_id)
        if not (record := connection.execute(own).first()):
            raise Stale
        return Snapshot(result.reply, result.privacy, *record)

    def _require_unerased(self, connection: Connection, context_id: str, new: Snapshot) -> None:
        """An erasure that fell between an answer and this write would never reach the copy."""
        query = select(records.c.id).filter_by(tenant_id=self._tenant_id, context_id=context_id)
        since = query.where(records.c.position > new.position, records.c.kind.in_(_ERASURES))
        if connection.scalar(since.limit(1)):
            raise Stale

    def _require_room(self, connection: Connection, max_count: int, max_bytes: int) -> None:
        held = select(func.count(), func.coalesce(func.sum(scenarios.c.size), 0))
        count, size = connection.execute(held.where(scenarios.c.tenant_id == self._tenant_id)).one()
        if count >= max_count or size >= max_bytes:
            raise QuotaExceeded(
                "The plan allows {count:,} saved scenarios, in {size:,} bytes. Delete one, or ask"
                " for a higher 'max_saved_scenarios' or 'max_saved_bytes'.",
                {"count": max_count, "size": max_bytes},
            )

    def _record(self, connection: Connection, action: str, of: Scenario, **facts: Any) -> None:
        """It holds no user's text. The answer's own record has the request."""
        change = {"scenario": of.id, **facts}
        self._audit.record(connection, f"scenario.{action}", of.context_id, change)


def _later(held: Snapshot | None, new: Snapshot) -> Snapshot:
    return held if held and held.position >= new.position else new


def _sealed(scenario: Scenario, cipher: Cipher) -> dict[str, Any]:
    def packed(its: Snapshot | None) -> bytes | None:
        return None if its is None else json.dumps(its[1:]).encode() + b"\n" + its.reply

    plain = {
        "definition": json.dumps(scenario.definition).encode(),
        "pinned": packed(scenario.pinned),
        "latest": packed(scenario.latest),
    }
    parts = {name: its and cipher.seal(its, f"{name} {scenario.id}") for name, its in plain.items()}
    size = sum(len(its or b"") for its in parts.values())
    return {name: getattr(scenario, name) for name in _PLAIN} | parts | {"size": size}


def _opened(row: Any, *ciphers: Cipher) -> Scenario:
    def plain(name: str) -> bytes:
        for cipher in ciphers:
            if found := cipher.open(getattr(row, name), f"{name} {row.id}"):
                return found
        raise StoreUnavailable(f"The scenario {row.id} is damaged.")

    def unpacked(name: str) -> Snapshot | None:
        if getattr(row, name) is None:
            return None
        facts, _, reply = plain(name).partition(b"\n")
        return Snapshot(reply, *json.loads(facts))

    return Scenario(
        **{name: getattr(row, name) for name in _PLAIN},
        definition=Definition(*json.loads(plain("definition"))),
        pinned=unpacked("pinned"),
        latest=unpacked("latest"),
    )
