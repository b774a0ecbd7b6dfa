"""API keys. Only a digest is stored, so a secret is seen once."""

import hashlib
import secrets
import time
from dataclasses import asdict, dataclass

from sqlalchemy import ColumnElement, Connection, insert, update

from cfaas_tenants.audit import Audit
from cfaas_tenants.database import Database, page, select_as
from cfaas_tenants.errors import Missing
from cfaas_tenants.ids import new_id
from cfaas_tenants.schema import keys


@dataclass(frozen=True, slots=True)
class Key:
    id: str
    tenant_id: str
    name: str
    role: str
    created_at: float


class Keys:
    """One tenant's keys."""

    def __init__(self, database: Database, audit: Audit, tenant_id: str) -> None:
        self._database, self._audit, self._tenant_id = database, audit, tenant_id

    def create(self, name: str, role: str) -> tuple[Key, str]:
        """The new key and its secret."""
        with self._database.write_for(self._tenant_id) as connection:
            return self.issue(connection, name, role)

    def issue(self, connection: Connection, name: str, role: str) -> tuple[Key, str]:
        key = Key(new_id("key"), self._tenant_id, name, role, time.time())
        secret = f"cfaas_{secrets.token_urlsafe(32)}"
        connection.execute(insert(keys).values(**asdict(key), digest=digest(secret)))
        change = {"key": key.id, "name": name, "role": role}
        self._audit.record(connection, "key.created", None, change)
        return key, secret

    def page(self, after: str | None, limit: int) -> list[Key]:
        query = select_as(Key, keys).where(self._live)
        return self._database.rows(Key, page(query, keys.c.id, after, limit))

    def find(self, key_id: str) -> Key | None:
        query = select_as(Key, keys).where(self._live).filter_by(id=key_id)
        return next(iter(self._database.rows(Key, query)), None)

    def is_live(self, key_id: str) -> bool:
        return self.find(key_id) is not None

    def revoke(self, key_id: str) -> None:
        revoke = update(keys).where(self._live, keys.c.id == key_id).values(revoked_at=time.time())
        with self._database.write_for(self._tenant_id) as connection:
            if not connection.execute(revoke).rowcount:
                raise Missing("There is no key '{key_id}'.", {"key_id": key_id})
            self._audit.record(connection, "key.revoked", None, {"key": key_id})

    @property
    def _live(self) -> ColumnElement[bool]:
        return (keys.c.tenant_id == self._tenant_id) & keys.c.revoked_at.is_(None)


def digest(secret: str) -> str:
    # A secret holds 256 random bits, so a slow or salted hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
