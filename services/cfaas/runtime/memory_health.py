"""Memory's health: one context's for its tenant, and every context's for the metrics."""

from collections import Counter
from collections.abc import Iterator
from typing import get_args

from cfaas.memory.review import health
from cfaas.runtime.memory_store import MOST_CONTEXTS, anchors_of, notes_of
from cfaas.schemas.review import Light, MemoryHealth
from cfaas.telemetry.metrics import Reading
from cfaas_tenants import Context, Store, TenantStore, new_id

SECONDS_PER_CONTEXT = 0.05
"""Surveys are spaced by this much for each context, so a large store is not kept busy."""
LEASE_SECONDS = 20
WORST = {
    **dict.fromkeys(["freshness", "conflict_rate", "stale_share"], max),
    **dict.fromkeys(["coverage", "consistency", "utility"], min),
}


def memory_health(store: TenantStore, context: Context, now: float) -> MemoryHealth:
    notes = notes_of(store, context)
    return health(anchors_of(store, context), notes, now)


class MemorySurvey:
    """Readings over all contexts. None names a tenant, so their number is bounded."""

    def __init__(self, store: Store) -> None:
        self._store, self._due, self._holder = store, 0.0, new_id("run")
        self._found: dict[tuple[object, ...], MemoryHealth] = {}

    def refresh(self, now: float) -> None:
        """A context's anchors are read again when it changes, and hourly, as its data age."""
        if now < self._due:
            return
        spacing = SECONDS_PER_CONTEXT * len(self._found)
        if not self._store.leases.hold("survey", self._holder, 2 * spacing + LEASE_SECONDS):
            self._found = {}  # Another Gateway reports them.
            return
        found: dict[tuple[object, ...], MemoryHealth] = {}
        for tenant in self._store.each_tenant():
            for context in tenant.contexts.page(None, MOST_CONTEXTS):
                key = context.id, context.revision, context.memory_version, now // 3600
                found[key] = self._found.get(key) or memory_health(tenant, context, now)
        self._found, self._due = found, now + SECONDS_PER_CONTEXT * len(found)

    def drifted(self) -> Iterator[Reading]:
        yield sum(bool(memory.drift) for memory in self._found.values()), {}

    def lights(self) -> Iterator[Reading]:
        for name in WORST:
            counts = Counter(memory.indicators[name].status for memory in self._found.values())
            for status in get_args(Light):
                yield counts[status], {"indicator": name, "status": status}

    def worst(self) -> Iterator[Reading]:
        for name, pick in WORST.items():
            values = (memory.indicators[name].value for memory in self._found.values())
            if judged := [value for value in values if value is not None]:
                yield pick(judged), {"indicator": name}
