"""A tenant's chain of records, as one transaction sees it.

The chain's state after a record is a keyed hash of the state before, the record's header and the
digest of its sealed payload. So a payload can be erased and the chain still verifies. A row keeps
only a hash of that state, so rows cut from the end leave nothing to set the chain's head to.
"""

import hashlib
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, insert, select, update

from cfaas_tenants.errors import Missing
from cfaas_tenants.schema import contexts, records, tenants
from cfaas_tenants.sealing import Cipher, Keyring, TenantKey

REFUSAL = "refusal"
ROWS_ERASED, CONTEXT_DELETED = ERASING = ("rows.erased", "context.deleted")
"""These void the earlier payloads of their context, and earlier refusals that have no context."""
_REDACTED = "redacted "


class RecordHeader(NamedTuple):
    """The part of a record that is never erased. It holds no user's text."""

    tenant_id: str
    id: str
    kind: str
    key_id: str
    context_id: str
    """Empty if it concerns no context."""
    trace_id: str
    charged: int
    remaining: int
    created_at: float

    @property
    def under_tenant_key(self) -> bool:
        return not self.context_id or self.kind in ERASING


@dataclass(frozen=True, slots=True)
class Record:
    """An audit entry. An answer's is also its ledger entry, stored copy and idempotency reply."""

    header: RecordHeader
    position: int
    request: bytes | None
    reply: bytes | None
    """None, like `request`, once it has been erased."""
    redacted: bool = False

    @property
    def id(self) -> str:
        return self.header.id


STORED = (
    select(
        *records.c[RecordHeader._fields], records.c.position, records.c.payload, contexts.c.secret
    )
    .outerjoin_from(records, contexts, records.c.context_id == contexts.c.id)
    .where(records.c.tenant_id == bindparam("tenant"))
)
"""A tenant's records, as `Trail.opened` takes them."""

RECORD_BYTES = 900
"""About what a record's header and indexes take, beside its payload."""

_TENANT = select(
    *tenants.c["secret", "trail_length", "trail_head", "revision", "balance", "balance_at"],
    tenants.c.refusals_due,
).where(tenants.c.id == bindparam("tenant"))
_LOCKED_TENANT = _TENANT.with_for_update()
_INSERT = insert(records)
_ADVANCE = (
    update(tenants)
    .where(tenants.c.id == bindparam("tenant"))
    .values(trail_length=bindparam("length"), trail_head=bindparam("head"))
    .values(balance=bindparam("left"), balance_at=bindparam("at"), refusals_due=bindparam("due"))
    .values(spent=tenants.c.spent + bindparam("cost"))
    .values(answers=tenants.c.answers + bindparam("count"))
    .values(audit_bytes=tenants.c.audit_bytes + bindparam("size"))
    .values(unrecorded_refusals=tenants.c.unrecorded_refusals + bindparam("unrecorded"))
)


class Trail:
    """The tenant's row, read once: its key, the end of its chain and its bucket."""

    def __init__(
        self, connection: Connection, keyring: Keyring, tenant_id: str, *, lock: bool = False
    ) -> None:
        row = connection.execute(_LOCKED_TENANT if lock else _TENANT, {"tenant": tenant_id}).first()
        if row is None:
            raise Missing("The tenant does not exist.")
        self.connection, self.tenant_id = connection, tenant_id
        self.key = keyring.for_tenant(tenant_id, row[0])
        self.length: int = row[1]
        self.head: bytes = row[2]
        self.revision: int = row[3]
        self.balance: float = row[4]
        self.balance_at: float = row[5]
        self.refusals_due: float = row[6]
        self._ciphers: dict[bytes, Cipher] = {}
        self._new: list[dict[str, Any]] = []

    def context_secret(self, context_id: str) -> bytes | None:
        query = select(contexts.c.secret).filter_by(tenant_id=self.tenant_id, id=context_id)
        secret: bytes | None = self.connection.scalar(query)
        return secret

    def append(
        self,
        header: RecordHeader,
        request: bytes,
        reply: bytes,
        context_secret: bytes | None,
        retry_tag: str | None = None,
    ) -> Record:
        """The caller holds the tenant's lock, and ends with `save`."""
        payload = self._cipher(header, context_secret).seal(_joined(request, reply), header.id)
        digest = hashlib.sha256(payload).digest()
        self.length += 1
        self.head = following(self.key, self.head, header, digest)
        sealed = {"payload": payload, "digest": digest, "link": link_of(self.head)}
        self._new.append(
            header._asdict() | sealed | {"position": self.length, "retry_tag": retry_tag}
        )
        return Record(header, self.length, request, reply)

    def save(self, answers: int = 0, unrecorded: int = 0) -> None:
        if not (self._new or unrecorded):
            return
        chain = {"tenant": self.tenant_id, "length": self.length, "head": self.head}
        totals = {
            "cost": sum(row["charged"] for row in self._new),
            "size": sum(len(row["payload"]) + RECORD_BYTES for row in self._new),
            "count": answers,
            "unrecorded": unrecorded,
        }
        buckets = {"left": self.balance, "at": self.balance_at, "due": self.refusals_due}
        self.connection.execute(_ADVANCE, chain | totals | buckets)
        if self._new:
            self.connection.execute(_INSERT, self._new)
        self._new = []

    def redacted(
        self, header: RecordHeader, request: bytes, reply: bytes, context_secret: bytes | None
    ) -> bytes:
        """A payload to replace the one that the chain vouches for. Its seal vouches for it."""
        return self._cipher(header, context_secret).seal(
            _joined(request, reply), _REDACTED + header.id
        )

    def opened(self, row: Any, context_secret: bytes | None = None) -> Record:
        """A row that begins with the columns of `STORED`."""
        header = RecordHeader(*row[: len(RecordHeader._fields)])
        cipher = self._cipher(header, context_secret or row.secret)
        for mark in ("", _REDACTED) if row.payload else ():
            if plain := cipher.open(row.payload, mark + header.id):
                end = 4 + int.from_bytes(plain[:4])
                return Record(header, row.position, plain[4:end], plain[end:], bool(mark))
        return Record(header, row.position, None, None)

    def _cipher(self, header: RecordHeader, secret: bytes | None) -> Cipher:
        if secret is None or header.under_tenant_key:
            return self.key
        if secret not in self._ciphers:
            self._ciphers[secret] = self.key.for_context(header.context_id, secret)
        return self._ciphers[secret]


def _joined(request: bytes, reply: bytes) -> bytes:
    return len(request).to_bytes(4) + request + reply


def following(key: TenantKey, state: bytes, header: RecordHeader, digest: bytes) -> bytes:
    fields = "\0".join(map(str, header)).encode()
    return key.sign(b"chain", state + digest + fields)


def link_of(state: bytes) -> bytes:
    return hashlib.sha256(state).digest()[:16]


def tombstone(key: TenantKey, record_id: str) -> bytes:
    """What replaces a payload that was erased alone. It cannot be made without the key."""
    return key.sign(b"tombstone", record_id.encode())


def sealed_start(key: TenantKey, position: int, state: bytes) -> bytes:
    """Where the kept part of the chain begins: the last expired record, and the state after it."""
    return key.seal(position.to_bytes(8) + state, "start")


def opened_start(key: TenantKey, sealed: bytes) -> tuple[int, bytes] | None:
    plain = key.open(sealed, "start")
    return (int.from_bytes(plain[:8]), plain[8:]) if plain else None
