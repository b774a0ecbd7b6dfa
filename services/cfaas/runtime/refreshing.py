"""Keeps each answering model up with its streamed rows, and queues a fit when one is due."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from cfaas import engine, telemetry
from cfaas.errors import CfaasError
from cfaas.runtime.models import ModelCache
from cfaas.runtime.turns import turn_at
from cfaas.runtime.workers import WorkerLost, Workers
from cfaas_tenants import Context, Job, Model, Stale, Store, StoreError, TenantStore

POLL_SECONDS = 1.0
GROWTH = 0.05
"""Of the table. Fewer new rows would hardly move the parameters."""
MOST_SEGMENTS = 2000
"""Each extension reads them all."""
RETRY_SECONDS = 600
"""After a fit that failed, since the next few rows will seldom mend it."""

log = logging.getLogger(__name__)


class Refresher:
    """Every Gateway has one. A tenant's contexts take turns, over all of them."""

    def __init__(
        self,
        store: Store,
        workers: Workers,
        models: ModelCache,
        refit_seconds: float,
        queued: Callable[[], None],
    ) -> None:
        self._store, self._workers, self._models = store, workers, models
        self._refit_seconds, self._queued = refit_seconds, queued
        self._woken, self._busy = asyncio.Event(), set[str]()
        self._outgrown: dict[str, str] = {}
        """By context: the model that cannot take its rows."""
        self._deferred = set[tuple[str, str]]()
        """Tenants and contexts that took rows during a fit, and may be due for another after it."""

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as attended:
            while True:
                self._woken.clear()
                with suppress(StoreError):
                    since = time.time() - self._refit_seconds
                    behind = await asyncio.to_thread(self._store.behind, since)
                    for tenant_id, context_id in self._deferred.union(behind):
                        if context_id not in self._busy:
                            self._busy.add(context_id)
                            attended.create_task(self._attend(tenant_id, context_id))
                with suppress(TimeoutError):
                    async with asyncio.timeout(POLL_SECONDS):
                        await self._woken.wait()

    async def _attend(self, tenant_id: str, context_id: str) -> None:
        moved = False
        self._deferred.discard((tenant_id, context_id))
        try:
            async with turn_at(self._store.leases, "refresh", tenant_id):
                with telemetry.job("job refresh", None):
                    moved = await self._refresh(self._store.tenant(tenant_id), context_id)
        except (StoreError, WorkerLost, CfaasError):
            pass  # The next poll finds it again, if it is still behind.
        except Exception:
            log.exception("%s was not brought up to its streamed rows", context_id)
        if not moved:
            await asyncio.sleep(POLL_SECONDS)
        self._busy.discard(context_id)
        self.wake()

    async def _refresh(self, tenant: TenantStore, context_id: str) -> bool:
        began = time.time()
        context = await asyncio.to_thread(tenant.contexts.get, context_id)
        model = await asyncio.to_thread(tenant.contexts.model, context)
        if not model or (model.revision, model.format) != (context.revision, engine.MODEL_FORMAT):
            model = None
        is_due = model is None or self._outgrown.get(context_id) == model.object
        staged = None
        if model and not is_due and model.data_version < context.data_version:
            staged = await self._extend(tenant, model)
            is_due = staged is None or await self._has_drifted(tenant, context, model, staged)
        # An upload that was refused may have compacted rows that no fit has read.
        is_due = is_due or (model is not None and model.table_version < context.table_version)
        job = await asyncio.to_thread(tenant.jobs.latest, context_id)
        # A fit that has ended since the context was read counts as under way.
        if job and (not job.finished_at or job.finished_at >= began):
            self._deferred.add((tenant.id, context_id))
        elif await asyncio.to_thread(self._queue_fit, tenant, context, job, is_due):
            self._queued()
        return staged is not None

    async def _extend(self, tenant: TenantStore, model: Model) -> Model | None:
        self._outgrown[model.context_id] = model.object  # Also if it fails, and then a fit will do.
        try:
            staged = await self._workers.extend(model)
        except (StoreError, WorkerLost):
            del self._outgrown[model.context_id]
            raise
        if staged is None:
            return None
        del self._outgrown[model.context_id]
        try:
            await asyncio.gather(self._workers.offer(staged), self._models.offer(staged))
            await asyncio.to_thread(tenant.streams.advance, model, staged)
        except Stale:
            await asyncio.to_thread(tenant.contexts.discard, staged)
            raise
        return staged

    async def _has_drifted(
        self, tenant: TenantStore, context: Context, model: Model, staged: Model
    ) -> bool:
        """The guard reads the whole table, so it looks each time that the backlog has doubled."""
        before, after = [
            await asyncio.to_thread(tenant.streams.backlog, context, its.data_version)
            for its in (model, staged)
        ]
        return after.rows.bit_length() > before.rows.bit_length() and await self._workers.guard(
            staged
        )

    def _queue_fit(
        self, tenant: TenantStore, context: Context, last: Job | None, is_due: bool
    ) -> bool:
        backlog, now = tenant.streams.backlog(context), time.time()
        if last and last.error and (last.finished_at or now) > now - RETRY_SECONDS:
            return False
        is_large = backlog.rows > GROWTH * tenant.contexts.rows(context)
        is_old = backlog.rows > 0 and backlog.since < now - self._refit_seconds
        if context.lacks or not (is_due or is_large or is_old or backlog.segments > MOST_SEGMENTS):
            return False
        tenant.streams.queue_fit(context)
        return True
