"""Detection on every learned outcome, as events that memory can admit."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import fmean

import numpy as np

from cfaas.engine.events import naming
from cfaas.engine.events.locating import Locator
from cfaas.engine.events.recurrences import Alike, Slots, find_recurring
from cfaas.engine.events.rules import is_dropped
from cfaas.engine.fit.events.placement import place_events
from cfaas.engine.fit.events.series import FEWEST_FOR_CHANCES, may_single_out
from cfaas.engine.fit.learner import Learner
from cfaas.engine.hidden import owner
from cfaas.engine.ports import Detection, Event
from cfaas.engine.privacy import large_enough
from cfaas.schemas.events import Child, Trigger
from cfaas.schemas.memory import MemorySettings
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.events import Candidate, detect_events, find_trigger
from cfaas_compute.events.detect.common_shocks import EVERY_SERIES, detect_common, reaches_the_rest
from cfaas_compute.events.detect.merge import link_candidates
from cfaas_compute.events.detect.triggers import TRIGGER_CONTEXT
from cfaas_compute.events.sizes import Cells
from cfaas_compute.timeseries.gaps import mean_seen

MOST_CHILDREN = 50

Seen = tuple[str, Candidate]
"""An outcome, and an event in one of its series."""


@dataclass(frozen=True, eq=False)
class Detector:
    learner: Learner
    locator: Locator
    series: Ints  # [entities]
    singled: Flags
    """[entities]: those whose series is searched by itself, and not only in the mean of all."""
    cells: dict[str, Cells]

    def detect(self, histories: dict[str, Floats]) -> list[Event]:
        """`histories` are free of the declared events."""
        histories = {owner(name): history for name, history in histories.items()}
        seen = [
            (name, one) for name in histories for one in self._candidates(name, histories[name])
        ]
        steps = int(self.learner.grid.step[-1]) + 1
        groups = link_candidates([one for _, one in seen], [name for name, _ in seen], steps)
        events = (self._event([seen[index] for index in group], histories) for group in groups)
        rules, typed = (
            self.learner.frame.spec.memory.rules,
            self._typed(list(filter(None, events)), histories),
        )
        return [event for event in typed if not is_dropped(rules, event)]

    def _candidates(self, name: str, history: Floats) -> list[Candidate]:
        frame, grid, periods = self.learner.frame, self.learner.grid, self.learner.periods
        assert frame.calendar is not None
        if len(history) < 2 or (frame.columns[name].levels and grid.units < FEWEST_FOR_CHANCES):
            return []
        tau = frame.calendar.steps_in(frame.spec.memory.tau) or float(MemorySettings().tau)
        each, searched = [], np.unique(self.series[self.singled]).tolist()
        if may_single_out(frame, name):
            found = detect_events(history[:, searched], periods, tau)
            each = [replace(one, series=searched[one.series]) for one in found]
        return each + detect_common(history, each, periods, tau)

    def _event(self, group: list[Seen], histories: dict[str, Floats]) -> Event | None:
        """None for one that would show too few subjects."""
        frame, group = self.learner.frame, _led_by_the_commonest(group)
        (outcome, first), units = group[0], self._units(group)
        shape, own = first.shape, [one for name, one in group if name == outcome]
        if units is not None and self.singled.all():
            found, effect = np.unique([one.series for one in own]), fmean(o.effect for o in own)
            units = (
                None
                if effect and reaches_the_rest(histories[outcome], shape, found, effect)
                else units
            )
        if frame.spec.privacy:
            core = self.locator.rows(shape.core.start, shape.core.stop - 1, units)
            if not large_enough(self.locator.selector, core).all():
                return None
        size = fmean(self._size(outcome, one) for one in own)
        trigger = self._trigger(
            outcome, EVERY_SERIES if frame.spec.privacy else first.series, first
        )
        event = Event(
            start=self._time(shape.start),
            end=None if shape.end is None else self._time(shape.end),
            shape=shape.kind,
            half_life=shape.half_life if shape.kind == "decay" else None,
            where=None if units is None else self.locator.where_of(units),
            outcome=outcome if all(name == outcome for name, _ in group) else None,
            type=naming.type_of(frame, outcome, size, trigger),
        )
        detection = Detection(
            name=naming.describe(frame, event, shape.kind, outcome, size, trigger),
            effect=size if frame.spec.privacy else self._size(outcome, first),
            sigmas=first.sigmas,
            score=first.score,
            confidence=first.confidence,
            trigger=trigger,
            children=self._children(group),
        )
        return event.model_copy(update={"detection": detection})

    def _typed(self, events: list[Event], histories: dict[str, Floats]) -> list[Event]:
        """Those that return each year take the name of their day as their type."""
        assert self.learner.frame.calendar is not None
        if (slots := Slots.of(self.learner.frame.calendar)) is None:
            return events
        placed = place_events(self.locator, events)
        groups: dict[tuple[str, str, bool], Alike] = {}

        def course(outcome: str, units: Ints | None, sign: float) -> Floats:
            history = histories[outcome][
                :, np.unique(self.series if units is None else self.series[units])
            ]
            return np.where(np.isnan(history).all(axis=1), np.nan, sign * mean_seen(history, 1))

        for at, one in enumerate(placed):
            if (seen := one.event.detection) and one.event.shape in ("spike", "decay"):
                outcome = seen.children[0].outcome
                blank = Alike({}, partial(course, outcome, one.place.series, np.sign(seen.effect)))
                key = outcome, repr(one.event.where), seen.effect > 0
                groups.setdefault(key, blank).episodes[at] = one.shape.core
        events = [one.event for one in placed]
        for at, name in find_recurring(slots, list(groups.values())).items():
            seen = events[at].detection
            assert seen is not None
            detection = seen.model_copy(update={"recurs": name})
            events[at] = events[at].model_copy(update={"type": name, "detection": detection})
        return events

    def _size(self, outcome: str, one: Candidate) -> float:
        """In the outcome's unit, on the rows that it fell on."""
        every = one.series == EVERY_SERIES
        series = np.unique(self.series) if every else np.array([one.series])
        return one.effect * float(self.cells[outcome].gain(one.shape, series).mean())

    def _units(self, group: list[Seen]) -> Ints | None:
        series = [one.series for _, one in group]
        units = np.flatnonzero(np.isin(self.series, series))
        return None if EVERY_SERIES in series or len(units) == len(self.series) else units

    def _children(self, group: list[Seen]) -> list[Child]:
        """The surest, and always each outcome's first. With `min_group`, only their means."""
        firsts = {name: index for index, (name, _) in reversed(list(enumerate(group)))}
        if self.learner.frame.spec.privacy:
            return [
                Child(outcome=name, effect=fmean(self._size(*s) for s in group if s[0] == name))
                for name in sorted(firsts, key=firsts.__getitem__)
            ]
        children = []
        for index in sorted({*range(min(len(group), MOST_CHILDREN)), *firsts.values()}):
            (name, one), units = group[index], self._units([group[index]])
            where = None if units is None else self.locator.where_of(units)
            children.append(Child(outcome=name, where=where, effect=self._size(name, one)))
        return children

    def _trigger(self, outcome: str, series: int, one: Candidate) -> Trigger | None:
        learner, spec, start = self.learner, self.learner.frame.spec, one.shape.start
        drivers = [
            name
            for name in (*spec.named("lever"), *spec.named("condition"))
            if name in self._lags[outcome] and name not in spec.entities
        ]
        if not drivers:
            return None
        first = max(start - TRIGGER_CONTEXT, 0)
        span = learner.grid.between(first, start + TRIGGER_CONTEXT)
        rows = np.arange(span.start, span.stop)
        if series != EVERY_SERIES:
            rows = span.start + np.flatnonzero(self.series[learner.grid.unit[span]] == series)
        step, means = learner.grid.step[rows] - first, []
        for name in drivers:
            known = learner.frame.known(name)[rows]
            counts = np.bincount(step, known)
            sums = np.bincount(step, learner.values[name][rows] * known)
            means.append(sums / np.where(counts > 0, counts, np.nan))
        if (found := find_trigger(start - first, np.column_stack(means))) is None:
            return None
        time = self._time(first + found.step)
        return Trigger(variable=drivers[found.driver], time=time, jump=found.jump)

    @cached_property
    def _lags(self) -> dict[str, dict[str, int]]:
        return self.learner.factual.model.lags

    def _time(self, step: int) -> int | str:
        calendar = self.learner.frame.calendar
        assert calendar is not None
        return calendar.label(calendar.times[step])


def _led_by_the_commonest(group: list[Seen]) -> list[Seen]:
    """Among many series, the surest detection is often one that noise gave another shape."""
    shapes = Counter(one.shape for _, one in group)
    first = max(range(len(group)), key=lambda at: shapes[group[at][1].shape])
    return [group[first], *group[:first], *group[first + 1 :]]
