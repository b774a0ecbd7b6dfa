"""The recurring events that a fit's forecasts expect again. They enter as holidays do."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cfaas.engine.events.locating import Locator
from cfaas.engine.events.recurrences import Recurrence, Slots
from cfaas.engine.fit.events.joint import Joint
from cfaas.engine.fit.events.placement import PlacedEvent, place_events
from cfaas.engine.fit.learner import Learner
from cfaas.engine.ports import Measured
from cfaas.engine.selecting import Selector
from cfaas_compute.timeseries.recurring import Cycles


def expected_again(joint: Joint) -> list[Recurrence]:
    """A person who mutes an episode withdraws its whole type."""
    assert joint.learner.frame.calendar is not None
    episodes: dict[str, list[PlacedEvent]] = defaultdict(list)
    for one in joint.events:
        if one.event.detection and one.event.detection.recurs:
            episodes[one.event.detection.recurs].append(one)
    if not episodes or (slots := Slots.of(joint.learner.frame.calendar)) is None:
        return []
    found = (
        slots.recurrence(name, [one.shape.core for one in its])
        for name, its in sorted(episodes.items())
        if all(one.event.lends for one in its)
    )
    return list(filter(None, found))


def cycles_with(
    learner: Learner, recurrences: Sequence[Recurrence], events: Sequence[Measured]
) -> Cycles:
    """The spec's holidays and the declared events keep their days, so that none counts twice."""
    cycles, calendar = learner.cycles, learner.frame.calendar
    if not (recurrences and calendar and (slots := Slots.of(calendar))):
        return cycles
    locator = Locator(Selector(learner.frame, learner.grid, learner.values))
    declared = [its.event for its in events if its.effects and not its.event.detection]
    placed, columns = place_events(locator, declared), [cycles.holidays]
    for recurrence in recurrences:
        shares = slots.shares(recurrence) * ~cycles.holidays.any(axis=1, keepdims=True)
        for one in placed:
            core = range(max(one.shape.core.start, 0), max(one.shape.core.stop, 0))
            is_like = one.place.series is None and shares[core.start : core.stop].any(axis=1).all()
            if is_like or one.event.type == recurrence.name:
                shares[core.start : core.stop] = 0
        columns.append(shares[:, shares[: calendar.past].any(axis=0)])
    return replace(cycles, holidays=np.hstack(columns))
