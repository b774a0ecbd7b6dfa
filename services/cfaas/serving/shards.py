"""The pieces of a large fit, run as Ray tasks."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from threadpoolctl import threadpool_limits

from cfaas import telemetry
from cfaas.runtime.workers import WorkerLost
from cfaas.serving.devices import keep_off_gpus
from cfaas_compute.parallel import Piece, Result

GIVING_WAY = {"env_vars": {"RAY_worker_niceness": "15"}}
"""Fits get workers of their own at a low priority, so that answers get the processor first."""


@dataclass(frozen=True, slots=True)
class Shards:
    """A `map` that keeps `count` tasks going. Ray runs a piece again if its node is lost."""

    count: int
    cpus: float

    def __call__(
        self, work: Callable[[Piece], Result], pieces: Sequence[Piece], /
    ) -> Iterator[Result]:
        # Sent once to each node, whose tasks read its arrays from shared memory.
        shared, parent = ray.put(work), telemetry.traceparent()
        shard = ray.remote(num_cpus=self.cpus, runtime_env=GIVING_WAY)(_run)
        under_way: deque[Any] = deque()
        try:
            for piece in pieces:
                if len(under_way) == self.count:
                    yield ray.get(under_way.popleft())
                under_way.append(shard.remote(shared, piece, parent))
            yield from map(ray.get, under_way)
        except RayTaskError:
            raise
        except RayError as error:
            raise WorkerLost from error


def _run(work: Callable[[Any], Any], piece: Any, parent: str | None) -> Any:
    keep_off_gpus()
    telemetry.configure("fit")
    try:
        with telemetry.stage("fit.shard", parent), threadpool_limits(1):
            return work(piece)
    finally:
        telemetry.flush()
