"""An erasure's walk back through the audit trail, in short steps that any replica may take."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, and_, bindparam, update

from cfaas_tenants.audit import Audit
from cfaas_tenants.database import Database
from cfaas_tenants.schema import erasures, records
from cfaas_tenants.trail import ERASING, REFUSAL, STORED, Record, Trail, tombstone

BATCH = 200

Redact = Callable[[Record], tuple[bytes, bytes] | None]
"""What may stay of a record's request and reply. None if nothing may."""
Redactor = Callable[[str, Any], Redact]
"""The rule for an erasure's scope and subject."""


class Instructions(NamedTuple):
    """What a scrub needs. They are stored sealed, and only until it ends."""

    subject: str
    """As JSON, which may be long, and so is written before the erasure takes its lock."""
    secrets: list[str]
    """The context's, in hex: the one that its records are under, and the one that they go under.
    There are none if its key stays."""

    @classmethod
    def of(cls, trail: Trail, erasure: Any) -> "Instructions | None":
        """None if no record may keep anything."""
        if not (plain := erasure.mentions and trail.key.open(erasure.mentions, erasure.id)):
            return None
        subject, _, secrets = plain.decode().partition("\n")
        return cls(subject, secrets.split())

    def sealed(self, trail: Trail, erasure_id: str) -> bytes:
        return trail.key.seal("\n".join([self.subject, *self.secrets]).encode(), erasure_id)


def scrub(database: Database, audit: Audit, tenant_id: str, redactor: Redactor) -> Iterator[None]:
    """Yields after each step, until none of the tenant's erasures has any left.

    Erasures go in order, since each finds the records under the key that the last one left.
    """
    waiting = erasures.select().filter_by(tenant_id=tenant_id).where(erasures.c.unscrubbed > 0)
    rewrite = update(records).filter_by(tenant_id=tenant_id, position=bindparam("at"))
    while True:
        with database.read() as connection:
            if not (
                erasure := connection.execute(waiting.order_by(erasures.c.id).limit(1)).first()
            ):
                return
            trail = audit.trail(connection)
        instructions = Instructions.of(trail, erasure)
        redact = instructions and redactor(erasure.scope, json.loads(instructions.subject))
        for stop in range(erasure.unscrubbed, 0, -BATCH):
            start = max(stop - BATCH, 0)
            with database.read() as connection:
                batch = STORED.where(_batch(erasure.context_id, start, stop))
                rows = connection.execute(batch, {"tenant": tenant_id}).all()
            changes: list[dict[str, Any]] = [{"at": row.position, "kept": None} for row in rows]
            if instructions and redact:
                changes = [
                    its for row in rows if (its := _change(trail, row, instructions, redact))
                ]
            advance = update(erasures).filter_by(id=erasure.id, unscrubbed=stop)
            advance = advance.values(unscrubbed=start, records=erasures.c.records + len(changes))
            with database.write_for(tenant_id, flush=not start) as connection:
                if not connection.execute(
                    advance if start else advance.values(mentions=None)
                ).rowcount:
                    break  # Another replica took this step.
                if changes:
                    connection.execute(rewrite.values(payload=bindparam("kept")), changes)
            yield


def _batch(context_id: str, start: int, stop: int) -> ColumnElement[bool]:
    of_context = (records.c.context_id == context_id) & records.c.kind.not_in(ERASING)
    # A refusal whose context could not be told may quote anything.
    stray = (records.c.context_id == "") & (records.c.kind == REFUSAL)
    within = records.c.position.between(start + 1, stop)
    return and_(within, of_context | stray, records.c.payload.is_not(None))


def _change(
    trail: Trail, row: Any, instructions: Instructions, redact: Redact
) -> dict[str, Any] | None:
    old, new = [bytes.fromhex(secret) for secret in instructions.secrets] or [row.secret] * 2
    record, stone = trail.opened(row, old), tombstone(trail.key, row.id)
    kept = None if record.request is None else redact(record)
    if kept is None:
        return None if row.payload == stone else {"at": row.position, "kept": stone}
    if kept == (record.request, record.reply) and (old == new or record.header.under_tenant_key):
        return None
    return {"at": row.position, "kept": trail.redacted(record.header, *kept, new)}
