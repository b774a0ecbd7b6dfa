"""The ledger: one transaction checks what an answer rests on, debits it and records it."""

from concurrent.futures import Future
from functools import partial

from cfaas_tenants.account import Account, Debit
from cfaas_tenants.audit import Actor
from cfaas_tenants.committing import Committer
from cfaas_tenants.database import Database
from cfaas_tenants.errors import Missing
from cfaas_tenants.schema import records
from cfaas_tenants.sealing import Keyring
from cfaas_tenants.trail import REFUSAL, STORED, Record, Trail
from cfaas_tenants.versions import Context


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
        return self._committer.submit(self._tenant_id, write)

    def refuse(
        self, actor: Actor, context: Context | None, request: bytes, reply: bytes
    ) -> Future[Record | None]:
        """Record a refusal. Past the tenant's daily allowance it is only counted."""
        write = partial(Account.refuse, actor=actor, context=context, request=request, reply=reply)
        return self._committer.submit(self._tenant_id, write)

    def check(self, debit: Debit) -> None:
        """Refuse as `charge` would now, but write nothing."""
        with self._database.read() as connection:
            Account(connection, self._keyring, self._tenant_id).admit(debit)

    def earlier(self, idempotency_key: str) -> Record | None:
        with self._database.read() as connection:
            return Account(connection, self._keyring, self._tenant_id).earlier(idempotency_key)

    def get(self, answer_id: str) -> Record:
        query = STORED.where(records.c.id == answer_id)
        with self._database.read() as connection:
            trail = Trail(connection, self._keyring, self._tenant_id)
            for row in connection.execute(query, {"tenant": self._tenant_id}).all():
                if (record := trail.opened(row)).reply and record.header.kind != REFUSAL:
                    return record
        raise Missing(
            "There is no answer '{answer_id}'. It may have expired or been erased.",
            {"answer_id": answer_id},
        )
