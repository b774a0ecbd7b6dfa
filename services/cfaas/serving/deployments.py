"""The Serve application: Gateways, and the Estimators behind them."""

import asyncio
import gc
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ray
from opentelemetry.trace import SpanKind
from ray import serve
from ray.serve.handle import DeploymentHandle
from starlette.types import ASGIApp

from cfaas import telemetry
from cfaas.api import create_app
from cfaas.runtime.ingesting import Batch
from cfaas.runtime.monitoring import Monitor, report_cache
from cfaas.runtime.service import Service
from cfaas.runtime.storage import existing_store
from cfaas.runtime.workers import LocalWorkers, Task
from cfaas.serving import SERVE_LOGGING
from cfaas.serving.devices import claim_device, keep_off_gpus
from cfaas.serving.listening import Address, Listener
from cfaas.serving.workers import RayWorkers, relayed
from cfaas.settings import Settings
from cfaas_tenants import Model

Configured = Callable[[], Settings]
"""Called in each replica, so that a cluster's secrets never pass through Serve's checkpoints."""

ESTIMATOR_NICENESS = 10
"""On shared cores, a flood of searches gives way to Gateways, and fits give way to both."""

# The Gateway's own queues shed load, with a problem reply, long before Serve's would fill.
_REPLICA: dict[str, Any] = {
    "max_ongoing_requests": 10_000,
    "graceful_shutdown_wait_loop_s": 0.1,
    "graceful_shutdown_timeout_s": 5,
    # The check runs on the loop that serves requests, so a blocked loop fails it.
    "health_check_period_s": 2,
    "health_check_timeout_s": 15,
    "max_constructor_retry_count": 3,
    # At Serve's default of 0, an update stops each replica before its successor starts.
    "max_surge_percent": 25,
    "logging_config": SERVE_LOGGING,
}


class Gateway:
    """Takes every request, and answers from Jacobians without leaving its process."""

    async def __init__(  # type: ignore[misc]
        self, configured: Configured, estimators: DeploymentHandle[Any], address: Address | None
    ) -> None:
        self._listener: Listener | None = None
        settings = configured()
        store = existing_store(settings)
        keep_off_gpus()
        _start_telemetry("gateway")
        workers = RayWorkers(settings, estimators)
        self._service = Service(settings, store, workers)
        if telemetry.exporters("metrics"):
            self._monitor = asyncio.create_task(Monitor(self._service).run())
        self._app = create_app(self._service)
        _freeze()
        await self._service.models.preload()
        await workers.greet()
        if address:
            self._listener = Listener(self._app, address)

    async def reconfigure(self, user_config: dict[str, int]) -> None:
        """Serve applies a `user_config` to running replicas, but restarts them for new `args`."""
        self._service.expect_estimators(user_config["estimators"])

    async def offer(self, model: Model, parent: str | None) -> None:
        with telemetry.stage("gateway.offer", parent, SpanKind.SERVER):
            await self._service.models.offer(model)

    async def check_health(self) -> None:
        self._service.check_health()

    async def __del__(self) -> None:
        if self._listener:
            await self._listener.stop()
        telemetry.flush()

    def __serve_build_asgi_app__(self) -> ASGIApp:
        return self._app


class Estimator:
    """Holds compiled models, and runs on them the work that is too heavy for a Gateway."""

    async def __init__(self, configured: Configured) -> None:  # type: ignore[misc]
        os.nice(ESTIMATOR_NICENESS)  # First, because threads inherit it when they start.
        settings = configured()
        store = existing_store(settings)
        _start_telemetry("estimator")
        self._workers = LocalWorkers(store, claim_device(settings))
        report_cache(self._workers.models)
        _freeze()
        await self._workers.models.preload()
        for model, _ in self._workers.models.entries():
            await self._attract(model.object)

    async def check_health(self) -> None:
        self._workers.check_health()

    def __del__(self) -> None:
        telemetry.flush()

    async def ping(self) -> None:
        return None

    async def warm(self, model: Model, parent: str | None) -> Any:
        with telemetry.stage("estimator.warm", parent, SpanKind.SERVER):
            await self._attract(model.object)
            return await relayed(self._workers.warm(model))

    async def offer(self, model: Model, parent: str | None) -> None:
        with telemetry.stage("estimator.offer", parent, SpanKind.SERVER):
            if await self._workers.models.offer(model):
                await self._attract(model.object)

    async def run(self, model: Model, task: Task[Any], seconds: float, parent: str | None) -> Any:
        with telemetry.stage("estimator.run", parent, SpanKind.SERVER):
            return await relayed(self._workers.run(model, task, seconds))

    async def ingest(self, batch: Batch, parent: str | None) -> Any:
        with telemetry.stage("estimator.ingest", parent, SpanKind.SERVER):
            await self._attract(batch.partition)
            return await relayed(self._workers.ingest(batch))

    async def extend(self, model: Model, parent: str | None) -> Any:
        with telemetry.stage("estimator.extend", parent, SpanKind.SERVER):
            return await relayed(self._workers.extend(model))

    async def guard(self, model: Model, parent: str | None) -> Any:
        with telemetry.stage("estimator.guard", parent, SpanKind.SERVER):
            return await relayed(self._workers.guard(model))

    @serve.multiplexed(max_num_models_per_replica=1_000)  # type: ignore[untyped-decorator]
    async def _attract(self, model_id: str) -> str:
        """Have Serve send this model's work here. The cache, which counts bytes, holds it."""
        return model_id


def application(configured: Configured, address: Address | None = None) -> serve.Application:
    """With an `address`, all Gateways listen on it. Without one, Serve brings them requests."""
    settings = configured()
    estimator = _deployment(Estimator, settings.estimators, settings.estimator_gpus)
    gateway = _deployment(
        Gateway if address else serve.ingress()(Gateway), settings.gateways, gpus=0
    )
    bound: serve.Application = gateway.bind(configured, estimator.bind(configured), address)
    return bound


def _deployment(replica: Any, count: int, gpus: float) -> Any:
    resources = {"num_cpus": 0, "num_gpus": gpus}
    return serve.deployment(replica, num_replicas=count, ray_actor_options=resources, **_REPLICA)


def _freeze() -> None:
    """Otherwise each full collection walks every module, and stalls answers past their deadline."""
    gc.freeze()


def _start_telemetry(role: str) -> None:
    node = ray.get_runtime_context()
    telemetry.configure(role, Path(node.get_temp_dir(), "cfaas-metrics", node.get_node_id()))
