"""What one Gateway holds: the store, its caches and its queues."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import NamedTuple, TypeVar

from cfaas.engine import Fitted, warm
from cfaas.errors import Unavailable
from cfaas.memory.retrieval import Memory
from cfaas.messages import say
from cfaas.runtime.access import Caller, Operator, identify
from cfaas.runtime.attending import Attendant
from cfaas.runtime.housekeeping import keep_house
from cfaas.runtime.jobs import JobRunner
from cfaas.runtime.lookup import current_model
from cfaas.runtime.memory_cache import MemoryCache
from cfaas.runtime.models import ModelCache
from cfaas.runtime.provider import Provider
from cfaas.runtime.refitting import after_refit
from cfaas.runtime.refreshing import Refresher
from cfaas.runtime.retrying import on_conflict
from cfaas.runtime.sandbox import Sandbox
from cfaas.runtime.storage import open_store
from cfaas.runtime.throttle import AuthThrottle, SignInThrottle
from cfaas.runtime.turns import turn_at
from cfaas.runtime.workers import Cold, LocalWorkers, Stalled, Task, WorkerLost, Workers
from cfaas.settings import Settings
from cfaas_budget import Deadline, Lanes, QueuePlace
from cfaas_tenants import Context, Model, Store

Result = TypeVar("Result")

THREADS = 160
SWITCH_SECONDS = 0.0002
"""An answer takes the interpreter's lock dozens of times, and waits this long for a busy thread."""
LEAST_PATIENCE_SECONDS = 1
"""A burst of a hundred questions is answered, even where that takes longer than a deadline."""
LOAD_SECONDS = 100
"""The longest that a question waits for its model to be loaded and compiled."""


class Answering(NamedTuple):
    """A context as it was read, the model that answers for it, and memory laid over that."""

    context: Context
    model: Model
    fitted: Fitted
    memory: Memory


class Service:
    def __init__(self, settings: Settings, store: Store, workers: Workers) -> None:
        self.settings, self.store, self.workers = settings, store, workers
        self.models = ModelCache(store, settings.model_cache_bytes, prepare=warm)
        self.memories = MemoryCache()
        self.auth_throttle = AuthThrottle(settings.admin_key)
        self.sign_in_throttle = SignInThrottle()
        self.provider = Provider(settings) if settings.oidc_issuer else None
        self.sandbox = Sandbox(settings.table_memory_bytes)
        self.jobs = JobRunner(store, workers, self.models, settings.max_fits)
        self.refresher = Refresher(
            store, workers, self.models, settings.refit_seconds, self.jobs.wake
        )
        self.attendant = Attendant(store)
        self.calculations = Lanes(running=1, waiting=256, total=2048, shared=4)
        self.errands = Lanes(running=1, waiting=64, total=512)
        self.uploads = Lanes(running=0, waiting=32, total=2048)
        self.streams = Lanes(running=4, waiting=64, total=1024)
        self.polls = Lanes(running=0, waiting=64, total=1024)
        self.chores = Lanes(
            running=1,
            waiting=32,
            total=128,
            shared=8,
            across=partial(turn_at, store.leases, "chore"),
        )
        self.expect_estimators(settings.estimators)
        self.backtests = Lanes(
            running=1,
            waiting=4,
            total=64,
            shared=settings.max_fits,
            across=partial(turn_at, store.leases, "backtest"),
        )
        self._runner: asyncio.Task[None] | None = None

    def expect_estimators(self, count: int) -> None:
        """Size the queues for at most this many. Work that is already in line keeps its place."""
        self.settings.estimators = count
        self.estimates = Lanes(running=2 * count, waiting=64, total=512)
        self.searches = Lanes(
            running=1,
            waiting=16,
            total=128,
            shared=2 * count,
            across=partial(turn_at, self.store.leases, "search"),
        )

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
        sys.setswitchinterval(SWITCH_SECONDS)
        self._runner = runner = asyncio.create_task(self._work_unasked())
        try:
            yield self
        finally:
            runner.cancel()
            self.attendant.stop()
            with suppress(asyncio.CancelledError):
                await runner
            await asyncio.to_thread(self.sandbox.close)
            await asyncio.to_thread(self.store.close)

    async def _work_unasked(self) -> None:
        async with asyncio.TaskGroup() as background:
            background.create_task(self.jobs.run())
            background.create_task(self.refresher.run())
            background.create_task(keep_house(self.store, self.settings.audit_days))

    def check_health(self) -> None:
        """Raises `Stalled` for faults that a restart mends, which a lost store is not."""
        if self._runner and self._runner.done():
            raise Stalled(say("The job runner has ended."))

    def identify(self, secret: str) -> Caller | Operator:
        return identify(self.store, self.settings.admin_key, secret)

    @on_conflict
    async def answering(self, caller: Caller, name: str) -> Answering:
        context, model = await after_refit(partial(current_model, caller.store, name))
        fitted = await self.models.get(model)
        return Answering(
            context, model, fitted, await self.memories.get(caller.store, context, fitted)
        )

    async def calculate(self, caller: Caller, work: Callable[[], Result]) -> Result:
        """Run milliseconds of work in a thread, one to a tenant. None runs on the event loop."""
        patience = max(caller.plan.deadline_ms / 1000, LEAST_PATIENCE_SECONDS)
        return await _in_thread(self.calculations, caller.store.id, work, patience)

    async def errand(self, caller: Caller, work: Callable[[], Result]) -> Result:
        """Run longer work in the same way, in a line that the tenant's questions are not in."""
        return await self._changing(self.errands, caller, work)

    async def chore(self, caller: Caller, work: Callable[[], Result]) -> Result:
        """Run work on a whole table: one to a tenant, over all Gateways."""
        return await self._changing(self.chores, caller, work)

    async def _changing(self, lanes: Lanes, caller: Caller, work: Callable[[], Result]) -> Result:
        result = await _in_thread(lanes, caller.store.id, work)
        self.jobs.wake()  # It may have queued a fit.
        return result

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
            raise Unavailable(say("An Estimator stopped. Ask again."), retry_after=1) from None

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
            raise Unavailable(
                say("The model is still loading. Ask again."), retry_after=5
            ) from None


async def _in_thread(
    lanes: Lanes, tenant_id: str, work: Callable[[], Result], patience: float | None = None
) -> Result:
    """A thread cannot be stopped, so once started it keeps its turn even if its caller leaves."""
    started = False

    async def take_turn() -> Result:
        nonlocal started
        async with lanes.turn(tenant_id, patience):
            started = True
            return await asyncio.to_thread(work)

    task = asyncio.create_task(take_turn())
    try:
        return await asyncio.shield(task)
    finally:
        if not started:
            task.cancel()
