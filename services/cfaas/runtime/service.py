"""What one Gateway holds: the store, its caches and its queues."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from cfaas.engine import Fitted, warm
from cfaas.errors import Unavailable
from cfaas.memory.retrieval import Memory
from cfaas.runtime.access import Caller, Operator, identify
from cfaas.runtime.housekeeping import keep_house
from cfaas.runtime.jobs import JobRunner
from cfaas.runtime.lookup import current_model, find_context
from cfaas.runtime.memory_cache import MemoryCache
from cfaas.runtime.models import ModelCache
from cfaas.runtime.refitting import after_refit
from cfaas.runtime.snapshots import SnapshotCache
from cfaas.runtime.storage import open_store
from cfaas.runtime.throttle import AuthThrottle
from cfaas.runtime.workers import Cold, LocalWorkers, Stalled, Task, WorkerLost, Workers
from cfaas.settings import Settings
from cfaas_budget import Backlog, Deadline, Lanes, QueuePlace
from cfaas_tenants import Model, Stale, Store

Result = TypeVar("Result")

THREADS = 160
LOAD_SECONDS = 100
"""The longest that a question waits for its model to be loaded and compiled."""


class Service:
    def __init__(self, settings: Settings, store: Store, workers: Workers) -> None:
        self.settings, self.store, self.workers = settings, store, workers
        self.models = ModelCache(store, settings.model_cache_bytes, prepare=warm)
        self.memories = MemoryCache()
        self.snapshots = SnapshotCache(self.identify)
        self.auth_throttle = AuthThrottle(settings.admin_key)
        self.jobs = JobRunner(store, workers, self.models, settings.max_fits)
        self.estimates = Lanes(running=2 * settings.estimators, waiting=64, total=512)
        self.searches = Lanes(running=1, waiting=16, total=128, shared=2 * settings.estimators)
        self.calculations = Lanes(running=1, waiting=256, total=2048)
        self.chores = Lanes(running=1, waiting=32, total=128)
        self.backlog = Backlog(requests=80, seconds=0.08)
        self._runner: asyncio.Task[None] | None = None

    @classmethod
    def in_process(cls, settings: Settings) -> "Service":
        """A whole service without Ray: fits and rollouts run in threads."""
        settings = settings.prepared()
        store = open_store(settings)
        store.migrate()
        return cls(settings, store, LocalWorkers(store, settings.model_cache_bytes))

    @asynccontextmanager
    async def running(self) -> AsyncIterator["Service"]:
        # Room for quick reads of the store beside every tenant's chore.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS, "gateway"))
        self._runner = runner = asyncio.create_task(self._work_unasked())
        try:
            yield self
        finally:
            runner.cancel()
            with suppress(asyncio.CancelledError):
                await runner
            await asyncio.to_thread(self.store.close)

    async def _work_unasked(self) -> None:
        async with asyncio.TaskGroup() as background:
            background.create_task(self.jobs.run())
            background.create_task(keep_house(self.store, self.settings.audit_days))

    def check_health(self) -> None:
        """Raises `Stalled` for faults that a restart mends, which a lost store is not."""
        if self._runner and self._runner.done():
            raise Stalled("The job runner has ended.")

    def identify(self, secret: str) -> Caller | Operator:
        return identify(self.store, self.settings.admin_key, secret)

    async def current(self, caller: Caller, name: str) -> tuple[Model, Fitted]:
        """The model that answers for one of the caller's contexts."""
        store = caller.store

        async def load() -> tuple[Model, Fitted]:
            model = await after_refit(lambda: current_model(store, find_context(store, name)))
            return model, await self.models.get(model)

        with suppress(Stale):
            return await load()
        return await load()

    async def remembering(self, caller: Caller, name: str) -> tuple[Fitted, Memory]:
        """The model that answers for one of the caller's contexts, and memory laid over it."""
        model, fitted = await self.current(caller, name)
        context = await asyncio.to_thread(caller.store.contexts.get, model.context_id)
        return fitted, await self.memories.get(caller.store, context, fitted)

    async def calculate(self, tenant_id: str, work: Callable[[], Result]) -> Result:
        """Run milliseconds of work in a thread, one to a tenant, off the event loop."""
        return await _in_thread(self.calculations, tenant_id, work)

    async def chore(self, caller: Caller, work: Callable[[], Result]) -> Result:
        """Run work that grows with a table, such as reading one: in a thread, one to a tenant."""
        return await _in_thread(self.chores, caller.store.id, work)

    async def on_estimators(
        self, model: Model, tasks: Sequence[Task[Result]], seconds: float, place: QueuePlace
    ) -> list[Result]:
        """The tasks run side by side, in one turn. The first that fails raises its error.

        Raises TimeoutError after `seconds`, not counting time spent loading and compiling.
        """
        patience = Deadline.after(LOAD_SECONDS)
        try:
            while True:
                deadline = Deadline.after(seconds)
                try:
                    async with asyncio.timeout(seconds), place.turn():
                        return await self._run_all(model, tasks, deadline.remaining())
                except Cold:
                    await self._warm(model, patience)
                    if len(tasks) > 1:
                        await self.workers.offer(model)
        except WorkerLost:
            raise Unavailable("An Estimator stopped. Ask again.", retry_after=1) from None

    async def _run_all(
        self, model: Model, tasks: Sequence[Task[Result]], seconds: float
    ) -> list[Result]:
        running = [asyncio.ensure_future(self.workers.run(model, task, seconds)) for task in tasks]
        try:
            return [await one for one in running]
        finally:
            for one in running:
                if not one.cancel() and not one.cancelled():
                    one.exception()  # Read, so that it is not logged as lost.

    async def _warm(self, model: Model, patience: Deadline) -> None:
        try:
            await asyncio.wait_for(self.workers.warm(model), patience.remaining())
        except TimeoutError:
            raise Unavailable("The model is still loading. Ask again.", retry_after=5) from None


async def _in_thread(lanes: Lanes, tenant_id: str, work: Callable[[], Result]) -> Result:
    """A thread cannot be stopped, so once started it keeps its turn even if its caller leaves."""
    started = False

    async def take_turn() -> Result:
        nonlocal started
        async with lanes.turn(tenant_id):
            started = True
            return await asyncio.to_thread(work)

    task = asyncio.create_task(take_turn())
    try:
        return await asyncio.shield(task)
    finally:
        if not started:
            task.cancel()
