"""What Gateways do unasked, one at a time: resume erasures, replace old models, clear litter."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from cfaas.runtime.erasing import finish_erasure
from cfaas.runtime.refitting import refit_old_formats
from cfaas_tenants import Erasure, Missing, Store, StoreError, new_id

RESUME_SECONDS = 2
"""An erasure this old is taken up at once: its job may be waiting, and its request lost."""
TIDY_SECONDS = 3600
UPGRADE_SECONDS = 300
"""During a rolling upgrade, the earlier release may still publish models in its own format."""

log = logging.getLogger(__name__)


async def keep_house(store: Store, audit_days: float) -> None:
    me, resumed = new_id("run"), dict[str, asyncio.Task[None]]()

    async def resume(erasure: Erasure) -> None:
        await _attempt(partial(finish_erasure, store, erasure))
        del resumed[erasure.tenant_id]

    async def resume_erasures() -> None:
        for erasure in await asyncio.to_thread(store.unfinished_erasures):
            is_due = erasure.requested_at < time.time() - RESUME_SECONDS
            if is_due and erasure.tenant_id not in resumed:
                resumed[erasure.tenant_id] = chores.create_task(resume(erasure))

    async def tidy_in_turn() -> None:
        if await asyncio.to_thread(store.leases.hold, "tidy", me, TIDY_SECONDS):
            await asyncio.to_thread(tidy, store, audit_days)

    async with asyncio.TaskGroup() as chores:
        chores.create_task(_every(RESUME_SECONDS, resume_erasures))
        chores.create_task(_every(TIDY_SECONDS, tidy_in_turn))
        chores.create_task(_every(UPGRADE_SECONDS, lambda: refit_old_formats(store)))


def tidy(store: Store, audit_days: float) -> None:
    # An upload or a fit may have been writing when its tenant was erased, and then died.
    for tenant in store.erased_tenants():
        tenant.shelf.sweep()
    for tenant in store.each_tenant():
        try:
            tenant.previous.expire(time.time())
            tenant.shelf.sweep(spare_young=True)
            tenant.audit.expire(time.time() - audit_days * 86_400)
            tenant.audit.recount()
        except Missing:
            continue
        except StoreError as error:
            log.error("The tenant %s was not tidied. %s", tenant.id, error)


async def _every(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        await _attempt(chore)
        await asyncio.sleep(seconds)


async def _attempt(chore: Callable[[], Awaitable[object]]) -> None:
    """A fault in one tenant's data must not end the others' housekeeping and fits."""
    try:
        await chore()
    except StoreError as error:
        log.warning("%s", error)
    except Exception:
        log.exception("Housekeeping failed")
