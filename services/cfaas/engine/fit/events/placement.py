"""Events as claims on each learned outcome, and what a mechanism's fit must allow for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cfaas.engine.events.locating import Locator
from cfaas.engine.fit.specifying import Allowance
from cfaas.engine.frame import joint_codes
from cfaas.engine.hidden import owner
from cfaas.engine.ports import Event, Place
from cfaas.errors import InvalidInput
from cfaas_compute.arrays import Ints
from cfaas_compute.events import EventSpec, Shape
from cfaas_compute.events.terms import EventTerm
from cfaas_compute.scm.panel import CELLS_FOR_A_ROW, Panel

MOST_SERIES = 2000
FEW_CELLS, MOST_CELLS = 50_000, 4_000_000
COHORTS = 32
MOST_COLUMNS = 64
SHORT_STEPS = 14
SKIPPED_SHARE = 0.15
MISDATED = 2
"""Within this many steps, a detected shift and a declared one are the same event."""


@dataclass(frozen=True, eq=False)
class PlacedEvent:
    event: Event
    place: Place

    @property
    def shape(self) -> Shape:
        """As it was told, before a fit chooses one that was left open."""
        event, place = self.event, self.place
        return Shape(event.shape or "spike", place.first, place.last, event.half_life or 1)

    def bears_on(self, outcome: str) -> bool:
        """A detected event bears on the outcomes in which it was seen."""
        outcome = owner(outcome)
        if (detection := self.event.detection) and detection.children:
            return any(child.outcome == outcome for child in detection.children)
        return self.event.outcome in (None, outcome)

    def claim(self, series: Ints) -> EventSpec:
        event, place, touched = self.event, self.place, np.zeros(int(series.max()) + 1, bool)
        touched[series if place.series is None else series[place.series]] = True
        how = event.type, event.detection is not None, event.half_life, event.lends
        return EventSpec(place.first, touched, place.last, event.shape, *how)


def place_events(locator: Locator, events: Sequence[Event]) -> list[PlacedEvent]:
    """Those that the table still has a place for. Memory finds the others stale."""
    placed = []
    for event in events:
        try:
            placed.append(PlacedEvent(event, locator.locate(event)))
        except InvalidInput:
            continue
    return placed


def aligned(one: PlacedEvent, steps: Sequence[PlacedEvent]) -> PlacedEvent:
    """A declared shift, starting at the detected step beside it if there is one.

    From the wrong date, most of its effect would be put down to the series' own wandering.
    """
    for step in steps if one.event.may_be_open_shift else ():
        near = abs(step.place.first - one.place.first) <= MISDATED
        same = np.array_equal(step.place.series, one.place.series)  # type: ignore[arg-type]
        if near and same and (one.event.outcome is None or step.bears_on(one.event.outcome)):
            return PlacedEvent(one.event, replace(one.place, first=step.place.first))
    return one


def choose_series(grid: Panel, declared: Sequence[PlacedEvent]) -> Ints:
    """Each entity's series: its own or, among very many, a cohort that the same events touched."""
    units, cells = np.arange(grid.units), CELLS_FOR_A_ROW * len(grid.step)
    most = int(np.clip(cells, FEW_CELLS, MOST_CELLS)) // (int(grid.step[-1]) + 1)
    if grid.units <= min(MOST_SERIES, max(most, COHORTS)):
        return units
    scopes = [one.place.series for one in declared if one.place.series is not None]
    members = [np.isin(units, scope) * 1.0 for scope in scopes]
    return joint_codes([*members, units % np.clip(most, 1, COHORTS) * 1.0], grid.units)


def allow_for(claims: Sequence[EventSpec], grid: Panel, series: Ints) -> Allowance:
    """Short spikes' rows are left out, and other events become columns. Earlier claims go first."""
    column, steps = series[grid.unit], int(grid.step[-1]) + 1
    skipped, room = np.zeros(len(column), bool), SKIPPED_SHARE * len(column)
    lasting: list[EventSpec] = []
    for claim in claims:
        shape = claim.shapes[0]
        life = shape.within(0, steps)
        span = grid.between(life.start, life.stop - 1)
        if shape.kind == "spike" and len(life) <= SHORT_STEPS:
            touched = claim.touched[column[span]]
            if (count := np.count_nonzero(touched)) <= room:
                skipped[span] |= touched
                room -= count
                continue
        if life and len(lasting) < MOST_COLUMNS:
            lasting.append(claim)
    return Allowance(skipped, EventTerm.of(lasting, grid, series, MOST_COLUMNS))
