"""A replica's cache of model versions. Versions never change, so nothing here goes stale."""

import asyncio
import logging
from collections import Counter, OrderedDict
from collections.abc import Callable
from contextlib import suppress

from cfaas import telemetry
from cfaas.engine import Fitted
from cfaas_tenants import Missing, Model, Stale, Store, StoreError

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
        except Exception:
            log.exception("Version %s of %s did not load", model.version, model.context_id)
            return False
        return True

    async def preload(self) -> None:
        """Start with the latest models. A replica starts whether or not that works."""
        with suppress(StoreError, TimeoutError):
            async with asyncio.timeout(PRELOAD_SECONDS):
                for model in await asyncio.to_thread(self._store.latest_models, PRELOADED):
                    await self.offer(model)

    def drop(self, unwanted: Callable[[Model], bool]) -> None:
        for key in [key for key, (model, _) in self._held.items() if unwanted(model)]:
            del self._held[key]

    async def _load(self, model: Model) -> Fitted:
        try:
            with telemetry.stage("load_model") as span:
                span.set_attribute("cfaas.model_version", model.version)
                fitted = await asyncio.to_thread(self._read, model)
        except Missing:
            raise Stale from None
        finally:
            del self._loading[model.object]
        # The version before this one answers until this one is published.
        self.drop(
            lambda old: old.context_id == model.context_id and old.version < model.version - 1
        )
        room = self._max_bytes - fitted.nbytes
        while self._held and sum(held.nbytes for _, held in self._held.values()) > room:
            self._held.popitem(last=False)
        self._held[model.object] = model, fitted
        return fitted

    def _read(self, model: Model) -> Fitted:
        fitted = Fitted.from_bytes(self._store.tenant(model.tenant_id).contexts.read(model))
        if self._prepare:
            self._prepare(fitted)
        return fitted
