"""What a Gateway remembers of keys and contexts, so that a question need not read the store.

Nothing remembered is trusted. The commit that records an answer or a refusal checks it all again.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from cfaas.usecases.access import Caller, Operator, in_role
from cfaas.usecases.contexts import current_model, find_context
from cfaas.usecases.refitting import after_refit
from cfaas_tenants import Context, Model

MAX_REMEMBERED = 10_000


@dataclass(frozen=True, slots=True)
class Standing:
    """All that an answer rests on."""

    caller: Caller
    context: Context
    model: Model


class Standings:
    def __init__(self, identify: Callable[[str], Caller | Operator]) -> None:
        self._identify = identify
        self._remembered: dict[tuple[str, str], Standing] = {}

    def remembered(self, secret: str, context: str) -> Standing | None:
        return self._remembered.get((secret, context))

    async def caller(self, secret: str) -> Caller:
        return in_role(await asyncio.to_thread(self._identify, secret), "viewer")

    async def read(self, secret: str, context: str) -> Standing:
        try:
            standing = await after_refit(lambda: self._read(secret, context))
        except Exception:
            self._remembered.pop((secret, context), None)
            raise
        if len(self._remembered) >= MAX_REMEMBERED:
            del self._remembered[next(iter(self._remembered))]
        self._remembered[secret, context] = standing
        return standing

    def _read(self, secret: str, name: str) -> Standing:
        caller = in_role(self._identify(secret), "viewer")
        context = find_context(caller.store, name)
        return Standing(caller, context, current_model(caller.store, context))
