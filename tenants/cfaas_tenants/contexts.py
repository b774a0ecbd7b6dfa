"""Business contexts, with the immutable versions of their tables and models."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from cfaas_tenants.anchors import Anchors, MemoryChange, Rider
from cfaas_tenants.audit import Audit
from cfaas_tenants.database import Database, Query, page, select_as
from cfaas_tenants.erasures import Erasure, Erasures
from cfaas_tenants.errors import Missing, QuotaExceeded, Stale
from cfaas_tenants.ids import new_id
from cfaas_tenants.jobs import Lease, enqueue, finish, restart
from cfaas_tenants.schema import contexts, model_versions, table_versions
from cfaas_tenants.shelf import Shelf
from cfaas_tenants.trail import CONTEXT_DELETED, ROWS_ERASED

UNREADABLE = 0


@dataclass(frozen=True, slots=True)
class Context:
    """A context as it stood when read. A version of 0 means that there is none yet."""

    id: str
    tenant_id: str
    name: str
    spec: dict[str, Any]
    revision: int
    """Counts changes to the spec and the table."""
    table_version: int
    model_version: int
    memory_version: int
    created_at: float
    updated_at: float


@dataclass(frozen=True, slots=True)
class Table:
    version: int
    object: str
    size: int
    rows: int
    created_at: float


@dataclass(frozen=True, slots=True)
class Model:
    tenant_id: str
    context_id: str
    version: int
    object: str
    """Unique across tenants, contexts and versions, so it also names the model in caches."""
    size: int
    revision: int
    """The revision of the context that it was fitted on."""
    table_version: int
    created_at: float
    format: int
    """The number of its stored format, or `UNREADABLE`."""

    @property
    def readable(self) -> bool:
        """False once a replica has found that it is not."""
        return self.format != UNREADABLE


class Contexts:
    """One tenant's contexts. A write takes the context as read, and is `Stale` if it has moved."""

    def __init__(
        self,
        database: Database,
        shelf: Shelf,
        audit: Audit,
        erasures: Erasures,
        anchors: Anchors,
        tenant_id: str,
    ) -> None:
        self._database, self._shelf, self._tenant_id = database, shelf, tenant_id
        self._audit, self._erasures, self._anchors = audit, erasures, anchors

    def find(self, name: str) -> Context | None:
        found = self._database.rows(Context, self._own.where(contexts.c.name == name))
        return next(iter(found), None)

    def get(self, context_id: str) -> Context:
        for context in self._database.rows(Context, self._own.where(contexts.c.id == context_id)):
            return context
        raise Missing("The context no longer exists.")

    def page(self, after: str | None, limit: int) -> list[Context]:
        return self._database.rows(Context, page(self._own, contexts.c.id, after, limit))

    def names(self, context_ids: Collection[str]) -> dict[str, str]:
        query = self._own.with_only_columns(contexts.c.id, contexts.c.name)
        with self._database.read() as connection:
            found = connection.execute(query.where(contexts.c.id.in_(context_ids)))
            return {row.id: row.name for row in found}

    def create(self, name: str, spec: dict[str, Any], quota: int) -> None:
        now = time.time()
        context = Context(new_id("ctx"), self._tenant_id, name, spec, 1, 0, 0, 0, now, now)
        with self._database.write_for(self._tenant_id) as connection:
            if connection.execute(self._own.where(contexts.c.name == name)).first():
                raise Stale
            count = select(func.count()).select_from(self._own.subquery())
            if connection.execute(count).scalar_one() >= quota:
                raise QuotaExceeded(f"The plan allows {quota} contexts. Delete one first.")
            secret = self._audit.trail(connection).key.new_context_secret(context.id)
            connection.execute(insert(contexts).values(**asdict(context), secret=secret))
            change = {"name": name, "spec": spec}
            self._audit.record(connection, "context.created", context.id, change)

    def replace_spec(
        self,
        context: Context,
        spec: dict[str, Any],
        *,
        refit: bool,
        traceparent: str | None = None,
        memory: MemoryChange | None = None,
        withdraw: bool = False,
    ) -> str | None:
        """Returns the fit job's id, if any. With `withdraw`, no earlier model answers meanwhile."""
        # The spec holds memory's live rules, and decides which anchors are stale.
        memory_version = contexts.c.memory_version + 1
        with self._revise(context, spec=spec, memory_version=memory_version) as connection:
            self._audit.record(connection, "context.changed", context.id, {"spec": spec})
            if withdraw and context.table_version:
                self._withdraw(connection, context.id)
            if memory:
                self._anchors.apply(connection, context.id, memory)
            return (
                enqueue(connection, context.tenant_id, context.id, traceparent) if refit else None
            )

    def replace_table(
        self,
        context: Context,
        data: bytes,
        rows: int,
        traceparent: str | None = None,
        memory: MemoryChange | None = None,
        quota: int | None = None,
    ) -> str:
        """Store the next version of the table, and return the id of the job that will fit it."""
        with self._revise_table(context, data, rows) as connection:
            if quota is not None and (size := self._stored_bytes(connection)) > quota:
                raise QuotaExceeded(
                    f"The tables would take {size:,} bytes; the plan allows {quota:,}. Delete a"
                    " context, or ask for a higher 'max_bytes'."
                )
            change = {"version": context.table_version + 1, "rows": rows, "bytes": len(data)}
            self._audit.record(connection, "table.stored", context.id, change)
            if memory:
                self._anchors.apply(connection, context.id, memory)
            return enqueue(connection, self._tenant_id, context.id, traceparent)

    def erase_rows(
        self,
        context: Context,
        kept: bytes,
        rows: int,
        erased: int,
        traceparent: str | None = None,
        also: Rider | None = None,
        spec: dict[str, Any] | None = None,
    ) -> Erasure:
        """Make `kept` the only table, withdraw every model and change the context's key.

        `also` removes, in the same transaction, whatever else derives from the rows.
        """
        own = update(contexts).filter_by(tenant_id=self._tenant_id, id=context.id)
        with self._revise_table(context, kept, rows) as connection:
            older = table_versions.c.version <= context.table_version
            connection.execute(delete(table_versions).filter_by(context_id=context.id).where(older))
            self._withdraw(connection, context.id)
            job = enqueue(connection, self._tenant_id, context.id, traceparent)
            secret = self._audit.trail(connection).key.new_context_secret(context.id)
            connection.execute(own.values(secret=secret, spec=spec or context.spec))
            if also:
                also(connection)
            erasure = self._erasures.begin(
                connection, "rows", context_id=context.id, job_id=job, rows=erased
            )
            change = {"erasure": erasure.id, "rows": erased}
            self._audit.record(connection, ROWS_ERASED, context.id, change)
            return erasure

    def delete(self, context: Context) -> Erasure:
        """Remove the context and its key. Its records keep only their headers."""
        rows = self.rows(context)
        with self._revise(context) as connection:
            connection.execute(delete(contexts).where(contexts.c.id == context.id))
            erasure = self._erasures.begin(connection, "context", context_id=context.id, rows=rows)
            self._audit.record(connection, CONTEXT_DELETED, context.id, {"erasure": erasure.id})
            return erasure

    def refit(self, unreadable: Model) -> bool:
        """Mark a model that cannot be loaded, and queue a fit. False if there is no more need."""
        answering = select(contexts.c.model_version).filter_by(id=unreadable.context_id)
        mark = (
            update(model_versions)
            .filter_by(tenant_id=self._tenant_id, context_id=unreadable.context_id)
            .filter_by(object=unreadable.object, version=answering.scalar_subquery())
            .where(model_versions.c.format != UNREADABLE)
            .values(format=UNREADABLE)
        )
        with self._database.write_for(self._tenant_id) as connection:
            if not connection.execute(mark).rowcount:
                return False
            enqueue(connection, self._tenant_id, unreadable.context_id, None)
            change = {"version": unreadable.version}
            self._audit.record(connection, "model.unreadable", unreadable.context_id, change)
            return True

    def rows(self, context: Context) -> int:
        return table.rows if (table := self.table(context)) else 0

    def table(self, context: Context) -> Table | None:
        query = self._version(select_as(Table, table_versions), context, context.table_version)
        return next(iter(self._database.rows(Table, query)), None)

    def model(self, context: Context) -> Model | None:
        query = self._version(select_as(Model, model_versions), context, context.model_version)
        return next(iter(self._database.rows(Model, query)), None)

    def read(self, version: Table | Model) -> bytes:
        return self._shelf.get(version.object)

    def stage_model(self, context: Context, data: bytes, format_number: int) -> Model:
        """Store a model fitted on `context`. No question sees it until it is published."""
        return Model(
            tenant_id=self._tenant_id,
            context_id=context.id,
            version=context.model_version + 1,
            object=self._shelf.put(context.id, "model", context.model_version + 1, data),
            size=len(data),
            revision=context.revision,
            table_version=context.table_version,
            created_at=time.time(),
            format=format_number,
        )

    def discard(self, staged: Model) -> None:
        """Delete a staged model that will not be published."""
        self._shelf.delete(staged.object)

    def publish(
        self, model: Model, lease: Lease, memory: MemoryChange | None = None, *, alone: bool = False
    ) -> None:
        """In one step: make `model` answer, write what it taught memory, and finish its job.

        `alone` also drops the model before it, which otherwise stays for questions under way.
        """
        with (
            self._unless_refused(model.object),
            self._database.write_for(self._tenant_id) as connection,
        ):
            finish(connection, lease)
            connection.execute(insert(model_versions).values(asdict(model)))
            connection.execute(
                update(contexts)
                .where(contexts.c.tenant_id == self._tenant_id, contexts.c.id == model.context_id)
                .values(model_version=model.version)
            )
            if memory:
                self._anchors.apply(connection, model.context_id, memory)
            outdated = _drop_outdated(connection, model, model.version - (not alone))
            change = {"version": model.version, "table": model.table_version, "job": lease.job.id}
            self._audit.record(connection, "model.published", model.context_id, change)
        for key in outdated:
            self._shelf.delete(key)

    @property
    def _own(self) -> Query:
        return select_as(Context, contexts).where(contexts.c.tenant_id == self._tenant_id)

    def _version(self, query: Query, context: Context, version: int) -> Query:
        return query.filter_by(tenant_id=self._tenant_id, context_id=context.id, version=version)

    def _stored_bytes(self, connection: Connection) -> int:
        """Only current tables count, so that a full tenant can still replace one."""
        current = (contexts.c.id == table_versions.c.context_id) & (
            contexts.c.table_version == table_versions.c.version
        )
        query = select(func.sum(table_versions.c.size)).join(contexts, current)
        return int(connection.scalar(query.where(contexts.c.tenant_id == self._tenant_id)) or 0)

    def _withdraw(self, connection: Connection, context_id: str) -> None:
        """Move on to a version that has no model, so that answers under way are `Stale`."""
        own = update(contexts).filter_by(tenant_id=self._tenant_id, id=context_id)
        connection.execute(own.values(model_version=contexts.c.model_version + 1))
        connection.execute(delete(model_versions).filter_by(context_id=context_id))
        restart(connection, context_id)

    @contextmanager
    def _revise_table(self, context: Context, data: bytes, rows: int) -> Iterator[Connection]:
        version = context.table_version + 1
        key = self._shelf.put(context.id, "table", version, data)
        table = asdict(Table(version, key, len(data), rows, time.time()))
        owners = {"tenant_id": self._tenant_id, "context_id": context.id}
        with self._unless_refused(key), self._revise(context, table_version=version) as connection:
            connection.execute(insert(table_versions).values(table | owners))
            yield connection

    @contextmanager
    def _unless_refused(self, key: str) -> Iterator[None]:
        # After any other failure the commit may have happened, so the object must stay.
        try:
            yield
        except (Stale, Missing, QuotaExceeded):
            self._shelf.delete(key)
            raise

    @contextmanager
    def _revise(self, context: Context, **values: Any) -> Iterator[Connection]:
        revise = (
            update(contexts)
            .filter_by(tenant_id=self._tenant_id, id=context.id, revision=context.revision)
            .values(revision=context.revision + 1, updated_at=time.time(), **values)
        )
        with self._database.write_for(self._tenant_id) as connection:
            if not connection.execute(revise).rowcount:
                raise Stale
            yield connection


def _drop_outdated(connection: Connection, model: Model, oldest_model: int) -> list[str]:
    """Forget the tables and models that `model` replaces."""
    oldest_kept = [(table_versions, model.table_version), (model_versions, oldest_model)]
    return [
        key
        for versions, oldest in oldest_kept
        for key in connection.scalars(
            delete(versions)
            .where(versions.c.context_id == model.context_id, versions.c.version < oldest)
            .returning(versions.c.object)
        )
    ]
