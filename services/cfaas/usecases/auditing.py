"""Reads a tenant's audit trail, and writes refusals into it."""

import asyncio
import json
from concurrent.futures import Future
from typing import Any

from pydantic_core import from_json

from cfaas import telemetry
from cfaas.errors import CfaasError
from cfaas.runtime.access import Caller
from cfaas.runtime.lookup import find_context
from cfaas.schemas.audit import AuditEntry, AuditFilter
from cfaas.schemas.pages import Page
from cfaas_tenants import Actor, Context, Record, TenantStore

REFUSED_BYTES = 8 * 2**10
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
    caller: Caller, context: Context | None, request: bytes, refusal: CfaasError
) -> None:
    """`context` is as it stood when the refusal was made."""
    actor = Actor(caller.key.id, telemetry.trace_id())
    await committed(caller.store.ledger.refuse(actor, context, *kept_of(request, refusal)))


def kept_of(request: bytes, refusal: CfaasError) -> tuple[bytes, bytes]:
    """The request and the reply that a refusal's record holds."""
    reply = json.dumps({"code": refusal.code, "detail": refusal.detail[:REFUSED_BYTES]})
    return request[:REFUSED_BYTES], reply.encode()


async def committed(outcome: Future[Record]) -> Record:
    return outcome.result() if outcome.done() else await asyncio.wrap_future(outcome)


def _entry(record: Record, context: str | None) -> AuditEntry:
    header, request, result = record.header, _document(record.request), _document(record.reply)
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
            "query": sent.get("query"),
            "intervention": reply.get("interpreted", sent).get("intervention"),
            "request": request,
            "result": result,
            "model_version": reply.get("model_version"),
            "memory_version": reply.get("memory_version"),
        }
    )


def _document(payload: bytes | None) -> Any:
    """A refused request may be anything, and is then shown as text."""
    if not payload:
        return None
    try:
        return from_json(payload, allow_inf_nan=False)
    except ValueError:
        return payload.decode(errors="replace")
