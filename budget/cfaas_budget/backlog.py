"""Sheds requests that an event loop could only answer late."""

import asyncio
from time import perf_counter

from cfaas_budget.lanes import LanesFull

STRICT_SECONDS = 0.5


class Backlog:
    """Quick work waits in no queue of ours, but in the loop's: each turn runs all that is ready.

    So a turn that has already taken `requests`, and has run for `seconds`, takes no more. That
    lets a burst through. Under lasting overload it would make every answer late, so for a while
    after any is shed, `seconds` alone end a turn.
    """

    def __init__(self, *, requests: int, seconds: float) -> None:
        self._requests, self._seconds = requests, seconds
        self._taken, self._since, self._strict_until = 0, 0.0, 0.0

    def admit(self) -> None:
        now = perf_counter()
        if not self._taken:
            self._since = now
            asyncio.get_running_loop().call_soon(self._next_turn)
        elif now - self._since >= self._seconds and (
            self._taken >= self._requests or now < self._strict_until
        ):
            self._strict_until = now + STRICT_SECONDS
            raise LanesFull(own=False)
        self._taken += 1

    def _next_turn(self) -> None:
        self._taken = 0
