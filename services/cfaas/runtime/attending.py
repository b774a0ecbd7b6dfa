"""Jobs that the Gateway which took them sees through, so that their input is never stored."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from cfaas import telemetry
from cfaas.errors import CfaasError
from cfaas.runtime.access import Caller
from cfaas.runtime.jobs import leased
from cfaas_tenants import Lease, Stale, Store, StoreError

Work = Callable[[], Awaitable[str]]
"""It gives the id of the answer that it recorded."""


class Attendant:
    """If the Gateway stops, the job's lease lapses and it fails, uncharged."""

    def __init__(self, store: Store) -> None:
        self._queue, self._tasks = store.queue, set[asyncio.Task[None]]()

    async def start(
        self,
        caller: Caller,
        context_id: str,
        kind: str,
        work: Work,
        as_refusal: Callable[[Exception], CfaasError],
    ) -> str:
        ids = caller.store.id, context_id, kind, telemetry.traceparent()
        lease = await asyncio.to_thread(self._queue.begin, *ids)
        self._tasks.add(task := asyncio.create_task(self._attend(lease, work, as_refusal)))
        task.add_done_callback(self._tasks.discard)
        return lease.job.id

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _attend(
        self, lease: Lease, work: Work, as_refusal: Callable[[Exception], CfaasError]
    ) -> None:
        with telemetry.job(f"job {lease.job.kind}", lease.job.traceparent):
            try:
                ending = partial(
                    self._queue.conclude, lease, await leased(self._queue, lease, work())
                )
            except Stale:
                return  # It was cancelled, or its context is gone.
            except Exception as error:
                refusal = as_refusal(error)
                texts = getattr(refusal.detail, "translations", None)
                ending = partial(self._queue.fail, lease, refusal.code, refusal.detail, texts)
            with suppress(StoreError):
                await asyncio.to_thread(ending)
