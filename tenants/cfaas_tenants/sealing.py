"""Encryption at rest. The master key wraps each tenant's secret, which wraps each context's."""

import hashlib
import os
from collections.abc import Callable, Sequence

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCMSIV
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from sqlalchemy import Connection, insert, select, update

from cfaas_tenants.errors import StoreUnavailable
from cfaas_tenants.schema import master_key, tenants

KEY_BYTES, NONCE_BYTES, FINGERPRINT_BYTES = 32, 12, 8


class Cipher:
    """Sealed bytes open only under their `label`, so they cannot be moved to another row."""

    def __init__(self, key: bytes) -> None:
        self._aead = AESGCMSIV(key)

    def seal(self, plain: bytes, label: str) -> bytes:
        nonce = os.urandom(NONCE_BYTES)
        return nonce + self._aead.encrypt(nonce, plain, label.encode())

    def open(self, sealed: bytes, label: str) -> bytes | None:
        """None if they were changed, or sealed under another key."""
        try:
            return self._aead.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], label.encode())
        except (InvalidTag, ValueError):
            return None


class TenantKey(Cipher):
    def __init__(self, secret: bytes) -> None:
        super().__init__(secret[:KEY_BYTES])
        self._signing_key = secret[KEY_BYTES:]

    def sign(self, purpose: bytes, message: bytes) -> bytes:
        return hashlib.blake2b(
            message, key=self._signing_key, person=purpose, digest_size=32
        ).digest()

    def new_context_secret(self, context_id: str) -> bytes:
        return self.seal(os.urandom(KEY_BYTES), context_id)

    def for_context(self, context_id: str, secret: bytes) -> Cipher:
        if (key := self.open(secret, context_id)) is None:
            raise StoreUnavailable(f"The key of the context {context_id} is damaged.")
        return Cipher(key)


class Keyring:
    """The master keys. The store names the one in force, by its fingerprint.

    `load` gives the keys, newest first. It is called again when the store names an unknown one.
    """

    def __init__(self, load: Callable[[], Sequence[str]]) -> None:
        self._load = load
        self._known: dict[bytes, Cipher] = {}

    def adopt(self, connection: Connection) -> None:
        """Put the newest key in force in a new store, or check that an old store's is at hand."""
        if (fingerprint := connection.scalar(select(master_key.c.fingerprint))) is None:
            connection.execute(insert(master_key).values(fingerprint=self._refresh()))
        else:
            self._master(fingerprint)

    def new_tenant_secret(self, connection: Connection, tenant_id: str) -> bytes:
        # The lock keeps a rotation from missing this tenant.
        in_force = select(master_key.c.fingerprint).with_for_update()
        fingerprint = connection.execute(in_force).scalar_one()
        return self._wrap(fingerprint, tenant_id, os.urandom(2 * KEY_BYTES))

    def for_tenant(self, tenant_id: str, secret: bytes) -> TenantKey:
        return TenantKey(self._unwrap(tenant_id, secret))

    def rotate(self, connection: Connection) -> int:
        """Put the newest key in force, and return the number of tenants moved under it."""
        newest = self._refresh()
        connection.execute(update(master_key).values(fingerprint=newest))
        secrets = connection.execute(select(tenants.c.id, tenants.c.secret)).all()
        for tenant_id, secret in sorted(secrets):  # The order in which the ledger locks them.
            wrapped = self._wrap(newest, tenant_id, self._unwrap(tenant_id, secret))
            connection.execute(update(tenants).filter_by(id=tenant_id).values(secret=wrapped))
        return len(secrets)

    def _wrap(self, fingerprint: bytes, tenant_id: str, plain: bytes) -> bytes:
        return fingerprint + self._master(fingerprint).seal(plain, tenant_id)

    def _unwrap(self, tenant_id: str, secret: bytes) -> bytes:
        master = self._master(secret[:FINGERPRINT_BYTES])
        if (plain := master.open(secret[FINGERPRINT_BYTES:], tenant_id)) is None:
            raise StoreUnavailable(f"The key of the tenant {tenant_id} is damaged.")
        return plain

    def _master(self, fingerprint: bytes) -> Cipher:
        if fingerprint not in self._known:
            self._refresh()
        if fingerprint not in self._known:
            raise StoreUnavailable(
                "The store was sealed under another master key. Give that one in"
                " CFAAS_MASTER_KEY or CFAAS_MASTER_KEY_FILE."
            )
        return self._known[fingerprint]

    def _refresh(self) -> bytes:
        """Returns the newest key's fingerprint."""
        derived = [
            HKDF(SHA256(), FINGERPRINT_BYTES + KEY_BYTES, None, b"cfaas").derive(text.encode())
            for text in self._load()
        ]
        for key in derived:
            self._known[key[:FINGERPRINT_BYTES]] = Cipher(key[FINGERPRINT_BYTES:])
        return derived[0][:FINGERPRINT_BYTES]
