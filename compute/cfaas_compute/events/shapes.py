"""How an event's effect runs in time, and when two events are the same one.

The shapes are the pulse, decaying pulse, step and ramp of intervention analysis (Box and Tiao,
1975).
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints

Kind = Literal["spike", "decay", "shift", "ramp"]

# In steps. They double, since data can seldom tell closer ones apart.
HALF_LIVES = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
# After this many half-lives a decay is below 0.03% of its size, and counts as over.
DECAY_HALF_LIVES = 12
# How many steps a lasting change's start can be off by.
SLACK = {"shift": 1, "ramp": 3}


@dataclass(frozen=True)
class Shape:
    """An effect from step `start` to step `end`, both included, and nothing outside them.

    With no `end` a spike lasts one step, a decay fades out, and the others go on.
    """

    kind: Kind
    start: int
    end: int | None = None
    half_life: float = 4.0

    @property
    def last(self) -> int | None:
        """The last step with any effect; None for one that goes on."""
        if self.end is not None or self.kind in SLACK:
            return self.end
        return self.start + (int(DECAY_HALF_LIVES * self.half_life) if self.kind == "decay" else 0)

    def within(self, first: int, stop: int) -> range:
        """Its steps from `first` up to `stop`."""
        first = min(max(first, self.start), stop)
        return range(first, stop if self.last is None else max(first, min(stop, self.last + 1)))

    def covers(self, step: Ints) -> Flags:
        return (step >= self.start) & (self.last is None or step <= self.last)

    def at(self, step: Ints) -> Floats:
        """The effect of size 1 on each step. A ramp grows by 1 each step."""
        age = np.maximum(step - self.start, 0.0)
        if self.kind == "decay":
            return np.where(self.covers(step), 0.5 ** (age / self.half_life), 0.0)
        return np.where(self.covers(step), age + 1 if self.kind == "ramp" else 1.0, 0.0)

    def regressor(self, stop: int, first: int = 0) -> Floats:
        return self.at(np.arange(first, stop))

    def jumps(self, stop: int) -> tuple[Ints, Floats]:
        """The steps before `stop` on which the regressor changes, and by how much."""
        active = self.within(0, stop)
        if active and self.kind in ("spike", "shift"):
            count = 1 + (active.stop < stop)
            return np.array([active.start, active.stop][:count]), np.array([1.0, -1.0][:count])
        changes = self.regressor(min(active.stop + 1, stop), active.start)
        changes[1:] -= changes[:-1].copy()
        moved = np.flatnonzero(changes)
        return active.start + moved, changes[moved]

    @property
    def core(self) -> range:
        """The steps on which the event happened, as opposed to lingered."""
        if self.kind in SLACK:
            return range(self.start - SLACK[self.kind], self.start + SLACK[self.kind] + 1)
        if self.kind == "decay":
            return range(self.start, self.start + int(self.half_life) + 1)
        return range(self.start, (self.start if self.end is None else self.end) + 1)

    def overlaps(self, other: "Shape") -> bool:
        """The one overlap rule: two events are the same when their cores share a step."""
        return self.core.start < other.core.stop and other.core.start < self.core.stop
