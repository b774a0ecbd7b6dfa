"""What every Gateway does unasked: resumes erasures, expires old records and clears litter."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial

from cfaas_tenants import Missing, Store, StoreError

RESUME_SECONDS = 5
"""An erasure this old is taken to have lost the request or job that was to finish it."""
TIDY_SECONDS = 3600

log = logging.getLogger(__name__)


async def keep_house(store: Store, audit_days: float) -> None:
    async with asyncio.TaskGroup() as chores:
        chores.create_task(_every(RESUME_SECONDS, partial(resume_erasures, store)))
        chores.create_task(_every(TIDY_SECONDS, partial(tidy, store, audit_days)))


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


async def _every(seconds: float, chore: Callable[[], None]) -> None:
    while True:
        try:
            await asyncio.to_thread(chore)
        except StoreError as error:
            log.warning("%s", error)
        await asyncio.sleep(seconds)
