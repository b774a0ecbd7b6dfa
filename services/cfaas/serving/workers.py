"""A Gateway's heavy work, sent over Ray: fits as tasks, and rollouts to Estimators."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial
from typing import Any, TypeVar, cast

import ray
from ray import serve
from ray.exceptions import RayError, RayTaskError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from cfaas import telemetry
from cfaas.errors import CfaasError
from cfaas.runtime.fit_job import fit_context
from cfaas.runtime.ingesting import Batch
from cfaas.runtime.storage import open_store
from cfaas.runtime.workers import Cold, Task, WorkerLost, on_stored
from cfaas.serving.devices import keep_off_gpus
from cfaas.serving.shards import GIVING_WAY, Shards
from cfaas.settings import Settings
from cfaas_compute.parallel import ParallelMap
from cfaas_tenants import Lease, Model, Record, Store, StoreError

Result = TypeVar("Result")

GREETING_SECONDS = 30
OFFER_SECONDS = 20
"""How long a publication waits for replicas that are slow to load its model."""

# These come back as values. Raised, Ray would wrap them and log their text, which may quote data.
_EXPECTED = (CfaasError, StoreError, Cold, TimeoutError, WorkerLost)


class RayWorkers:
    def __init__(self, settings: Settings, estimators: DeploymentHandle[Any]) -> None:
        self._settings, self._estimators = settings, estimators
        self._gateways = serve.get_deployment_handle("Gateway", estimators.app_name)

    async def greet(self) -> None:
        """Wait a while for an Estimator, so that a starting server's first answer is not late."""
        with suppress(TimeoutError, WorkerLost):
            await asyncio.wait_for(self._call("ping", ""), GREETING_SECONDS)

    async def fit(self, lease: Lease) -> Model:
        return await self._as_a_fit(partial(_fit, self._settings, lease))

    async def refit(self, model: Model, task: Task[Result]) -> Result:
        return await self._as_a_fit(partial(on_stored, model=model, task=task))

    async def _as_a_fit(self, work: Callable[[Store], Result]) -> Result:
        # The store counts a job's attempts and limits how many run, so Ray does neither.
        cpus = self._settings.fit_cpus
        remote = ray.remote(max_retries=0, num_cpus=cpus, runtime_env=GIVING_WAY)(_with_store)
        task = remote.remote(self._settings, work, telemetry.traceparent())
        try:
            return cast(Result, await _outcome(task))
        except asyncio.CancelledError:
            ray.cancel(task, force=True)
            raise

    async def warm(self, model: Model) -> None:
        await self._call("warm", model.object, model, telemetry.traceparent())

    async def offer(self, model: Model) -> None:
        offers = [self._offer(handle, model) for handle in (self._estimators, self._gateways)]
        await asyncio.gather(*offers, return_exceptions=True)

    async def _offer(self, handle: DeploymentHandle[Any], model: Model) -> None:
        replies = handle.broadcast("offer", model, telemetry.traceparent())
        await replies.results_async(timeout_s=OFFER_SECONDS, return_exceptions=True)

    async def run(self, model: Model, task: Task[Result], seconds: float) -> Result:
        arguments = model, task, seconds, telemetry.traceparent()
        return cast(Result, await self._call("run", model.object, *arguments))

    async def ingest(self, batch: Batch) -> Record:
        return cast(
            Record, await self._call("ingest", batch.partition, batch, telemetry.traceparent())
        )

    async def extend(self, model: Model) -> Model | None:
        staged: Model | None = await self._call(
            "extend", model.object, model, telemetry.traceparent()
        )
        return staged

    async def guard(self, model: Model) -> bool:
        return bool(await self._call("guard", model.object, model, telemetry.traceparent()))

    async def _call(self, method: str, model_id: str, *arguments: Any) -> Any:
        handle = self._estimators.options(method_name=method, multiplexed_model_id=model_id)
        response: Any = handle.remote(*arguments)
        try:
            return await _outcome(response)
        except asyncio.CancelledError:
            response.cancel()
            raise


async def relayed(work: Awaitable[Result]) -> Result | Exception:
    """An Estimator's reply to `RayWorkers`."""
    try:
        return await work
    except _EXPECTED as error:
        return error


def _fit(settings: Settings, lease: Lease, store: Store) -> Model:
    shards: ParallelMap = (
        Shards(settings.fit_shards, settings.fit_cpus) if settings.fit_shards > 1 else map
    )
    return fit_context(store, lease, shards)


def _with_store(settings: Settings, work: Callable[[Store], object], parent: str | None) -> object:
    keep_off_gpus()
    telemetry.configure("fit")
    try:
        with telemetry.stage("fit.task", parent), closing(open_store(settings)) as store:
            return work(store)
    except _EXPECTED as error:
        return error
    finally:
        telemetry.flush()  # Ray ends idle workers without notice.


async def _outcome(reply: Awaitable[Any]) -> Any:
    try:
        outcome = await reply
    except RayTaskError:
        raise
    except (RayError, RayServeException) as error:
        raise WorkerLost from error
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
