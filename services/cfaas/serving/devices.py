"""Which process may use a GPU, and how much of it. Each choice is made before JAX first runs."""

import math
import os
from collections.abc import Iterator

import jax

from cfaas.errors import Unavailable
from cfaas.settings import Settings
from cfaas.telemetry import metrics
from cfaas.telemetry.metrics import Reading

MODELS_SHARE = 0.5
"""Of an Estimator's device memory, what models may fill. The rest is for running them."""
_COMPILED = "/jax/core/compile/backend_compile_duration"


def keep_off_gpus() -> None:
    _use({"JAX_PLATFORMS": "cpu", "CUDA_VISIBLE_DEVICES": ""})


def _use(environment: dict[str, str]) -> None:
    os.environ.update(environment)
    # JAX read this one when it was imported. The others it reads when it first runs.
    jax.config.update("jax_platforms", environment["JAX_PLATFORMS"])  # type: ignore[no-untyped-call]


def require_gpus(settings: Settings, present: float) -> None:
    """For a machine that will never have more GPUs than are `present`."""
    share = settings.estimator_gpus
    if share and present * math.floor(1 / share) < settings.estimators:
        raise Unavailable(
            f"{settings.estimators} Estimator(s) need {share:g} of a GPU each, and this machine has"
            f" {present:g}. Unset CFAAS_ESTIMATOR_GPUS to run on the CPU.",
            code="no_gpu",
        )


def gpu_environment(settings: Settings) -> dict[str, str]:
    """An Estimator never takes more of the memory than its share of the GPU."""
    return {
        "JAX_PLATFORMS": "cuda",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "XLA_CLIENT_MEM_FRACTION": str(min(settings.gpu_memory_share, settings.estimator_gpus)),
    }


def claim_device(settings: Settings) -> int:
    """Start JAX on an Estimator's device. Returns the bytes of models that it may hold."""
    if settings.estimator_gpus:
        _use(gpu_environment(settings))
    else:
        keep_off_gpus()
    jax.monitoring.register_event_duration_secs_listener(_count_compilation)
    room = _room_on_gpu() if settings.estimator_gpus else settings.model_cache_bytes
    metrics.device_memory.read_from(_memory)
    return min(settings.model_cache_bytes, room)


def _room_on_gpu() -> int:
    try:
        limit = jax.devices("cuda")[0].memory_stats()["bytes_limit"]
    except (RuntimeError, AssertionError) as error:
        raise Unavailable(
            "This Estimator was told to use a GPU, and JAX finds none. Use the CUDA image on a node"
            " with a GPU, or set CFAAS_ESTIMATOR_GPUS to 0.",
            code="no_gpu",
        ) from error
    return int(MODELS_SHARE * limit)


def _count_compilation(event: str, duration_secs: float, **_: str | int) -> None:
    if event == _COMPILED:
        metrics.compilations.add(1)


def _memory() -> Iterator[Reading]:
    if stats := jax.devices()[0].memory_stats():
        yield stats["bytes_in_use"], {"state": "used"}
        yield stats["bytes_limit"], {"state": "limit"}
    else:  # A CPU keeps no count.
        arrays = jax.live_arrays()  # type: ignore[no-untyped-call]
        yield sum(array.nbytes for array in arrays), {"state": "used"}
