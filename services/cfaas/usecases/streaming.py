"""Rows that arrive a few at a time, and the alerts that they raise."""

import asyncio
from functools import partial

from cfaas import telemetry
from cfaas.errors import InvalidInput, Unavailable
from cfaas.messages import say
from cfaas.runtime.access import Caller
from cfaas.runtime.alerts import shown_alerts
from cfaas.runtime.ingesting import Batch
from cfaas.runtime.lookup import find_context
from cfaas.runtime.retrying import on_conflict
from cfaas.runtime.service import Service
from cfaas.runtime.workers import WorkerLost
from cfaas.schemas.pages import Page
from cfaas.schemas.streams import Alert, AlertFilter
from cfaas.usecases.billing import Exhausted, Receipt, reply_of
from cfaas_budget import Deadline
from cfaas_tenants import Actor, Record, Shortfall, Stale

POLL_SECONDS = 0.2


async def stream(
    service: Service, caller: Caller, name: str, body: bytes, idempotency_key: str | None
) -> Receipt:
    def batch() -> Batch:
        tenant, actor = caller.tenant, Actor(caller.key.id, telemetry.trace_id())
        return Batch(tenant.id, tenant.revision, actor, caller.plan, name, body, idempotency_key)

    @on_conflict
    async def ingest() -> Record:
        nonlocal caller
        try:
            return await service.workers.ingest(batch())
        except Shortfall as shortfall:
            raise Exhausted(shortfall, caller.plan) from None
        except Stale:
            caller = await asyncio.to_thread(caller.renewed)
            raise
        except WorkerLost:
            raise Unavailable(say("An Estimator stopped. Ask again."), retry_after=1) from None

    async with service.streams.turn(caller.store.id):
        record = await ingest()
    service.refresher.wake()
    if record.header.kind != "stream" or record.request != batch().request:
        raise InvalidInput(
            say("This Idempotency-Key was used for another request. Give each request its own."),
            code="idempotency_key_reused",
        )
    return Receipt(reply_of(record), caller.plan, record.header.trace_id != telemetry.trace_id())


async def alerts(service: Service, caller: Caller, name: str, wanted: AlertFilter) -> Page[Alert]:
    """If there is none yet, it waits for one."""
    store, deadline = caller.store, Deadline.after(wanted.wait)
    context = await asyncio.to_thread(find_context, store, name)
    after, before = wanted.cursor or wanted.after, None
    if wanted.newest:
        after, before = wanted.after, wanted.cursor
    read = partial(store.alerts.page, context.id, after, before, wanted.limit + 1, wanted.newest)
    with service.polls.place(store.id):
        while not (found := await asyncio.to_thread(read)) and not deadline.passed():
            await asyncio.sleep(POLL_SECONDS)
    if found and wanted.wait:
        await asyncio.to_thread(caller.renewed)  # The key may have been revoked meanwhile.
    items = await asyncio.to_thread(shown_alerts, store, context.id, found[: wanted.limit])
    return Page(items=items, next_cursor=items[-1].id if len(found) > wanted.limit else None)
