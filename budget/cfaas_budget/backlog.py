"""Sheds requests that an event loop could only answer late."""

import asyncio
from time import perf_counter

from cfaas_budget.lanes import LanesFull


class Backlog:
    """Quick work waits in no queue of ours, but in the loop's: each turn runs all that is ready.

    So a turn that has already taken `requests`, and has run for `seconds`, takes no more.
    """

    def __init__(self, *, requests: int, seconds: float) -> None:
        self._requests, self._seconds = requests, seconds
        self._taken, self._since = 0, 0.0

    def admit(self) -> None:
        if not self._taken:
            self._since = perf_counter()
            asyncio.get_running_loop().call_soon(self._next_turn)
        elif self._taken >= self._requests and perf_counter() - self._since >= self._seconds:
            raise LanesFull(own=False)
        self._taken += 1

    def _next_turn(self) -> None:
        self._taken = 0
