"""Readings of a replica's state, for the metrics that are asked for and not counted."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from cfaas.runtime.memory_health import MemorySurvey
from cfaas.runtime.models import ModelCache
from cfaas.runtime.service import Service
from cfaas.telemetry import metrics
from cfaas.telemetry.metrics import Reading
from cfaas_tenants import StoreError

SURVEY_SECONDS = 5
STATUSES = ("green", "amber", "red")


def report_cache(cache: ModelCache) -> None:
    metrics.cache_lookups.read_from(lambda: _labelled("result", cache.lookups))
    metrics.cache_size.read_from(lambda: [(sum(held.nbytes for _, held in cache.entries()), {})])


class Monitor:
    """A Gateway's readings. Those from the store are taken ahead, so it cannot hold up a scrape."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._jobs: dict[str, int] = {}
        report_cache(service.models)
        metrics.queue_depth.read_from(self._queues)
        metrics.jobs.read_from(lambda: _labelled("state", self._jobs))
        metrics.model_checks.read_from(self._checks)
        self._memories = memories = MemorySurvey(service.store)
        metrics.drifted_contexts.read_from(memories.drifted)
        metrics.memory_contexts.read_from(memories.lights)
        metrics.memory_worst.read_from(memories.worst)

    async def run(self) -> None:
        while True:
            with suppress(StoreError):
                await asyncio.to_thread(self.survey)
            await asyncio.sleep(SURVEY_SECONDS)

    def survey(self) -> None:
        self._jobs = self._service.store.queue.unfinished()
        self._memories.refresh(time.time())

    def _queues(self) -> Iterator[Reading]:
        names = "estimates", "searches", "calculations", "errands", "chores", "streams"
        return _labelled("queue", {name: getattr(self._service, name).held for name in names})

    def _checks(self) -> Iterator[Reading]:
        counts = Counter(dict.fromkeys(STATUSES, 0))
        for _, fitted in self._service.models.entries():
            counts.update(check["status"] for check in fitted.checks)
        return _labelled("status", counts)


def _labelled(label: str, values: dict[str, int]) -> Iterator[Reading]:
    return ((value, {label: name}) for name, value in list(values.items()))
