"""Business contexts, with the immutable versions of their tables and models."""

import math
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from functools import partial
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from cfaas_tenants.anchors import Anchors, MemoryChange
from cfaas_tenants.audit import Audit
from cfaas_tenants.database import Database, Query, page, select_as
from cfaas_tenants.erasures import Erasure, Erasures
from cfaas_tenants.errors import Damaged, Missing, QuotaExceeded, Stale
from cfaas_tenants.ids import new_id
from cfaas_tenants.jobs import Lease, enqueue, finish, restart
from cfaas_tenants.previous import erase_previous, keep_previous, not_previous
from cfaas_tenants.schema import (
    alerts,
    contexts,
    model_versions,
    previous_versions,
    segments,
    table_versions,
)
from cfaas_tenants.scrubbing import Instructions
from cfaas_tenants.shelf import Shelf
from cfaas_tenants.trail import CONTEXT_DELETED, ROWS_ERASED
from cfaas_tenants.versions import (
    UNREADABLE,
    Context,
    ContextChange,
    ErasedRows,
    Model,
    NewTable,
    Table,
)

_ANSWERING = (
    select_as(Context, contexts)
    .add_columns(*select_as(Model, model_versions).selected_columns)
    .outerjoin_from(
        contexts,
        model_versions,
        (model_versions.c.context_id == contexts.c.id)
        & (model_versions.c.version == contexts.c.model_version),
    )
    .where(contexts.c.tenant_id == bindparam("tenant"), contexts.c.name == bindparam("name"))
)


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

    def blank(self, name: str) -> Context:
        """A context that is not stored yet. Its first `revise` creates it."""
        now = time.time()
        return Context(new_id("ctx"), self._tenant_id, name, {}, 0, 0, 0, 0, now, now, [])

    def revise(self, context: Context, change: ContextChange) -> str | None:
        """All of `change` or none. Returns the fit job's id, if there is one."""
        values: dict[str, Any] = {"lacks": list(change.lacks)}
        if change.spec is not None:
            # The spec holds memory's live rules, and decides which anchors are stale.
            values |= {"spec": change.spec, "memory_version": contexts.c.memory_version + 1}
        with self._revise(context, change.table, change.max_contexts, **values) as connection:
            record = partial(self._audit.record, connection, context_id=context.id)
            if not context.revision:
                record("context.created", change={"name": context.name, "spec": change.spec})
            elif change.spec is not None:
                record("context.changed", change={"spec": change.spec})
            if table := change.table:
                require_room(connection, self._tenant_id, change.max_bytes)
                sizes = {"rows": table.rows, "bytes": len(table.data)}
                record("table.stored", change={"version": context.table_version + 1} | sizes)
            if change.rolls_back:
                record("context.rolled_back", change={"parts": list(change.rolls_back)})
            keep_previous(connection, context, change)
            _allow_for_streamed(connection, context, change)
            if change.withdraw and context.table_version:
                self._withdraw(connection, context.id)
            for memory in filter(None, change.memory):
                self._anchors.apply(connection, context.id, memory)
            for rider in change.also:
                rider(connection)
            outdated = _drop_unfitted(connection, context) if table else []
            fits = not change.lacks and (table or context.table_version)
            job = (
                enqueue(connection, self._tenant_id, context.id, change.traceparent)
                if fits
                else None
            )
        for key in outdated:
            self._shelf.delete(key)
        return job

    def compact(self, context: Context, table: NewTable) -> None:
        """Store the table with the context's streamed rows in it. That is no revision."""
        unchanged = {"revision": context.revision, "updated_at": context.updated_at}
        with self._revise(context, table, **unchanged) as connection:
            outdated = _drop_unfitted(connection, context)
        for key in outdated:
            self._shelf.delete(key)

    def erase_rows(self, context: Context, erased: ErasedRows) -> Erasure:
        """Keep only the rows that are left, withdraw every model and change the context's key."""
        own = update(contexts).filter_by(tenant_id=self._tenant_id, id=context.id)
        with self._revise(context, erased.kept, spec=erased.spec or context.spec) as connection:
            older = table_versions.c.version <= context.table_version
            connection.execute(delete(table_versions).filter_by(context_id=context.id).where(older))
            erase_previous(connection, context.id)
            _drop_segments(connection, context.id, context.data_version)
            connection.execute(delete(alerts).filter_by(context_id=context.id))
            self._withdraw(connection, context.id)
            job = enqueue(connection, self._tenant_id, context.id, erased.traceparent)
            trail = self._audit.trail(connection)
            old, new = (
                trail.context_secret(context.id) or b"",
                trail.key.new_context_secret(context.id),
            )
            connection.execute(own.values(secret=new))
            for rider in erased.also:
                rider(connection)
            erasure = self._erasures.begin(
                connection,
                "rows",
                Instructions(erased.subject, [old.hex(), new.hex()]),
                erased.fingerprint,
                context_id=context.id,
                job_id=job,
                rows=erased.count,
            )
            change = {"erasure": erasure.id, "rows": erased.count}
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

    def tables(self, context: Context) -> list[Table]:
        """The current one, and the earlier ones that are still stored."""
        query = select_as(Table, table_versions)
        own = query.filter_by(tenant_id=self._tenant_id, context_id=context.id)
        return self._database.rows(Table, own.order_by(table_versions.c.version.desc()))

    def answering(self, name: str) -> tuple[Context | None, Model | None]:
        """A context and its current model, in one read."""
        with self._database.read() as connection:
            row = connection.execute(_ANSWERING, {"tenant": self._tenant_id, "name": name}).first()
        if row is None:
            return None, None
        width = len(fields(Context))
        return Context(*row[:width]), Model(*row[width:]) if row[width] else None

    def model(self, context: Context) -> Model | None:
        query = self._version(select_as(Model, model_versions), context, context.model_version)
        return next(iter(self._database.rows(Model, query)), None)

    def read(self, version: Table | Model) -> bytes:
        """Raises `Missing` or `Damaged`. An object without a checksum at least has a size."""
        if len(data := self._shelf.get(version.object)) != version.size:
            raise Damaged(f"The object {version.object} has the wrong size.")
        return data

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
            data_version=context.data_version,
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
            fitted_on = select(table_versions.c.data_version).filter_by(
                context_id=model.context_id, version=model.table_version
            )
            _drop_segments(connection, model.context_id, connection.scalar(fitted_on) or 0)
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

    def _insert(self, connection: Connection, context: Context, quota: float) -> None:
        if connection.execute(self._own.where(contexts.c.name == context.name)).first():
            raise Stale
        count = select(func.count()).select_from(self._own.subquery())
        if connection.execute(count).scalar_one() >= quota:
            raise QuotaExceeded(
                "The plan allows {quota} contexts. Delete one first.", {"quota": quota}
            )
        secret = self._audit.trail(connection).key.new_context_secret(context.id)
        connection.execute(insert(contexts).values(**asdict(context), secret=secret))

    def _withdraw(self, connection: Connection, context_id: str) -> None:
        """Move on to a version that has no model, so that answers under way are `Stale`."""
        own = update(contexts).filter_by(tenant_id=self._tenant_id, id=context_id)
        connection.execute(own.values(model_version=contexts.c.model_version + 1))
        connection.execute(delete(model_versions).filter_by(context_id=context_id))
        restart(connection, context_id)

    @contextmanager
    def _unless_refused(self, key: str | None) -> Iterator[None]:
        # After any other failure the commit may have happened, so the object must stay.
        try:
            yield
        except (Stale, Missing, QuotaExceeded):
            if key:
                self._shelf.delete(key)
            raise

    @contextmanager
    def _revise(
        self,
        context: Context,
        table: NewTable | None = None,
        max_contexts: float = math.inf,
        **values: Any,
    ) -> Iterator[Connection]:
        version = context.table_version + bool(table)
        key = self._shelf.put(context.id, "table", version, table.data) if table else None
        revise = (
            update(contexts)
            .filter_by(tenant_id=self._tenant_id, id=context.id, revision=context.revision)
            .filter_by(table_version=context.table_version)
            .values(revision=context.revision + 1, table_version=version, updated_at=time.time())
        )
        with self._unless_refused(key), self._database.write_for(self._tenant_id) as connection:
            if not context.revision:
                self._insert(connection, context, max_contexts)
            if not connection.execute(revise.values(**values) if values else revise).rowcount:
                raise Stale
            if table and key:
                stored = asdict(
                    Table(
                        version, key, len(table.data), table.rows, time.time(), context.data_version
                    )
                )
                owners = {"tenant_id": self._tenant_id, "context_id": context.id}
                connection.execute(insert(table_versions).values(stored | owners))
            yield connection


def require_room(connection: Connection, tenant_id: str, quota: float) -> None:
    """Only current tables and streamed rows count, so that a full tenant can still replace one."""
    current = (contexts.c.id == table_versions.c.context_id) & (
        contexts.c.table_version == table_versions.c.version
    )
    tables = select(func.sum(table_versions.c.size)).join(contexts, current)
    streamed = (
        select(func.sum(segments.c.size))
        .join_from(segments, contexts)
        .join(table_versions, current)
    )
    streamed = streamed.where(segments.c.version > table_versions.c.data_version)
    sizes = (
        connection.scalar(its.where(contexts.c.tenant_id == tenant_id))
        for its in (tables, streamed)
    )
    if (size := sum(int(one or 0) for one in sizes)) > quota:
        raise QuotaExceeded(
            "The tables would take {size:,} bytes; the plan allows {quota:,}. Delete a"
            " context, or ask for a higher 'max_bytes'.",
            {"size": size, "quota": quota},
        )


def _allow_for_streamed(connection: Connection, context: Context, change: ContextChange) -> None:
    """Rows that were streamed while the change was prepared count as coming after it."""
    latest = select(contexts.c.data_version).filter_by(id=context.id)
    if connection.scalar(latest) == context.data_version:
        return
    if change.reshapes:
        raise Stale
    connection.execute(delete(previous_versions).filter_by(context_id=context.id, part="table"))


def _drop_segments(connection: Connection, context_id: str, last: int) -> None:
    own = delete(segments).filter_by(context_id=context_id)
    connection.execute(own.where(segments.c.version <= last))


def _drop_unfitted(connection: Connection, context: Context) -> list[str]:
    """Forget the tables before `context`'s that no model rests on, as failed fits leave them."""
    fitted = select(model_versions.c.table_version).filter_by(context_id=context.id)
    version = table_versions.c.version
    unfitted = delete(table_versions).filter_by(context_id=context.id)
    unfitted = unfitted.where(version < context.table_version, version.not_in(fitted))
    unfitted = unfitted.where(not_previous(context.id))
    return list(connection.scalars(unfitted.returning(table_versions.c.object)))


def _drop_outdated(connection: Connection, model: Model, oldest_model: int) -> list[str]:
    """Forget the tables and models that `model` replaces."""
    tables = (table_versions.c.version < model.table_version) & not_previous(model.context_id)
    outdated = [(table_versions, tables), (model_versions, model_versions.c.version < oldest_model)]
    return [
        key
        for versions, is_outdated in outdated
        for key in connection.scalars(
            delete(versions)
            .where(versions.c.context_id == model.context_id, is_outdated)
            .returning(versions.c.object)
        )
    ]
