"""API keys. Only a digest is stored, so a secret is seen once."""

import hashlib
import secrets
import time
from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, false, func, insert, select, update

from cfaas_tenants.audit import Audit
from cfaas_tenants.database import Database, page, select_as
from cfaas_tenants.errors import Missing, StoreError
from cfaas_tenants.ids import new_id
from cfaas_tenants.schema import keys


class LastAdminKey(StoreError):
    """Without this key the tenant would have no admin, now or once the others have expired."""


@dataclass(frozen=True, slots=True)
class Key:
    id: str
    tenant_id: str
    name: str
    role: str
    created_at: float
    expires_at: float | None = None
    person_id: str | None = None
    """Set in a person's own row, and in each of their sessions."""

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time.time()


class Keys:
    """One tenant's keys."""

    def __init__(self, database: Database, audit: Audit, tenant_id: str) -> None:
        self._database, self._audit, self._tenant_id = database, audit, tenant_id

    def create(self, name: str, role: str, expires_at: float | None = None) -> tuple[Key, str]:
        """The new key and its secret."""
        with self._database.write_for(self._tenant_id) as connection:
            return self.issue(connection, name, role, expires_at)

    def issue(
        self, connection: Connection, name: str, role: str, expires_at: float | None = None
    ) -> tuple[Key, str]:
        key = Key(new_id("key"), self._tenant_id, name, role, time.time(), expires_at)
        ends = expires_at and datetime.fromtimestamp(expires_at, UTC).isoformat()
        change = {"key": key.id, "name": name, "role": role, "expires_at": ends}
        self._audit.record(connection, "key.created", None, change)
        return key, store_key(connection, key)

    def page(self, after: str | None, limit: int) -> list[Key]:
        """Expired keys stay until they are revoked. People's sessions are left out."""
        query = select_as(Key, keys).where(self._unrevoked, keys.c.person_id.is_(None))
        return self._database.rows(Key, page(query, keys.c.id, after, limit))

    def find(self, key_id: str) -> Key | None:
        query = select_as(Key, keys).where(self._unrevoked).filter_by(id=key_id)
        return next((key for key in self._database.rows(Key, query) if not key.expired), None)

    def is_live(self, key_id: str) -> bool:
        return self.find(key_id) is not None

    def names(self, ids: Collection[str]) -> dict[str, str]:
        """Of keys and people. A revoked key keeps its name."""
        query = select(keys.c.id, keys.c.name).where(self._own, keys.c.id.in_(ids))
        with self._database.read() as connection:
            return {row.id: row.name for row in connection.execute(query)}

    def named(self, name: str) -> list[str]:
        """The ids of the keys and people of this name, revoked or not."""
        query = select(keys.c.id).where(
            self._own,
            func.lower(keys.c.name) == func.lower(name),
            func.coalesce(keys.c.person_id, keys.c.id) == keys.c.id,
        )
        with self._database.read() as connection:
            return list(connection.scalars(query))

    def revoke(self, key_id: str, *, keep_an_admin: bool = False) -> None:
        """With `keep_an_admin`, an admin key goes only if another lasts at least as long."""
        query = select_as(Key, keys).where(self._unrevoked, keys.c.id == key_id)
        with self._database.write_for(self._tenant_id) as connection:
            row = connection.execute(query).first()
            if row is None or row.id == row.person_id:
                raise Missing("There is no key '{key_id}'.", {"key_id": key_id})
            if keep_an_admin and self._is_last_admin(connection, Key(*row)):
                raise LastAdminKey
            connection.execute(update(keys).filter_by(id=key_id).values(revoked_at=time.time()))
            self._audit.record(connection, "key.revoked", None, {"key": key_id, "name": row.name})

    def _is_last_admin(self, connection: Connection, key: Key) -> bool:
        if key.role != "admin" or key.expired or key.person_id:
            return False
        later = false() if key.expires_at is None else keys.c.expires_at >= key.expires_at
        others = select(keys.c.id).where(self._unrevoked, keys.c.id != key.id)
        admins = others.filter_by(role="admin", person_id=None)
        return not connection.scalar(admins.where(keys.c.expires_at.is_(None) | later).limit(1))

    @property
    def _own(self) -> ColumnElement[bool]:
        return keys.c.tenant_id == self._tenant_id

    @property
    def _unrevoked(self) -> ColumnElement[bool]:
        return self._own & keys.c.revoked_at.is_(None)


def store_key(connection: Connection, key: Key) -> str:
    """Returns its new secret."""
    secret = f"cfaas_{secrets.token_urlsafe(32)}"
    connection.execute(insert(keys).values(**asdict(key), digest=digest(secret)))
    return secret


def digest(secret: str) -> str:
    # A secret holds 256 random bits, so a slow or salted hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
