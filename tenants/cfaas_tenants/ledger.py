"""The ledger: one transaction checks what an answer rests on, debits it and records it."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, fields
from queue import SimpleQueue
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from cfaas_tenants.contexts import Context
from cfaas_tenants.database import Database, Prepared, page, select_as
from cfaas_tenants.errors import Missing, Stale, StoreError
from cfaas_tenants.schema import contexts, keys, records, tenants

MAX_BATCH = 256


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


@dataclass(frozen=True, slots=True)
class Record:
    """A charged reply: ledger entry, stored answer, audit entry and idempotency reply in one."""

    tenant_id: str
    id: str
    kind: str
    key_id: str
    context_id: str
    trace_id: str
    charged: int
    remaining: int
    idempotency_key: str | None
    request: bytes | None
    reply: bytes | None
    """None, like `request`, once the context has been deleted."""
    created_at: float


@dataclass(frozen=True, slots=True)
class _Entry:
    tenant_id: str
    debit: Debit
    record_id: str
    reply: bytes
    outcome: Future[Record]


_STANDING = (
    select(
        tenants.c.revision,
        contexts.c.model_version,
        contexts.c.memory_version,
        tenants.c.balance,
        tenants.c.balance_at,
    )
    .join_from(tenants, keys)
    .join_from(tenants, contexts)
    .where(tenants.c.id == bindparam("tenant"), contexts.c.id == bindparam("context"))
    .where(keys.c.id == bindparam("key"), keys.c.revoked_at.is_(None))
)
_READ_STANDING = Prepared(_STANDING)
_LOCK_STANDING = Prepared(_STANDING.with_for_update(of=tenants))
_EARLIER = Prepared(
    select_as(Record, records).filter_by(
        tenant_id=bindparam("tenant"), idempotency_key=bindparam("key")
    )
)
_SPEND = Prepared(
    update(tenants)
    .where(tenants.c.id == bindparam("tenant"))
    .values(balance=bindparam("left"), balance_at=bindparam("at"))
    .values(spent=tenants.c.spent + bindparam("cost"))
    .values(answers=tenants.c.answers + bindparam("count"))
)
_RECORD = Prepared(insert(records))
_RECORD_FIELDS = [field.name for field in fields(Record)]


class _Account:
    """One tenant's bucket during one transaction."""

    def __init__(self, connection: Connection, tenant_id: str, *, lock: bool) -> None:
        self._connection, self._tenant_id = connection, tenant_id
        self._query = _LOCK_STANDING if lock else _READ_STANDING
        self._standings: dict[tuple[str, str], Any] = {}
        self._keyed: dict[str, Record] = {}
        self._new: list[Record] = []
        self._balance: float | None = None
        self._now = time.time()

    def admit(self, debit: Debit) -> Record | float:
        """The record of an earlier try if there was one, or else the balance after `debit`."""
        balance, balance_at = self._bucket(debit)
        if debit.idempotency_key and (earlier := self._earlier(debit.idempotency_key)):
            return earlier
        if self._balance is None:
            self._now = max(self._now, balance_at)
            self._balance = debit.refilled(balance, self._now - balance_at)
        if self._balance < debit.cost:
            raise Shortfall(self._balance, debit.cost)
        return self._balance - debit.cost

    def charge(self, entry: _Entry) -> Record:
        debit = entry.debit
        if isinstance(admitted := self.admit(debit), Record):
            return admitted
        self._balance = admitted
        record = Record(
            tenant_id=self._tenant_id,
            id=entry.record_id,
            kind=debit.kind,
            key_id=debit.key_id,
            context_id=debit.context.id,
            trace_id=debit.trace_id,
            charged=debit.cost,
            remaining=int(admitted),
            idempotency_key=debit.idempotency_key,
            request=debit.request,
            reply=entry.reply,
            created_at=self._now,
        )
        self._new.append(record)
        if debit.idempotency_key:
            self._keyed[debit.idempotency_key] = record
        return record

    def save(self) -> None:
        if not self._new:
            return
        totals = {"cost": sum(record.charged for record in self._new), "count": len(self._new)}
        bucket = {"tenant": self._tenant_id, "left": self._balance, "at": self._now}
        _SPEND.run(self._connection, [bucket | totals])
        rows = [{name: getattr(record, name) for name in _RECORD_FIELDS} for record in self._new]
        _RECORD.run(self._connection, rows)

    def _bucket(self, debit: Debit) -> tuple[float, float]:
        """The stored balance and its time, unless what the debit rests on has changed."""
        context = debit.context
        if (subject := (debit.key_id, context.id)) not in self._standings:
            names = {"tenant": self._tenant_id, "key": debit.key_id, "context": context.id}
            self._standings[subject] = self._query.first(self._connection, **names)
        standing = self._standings[subject]
        expected = (debit.tenant_revision, context.model_version, context.memory_version)
        if standing is None or standing[:3] != expected:
            raise Stale
        return standing[3], standing[4]

    def _earlier(self, key: str) -> Record | None:
        return self._keyed.get(key) or _find_earlier(self._connection, self._tenant_id, key)


class Committer:
    """A thread that commits together all the debits that arrived during the last commit."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._entries: SimpleQueue[_Entry | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="ledger", daemon=True)
        self._thread.start()

    def submit(self, entry: _Entry) -> None:
        self._entries.put(entry)

    def close(self) -> None:
        self._entries.put(None)
        self._thread.join()

    def _run(self) -> None:
        while True:
            arrived = [self._entries.get()]
            while len(arrived) < MAX_BATCH and not self._entries.empty():
                arrived.append(self._entries.get())
            self._commit([e for e in arrived if e and e.outcome.set_running_or_notify_cancel()])
            if None in arrived:
                return

    def _commit(self, batch: Sequence[_Entry]) -> None:
        try:
            outcomes = self._settle(batch) if batch else []
        except Exception as error:
            outcomes = [(entry, error) for entry in batch]
        for entry, outcome in outcomes:
            if isinstance(outcome, Exception):
                entry.outcome.set_exception(outcome)
            else:
                entry.outcome.set_result(outcome)

    def _settle(self, batch: Sequence[_Entry]) -> list[tuple[_Entry, Record | Exception]]:
        by_tenant = defaultdict(list)
        for entry in batch:
            by_tenant[entry.tenant_id].append(entry)
        outcomes: list[tuple[_Entry, Record | Exception]] = []
        with self._database.write() as connection:
            # Replicas lock tenants in one order, so they cannot deadlock.
            for tenant_id in sorted(by_tenant):
                account = _Account(connection, tenant_id, lock=True)
                for entry in by_tenant[tenant_id]:
                    try:
                        outcomes.append((entry, account.charge(entry)))
                    except (Stale, Shortfall) as refusal:
                        outcomes.append((entry, refusal))
                account.save()
        return outcomes


class Ledger:
    """One tenant's charges."""

    def __init__(self, database: Database, committer: Committer, tenant_id: str) -> None:
        self._database, self._committer, self._tenant_id = database, committer, tenant_id

    def charge(self, debit: Debit, record_id: str, reply: bytes) -> Future[Record]:
        """Debit and record, or neither. A repeated idempotency key gives its first record."""
        entry = _Entry(self._tenant_id, debit, record_id, reply, Future())
        self._committer.submit(entry)
        return entry.outcome

    def check(self, debit: Debit) -> Record | None:
        """Refuse as `charge` would now, or give the earlier record, but write nothing."""
        with self._database.read() as connection:
            admitted = _Account(connection, self._tenant_id, lock=False).admit(debit)
        return admitted if isinstance(admitted, Record) else None

    def earlier(self, idempotency_key: str) -> Record | None:
        with self._database.read() as connection:
            return _find_earlier(connection, self._tenant_id, idempotency_key)

    def get(self, record_id: str) -> Record:
        query = select_as(Record, records).filter_by(tenant_id=self._tenant_id, id=record_id)
        for record in self._database.rows(Record, query.where(records.c.reply.is_not(None))):
            return record
        raise Missing(f"There is no answer '{record_id}'.")

    def page(self, after: str | None, limit: int) -> list[Record]:
        query = select_as(Record, records).filter_by(tenant_id=self._tenant_id)
        return self._database.rows(Record, page(query, records.c.id, after, limit))


def _find_earlier(connection: Connection, tenant_id: str, key: str) -> Record | None:
    row = _EARLIER.first(connection, tenant=tenant_id, key=key)
    return Record(*row) if row else None
