"""Reads a tenant's audit trail, and writes refusals into it."""

import asyncio
import json
from typing import Any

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
QUESTION_CHARACTERS = 200
_ROUNDING = 5e-7
"""An entry's time is shown to the microsecond, and a search for that time must find it."""


def read_trail(
    store: TenantStore, wanted: AuditFilter, through: int | None = None
) -> Page[AuditEntry]:
    """`through` is the last position to be read."""
    records, more = store.audit.page(
        wanted.cursor,
        wanted.limit,
        newest_first=wanted.order == "newest",
        since=wanted.since.timestamp() - _ROUNDING if wanted.since else None,
        until=wanted.until.timestamp() + _ROUNDING if wanted.until else None,
        key_ids=_ids_of(store, wanted.person) if wanted.person else None,
        through=through,
        context_id=find_context(store, wanted.context).id if wanted.context else wanted.context_id,
        kind=wanted.kind,
        key_id=wanted.key_id,
        trace_id=wanted.trace_id,
    )
    names = store.contexts.names({record.header.context_id for record in records})
    names |= store.keys.names({record.header.key_id for record in records})
    entries = [_entry(record, names) for record in records]
    return Page(items=entries, next_cursor=records[-1].id if more and records else None)


def shortened(text: object, most: int) -> str | None:
    """On one line, with an ellipsis where it is cut. None if it is no text."""
    line = " ".join(text.split()) if isinstance(text, str) else ""
    return (line if len(line) <= most else f"{line[: most - 1]}…") or None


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


def _ids_of(store: TenantStore, person: str) -> list[str]:
    keyless = [name for name in ("operator", "system") if name == person.lower()]
    return store.keys.named(person) + keyless


def _question(sent: dict[str, Any], reply: dict[str, Any]) -> str | None:
    """The user's own words, or else how the request was said back, or else its fields."""
    said = sent.get("query") or reply.get("understood")
    if not said and "business_context" in sent:
        fields = {name: its for name, its in sent.items() if name != "business_context"}
        said = json.dumps(fields, ensure_ascii=False)
    return shortened(said, QUESTION_CHARACTERS)


def _entry(record: Record, names: dict[str, str]) -> AuditEntry:
    header, request, result = record.header, document_of(record.request), document_of(record.reply)
    sent, reply = (part if isinstance(part, dict) else {} for part in (request, result))
    return AuditEntry.model_validate(
        header._asdict()
        | {
            "position": record.position,
            "at": header.created_at,
            "person": names.get(header.key_id, header.key_id),
            "context": names.get(header.context_id),
            "context_id": header.context_id or None,
            "answer_id": record.id if record.id.startswith("ans_") else None,
            "trace_id": header.trace_id or None,
            "erased": record.request is None,
            "redacted": record.redacted,
            "query": sent.get("query"),
            "question": _question(sent, reply),
            "intervention": reply.get("interpreted", sent).get("intervention"),
            "request": request,
            "result": result,
            "model_version": reply.get("model_version"),
            "memory_version": reply.get("memory_version"),
        }
    )
