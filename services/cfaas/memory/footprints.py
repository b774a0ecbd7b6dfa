"""The steps, entities and outcome that an event touches, and which events overlap."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from cfaas_compute.events.shapes import Shape

Item = TypeVar("Item")


@dataclass(frozen=True)
class Footprint:
    """An event's steps, entities and outcome. None is all entities, or all outcomes."""

    shape: Shape
    series: frozenset[int] | None
    outcome: str | None

    def covers(self, other: "Footprint") -> bool:
        """Whether it reaches the other's outcome and at least half of its entities."""
        if self.outcome and other.outcome and self.outcome != other.outcome:
            return False
        if self.series is None or other.series is None:
            return self.series is None
        return 2 * len(self.series & other.series) >= len(other.series)

    def stands_for(self, other: "Footprint") -> bool:
        """Whether, as a declared event, its dates and scope alone make a detected one the same.

        One that takes under half of its steps may be another event. A fit judges that by effects.
        """
        is_brief = 2 * len(other.shape.core) < len(self.shape.core) and self.shape.end is not None
        return self.covers(other) and not is_brief

    def same_scope(self, other: "Footprint") -> bool:
        return self.series == other.series and self.covers(other)


class Footprints(Generic[Item]):
    """Things with footprints, found by the one overlap rule: cores that share a step."""

    def __init__(self, placed: Iterable[tuple[Item, Footprint | None]] = ()) -> None:
        self._placed: list[tuple[Item, Footprint]] = []
        self._by_step: dict[int, list[int]] = defaultdict(list)
        for item, footprint in placed:
            if footprint:
                self.add(item, footprint)

    def add(self, item: Item, footprint: Footprint) -> None:
        for step in footprint.shape.core:
            self._by_step[step].append(len(self._placed))
        self._placed.append((item, footprint))

    def overlapping(self, footprint: Footprint) -> list[tuple[Item, Footprint]]:
        found = {at for step in footprint.shape.core for at in self._by_step.get(step, ())}
        return [self._placed[at] for at in sorted(found)]

    def standing_for(self, footprint: Footprint) -> Item | None:
        found = (item for item, its in self.overlapping(footprint) if its.stands_for(footprint))
        return next(found, None)

    def covering(self, footprint: Footprint) -> Item | None:
        return next(
            (item for item, its in self.overlapping(footprint) if its.covers(footprint)), None
        )
