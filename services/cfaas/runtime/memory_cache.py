"""A replica's cache of memory: for each model that it holds, the latest version asked for."""

import asyncio
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from cfaas import telemetry
from cfaas.engine import Fitted
from cfaas.memory.reconcile import FitResult
from cfaas.memory.retrieval import Memory
from cfaas.runtime.memory_store import anchors_of, notes_of
from cfaas.schemas.spec import Spec
from cfaas_tenants import Context, TenantStore


@dataclass(frozen=True, slots=True)
class _CachedMemory:
    version: int
    memory: asyncio.Task[Memory]


class MemoryCache:
    """An entry goes when its model leaves the cache. It lives in one event loop."""

    def __init__(self) -> None:
        self._entries: WeakKeyDictionary[Fitted, _CachedMemory] = WeakKeyDictionary()

    async def get(self, store: TenantStore, context: Context, fitted: Fitted) -> Memory:
        """At least as new as `context`. If it is newer, a charge on `context` is `Stale`."""
        entry = self._entries.get(fitted)
        if entry is None or entry.version < context.memory_version:
            loading = asyncio.create_task(self._load(store, context, fitted))
            entry = self._entries[fitted] = _CachedMemory(context.memory_version, loading)
        return entry.memory.result() if entry.memory.done() else await asyncio.shield(entry.memory)

    async def _load(self, store: TenantStore, context: Context, fitted: Fitted) -> Memory:
        try:
            with telemetry.stage("load_memory") as span:
                span.set_attribute("cfaas.memory_version", context.memory_version)
                return await asyncio.to_thread(_read, store, context, fitted)
        except BaseException:
            self._entries.pop(fitted, None)
            raise


def _read(store: TenantStore, context: Context, fitted: Fitted) -> Memory:
    anchors, notes = anchors_of(store, context), notes_of(store, context)
    spec = Spec.model_validate(context.spec)
    return Memory(
        context.memory_version, anchors, spec, FitResult.of(fitted), notes.tastes, notes.drift
    )
