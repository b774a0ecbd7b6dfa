"""A replica's cache of model versions. Versions never change, so nothing here goes stale."""

import asyncio
import logging
from collections import Counter, OrderedDict
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from cfaas import engine, telemetry
from cfaas.engine import Fitted
from cfaas.runtime.refitting import refit
from cfaas_tenants import Model, Stale, Store, StoreError, StoreUnavailable

WATCH_SECONDS = 2
"""How long a replica may still hold, though it cannot answer from, a model that was erased."""
PRELOADED = 200
PRELOAD_SECONDS = 20

log = logging.getLogger(__name__)


class ModelCache:
    """The most recently used models, up to a number of bytes. It lives in one event loop."""

    def __init__(
        self, store: Store, max_bytes: int, prepare: Callable[[Fitted], None] | None = None
    ) -> None:
        self._store, self._max_bytes, self._prepare = store, max_bytes, prepare
        self._held: OrderedDict[str, tuple[Model, Fitted]] = OrderedDict()
        self._loading: dict[str, asyncio.Task[Fitted]] = {}
        self._watcher: asyncio.Task[None] | None = None
        self.lookups = Counter(hit=0, miss=0)

    def entries(self) -> list[tuple[Model, Fitted]]:
        """What is held now. Any thread may ask."""
        return list(self._held.values())

    def held(self, model: Model) -> Fitted | None:
        if (entry := self._held.get(model.object)) is None:
            return None
        self.lookups["hit"] += 1
        self._held.move_to_end(model.object)
        return entry[1]

    async def get(self, model: Model) -> Fitted:
        """Callers share one load, and it goes on if they leave. `Stale` if the version is gone."""
        if (fitted := self.held(model)) is not None:
            return fitted
        self.lookups["miss"] += 1
        if model.object not in self._loading:
            self._loading[model.object] = asyncio.create_task(self._load(model))
        return await asyncio.shield(self._loading[model.object])

    async def offer(self, model: Model) -> bool:
        """Load a model ahead of its questions, if its context is in use here or there is room."""
        held = self.entries()
        room = self._max_bytes - sum(fitted.nbytes for _, fitted in held)
        if model.size > room and all(old.context_id != model.context_id for old, _ in held):
            return False
        try:
            await self.get(model)
        except Stale:
            return False
        except Exception:
            log.exception("Version %s of %s did not load", model.version, model.context_id)
            return False
        return True

    async def preload(self) -> None:
        """Start with the latest models. A replica starts whether or not that works."""
        with suppress(StoreError, TimeoutError):
            async with asyncio.timeout(PRELOAD_SECONDS):
                latest = partial(self._store.latest_models, engine.MODEL_FORMAT, PRELOADED)
                for model in await asyncio.to_thread(latest):
                    await self.offer(model)

    def drop(self, unwanted: Callable[[Model], bool]) -> None:
        for key in [key for key, (model, _) in self._held.items() if unwanted(model)]:
            del self._held[key]

    async def _watch(self) -> None:
        while self._held:
            await asyncio.sleep(WATCH_SECONDS)
            with suppress(StoreError):
                await self._drop_withdrawn()

    async def _drop_withdrawn(self) -> None:
        models = [model for model, _ in self.entries()]
        withdrawn = await asyncio.to_thread(self._store.withdrawn, models)
        self.drop(lambda model: model.object in withdrawn)

    async def _load(self, model: Model) -> Fitted:
        try:
            with telemetry.stage("load_model") as span:
                span.set_attribute("cfaas.model_version", model.version)
                fitted = await asyncio.to_thread(self._read, model)
        finally:
            del self._loading[model.object]
        # The version before this one answers until this one is published.
        self.drop(
            lambda old: old.context_id == model.context_id and old.version < model.version - 1
        )
        # With streamed rows, likewise the last extension.
        same = [old for old, _ in self.entries() if _same_version(old, model)]
        self.drop(set(sorted(same, key=lambda old: old.data_version)[:-1]).__contains__)
        room = self._max_bytes - fitted.nbytes
        while self._held and sum(held.nbytes for _, held in self._held.values()) > room:
            self._held.popitem(last=False)
        self._held[model.object] = model, fitted
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        return fitted

    def _read(self, model: Model) -> Fitted:
        tenant = self._store.tenant(model.tenant_id)
        try:
            fitted = engine.load_model(tenant.contexts.read(model))
        except (StoreUnavailable, MemoryError):
            raise
        except Exception as fault:
            # It was erased, lost or damaged, or another release wrote it.
            if refit(tenant, model, type(fault).__name__):
                raise Stale from None
            raise
        # An extension of the same size needs the same kernels.
        held = (its for old, its in self.entries() if _same_version(old, model))
        if self._prepare and _sizes(fitted) not in map(_sizes, held):
            self._prepare(fitted)
        # Both grow with the rows, so they are worked out here and not on the event loop.
        _ = fitted.nbytes, fitted.shown_catalog
        return fitted


def _same_version(one: Model, other: Model) -> bool:
    return (one.context_id, one.version) == (other.context_id, other.version)


def _sizes(fitted: Fitted) -> tuple[object, ...]:
    table = fitted.resident.table
    tracks = table.tracks[0].shape if table.max_lag else None
    return table.capacity, table.future_size, table.sizes, tracks
