"""Which shifts take back earlier ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from cfaas.memory.anchor import SURE, Anchor
from cfaas.memory.atlas import Footprint

LEAST, MOST = 0.6, 2.0
"""A shift reverses an earlier one when it takes back between these shares of it."""
LEAST_DECLARED = 0.4
"""One that was declared for a date a little off is measured too small."""


@dataclass(frozen=True, slots=True)
class Shift:
    """One that has no end. It takes back no other if `least` is None."""

    id: str
    footprint: Footprint
    size: float
    least: float | None
    may_last: bool = True

    def takes_back(self, earlier: "Shift", least: float | None) -> bool:
        return (
            least is not None
            and least <= -self.size / earlier.size <= MOST
            and earlier.footprint.covers(self.footprint)
            and earlier.footprint.shape.start < self.footprint.shape.start
        )


def least_undone_by(anchor: Anchor) -> float | None:
    """For a declared shift that could be an ending, as "prices restored" is. A pin denies that."""
    could = anchor.origin == "declared" and anchor.confidence >= SURE and not anchor.pinned
    return LEAST_DECLARED if could else None


def reversals(shifts: Iterable[Shift]) -> Iterator[tuple[Shift, Shift]]:
    """Each shift that is taken back, and the one that does it, which then cannot be itself."""
    in_force: dict[frozenset[int] | None, list[Shift]] = {}
    for shift in sorted(shifts, key=lambda shift: shift.footprint.shape.start):
        earlier = in_force.setdefault(shift.footprint.series, [])
        if undone := [one for one in earlier if shift.takes_back(one, shift.least)]:
            yield undone[-1], shift
            if shift.takes_back(undone[-1], LEAST):
                earlier.remove(undone[-1])
        elif shift.may_last:
            earlier.append(shift)
