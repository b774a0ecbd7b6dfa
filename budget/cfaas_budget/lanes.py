"""Fair, bounded admission to a shared resource."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    nullcontext,
)
from dataclasses import dataclass
from functools import partial


class LanesFull(Exception):
    """The work was shed. `own` tells whether the tenant's own queue was the full one."""

    def __init__(self, own: bool) -> None:
        super().__init__(own)
        self.own = own


@dataclass
class _Lane:
    turns: asyncio.Semaphore
    held: int = 0


@dataclass(frozen=True, slots=True)
class QueuePlace:
    _own: asyncio.Semaphore
    _across: Callable[[], AbstractAsyncContextManager[object]]
    _shared: asyncio.Semaphore

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._own, self._across(), self._shared:
            yield


class Lanes:
    """A short queue for each tenant, so that one tenant's flood waits behind itself alone.

    A tenant has `running` pieces of work under way and `waiting` more in line. All tenants
    together hold at most `total`, and take turns at running `shared` of them. The counts live in
    one event loop and die with its process. `across` gives a tenant's turn among all processes.
    """

    def __init__(
        self,
        *,
        running: int,
        waiting: int,
        total: int,
        shared: int | None = None,
        across: Callable[[str], AbstractAsyncContextManager[object]] = nullcontext,
    ) -> None:
        self._running, self._waiting, self._total = running, waiting, total
        self._lanes: dict[str, _Lane] = {}
        self._shared = asyncio.Semaphore(shared or total)
        self._across, self.held = across, 0

    @contextmanager
    def place(self, tenant: str) -> Iterator["QueuePlace"]:
        """A place in line, for work that must be prepared before it takes its turn."""
        lane = self._lanes.get(tenant) or _Lane(asyncio.Semaphore(self._running))
        if lane.held >= self._running + self._waiting:
            raise LanesFull(own=True)
        if self.held >= self._total:
            raise LanesFull(own=False)
        self._lanes[tenant] = lane
        lane.held += 1
        self.held += 1
        try:
            yield QueuePlace(lane.turns, partial(self._across, tenant), self._shared)
        finally:
            lane.held -= 1
            self.held -= 1
            if not lane.held:
                del self._lanes[tenant]

    @asynccontextmanager
    async def turn(self, tenant: str, patience: float | None = None) -> AsyncIterator[None]:
        """Work that has waited for `patience` seconds is shed, so overload makes no long line."""
        with self.place(tenant) as place:
            async with AsyncExitStack() as stack:
                try:
                    async with asyncio.timeout(patience):
                        await stack.enter_async_context(place.turn())
                except TimeoutError:
                    raise LanesFull(own=2 * self._lanes[tenant].held > self.held) from None
                yield
