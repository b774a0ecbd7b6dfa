"""What a Gateway remembers of keys and contexts, so that a question need not read the store.

Nothing remembered is trusted. The commit that records an answer or a refusal checks it all again.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from cachetools import LRUCache

from cfaas.runtime.access import Caller, Operator, in_role
from cfaas.runtime.lookup import current_model, find_context
from cfaas.runtime.refitting import after_refit
from cfaas_tenants import Context, Model

MAX_REMEMBERED = 10_000


@dataclass(frozen=True, slots=True)
class RequestSnapshot:
    """All that an answer rests on."""

    caller: Caller
    context: Context
    model: Model


class SnapshotCache:
    """By key and context name. It lives in one event loop."""

    def __init__(self, identify: Callable[[str], Caller | Operator]) -> None:
        self._identify = identify
        self._remembered: LRUCache[tuple[str, str], RequestSnapshot] = LRUCache(MAX_REMEMBERED)

    def remembered(self, secret: str, context: str) -> RequestSnapshot | None:
        return self._remembered.get((secret, context))

    async def caller(self, secret: str) -> Caller:
        return in_role(await asyncio.to_thread(self._identify, secret), "viewer")

    async def read(self, secret: str, context: str) -> RequestSnapshot:
        try:
            snapshot = await after_refit(lambda: self._read(secret, context))
        except Exception:
            self._remembered.pop((secret, context), None)
            raise
        self._remembered[secret, context] = snapshot
        return snapshot

    def _read(self, secret: str, name: str) -> RequestSnapshot:
        caller = in_role(self._identify(secret), "viewer")
        context = find_context(caller.store, name)
        return RequestSnapshot(caller, context, current_model(caller.store, context))
