"""The spec and the table that a context had before each was last replaced, for a rollback."""

import time
from dataclasses import asdict

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from cfaas_tenants.database import Database, select_as
from cfaas_tenants.errors import Stale
from cfaas_tenants.schema import contexts, model_versions, previous_versions, table_versions
from cfaas_tenants.shelf import Shelf
from cfaas_tenants.versions import Context, ContextChange, Part, Previous

KEPT_SECONDS = 30 * 86_400
"""A table may have been replaced to be rid of something in it, so it is not kept for ever."""


class PreviousVersions:
    """One tenant's."""

    def __init__(self, database: Database, shelf: Shelf, tenant_id: str) -> None:
        self._database, self._shelf, self._tenant_id = database, shelf, tenant_id

    def of(self, context: Context) -> dict[Part, Previous]:
        query = select_as(Previous, previous_versions)
        own = query.filter_by(tenant_id=self._tenant_id, context_id=context.id)
        return {one.part: one for one in self._database.rows(Previous, own)}

    def forget_table(self, context: Context, version: int) -> None:
        kept = previous_versions.c
        self._forget((kept.context_id == context.id) & (kept.table_version == version))

    def expire(self, now: float) -> None:
        self._forget(previous_versions.c.replaced_at < now - KEPT_SECONDS)

    def _forget(self, which: ColumnElement[bool]) -> None:
        """A table that the answering model rests on stays until the next model is published."""
        answering = (
            select(model_versions.c.table_version)
            .join(contexts, contexts.c.id == model_versions.c.context_id)
            .where(model_versions.c.version == contexts.c.model_version)
        )
        own = delete(previous_versions).filter_by(tenant_id=self._tenant_id).where(which)
        forgotten = own.returning(*previous_versions.c["context_id", "table_version"])
        keys: list[str] = []
        with self._database.write_for(self._tenant_id) as connection:
            for context_id, version in connection.execute(forgotten).all():
                table = delete(table_versions).filter_by(context_id=context_id, version=version)
                unused = table_versions.c.version.not_in(answering.filter_by(id=context_id))
                keys += connection.scalars(table.where(unused).returning(table_versions.c.object))
        for key in keys:
            self._shelf.delete(key)


def keep_previous(connection: Connection, context: Context, change: ContextChange) -> None:
    """In the transaction that applies `change`. `Stale` if what it rolls back to is forgotten."""
    own = delete(previous_versions).filter_by(context_id=context.id)
    for part in change.rolls_back:
        if not connection.execute(own.filter_by(part=part)).rowcount:
            raise Stale
    for part, body in change.keeps.items():
        version = context.table_version if part == "table" else None
        kept = asdict(Previous(part, body, version, context.revision, time.time()))
        connection.execute(own.filter_by(part=part))
        owners = {"tenant_id": context.tenant_id, "context_id": context.id}
        connection.execute(insert(previous_versions).values(kept | owners))


def erase_previous(connection: Connection, context_id: str) -> None:
    connection.execute(delete(previous_versions).filter_by(context_id=context_id))


def not_previous(context_id: str) -> ColumnElement[bool]:
    """Picks the table versions that no rollback needs."""
    kept = select(previous_versions.c.table_version).filter_by(context_id=context_id, part="table")
    return table_versions.c.version.not_in(kept)
