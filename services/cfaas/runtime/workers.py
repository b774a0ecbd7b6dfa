"""Heavy work: what a Gateway asks of other processes, and how an Estimator does it."""

import asyncio
import contextvars
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event
from typing import Protocol, TypeVar

from cfaas import engine
from cfaas.runtime.backlog import guard_backlog, stage_extension
from cfaas.runtime.fit_job import fit_context
from cfaas.runtime.ingesting import Batch, Ingester
from cfaas.runtime.models import ModelCache
from cfaas.runtime.refitting import refit
from cfaas_budget import Deadline, Lanes
from cfaas_tenants import Damaged, Lease, Missing, Model, Record, Stale, Store

Result = TypeVar("Result")

TENANTS_THREADS = 3
"""Two exact answers and a search."""
STALL_SECONDS = 60
"""Work that still runs this long after its deadline will never stop."""

Task = Callable[[engine.Fitted, Callable[[], bool]], Result]
"""Picklable work on a model. It polls its second argument, and raises TimeoutError once true."""


class Cold(Exception):
    """The Estimator does not hold the model. Nothing was run."""


class WorkerLost(Exception):
    """The process that had the work died."""


class Stalled(Exception):
    """The replica can no longer do its work, and must be replaced."""


def on_stored(
    store: Store, model: Model, task: Task[Result], should_stop: Callable[[], bool] = bool
) -> Result:
    """Run `task` on a model that is read from the store, and never put on a device."""
    tenant = store.tenant(model.tenant_id)
    try:
        fitted = engine.load_model(tenant.contexts.read(model))
    except (Missing, Damaged) as fault:
        refit(tenant, model, type(fault).__name__)
        raise Stale from None
    return task(fitted, should_stop)


class Workers(Protocol):
    async def fit(self, lease: Lease) -> Model:
        """Fit the job's context, and stage the model."""

    async def refit(self, model: Model, task: Task[Result]) -> Result:
        """Run `task` where fits run, and as lowly. It stops when this is cancelled."""

    async def warm(self, model: Model) -> None:
        """Return once an Estimator has loaded and compiled the model."""

    async def offer(self, model: Model) -> None:
        """Let every replica that wants the model load it. It never fails."""

    async def run(self, model: Model, task: Task[Result], seconds: float) -> Result:
        """Run `task` on an Estimator. It stops after `seconds`, or when this is cancelled."""

    async def ingest(self, batch: Batch) -> Record:
        """Commit streamed rows, on the Estimator that holds their context's state."""

    async def extend(self, model: Model) -> Model | None:
        """Stage the model with the rows that were streamed since. None if that needs a fit."""

    async def guard(self, model: Model) -> bool:
        """Whether those rows have begun to drift."""


class LocalWorkers:
    """The work done in this process's threads. It is also the inside of an Estimator."""

    def __init__(self, store: Store, cache_bytes: int) -> None:
        self._store = store
        self.models = ModelCache(store, cache_bytes, prepare=partial(engine.warm, searches=True))
        self.ingester = Ingester(store, self.models, cache_bytes)
        # More threads than one tenant may hold, so that another's work never waits for a thread.
        self._threads = ThreadPoolExecutor(4 + (os.cpu_count() or 1), "estimate")
        # Counted here, so that more Gateways do not give a tenant more of an Estimator.
        self._lanes = Lanes(running=TENANTS_THREADS, waiting=10_000, total=10_000)
        self._overdue: dict[Event, Deadline] = {}

    def check_health(self) -> None:
        if any(limit.passed() for limit in list(self._overdue.values())):
            raise Stalled("A rollout has ignored its deadline. The device may be hung.")

    async def fit(self, lease: Lease) -> Model:
        return await asyncio.to_thread(fit_context, self._store, lease)

    async def refit(self, model: Model, task: Task[Result]) -> Result:
        abandoned = Event()
        try:
            return await asyncio.to_thread(on_stored, self._store, model, task, abandoned.is_set)
        finally:
            abandoned.set()

    async def warm(self, model: Model) -> None:
        await self.models.get(model)

    async def offer(self, model: Model) -> None:
        await self.models.offer(model)

    async def run(self, model: Model, task: Task[Result], seconds: float) -> Result:
        if (fitted := self.models.held(model)) is None:
            raise Cold
        deadline, abandoned = Deadline.after(seconds), Event()
        in_this_trace = contextvars.copy_context().run

        def work() -> Result:
            self._overdue[abandoned] = Deadline.after(seconds + STALL_SECONDS)
            try:
                return in_this_trace(task, fitted, lambda: abandoned.is_set() or deadline.passed())
            finally:
                del self._overdue[abandoned]

        try:
            async with self._lanes.turn(model.tenant_id):
                return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        finally:
            abandoned.set()

    async def ingest(self, batch: Batch) -> Record:
        return await self.ingester.ingest(batch)

    async def extend(self, model: Model) -> Model | None:
        tenant, fitted = self._store.tenant(model.tenant_id), await self.models.get(model)
        return await asyncio.to_thread(stage_extension, tenant, model, fitted)

    async def guard(self, model: Model) -> bool:
        tenant = self._store.tenant(model.tenant_id)
        return await asyncio.to_thread(guard_backlog, tenant, model.context_id)
