"""People whom an identity provider vouches for, and their sessions.

Both are rows of `keys`. A person's row has no secret, and is what the audit trail names. A session
is a key that expires, and acts as its person.
"""

import json
import time
from dataclasses import asdict, replace
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, update

from cfaas_tenants.audit import Audit
from cfaas_tenants.database import Database, Query, page, select_as
from cfaas_tenants.errors import Missing
from cfaas_tenants.ids import new_id
from cfaas_tenants.keys import Key, digest, store_key
from cfaas_tenants.schema import keys


class Identity(NamedTuple):
    """The issuer and the subject tell people apart. The name may change."""

    issuer: str
    subject: str
    name: str

    def id_in(self, tenant_id: str) -> str:
        """Derived, so that a person keeps it after a restore from before they first came."""
        return f"usr_{digest(json.dumps([tenant_id, self.issuer, self.subject]))[:30]}"


class People:
    """One tenant's."""

    def __init__(self, database: Database, audit: Audit, tenant_id: str) -> None:
        self._database, self._audit, self._tenant_id = database, audit, tenant_id

    def admit(self, identity: Identity, role: str) -> Key:
        """The person, in the role that their token gives. Only their first call writes."""
        query = self._people.filter_by(id=identity.id_in(self._tenant_id))
        for person in self._database.rows(Key, query):
            return replace(person, role=role)
        with self._database.write_for(self._tenant_id) as connection:
            return self._joined(connection, identity, role)

    def sign_in(self, identity: Identity, role: str, seconds: float) -> tuple[Key, str]:
        """A new session and its secret."""
        now, name = time.time(), identity.name
        with self._database.write_for(self._tenant_id) as connection:
            person = self._joined(connection, identity, role)
            connection.execute(update(keys).filter_by(id=person.id).values(name=name, role=role))
            theirs = delete(keys).filter_by(tenant_id=self._tenant_id, person_id=person.id)
            connection.execute(theirs.where(keys.c.expires_at <= now))
            session = Key(new_id("ses"), self._tenant_id, name, role, now, now + seconds, person.id)
            change = {"session": session.id, "name": name, "role": role}
            self._audit.record(connection, "person.signed_in", None, change)
            return session, store_key(connection, session)

    def sign_out(self, person_id: str, session_id: str | None = None) -> None:
        """End one of the person's sessions, or all of them."""
        sessions = update(keys).filter_by(tenant_id=self._tenant_id, person_id=person_id)
        sessions = sessions.where(keys.c.id == session_id if session_id else keys.c.id != person_id)
        ending = sessions.where(keys.c.revoked_at.is_(None)).values(revoked_at=time.time())
        with self._database.write_for(self._tenant_id) as connection:
            if not (person := connection.execute(self._people.filter_by(id=person_id)).first()):
                raise Missing("There is no person '{person_id}'.", {"person_id": person_id})
            if ended := connection.execute(ending).rowcount:
                change = {"person": person_id, "name": person.name, "sessions": ended}
                self._audit.record(connection, "person.signed_out", None, change)

    def page(self, after: str | None, limit: int) -> list[Key]:
        return self._database.rows(Key, page(self._people, keys.c.id, after, limit))

    def _joined(self, connection: Connection, identity: Identity, role: str) -> Key:
        person_id = identity.id_in(self._tenant_id)
        if row := connection.execute(self._people.filter_by(id=person_id)).first():
            return replace(Key(*row), role=role)
        person = Key(person_id, self._tenant_id, identity.name, role, time.time(), None, person_id)
        # The id is not hexadecimal, so it is no secret's digest.
        connection.execute(insert(keys).values(**asdict(person), digest=person_id))
        self._audit.record(connection, "person.joined", None, identity._asdict() | {"role": role})
        return person

    @property
    def _people(self) -> Query:
        own = select_as(Key, keys).filter_by(tenant_id=self._tenant_id)
        return own.where(keys.c.id == keys.c.person_id)
