"""Reads a tenant's audit trail, and writes refusals into it."""

import asyncio
import json

from cfaas import telemetry
from cfaas.errors import CfaasError
from cfaas.runtime.access import Caller
from cfaas.runtime.lookup import find_context
from cfaas.runtime.redaction import document_of
from cfaas.schemas.audit import AuditEntry, AuditFilter
from cfaas.schemas.pages import Page
from cfaas.usecases.billing import Call
from cfaas_tenants import Actor, Record, TenantStore

REFUSED_BYTES, REFUSED_CHARACTERS = 2048, 500
"""A refusal is free, so only the start of its request and of its detail are kept."""


def read_trail(store: TenantStore, wanted: AuditFilter) -> Page[AuditEntry]:
    records, more = store.audit.page(
        wanted.cursor,
        wanted.limit,
        newest_first=wanted.order == "newest",
        since=wanted.since.timestamp() if wanted.since else None,
        until=wanted.until.timestamp() if wanted.until else None,
        context_id=find_context(store, wanted.context).id if wanted.context else wanted.context_id,
        kind=wanted.kind,
        key_id=wanted.key_id,
        trace_id=wanted.trace_id,
    )
    names = store.contexts.names({record.header.context_id for record in records})
    entries = [_entry(record, names.get(record.header.context_id)) for record in records]
    return Page(items=entries, next_cursor=records[-1].id if more else None)


async def record_refusal(
    caller: Caller, call: Call | None, route: str, refusal: CfaasError
) -> None:
    """A refused question is recorded with its body, and any other request by its route."""
    context, request = None, json.dumps({"route": route}).encode()
    if call:
        context, request = call.context, call.body[:REFUSED_BYTES]
        if call.context_name and not context:
            context = await asyncio.to_thread(caller.store.contexts.find, call.context_name)
    reply = json.dumps({"code": refusal.code, "detail": refusal.detail[:REFUSED_CHARACTERS]})
    actor = Actor(caller.key.id, telemetry.trace_id())
    await asyncio.wrap_future(caller.store.ledger.refuse(actor, context, request, reply.encode()))


def _entry(record: Record, context: str | None) -> AuditEntry:
    header, request, result = record.header, document_of(record.request), document_of(record.reply)
    sent, reply = (part if isinstance(part, dict) else {} for part in (request, result))
    return AuditEntry.model_validate(
        header._asdict()
        | {
            "position": record.position,
            "at": header.created_at,
            "context": context,
            "context_id": header.context_id or None,
            "answer_id": record.id if record.id.startswith("ans_") else None,
            "trace_id": header.trace_id or None,
            "erased": record.request is None,
            "redacted": record.redacted,
            "query": sent.get("query"),
            "intervention": reply.get("interpreted", sent).get("intervention"),
            "request": request,
            "result": result,
            "model_version": reply.get("model_version"),
            "memory_version": reply.get("memory_version"),
        }
    )
