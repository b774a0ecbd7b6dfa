"""Business contexts, with the immutable versions of their tables and models."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from cfaas_tenants.database import Database, Query, page, select_as
from cfaas_tenants.errors import Missing, QuotaExceeded, Stale
from cfaas_tenants.ids import new_id
from cfaas_tenants.jobs import Lease, enqueue, finish
from cfaas_tenants.objects import Objects
from cfaas_tenants.schema import contexts, model_versions, records, table_versions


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


class Contexts:
    """One tenant's contexts. A write takes the context as read, and is `Stale` if it has moved."""

    def __init__(self, database: Database, objects: Objects, tenant_id: str) -> None:
        self._database, self._objects, self._tenant_id = database, objects, tenant_id

    def find(self, name: str) -> Context | None:
        found = self._database.rows(Context, self._own.where(contexts.c.name == name))
        return next(iter(found), None)

    def get(self, context_id: str) -> Context:
        for context in self._database.rows(Context, self._own.where(contexts.c.id == context_id)):
            return context
        raise Missing("The context no longer exists.")

    def page(self, after: str | None, limit: int) -> list[Context]:
        return self._database.rows(Context, page(self._own, contexts.c.id, after, limit))

    def create(self, name: str, spec: dict[str, Any], quota: int) -> None:
        now = time.time()
        context = Context(new_id("ctx"), self._tenant_id, name, spec, 1, 0, 0, 0, now, now)
        with self._database.write_for(self._tenant_id) as connection:
            if connection.execute(self._own.where(contexts.c.name == name)).first():
                raise Stale
            count = select(func.count()).select_from(self._own.subquery())
            if connection.execute(count).scalar_one() >= quota:
                raise QuotaExceeded(f"The plan allows {quota} contexts. Delete one first.")
            connection.execute(insert(contexts).values(asdict(context)))

    def replace_spec(
        self, context: Context, spec: dict[str, Any], *, refit: bool, traceparent: str | None = None
    ) -> str | None:
        """Returns the id of the fit job, if there is to be one."""
        with self._revise(context, spec=spec) as connection:
            return (
                enqueue(connection, context.tenant_id, context.id, traceparent) if refit else None
            )

    def replace_table(
        self, context: Context, data: bytes, rows: int, traceparent: str | None = None
    ) -> str:
        """Store the next version of the table, and return the id of the job that will fit it."""
        key = self._put(context, "tbl", data)
        table = Table(context.table_version + 1, key, len(data), rows, time.time())
        owners = {"tenant_id": self._tenant_id, "context_id": context.id}
        with (
            self._unless_refused(key),
            self._revise(context, table_version=table.version) as connection,
        ):
            connection.execute(insert(table_versions).values(asdict(table) | owners))
            return enqueue(connection, self._tenant_id, context.id, traceparent)

    def delete(self, context: Context) -> None:
        """Remove the context and all that it holds. Its ledger entries keep only their charges."""
        with self._revise(context) as connection:
            connection.execute(delete(contexts).where(contexts.c.id == context.id))
            connection.execute(
                update(records)
                .where(records.c.tenant_id == self._tenant_id, records.c.context_id == context.id)
                .values(request=None, reply=None, idempotency_key=None)
            )
        self._objects.delete_under(f"{self._tenant_id}/{context.id}")

    def table(self, context: Context) -> Table | None:
        query = self._version(select_as(Table, table_versions), context, context.table_version)
        return next(iter(self._database.rows(Table, query)), None)

    def model(self, context: Context) -> Model | None:
        query = self._version(select_as(Model, model_versions), context, context.model_version)
        return next(iter(self._database.rows(Model, query)), None)

    def read(self, version: Table | Model) -> bytes:
        if not version.object.startswith(f"{self._tenant_id}/"):
            raise Missing("The stored table or model belongs to another tenant.")
        return self._objects.get(version.object)

    def stage_model(self, context: Context, data: bytes) -> Model:
        """Store a model fitted on `context`. No question sees it until it is published."""
        return Model(
            tenant_id=self._tenant_id,
            context_id=context.id,
            version=context.model_version + 1,
            object=self._put(context, "mdl", data),
            size=len(data),
            revision=context.revision,
            table_version=context.table_version,
            created_at=time.time(),
        )

    def discard(self, staged: Model) -> None:
        """Delete a staged model that will not be published."""
        self._objects.delete(staged.object)

    def publish(self, model: Model, lease: Lease) -> None:
        """Make `model` the one that answers and mark its job done, in one step."""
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
            outdated = _drop_outdated(connection, model)
        for key in outdated:
            self._objects.delete(key)

    @property
    def _own(self) -> Query:
        return select_as(Context, contexts).where(contexts.c.tenant_id == self._tenant_id)

    def _version(self, query: Query, context: Context, version: int) -> Query:
        return query.filter_by(tenant_id=self._tenant_id, context_id=context.id, version=version)

    def _put(self, context: Context, kind: str, data: bytes) -> str:
        key = f"{self._tenant_id}/{context.id}/{new_id(kind)}"
        self._objects.put(key, data)
        return key

    @contextmanager
    def _unless_refused(self, key: str) -> Iterator[None]:
        # After any other failure the commit may have happened, so the object must stay.
        try:
            yield
        except (Stale, Missing):
            self._objects.delete(key)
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


def _drop_outdated(connection: Connection, model: Model) -> list[str]:
    """Forget what `model` replaces. The model before it stays, for questions under way."""
    oldest_kept = [(table_versions, model.table_version), (model_versions, model.version - 1)]
    return [
        key
        for versions, oldest in oldest_kept
        for key in connection.scalars(
            delete(versions)
            .where(versions.c.context_id == model.context_id, versions.c.version < oldest)
            .returning(versions.c.object)
        )
    ]
