"""Where events lie in a table's time and among its entities, and which of them meet."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from cfaas.engine.calendar import Calendar
from cfaas.engine.ports import Event, Locate
from cfaas.errors import InvalidInput
from cfaas.memory.anchor import Anchor
from cfaas.schemas.memory import Shape as Kind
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

    def covering(self, footprint: Footprint) -> Item | None:
        return next(
            (item for item, its in self.overlapping(footprint) if its.covers(footprint)), None
        )


@dataclass(frozen=True)
class Atlas:
    """A table's calendar and entities. Its last row is memory's clock."""

    calendar: Calendar
    locate: Locate

    @property
    def now(self) -> int:
        return self.calendar.past - 1

    def label(self, step: int) -> int | str:
        return self.calendar.label(self.calendar.times[step])

    def of_event(
        self, event: Event, shape: Kind | None = None, half_life: float | None = None
    ) -> Footprint | None:
        """None if the table lacks what the event names."""
        try:
            place = self.locate(event)
        except InvalidInput:
            return None
        last = None if place.last is None else max(place.last, place.first)
        kind, half_life = shape or event.shape or "spike", half_life or event.half_life
        series = None if place.series is None else frozenset(place.series.tolist())
        return Footprint(Shape(kind, place.first, last, half_life or 1), series, event.outcome)

    def of(self, anchor: Anchor) -> Footprint | None:
        return self.of_event(anchor.claim, anchor.shape, anchor.half_life)

    def steps_in(self, span: int | str) -> float | None:
        """None for a duration on a table that counts whole numbers."""
        return self.calendar.steps_in(span)


def step_at(time: int | str, calendar: Calendar) -> int | None:
    """The last step at or before `time`, or None if it is no time of this table."""
    try:
        return calendar.steps_of(time)[1]
    except InvalidInput:
        return None


def precedes_table(anchor: Anchor, calendar: Calendar) -> bool:
    """Whether no row can show it, as when a rolling window has moved on."""
    return step_at(anchor.start if anchor.end is None else anchor.end, calendar) == -1
