"""The pieces of a large fit, run as Ray tasks."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from threadpoolctl import threadpool_limits

from cfaas import telemetry
from cfaas.serving.devices import keep_off_gpus
from cfaas.usecases.workers import WorkerLost
from cfaas_compute.spreading import Piece, Result

NICENESS = 10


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
        shard = ray.remote(num_cpus=self.cpus)(_run)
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


def giving_way(work: Callable[[], Result]) -> Result:
    """Run it at a low priority, so that answers get the processor first.

    On Linux that is a thread's own, so the worker is left as it was, and Ray may make it a replica.
    """
    lower = partial(os.nice, NICENESS if sys.platform == "linux" else 0)
    with ThreadPoolExecutor(1, "fit", lower) as thread:
        return thread.submit(copy_context().run, work).result()


def _run(work: Callable[[Any], Any], piece: Any, parent: str | None) -> Any:
    keep_off_gpus()
    telemetry.configure("fit")
    try:
        with telemetry.stage("fit.shard", parent), threadpool_limits(1):
            return giving_way(partial(work, piece))
    finally:
        telemetry.flush()
