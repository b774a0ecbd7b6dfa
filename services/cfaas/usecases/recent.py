"""A key's own recent questions, read from the audit trail."""

from cfaas.runtime.access import Caller
from cfaas.runtime.lookup import find_context
from cfaas.runtime.redaction import document_of
from cfaas.schemas.pages import Page, Paging
from cfaas.schemas.scenarios import RecentQuestion
from cfaas.schemas.searches import SCHEMAS
from cfaas_tenants import Record


def recent_questions(caller: Caller, name: str, wanted: Paging) -> Page[RecentQuestion]:
    records, more = caller.store.audit.page(
        wanted.cursor,
        wanted.limit,
        newest_first=True,
        kinds=SCHEMAS.keys(),
        context_id=find_context(caller.store, name).id,
        key_id=caller.key.id,
    )
    items = [_shown(record) for record in records if record.request]
    return Page(items=items, next_cursor=records[-1].id if more else None)


def _shown(record: Record) -> RecentQuestion:
    header, reply = record.header, document_of(record.reply) or {}
    return RecentQuestion.model_validate(
        {name: reply.get(name) for name in ("understood", "summary", "model_version")}
        | {"id": record.id, "at": header.created_at, "kind": header.kind}
        | {"request": document_of(record.request)}
    )
