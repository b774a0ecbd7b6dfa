"""One tenant's bucket and trail during a transaction: what is checked, debited and recorded."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, select

from cfaas_tenants.audit import Actor
from cfaas_tenants.errors import Missing, Stale, StoreError
from cfaas_tenants.schema import contexts, keys, records
from cfaas_tenants.sealing import Keyring
from cfaas_tenants.trail import REFUSAL, STORED, Record, RecordHeader, Trail
from cfaas_tenants.versions import Context


class Shortfall(StoreError):
    """The bucket holds less than the cost. Nothing was written."""

    def __init__(self, balance: float, cost: int) -> None:
        super().__init__(balance, cost)
        self.balance, self.cost = balance, cost


@dataclass(frozen=True, slots=True)
class Debit:
    """A charge, and what it rests on. If any of that has changed, the debit is `Stale`."""

    key_id: str
    tenant_revision: int
    context: Context
    cost: int
    refilled: Callable[[float, float], float]
    """The plan's rule: a balance, and the seconds since, to the balance now."""
    request: bytes
    trace_id: str
    idempotency_key: str | None = None
    kind: str = "counterfactual"


REFUSALS_A_DAY = 2_000
"""Refusals are free, so only this many are recorded. The allowance refills evenly."""
_DAY = 86_400

_STANDING = (
    select(contexts.c.model_version, contexts.c.memory_version, contexts.c.secret)
    .join_from(contexts, keys, contexts.c.tenant_id == keys.c.tenant_id)
    .where(contexts.c.tenant_id == bindparam("tenant"), contexts.c.id == bindparam("context"))
    .where(keys.c.id == bindparam("key"), keys.c.revoked_at.is_(None))
    .where(keys.c.expires_at.is_(None) | (keys.c.expires_at > bindparam("now")))
)
_ERASABLE = select(contexts.c.secret, contexts.c.table_version).filter_by(
    tenant_id=bindparam("tenant"), id=bindparam("context")
)
_TRIES = STORED.where(records.c.retry_tag == bindparam("tag"))


class Account:
    def __init__(
        self, connection: Connection, keyring: Keyring, tenant_id: str, *, lock: bool = False
    ) -> None:
        # The rest is read after the lock is won, or PostgreSQL would show it as it was before.
        try:
            self._trail = Trail(connection, keyring, tenant_id, lock=lock)
        except Missing:
            raise Stale from None
        self._standings: dict[tuple[str, str], Any] = {}
        self._tagged: dict[str, Record] = {}
        self._answers = self._unrecorded = 0
        self._now = max(time.time(), self._trail.balance_at)

    def admit(self, debit: Debit) -> Record | float:
        """The record of an earlier try if there was one, or else the balance after `debit`."""
        self._context_secret(debit)
        if debit.idempotency_key and (earlier := self.earlier(debit.idempotency_key)):
            return earlier
        balance = debit.refilled(self._trail.balance, self._now - self._trail.balance_at)
        if balance < debit.cost:
            raise Shortfall(balance, debit.cost)
        return balance - debit.cost

    def charge(self, debit: Debit, record_id: str, reply: bytes) -> Record:
        if isinstance(left := self.admit(debit), Record):
            return left
        trail, who = self._trail, (debit.key_id, debit.context.id, debit.trace_id)
        header = RecordHeader(
            trail.tenant_id, record_id, debit.kind, *who, debit.cost, int(left), self._now
        )
        tag = debit.idempotency_key and self._tag(debit.idempotency_key)
        record = trail.append(header, debit.request, reply, self._context_secret(debit), tag)
        trail.balance, trail.balance_at = left, self._now
        self._answers += 1
        if tag:
            self._tagged[tag] = record
        return record

    def refuse(
        self, actor: Actor, context: Context | None, request: bytes, reply: bytes
    ) -> Record | None:
        trail, context_id, secret = self._trail, "", None
        due = max(trail.refusals_due, self._now) + _DAY / REFUSALS_A_DAY
        if due > self._now + _DAY:
            self._unrecorded += 1
            return None
        trail.refusals_due = due
        if context:
            names = {"tenant": trail.tenant_id, "context": context.id}
            if found := trail.connection.execute(_ERASABLE, names).first():
                context_id, secret = context.id, found[0]
            if not found or found[1] != context.table_version:
                request = reply = b""  # They may quote what an erasure has just removed.
        header = actor.header(trail.tenant_id, REFUSAL, context_id)
        return trail.append(header, request, reply, secret)

    def earlier(self, idempotency_key: str) -> Record | None:
        """A key is free again once its reply has been erased."""
        trail, tag = self._trail, self._tag(idempotency_key)
        if tag in self._tagged:
            return self._tagged[tag]
        tries = trail.connection.execute(_TRIES, {"tenant": trail.tenant_id, "tag": tag}).all()
        return next((record for record in map(trail.opened, tries) if record.reply), None)

    def save(self) -> None:
        self._trail.save(self._answers, self._unrecorded)

    def _tag(self, idempotency_key: str) -> str:
        return self._trail.key.sign(b"retry", idempotency_key.encode())[:16].hex()

    def _context_secret(self, debit: Debit) -> bytes:
        """Raises `Stale` if what the debit rests on has changed."""
        trail, context = self._trail, debit.context
        if (subject := (debit.key_id, context.id)) not in self._standings:
            names = {"tenant": trail.tenant_id, "key": debit.key_id, "context": context.id}
            found = trail.connection.execute(_STANDING, names | {"now": self._now})
            self._standings[subject] = found.first()
        standing = self._standings[subject]
        expected = (debit.tenant_revision, context.model_version, context.memory_version)
        if standing is None or (trail.revision, *standing[:2]) != expected:
            raise Stale
        secret: bytes = standing[2]
        return secret
