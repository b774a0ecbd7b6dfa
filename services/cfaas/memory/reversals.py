"""Which shifts end earlier ones.

A shift that takes back about all of an open one, on the same entities, is that one's end. An end
that memory has recorded stands, whatever size later fits give to either step.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from cfaas.memory.footprints import Footprint

TAKEN_BACK = 0.6, 2.0
"""The share of a shift that its end takes back. It is wide, since both sizes are estimates."""


@dataclass(frozen=True, slots=True)
class Shift:
    """A level shift with no end date."""

    id: str
    footprint: Footprint
    size: float
    may_end_another: bool = True
    may_stay_open: bool = True
    """False for a step that is of interest only as another's end."""
    recorded_end_of: str | None = None

    def follows(self, earlier: "Shift") -> bool:
        is_later = earlier.footprint.shape.start < self.footprint.shape.start
        return is_later and earlier.footprint.covers(self.footprint)

    def takes_back(self, earlier: "Shift") -> bool:
        return TAKEN_BACK[0] <= -self.size / earlier.size <= TAKEN_BACK[1]


def reversals(shifts: Iterable[Shift]) -> Iterator[tuple[Shift, Shift]]:
    """Each shift that has ended, and the one that ends it. None is in two pairs."""
    open_on: dict[frozenset[int] | None, list[Shift]] = {}
    for shift in sorted(shifts, key=lambda shift: shift.footprint.shape.start):
        still_open = open_on.setdefault(shift.footprint.series, [])
        earlier = [one for one in still_open if shift.may_end_another and shift.follows(one)]
        recorded = [one for one in earlier if one.id == shift.recorded_end_of]
        if ended := recorded or [one for one in earlier if shift.takes_back(one)]:
            still_open.remove(ended[-1])
            yield ended[-1], shift
        elif shift.may_stay_open:
            still_open.append(shift)
