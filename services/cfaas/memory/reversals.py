"""Which shifts take back earlier ones. Each range is of the share that is taken back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from cfaas.memory.atlas import Footprint

UNDOES = 0.6, 2.0
CANCELS = 0.75, 1.33
"""A step beside a declared shift's date is that shift, unless it so nearly cancels another."""
MAY_UNDO = 0.4, 2.0
"""For a declared shift, which is measured too small if its date is a little off."""


@dataclass(frozen=True, slots=True)
class Shift:
    """One that has no end."""

    id: str
    footprint: Footprint
    size: float
    undoes: tuple[float, float] | None
    may_last: bool = True

    def takes_back(self, earlier: "Shift") -> bool:
        return (
            self.undoes is not None
            and self.undoes[0] <= -self.size / earlier.size <= self.undoes[1]
            and earlier.footprint.covers(self.footprint)
            and earlier.footprint.shape.start < self.footprint.shape.start
        )


def reversals(shifts: Iterable[Shift]) -> Iterator[tuple[Shift, Shift]]:
    """Each shift that is taken back, and the one that does it. None is in two pairs."""
    in_force: dict[frozenset[int] | None, list[Shift]] = {}
    for shift in sorted(shifts, key=lambda shift: shift.footprint.shape.start):
        earlier = in_force.setdefault(shift.footprint.series, [])
        if undone := [one for one in earlier if shift.takes_back(one)]:
            earlier.remove(undone[-1])
            yield undone[-1], shift
        elif shift.may_last:
            earlier.append(shift)
