"""The way in: the operator's view of tenants, and a handle bound to each one."""

import math
import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from sqlalchemy import bindparam, case, delete, func, insert, select, update

from cfaas_tenants.alerts import Alerts
from cfaas_tenants.anchors import Anchors
from cfaas_tenants.audit import Actor, Audit
from cfaas_tenants.committing import Committer
from cfaas_tenants.contexts import Contexts
from cfaas_tenants.database import Database, Query, page, select_as
from cfaas_tenants.erasures import UNFINISHED, Erasure, Erasures
from cfaas_tenants.errors import Missing, Obstructed
from cfaas_tenants.ids import new_id
from cfaas_tenants.jobs import JobQueue, Jobs
from cfaas_tenants.keys import Key, Keys, digest
from cfaas_tenants.leases import Leases
from cfaas_tenants.ledger import Ledger
from cfaas_tenants.objects import LocalObjects, Objects
from cfaas_tenants.people import People
from cfaas_tenants.previous import PreviousVersions
from cfaas_tenants.scenarios import Scenarios
from cfaas_tenants.schema import (
    contexts,
    erasures,
    keys,
    model_versions,
    scenarios,
    segments,
    tenants,
)
from cfaas_tenants.sealing import Keyring
from cfaas_tenants.shelf import Shelf
from cfaas_tenants.streams import Streams
from cfaas_tenants.trail import sealed_start
from cfaas_tenants.versions import UNREADABLE, Model

SYSTEM = Actor()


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
    audit_bytes: int = 0
    unrecorded_refusals: int = 0


_ANSWERING = (
    select_as(Model, model_versions)
    .join_from(model_versions, contexts)
    .where(model_versions.c.version == contexts.c.model_version)
)
_KEY_AND_TENANT = (
    select_as(Key, keys)
    .add_columns(*select_as(Tenant, tenants).selected_columns)
    .join_from(keys, tenants)
    .where(keys.c.digest == bindparam("digest"), keys.c.revoked_at.is_(None))
)


class TenantStore:
    """Everything that one tenant keeps. No method here can reach another tenant's."""

    def __init__(
        self,
        database: Database,
        objects: Objects,
        keyring: Keyring,
        committer: Committer,
        tenant_id: str,
        actor: Actor,
    ) -> None:
        self.id = tenant_id
        self.shelf = Shelf(database, objects, tenant_id)
        self.audit = Audit(database, keyring, tenant_id, actor)
        self.erasures = Erasures(database, self.shelf, self.audit, tenant_id)
        self.keys = Keys(database, self.audit, tenant_id)
        self.people = People(database, self.audit, tenant_id)
        self.anchors = Anchors(database, self.audit, self.erasures, tenant_id)
        self.contexts = Contexts(
            database, self.shelf, self.audit, self.erasures, self.anchors, tenant_id
        )
        self.previous = PreviousVersions(database, self.shelf, tenant_id)
        self.alerts = Alerts(database, self.anchors, tenant_id)
        self.streams = Streams(database, keyring, self.shelf, self.alerts, tenant_id)
        self.jobs = Jobs(database, self.audit, tenant_id)
        self.scenarios = Scenarios(database, self.audit, self.alerts, tenant_id)
        self.ledger = Ledger(database, keyring, committer, tenant_id)
        self._database = database

    @property
    def _row(self) -> Query:
        return select_as(Tenant, tenants).filter_by(id=self.id)

    def get(self) -> Tenant:
        for tenant in self._database.rows(Tenant, self._row):
            return tenant
        raise Missing("There is no tenant '{id}'.", {"id": self.id})

    def change(self, change: Callable[[Tenant], Tenant]) -> Tenant:
        """Apply `change` under the tenant's lock, so that no debit falls in between."""
        with self._database.write_for(self.id) as connection:
            before = Tenant(*connection.execute(self._row).one())
            after = replace(change(before), id=self.id, revision=before.revision + 1)
            connection.execute(update(tenants).filter_by(id=self.id).values(asdict(after)))
            settings = {"name": after.name, "plan": after.plan}
            self.audit.record(connection, "tenant.changed", None, settings)
        return after

    def delete(self) -> Erasure:
        with self._database.write_for(self.id) as connection:
            connection.execute(delete(tenants).filter_by(id=self.id))
            return self.erasures.begin(connection, "tenant")


class Store:
    """A database and an object store. Any number of processes may open the same pair."""

    def __init__(self, database: Database, objects: Objects, keyring: Keyring) -> None:
        self._database, self._objects, self._keyring = database, objects, keyring
        self._committer = Committer(database, keyring)
        self.queue, self.leases = JobQueue(database), Leases(database)

    def tenant(self, tenant_id: str, actor: Actor = SYSTEM) -> TenantStore:
        """The audit trail puts changes made through the handle down to `actor`."""
        shared = self._database, self._objects, self._keyring, self._committer
        return TenantStore(*shared, tenant_id, actor)

    def create_tenant(
        self, name: str, plan: dict[str, Any], balance: float, actor: Actor = SYSTEM
    ) -> tuple[Tenant, str]:
        """The new tenant, and the secret of its first `admin` key."""
        now, head = time.time(), os.urandom(32)
        tenant = Tenant(new_id("ten"), name, plan, 1, balance, now, 0, 0, now)
        handle = self.tenant(tenant.id, actor)
        with self._database.write() as connection:
            secret = self._keyring.new_tenant_secret(connection, tenant.id)
            start = sealed_start(self._keyring.for_tenant(tenant.id, secret), 0, head)
            trail = {"trail_start": start, "trail_head": head, "trail_length": 0}
            connection.execute(insert(tenants).values(**asdict(tenant), **trail, secret=secret))
            handle.audit.record(connection, "tenant.created", None, {"name": name, "plan": plan})
            _, key = handle.keys.issue(connection, "first key", "admin")
        return tenant, key

    def each_tenant(self) -> Iterator[TenantStore]:
        after = None
        while found := self.tenants(after, 1000):
            yield from (self.tenant(tenant.id) for tenant in found)
            after = found[-1].id

    def tenants(self, after: str | None, limit: int) -> list[Tenant]:
        query = page(select_as(Tenant, tenants), tenants.c.id, after, limit)
        return self._database.rows(Tenant, query)

    def find_key(self, secret: str) -> tuple[Key, Tenant] | None:
        """The unrevoked key that has this secret, and its tenant. It may have expired."""
        with self._database.read() as connection:
            row = connection.execute(_KEY_AND_TENANT, {"digest": digest(secret)}).first()
        width = len(fields(Key))
        return (Key(*row[:width]), Tenant(*row[width:])) if row else None

    def was_issued(self, secret: str) -> bool:
        with self._database.read() as connection:
            return bool(connection.scalar(select(keys.c.id).filter_by(digest=digest(secret))))

    def erased_tenants(self) -> list[TenantStore]:
        query = select(erasures.c.tenant_id).filter_by(scope="tenant")
        with self._database.read() as connection:
            return [self.tenant(tenant_id) for tenant_id in connection.scalars(query)]

    def erasures(self) -> list[Erasure]:
        """Every tenant's, oldest first."""
        return self._database.rows(Erasure, select_as(Erasure, erasures).order_by(erasures.c.id))

    def revoked_keys(self) -> list[Key]:
        query = select_as(Key, keys).where(keys.c.revoked_at.is_not(None))
        return self._database.rows(Key, query)

    def unfinished_erasures(self) -> list[Erasure]:
        return self._database.rows(Erasure, UNFINISHED)

    def latest_models(self, format_number: int, limit: int) -> list[Model]:
        """Those of this format that answer, the most recently fitted first."""
        query = _ANSWERING.where(model_versions.c.format == format_number)
        newest = model_versions.c.created_at.desc()
        return self._database.rows(Model, query.order_by(newest).limit(limit))

    def models_before(self, format_number: int) -> list[Model]:
        """Those of an earlier format that would answer, in the order that they were fitted."""
        stored = model_versions.c.format
        query = _ANSWERING.where(stored != UNREADABLE, stored < format_number)
        return self._database.rows(Model, query.order_by(model_versions.c.created_at))

    def withdrawn(self, models: Collection[Model]) -> set[str]:
        """The objects of those `models` that are neither stored nor waiting to be published.

        The same version with fewer or more streamed rows counts as stored.
        """
        stored = model_versions.c["object", "version", "data_version"]
        query = (
            select(contexts.c.id, contexts.c.model_version, *stored)
            .outerjoin_from(contexts, model_versions)
            .where(contexts.c.id.in_({model.context_id for model in models}))
        )
        with self._database.read() as connection:
            rows = connection.execute(query).all()
        objects, following = {row.object for row in rows}, {(row[0], row[1] + 1) for row in rows}
        streamed = {(row.id, row.version): row.data_version for row in rows}
        return {
            one.object
            for one in models
            if one.object not in objects and (one.context_id, one.version) not in following
            if streamed.get((one.context_id, one.version), one.data_version) == one.data_version
        }

    def watched_contexts(self) -> dict[str, list[str]]:
        """By tenant, those that have a watched scenario."""
        query = select(*scenarios.c["tenant_id", "context_id"]).where(scenarios.c.watch).distinct()
        found: dict[str, list[str]] = {}
        with self._database.read() as connection:
            for row in connection.execute(query):
                found.setdefault(row.tenant_id, []).append(row.context_id)
        return found

    def revisions(self, context_ids: Collection[str]) -> dict[str, int]:
        query = select(contexts.c.id, contexts.c.revision).where(contexts.c.id.in_(context_ids))
        with self._database.read() as connection:
            return {row.id: row.revision for row in connection.execute(query)}

    def behind(self, since: float) -> list[tuple[str, str]]:
        """Tenants and contexts with streamed rows that answers lack, or from before `since`."""
        answered = (
            select(model_versions.c.data_version)
            .filter_by(context_id=contexts.c.id, version=contexts.c.model_version)
            .correlate(contexts)
            .scalar_subquery()
        )
        is_late = contexts.c.data_version > func.coalesce(answered, 0)
        oldest = select(segments.c.created_at).filter_by(context_id=contexts.c.id)
        oldest = oldest.order_by(segments.c.version).limit(1)
        query = select(contexts.c.tenant_id, contexts.c.id).where(contexts.c.data_version > 0)
        query = query.where(oldest.scalar_subquery() < case((is_late, math.inf), else_=since))
        with self._database.read() as connection:
            return [(row.tenant_id, row.id) for row in connection.execute(query)]

    def rotate_master_key(self) -> int:
        """Move every tenant under the newest master key, and count them."""
        with self._database.write() as connection:
            moved = self._keyring.rotate(connection)
        with suppress(Obstructed):
            self._database.purge()  # Free pages hold what the old key wrapped.
        return moved

    def migrate(self) -> None:
        """Refuses a store that is newer than this program, or sealed under another master key."""
        with self._database.migrated() as connection:
            self._keyring.adopt(connection)

    def check(self) -> None:
        """Refuses a store whose schema is not this program's, or whose master key is not given."""
        from cfaas_tenants.migrations import require_latest

        with self._database.read() as connection:
            require_latest(connection)
            self._keyring.adopt(connection)

    def ping(self) -> None:
        """Raises `StoreUnavailable` unless the database answers, and there is room to write."""
        with self._database.read() as connection:
            connection.execute(select(tenants.c.id).limit(1))
            self._database.require_writable(connection)
        if isinstance(self._objects, LocalObjects):
            self._objects.require_writable()

    def close(self) -> None:
        self._committer.close()
        self._database.close()
