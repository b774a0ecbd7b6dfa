"""One tenant's objects, under `tenant/context/kind-version-id`."""

import re

from sqlalchemy import Connection, select

from cfaas_tenants.database import Database
from cfaas_tenants.errors import Missing
from cfaas_tenants.ids import age_of, new_id
from cfaas_tenants.objects import Objects
from cfaas_tenants.schema import contexts, model_versions, table_versions

KEY = re.compile(r"(?P<tenant>\w+)/(?P<context>\w+)/(?P<kind>table|model)-(?P<version>\d+)-\w+")
YOUNG_SECONDS = 600


class Shelf:
    def __init__(self, database: Database, objects: Objects, tenant_id: str) -> None:
        self._database, self._objects, self._tenant_id = database, objects, tenant_id

    def put(self, context_id: str, kind: str, version: int, data: bytes) -> str:
        key = f"{self._tenant_id}/{context_id}/{kind}-{version}-{new_id('obj')}"
        self._objects.put(key, data)
        return key

    def get(self, key: str) -> bytes:
        return self._objects.get(self._own(key))

    def holds(self, key: str) -> bool:
        return key in self._objects.under(self._own(key).rpartition("/")[0])

    def delete(self, key: str) -> None:
        self._objects.delete(self._own(key))

    def sweep(self, context_id: str | None = None, *, spare_young: bool = False) -> None:
        """Delete the objects that no version names and none ever will, such as a crash leaves.

        An object is written for the version after the current one. So one whose version has
        been reached, or whose context is gone, has either been committed or lost its chance.
        A context's first table is written before the context is, so a young one may not be gone.
        """
        prefix = f"{self._tenant_id}/{context_id}" if context_id else self._tenant_id
        listed = self._objects.under(prefix)
        with self._database.snapshot() as connection:
            named = named_objects(connection, self._tenant_id)
            query = select(*contexts.c["id", "table_version", "model_version"])
            reached = {
                row.id: {"table": row.table_version, "model": row.model_version}
                for row in connection.execute(query.filter_by(tenant_id=self._tenant_id))
            }
        for key in set(listed) - named:
            if not (parts := KEY.match(key)):
                continue
            versions = reached.get(parts["context"])
            if versions is None and spare_young and age_of(parts["context"]) < YOUNG_SECONDS:
                continue
            if versions is None or int(parts["version"]) <= versions[parts["kind"]]:
                self._objects.delete(key)

    def _own(self, key: str) -> str:
        if not (parts := KEY.fullmatch(key)) or parts["tenant"] != self._tenant_id:
            raise Missing("The stored table or model belongs to another tenant.")
        return key


def named_objects(connection: Connection, tenant_id: str | None = None) -> set[str]:
    """The objects of one tenant's versions, or of everyone's."""
    owner = {"tenant_id": tenant_id} if tenant_id else {}
    return {
        key
        for versions in (table_versions, model_versions)
        for key in connection.scalars(select(versions.c.object).filter_by(**owner))
    }
