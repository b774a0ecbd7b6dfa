"""The Serve application: Gateways, and the Estimators behind them."""

from typing import Any

from ray import serve
from ray.serve.handle import DeploymentHandle
from ray.serve.schema import LoggingConfig
from starlette.types import ASGIApp

from cfaas import telemetry
from cfaas.api import create_app
from cfaas.serving.ports import Address, listen_on
from cfaas.serving.workers import RayWorkers, relayed
from cfaas.settings import Settings
from cfaas.usecases.service import Service
from cfaas.usecases.storage import open_store
from cfaas.usecases.workers import LocalWorkers, Task
from cfaas_tenants import Model

LOGGING = LoggingConfig(log_level="WARNING", enable_access_log=False)

# The Gateway's own queues shed load, with a problem reply, long before Serve's would fill.
_REPLICA: dict[str, Any] = {
    "max_ongoing_requests": 10_000,
    "ray_actor_options": {"num_cpus": 0},
    "graceful_shutdown_wait_loop_s": 0.1,
    "graceful_shutdown_timeout_s": 5,
    "health_check_period_s": 2,
    "max_constructor_retry_count": 3,
    "logging_config": LOGGING,
}


class Gateway:
    """Takes every request, and answers from Jacobians without leaving its process."""

    async def __init__(  # type: ignore[misc]
        self, settings: Settings, estimators: DeploymentHandle[Any], address: Address | None
    ) -> None:
        if address:
            listen_on(address)
        workers = RayWorkers(settings, estimators)
        self._service = Service(settings, open_store(settings), workers)
        await workers.greet()

    def __serve_build_asgi_app__(self) -> ASGIApp:
        return create_app(self._service)


class Estimator:
    """Holds compiled models, and runs on them the work that is too heavy for a Gateway."""

    def __init__(self, settings: Settings) -> None:
        telemetry.configure()
        self._workers = LocalWorkers(open_store(settings), settings.model_cache_bytes)

    async def ping(self) -> None:
        return None

    async def warm(self, model: Model, parent: str | None) -> Any:
        with telemetry.stage("estimator.warm", parent):
            await self._attract(model.object)
            return await relayed(self._workers.warm(model))

    async def run(self, model: Model, task: Task[Any], seconds: float, parent: str | None) -> Any:
        with telemetry.stage("estimator.run", parent):
            return await relayed(self._workers.run(model, task, seconds))

    @serve.multiplexed(max_num_models_per_replica=1_000)  # type: ignore[untyped-decorator]
    async def _attract(self, model_id: str) -> str:
        """Have Serve send this model's work here. The cache, which counts bytes, holds it."""
        return model_id


def application(settings: Settings, address: Address | None = None) -> serve.Application:
    """With an `address`, all Gateways share it. Without one, Serve gives each its own port."""
    estimator = serve.deployment(Estimator, num_replicas=settings.estimators, **_REPLICA)
    ingress = serve.ingress()(Gateway)
    gateway = serve.deployment(ingress, num_replicas=settings.gateways, **_REPLICA)
    bound: serve.Application = gateway.bind(settings, estimator.bind(settings), address)
    return bound
