"""The way in: the operator's view of tenants, and a handle bound to each one."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from sqlalchemy import bindparam, delete, insert, select, update

from cfaas_tenants.contexts import Contexts
from cfaas_tenants.database import Database, page, select_as
from cfaas_tenants.errors import Missing
from cfaas_tenants.ids import new_id
from cfaas_tenants.jobs import JobQueue, Jobs
from cfaas_tenants.keys import Key, Keys, digest, issue_key
from cfaas_tenants.ledger import Committer, Ledger
from cfaas_tenants.objects import Objects
from cfaas_tenants.schema import keys, tenants


@dataclass(frozen=True, slots=True)
class Tenant:
    """A tenant as it stood when read. `balance` is what its bucket held at `balance_at`."""

    id: str
    name: str
    plan: dict[str, Any]
    revision: int
    balance: float
    balance_at: float
    spent: int
    answers: int
    created_at: float


_KEY_AND_TENANT = (
    select_as(Key, keys)
    .add_columns(*select_as(Tenant, tenants).selected_columns)
    .join_from(keys, tenants)
    .where(keys.c.digest == bindparam("digest"), keys.c.revoked_at.is_(None))
)


class TenantStore:
    """Everything that one tenant keeps. No method here can reach another tenant's."""

    def __init__(
        self, database: Database, objects: Objects, committer: Committer, tenant_id: str
    ) -> None:
        self.id = tenant_id
        self.keys = Keys(database, tenant_id)
        self.contexts = Contexts(database, objects, tenant_id)
        self.jobs = Jobs(database, tenant_id)
        self.ledger = Ledger(database, committer, tenant_id)
        self._database, self._objects = database, objects
        self._row = select_as(Tenant, tenants).filter_by(id=tenant_id)

    def get(self) -> Tenant:
        for tenant in self._database.rows(Tenant, self._row):
            return tenant
        raise Missing(f"There is no tenant '{self.id}'.")

    def change(self, change: Callable[[Tenant], Tenant]) -> Tenant:
        """Apply `change` under the tenant's lock, so that no debit falls in between."""
        with self._database.write_for(self.id) as connection:
            before = Tenant(*connection.execute(self._row).one())
            after = replace(change(before), id=self.id, revision=before.revision + 1)
            connection.execute(update(tenants).filter_by(id=self.id).values(asdict(after)))
        return after

    def delete(self) -> None:
        with self._database.write_for(self.id) as connection:
            connection.execute(delete(tenants).filter_by(id=self.id))
        self._objects.delete_under(self.id)


class Store:
    """A database and an object store. Any number of processes may open the same pair."""

    def __init__(self, database: Database, objects: Objects) -> None:
        self._database, self._objects = database, objects
        self._committer = Committer(database)
        self.queue = JobQueue(database)

    def tenant(self, tenant_id: str) -> TenantStore:
        return TenantStore(self._database, self._objects, self._committer, tenant_id)

    def create_tenant(self, name: str, plan: dict[str, Any], balance: float) -> tuple[Tenant, str]:
        """The new tenant, and the secret of its first `admin` key."""
        now = time.time()
        tenant = Tenant(new_id("ten"), name, plan, 1, balance, now, 0, 0, now)
        with self._database.write() as connection:
            connection.execute(insert(tenants).values(asdict(tenant)))
            _, secret = issue_key(connection, tenant.id, "first key", "admin")
        return tenant, secret

    def tenants(self, after: str | None, limit: int) -> list[Tenant]:
        query = page(select_as(Tenant, tenants), tenants.c.id, after, limit)
        return self._database.rows(Tenant, query)

    def find_key(self, secret: str) -> tuple[Key, Tenant] | None:
        """The live key that has this secret, and its tenant."""
        with self._database.read() as connection:
            row = connection.execute(_KEY_AND_TENANT, {"digest": digest(secret)}).first()
        width = len(fields(Key))
        return (Key(*row[:width]), Tenant(*row[width:])) if row else None

    def migrate(self) -> None:
        self._database.migrate()

    def ping(self) -> None:
        """Raises `StoreUnavailable` unless the database answers."""
        with self._database.read() as connection:
            connection.execute(select(tenants.c.id).limit(1))

    def close(self) -> None:
        self._committer.close()
        self._database.close()
