"""Runs watched scenarios again when what they rest on has changed."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from cachetools import LRUCache

from cfaas import telemetry
from cfaas.errors import CfaasError, Throttled, Unavailable
from cfaas.runtime.service import Service
from cfaas.usecases.scenarios import rerun, versions_of
from cfaas_budget import LanesFull
from cfaas_tenants import Scenario, StoreError, TenantStore, new_id

WATCH_SECONDS = 10.0
"""Each run is charged, so a steady stream must not cause one for every row."""
REMEMBERED = 100_000

log = logging.getLogger(__name__)


@asynccontextmanager
async def watching(service: Service) -> AsyncIterator[None]:
    task = asyncio.create_task(Watcher(service).run())
    try:
        yield
    finally:
        task.cancel()


class Watcher:
    """Every Gateway has one, and a lease gives each tenant to one of them."""

    def __init__(self, service: Service) -> None:
        self._service, self._me = service, new_id("run")
        self._busy: dict[str, asyncio.Task[None]] = {}
        self._seen = LRUCache[str, tuple[int, ...]](REMEMBERED)
        """By context: the versions on which its scenarios were last run."""

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tenants:
            while True:
                await asyncio.sleep(WATCH_SECONDS)
                with suppress(StoreError):
                    watched = await asyncio.to_thread(self._service.store.watched_contexts)
                    for tenant_id in watched.keys() - self._busy.keys():
                        work = self._attend(tenant_id, watched[tenant_id])
                        self._busy[tenant_id] = tenants.create_task(work)

    async def _attend(self, tenant_id: str, context_ids: list[str]) -> None:
        store, lease = self._service.store, (f"watch {tenant_id}", self._me, 3 * WATCH_SECONDS)
        try:
            for context_id in context_ids:
                if await asyncio.to_thread(store.leases.hold, *lease):
                    await self.look_at(store.tenant(tenant_id), context_id)
        except StoreError as error:
            log.warning("%s", error)
        except Exception:
            log.exception("The watched scenarios of %s were not run", tenant_id)
        del self._busy[tenant_id]

    async def look_at(self, tenant: TenantStore, context_id: str) -> None:
        context = await asyncio.to_thread(tenant.contexts.get, context_id)
        if (model := await asyncio.to_thread(tenant.contexts.model, context)) is None:
            return
        now = context.model_version, context.memory_version, model.data_version
        if self._seen.get(context_id) == now:
            return
        found = await asyncio.to_thread(tenant.scenarios.watched, context_id)
        if all([await self._has_run(one) for one in found if versions_of(one) != now]):
            self._seen[context_id] = now

    async def _has_run(self, scenario: Scenario) -> bool:
        """False if it was refused for now. Any other refusal stands until the next change."""
        try:
            with telemetry.job("job watch", None):
                await rerun(self._service, scenario)
        except (CfaasError, LanesFull) as refusal:
            log.warning("%s was not run: %s", scenario.id, getattr(refusal, "code", "overloaded"))
            return not isinstance(refusal, Throttled | Unavailable | LanesFull)
        return True
