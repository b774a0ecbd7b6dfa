"""What every Gateway does unasked: resumes erasures, replaces old models and clears litter."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from cfaas.runtime.refitting import refit_old_formats
from cfaas_tenants import Missing, Store, StoreError

RESUME_SECONDS = 5
"""An erasure this old is taken to have lost the request or job that was to finish it."""
TIDY_SECONDS = 3600
UPGRADE_SECONDS = 300
"""During a rolling upgrade, the earlier release may still publish models in its own format."""

log = logging.getLogger(__name__)


async def keep_house(store: Store, audit_days: float) -> None:
    async with asyncio.TaskGroup() as chores:
        in_thread = asyncio.to_thread
        chores.create_task(_every(RESUME_SECONDS, lambda: in_thread(resume_erasures, store)))
        chores.create_task(_every(TIDY_SECONDS, lambda: in_thread(tidy, store, audit_days)))
        chores.create_task(_every(UPGRADE_SECONDS, lambda: refit_old_formats(store)))


def resume_erasures(store: Store) -> None:
    for erasure in store.unfinished_erasures():
        if erasure.requested_at < time.time() - RESUME_SECONDS:
            store.tenant(erasure.tenant_id).erasures.finish(erasure)


def tidy(store: Store, audit_days: float) -> None:
    # An upload or a fit may have been writing when its tenant was erased, and then died.
    for tenant in store.erased_tenants():
        tenant.shelf.sweep()
    for tenant in store.each_tenant():
        try:
            tenant.shelf.sweep()
            tenant.audit.expire(time.time() - audit_days * 86_400)
        except Missing:
            continue
        except StoreError as error:
            log.error("The tenant %s was not tidied. %s", tenant.id, error)


async def _every(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await chore()
        except StoreError as error:
            log.warning("%s", error)
        await asyncio.sleep(seconds)
