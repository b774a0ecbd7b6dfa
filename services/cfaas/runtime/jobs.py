"""Takes jobs from the store's queue and sees each through to a published model."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from cfaas import telemetry
from cfaas.errors import CfaasError, InvalidInput
from cfaas.messages import say
from cfaas.runtime.erasing import finish_erasure
from cfaas.runtime.fit_job import FIT_SHARE
from cfaas.runtime.memory_store import publish_model
from cfaas.runtime.models import ModelCache
from cfaas.runtime.workers import WorkerLost, Workers
from cfaas_budget import Plan
from cfaas_tenants import Lease, Missing, Stale, Store, StoreError, StoreUnavailable, TenantStore
from cfaas_tenants.jobs import JobQueue

Result = TypeVar("Result")

POLL_SECONDS = 1.0

log = logging.getLogger(__name__)


class JobRunner:
    """Every Gateway has one. They share the queue through leases."""

    def __init__(self, store: Store, workers: Workers, models: ModelCache, max_fits: int) -> None:
        self._store, self._workers, self._models = store, workers, models
        self._queue, self._max_fits = store.queue, max_fits
        self._woken = asyncio.Event()

    def wake(self) -> None:
        """Look at the queue without waiting for the next poll."""
        self._woken.set()

    async def run(self) -> None:
        """Run jobs until cancelled, then hand back those under way."""
        async with asyncio.TaskGroup() as jobs:
            while True:
                self._woken.clear()
                with suppress(StoreError):
                    while lease := await asyncio.to_thread(self._queue.claim, self._max_fits):
                        jobs.create_task(self._observe(lease))
                with suppress(TimeoutError):
                    async with asyncio.timeout(POLL_SECONDS):
                        await self._woken.wait()

    async def _observe(self, lease: Lease) -> None:
        job, started = lease.job, time.perf_counter()
        with telemetry.job(f"job {job.kind}", job.traceparent) as span:
            ids = {"cfaas.tenant": job.tenant_id, "cfaas.context": job.context_id}
            span.set_attributes(ids | {"cfaas.job": job.id})
            ending = await self._attend(lease)
            span.set_attribute("cfaas.ending", ending)
            log.info("Job %s of %s: %s", job.id, job.context_id, ending)
        attributes = {"kind": job.kind, "ending": ending}
        telemetry.attempted(attributes, time.perf_counter() - started)

    async def _attend(self, lease: Lease) -> str:
        """Returns how the attempt ended."""
        try:
            await leased(self._queue, lease, self._fit_and_publish(lease))
            return "done"
        except asyncio.CancelledError:
            await _record(partial(self._queue.release, lease))
            raise
        except Stale:
            return "dropped"  # It was cancelled, its context is gone, or another runner has it.
        except StoreUnavailable as error:
            # No fault of the job's, so it does not count as an attempt.
            log.error("Job %s waits for the store. %s", lease.job.id, error)
            await asyncio.sleep(self._queue.lease_seconds / 4)
            await _record(partial(self._queue.release, lease))
            return "interrupted"
        except (WorkerLost, Missing):
            await _record(partial(self._queue.abandon, lease))
            return "interrupted"
        except CfaasError as error:
            await _record(partial(self._fail, lease, error.code, error.detail))
            return "refused"
        except Exception as error:
            log.exception("Job %s failed", lease.job.id)
            detail = say(
                "The fit met a fault in the service ({kind}). See its log.",
                kind=type(error).__name__,
            )
            await _record(partial(self._fail, lease, "fit_failed", detail))
            return "failed"
        finally:
            self.wake()

    def _fail(self, lease: Lease, code: str, detail: str) -> None:
        self._queue.fail(lease, code, detail, getattr(detail, "translations", None))

    async def _fit_and_publish(self, lease: Lease) -> None:
        tenant = self._store.tenant(lease.job.tenant_id)
        context_id = lease.job.context_id
        for erasure in await asyncio.to_thread(tenant.erasures.unfinished, context_id):
            await finish_erasure(self._store, erasure)
        if not await asyncio.to_thread(_has_rows_to_fit, tenant, context_id):
            return await asyncio.to_thread(self._queue.skip, lease)
        seconds = Plan(**(await asyncio.to_thread(tenant.get)).plan).max_fit_seconds
        try:
            model = await asyncio.wait_for(self._workers.fit(lease), seconds)
        except TimeoutError:
            raise InvalidInput(
                say(
                    "The fit did not end within the plan's {seconds:g} s. Use fewer rows or"
                    " variables, or ask for a higher 'max_fit_seconds'.",
                    seconds=seconds,
                ),
                code="fit_too_slow",
            ) from None
        try:
            await asyncio.to_thread(self._queue.report, lease, FIT_SHARE, say("Compiling"))
            _, fitted = await asyncio.gather(self._workers.warm(model), self._models.get(model))
            await self._workers.offer(model)
        except BaseException:
            await _record(partial(tenant.contexts.discard, model))
            raise
        return await asyncio.to_thread(publish_model, tenant, model, fitted, lease)


async def leased(queue: JobQueue, lease: Lease, work: Awaitable[Result]) -> Result:
    """Renew the lease until the work ends. If the lease is lost, the work is cancelled."""
    running = asyncio.ensure_future(work)
    try:
        while not (await asyncio.wait([running], timeout=queue.lease_seconds / 5))[0]:
            with suppress(StoreUnavailable):
                await asyncio.to_thread(queue.renew, lease)
        return running.result()
    finally:
        running.cancel()


def _has_rows_to_fit(tenant: TenantStore, context_id: str) -> bool:
    """An erasure may have left none, and a later spec may name columns that the table lacks."""
    context = tenant.contexts.get(context_id)
    table = tenant.contexts.table(context)
    return not context.lacks and (table is None or table.rows > 0)


async def _record(write: Callable[[], None]) -> None:
    # If the write is lost, the lease lapses and the job is taken up again.
    with suppress(StoreError):
        await asyncio.to_thread(write)
