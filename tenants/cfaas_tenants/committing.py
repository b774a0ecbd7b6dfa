"""Commits the ledger's entries in groups, so that many answers share one wait for the disk."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, TypeVar

from sqlalchemy import Connection

from cfaas_tenants.account import Account
from cfaas_tenants.database import Database
from cfaas_tenants.errors import Stale, StoreError, StoreUnavailable
from cfaas_tenants.sealing import Keyring

Result = TypeVar("Result")

MAX_BATCH = 256


@dataclass(frozen=True, slots=True)
class _Entry:
    tenant_id: str
    write: Callable[[Account], Any]
    outcome: Future[Any]


_Outcomes = list[tuple[_Entry, object]]


class Committer:
    """A thread commits together all the entries that arrived during its last commit."""

    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database, self._keyring = database, keyring
        self._entries: SimpleQueue[_Entry | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="ledger", daemon=True)
        self._thread.start()

    def submit(self, tenant_id: str, write: Callable[[Account], Result]) -> Future[Result]:
        self._entries.put(entry := _Entry(tenant_id, write, Future()))
        return entry.outcome

    def close(self) -> None:
        self._entries.put(None)
        self._thread.join()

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
            with self._database.write(flush=False) as connection:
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
