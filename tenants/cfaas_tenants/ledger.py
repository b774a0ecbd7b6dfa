"""The ledger: one transaction checks what an answer rests on, debits it and records it."""

from concurrent.futures import Future
from functools import partial

from sqlalchemy import bindparam

from cfaas_tenants.account import Account, Debit
from cfaas_tenants.audit import Actor
from cfaas_tenants.committing import Committer
from cfaas_tenants.contexts import Context
from cfaas_tenants.database import Database, Prepared
from cfaas_tenants.errors import Missing
from cfaas_tenants.schema import records
from cfaas_tenants.sealing import Keyring
from cfaas_tenants.trail import REFUSAL, STORED, Record, Trail

_ANSWER = Prepared(STORED.where(records.c.id == bindparam("record")))


class Ledger:
    """One tenant's answers and refusals."""

    def __init__(
        self, database: Database, keyring: Keyring, committer: Committer, tenant_id: str
    ) -> None:
        self._database, self._keyring = database, keyring
        self._committer, self._tenant_id = committer, tenant_id

    def charge(self, debit: Debit, record_id: str, reply: bytes) -> Future[Record]:
        """Debit and record, or neither. A repeated idempotency key gives its first record."""
        write = partial(Account.charge, debit=debit, record_id=record_id, reply=reply)
        return self._committer.submit(self._tenant_id, write, len(debit.request) + len(reply))

    def decline(self, debit: Debit, reply: bytes) -> Future[Record]:
        """Record a refusal in place of `debit`, with the checks and the replay of `charge`."""
        write = partial(Account.decline, debit=debit, reply=reply)
        return self._committer.submit(self._tenant_id, write, len(debit.request) + len(reply))

    def refuse(
        self, actor: Actor, context: Context | None, request: bytes, reply: bytes
    ) -> Future[Record]:
        """Record a refusal that rests on nothing."""
        write = partial(Account.refuse, actor=actor, context=context, request=request, reply=reply)
        return self._committer.submit(self._tenant_id, write, len(request) + len(reply))

    def check(self, debit: Debit) -> Record | None:
        """Refuse as `charge` would now, or give the earlier record, but write nothing."""
        with self._database.read() as connection:
            admitted = Account(connection, self._keyring, self._tenant_id).admit(debit)
        return admitted if isinstance(admitted, Record) else None

    def earlier(self, idempotency_key: str) -> Record | None:
        with self._database.read() as connection:
            return Account(connection, self._keyring, self._tenant_id).earlier(idempotency_key)

    def get(self, answer_id: str) -> Record:
        with self._database.read() as connection:
            trail = Trail(connection, self._keyring, self._tenant_id)
            for row in _ANSWER.all(connection, tenant=self._tenant_id, record=answer_id):
                if (record := trail.opened(row)).reply and record.header.kind != REFUSAL:
                    return record
        raise Missing(f"There is no answer '{answer_id}'. It may have expired or been erased.")
