"""Where events lie in a table's time and among its entities."""

from dataclasses import dataclass, replace

from cfaas.engine.calendar import Calendar
from cfaas.engine.ports import Event, Locate
from cfaas.errors import InvalidInput
from cfaas.memory.anchor import Anchor
from cfaas.memory.footprints import Footprint
from cfaas.schemas.memory import Shape as Kind
from cfaas_compute.events.shapes import Shape

MISDATED = 2
"""The steps by which hindsight may move the start of a provisional anchor."""


@dataclass(frozen=True)
class EventLocator:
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
        found = self.of_event(anchor.claim, anchor.shape, anchor.half_life)
        if not (found and anchor.provisional):
            return found
        start = found.shape.start
        return replace(found, shape=Shape("spike", start - MISDATED, start + MISDATED))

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
