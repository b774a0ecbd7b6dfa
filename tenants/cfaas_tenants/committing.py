"""Commits the ledger's entries: at once where nothing need be waited for, or else in groups."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue

from sqlalchemy import Connection

from cfaas_tenants.account import Account
from cfaas_tenants.database import Database
from cfaas_tenants.errors import Stale, StoreError, StoreUnavailable
from cfaas_tenants.sealing import Keyring
from cfaas_tenants.trail import Record

MAX_BATCH = 256
MOST_AT_ONCE = 100
"""After so many, one goes to the thread, whose commit lets SQLite shorten its log."""
SMALL_BYTES = 64 * 2**10
"""Sealing and writing more would hold up the caller for long."""


@dataclass(frozen=True, slots=True)
class _Entry:
    tenant_id: str
    write: Callable[[Account], Record]
    outcome: Future[Record]


_Outcomes = list[tuple[_Entry, Record | Exception]]


class Committer:
    """A thread commits together all the entries that arrived during its last commit.

    Waking it costs more than a commit to an idle SQLite file, so the caller makes that itself.
    """

    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database, self._keyring = database, keyring
        self._entries: SimpleQueue[_Entry | None] = SimpleQueue()
        self._committing, self._at_once = threading.Lock(), 0
        self._thread = threading.Thread(target=self._run, name="ledger", daemon=True)
        self._thread.start()

    def submit(
        self, tenant_id: str, write: Callable[[Account], Record], size: int
    ) -> Future[Record]:
        entry = _Entry(tenant_id, write, Future())
        if size <= SMALL_BYTES and (outcomes := self._commit_at_once(entry)):
            _announce(outcomes)
        else:
            self._entries.put(entry)
        return entry.outcome

    def close(self) -> None:
        self._entries.put(None)
        self._thread.join()

    def _commit_at_once(self, entry: _Entry) -> _Outcomes | None:
        if self._at_once >= MOST_AT_ONCE or not self._committing.acquire(blocking=False):
            return None
        try:
            self._at_once += 1
            return self._database.write_at_once(partial(self._settle, [entry]))
        finally:
            self._committing.release()

    def _run(self) -> None:
        while True:
            arrived = [self._entries.get()]
            while len(arrived) < MAX_BATCH and not self._entries.empty():
                arrived.append(self._entries.get())
            if batch := [e for e in arrived if e and e.outcome.set_running_or_notify_cancel()]:
                _announce(self._commit(batch))
            if None in arrived:
                return

    def _commit(self, batch: Sequence[_Entry]) -> _Outcomes:
        try:
            with self._committing, self._database.write(flush=False) as connection:
                self._at_once = 0
                return self._settle(batch, connection)
        except Exception as error:
            return [(entry, error) for entry in batch]

    def _settle(self, batch: Sequence[_Entry], connection: Connection) -> _Outcomes:
        by_tenant = defaultdict(list)
        for entry in batch:
            by_tenant[entry.tenant_id].append(entry)
        outcomes: _Outcomes = []
        # Replicas lock tenants in one order, so they cannot deadlock.
        for tenant_id in sorted(by_tenant):
            outcomes += self._settle_tenant(connection, by_tenant[tenant_id])
        return outcomes

    def _settle_tenant(self, connection: Connection, entries: list[_Entry]) -> _Outcomes:
        try:
            account = Account(connection, self._keyring, entries[0].tenant_id, lock=True)
        except (Stale, StoreUnavailable) as refusal:
            return [(entry, refusal) for entry in entries]
        outcomes: _Outcomes = []
        for entry in entries:
            try:
                outcomes.append((entry, entry.write(account)))
            except StoreError as refusal:
                outcomes.append((entry, refusal))
        account.save()
        return outcomes


def _announce(outcomes: _Outcomes) -> None:
    for entry, outcome in outcomes:
        if isinstance(outcome, Exception):
            entry.outcome.set_exception(outcome)
        else:
            entry.outcome.set_result(outcome)
