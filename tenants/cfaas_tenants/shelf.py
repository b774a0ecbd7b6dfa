"""One tenant's objects, under `tenant/context/kind-version-id`. The id ends in their SHA-256."""

import hashlib
import re

from sqlalchemy import Connection, select

from cfaas_tenants.database import Database
from cfaas_tenants.errors import Damaged, Missing
from cfaas_tenants.ids import age_of, new_id
from cfaas_tenants.objects import Objects
from cfaas_tenants.schema import contexts, model_versions, table_versions

KEY = re.compile(r"(?P<tenant>\w+)/(?P<context>\w+)/(?P<kind>table|model)-(?P<version>\d+)-\w+")
_CHECKSUM = re.compile(r"_([0-9a-f]{64})$")
YOUNG_SECONDS = 600


class Shelf:
    def __init__(self, database: Database, objects: Objects, tenant_id: str) -> None:
        self._database, self._objects, self._tenant_id = database, objects, tenant_id

    def put(self, context_id: str, kind: str, version: int, data: bytes) -> str:
        name = f"{kind}-{version}-{new_id('obj')}_{hashlib.sha256(data).hexdigest()}"
        key = f"{self._tenant_id}/{context_id}/{name}"
        self._objects.put(key, data)
        return key

    def get(self, key: str) -> bytes:
        """Raises `Missing` or `Damaged`."""
        return verified(key, self._objects.get(self._own(key)))

    def holds(self, key: str) -> bool:
        return key in self._objects.under(self._own(key).rpartition("/")[0])

    def delete(self, key: str) -> None:
        self._delete_unnamed(self._own(key))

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
                self._delete_unnamed(key)

    def _delete_unnamed(self, key: str) -> None:
        """A restore may name it again. That takes SQLite's lock too, so it cannot come between."""
        with self._database.write(flush=False) as connection:
            if key not in named_objects(connection, self._tenant_id, key.split("/")[1]):
                self._objects.delete(key)

    def _own(self, key: str) -> str:
        if not (parts := KEY.fullmatch(key)) or parts["tenant"] != self._tenant_id:
            raise Missing("The stored table or model belongs to another tenant.")
        return key


def has_checksum(key: str) -> bool:
    """The objects of release 0.1 have none."""
    return bool(_CHECKSUM.search(key))


def verified(key: str, data: bytes) -> bytes:
    if (checksum := _CHECKSUM.search(key)) and checksum[1] != hashlib.sha256(data).hexdigest():
        raise Damaged(f"The object {key} fails its checksum.")
    return data


def named_objects(
    connection: Connection, tenant_id: str | None = None, context_id: str | None = None
) -> set[str]:
    """The objects of one context's versions, of one tenant's, or of everyone's."""
    owners = {"tenant_id": tenant_id, "context_id": context_id}
    owner = {column: value for column, value in owners.items() if value}
    return {
        key
        for versions in (table_versions, model_versions)
        for key in connection.scalars(select(versions.c.object).filter_by(**owner))
    }
