"""Detection on every learned outcome, as events that memory can admit."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from cfaas.engine.events import naming
from cfaas.engine.events.locating import Locator
from cfaas.engine.events.rules import is_dropped
from cfaas.engine.fit.learner import Learner
from cfaas.engine.hidden import owner
from cfaas.engine.ports import Detection, Event
from cfaas.engine.privacy import large_enough
from cfaas.schemas.events import Child, Trigger
from cfaas.schemas.memory import MemorySettings
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.events import Candidate, detect_events, find_trigger
from cfaas_compute.events.detect.common_shocks import EVERY_SERIES, detect_common
from cfaas_compute.events.detect.merge import link_candidates
from cfaas_compute.events.detect.triggers import TRIGGER_CONTEXT

MOST_CHILDREN = 50
FEWEST_FOR_CHANCES = 20
"""A yes-or-no outcome shows events only in its mean over this many entities."""

Seen = tuple[str, Candidate]
"""An outcome, and an event in one of its series."""


@dataclass(frozen=True, eq=False)
class Detector:
    learner: Learner
    locator: Locator

    def detect(self, histories: dict[str, Floats]) -> list[Event]:
        """`histories` are free of the declared events."""
        histories = {owner(name): history for name, history in histories.items()}
        seen = [
            (name, one) for name in histories for one in self._candidates(name, histories[name])
        ]
        steps = int(self.learner.grid.step[-1]) + 1
        groups = link_candidates([one for _, one in seen], [name for name, _ in seen], steps)
        events = (self._event([seen[index] for index in group]) for group in groups)
        rules = self.learner.frame.spec.memory.rules
        return [event for event in events if event and not is_dropped(rules, event)]

    def _candidates(self, name: str, history: Floats) -> list[Candidate]:
        frame, grid, periods = self.learner.frame, self.learner.grid, self.learner.periods
        assert frame.calendar is not None
        is_binary, privacy = bool(frame.columns[name].levels), frame.spec.privacy
        if len(history) < 2 or (is_binary and grid.units < FEWEST_FOR_CHANCES):
            return []
        tau = frame.calendar.steps_in(frame.spec.memory.tau) or float(MemorySettings().tau)
        is_private = privacy is not None and privacy.subject in frame.spec.entities
        each = []
        if not (is_binary or is_private or history.shape[1] < grid.units):
            each = detect_events(history, periods, tau)
        return each + detect_common(history, each, periods, tau)

    def _event(self, group: list[Seen]) -> Event | None:
        """None for one that would show too few subjects."""
        frame, (outcome, first) = self.learner.frame, group[0]
        shape, units = first.shape, self._units(group)
        selector = self.locator.selector
        if frame.spec.privacy:
            core = self.locator.rows(shape.core.start, shape.core.stop - 1, units)
            if not large_enough(selector, core).all():
                return None
        size = fmean(one.effect for name, one in group if name == outcome)
        size = next((c.effect for n, c in group if (n, c.series) == (outcome, EVERY_SERIES)), size)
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
            effect=size if frame.spec.privacy else first.effect,
            sigmas=first.sigmas,
            score=first.score,
            confidence=first.confidence,
            trigger=trigger,
            children=self._children(group),
        )
        return event.model_copy(update={"detection": detection})

    def _units(self, group: list[Seen]) -> Ints | None:
        units = np.unique([one.series for _, one in group])
        return None if units[0] == EVERY_SERIES or len(units) == self.learner.grid.units else units

    def _children(self, group: list[Seen]) -> list[Child]:
        """The surest, and always each outcome's first. With `min_group`, only their means."""
        firsts = {name: index for index, (name, _) in reversed(list(enumerate(group)))}
        if self.learner.frame.spec.privacy:
            return [
                Child(outcome=name, effect=fmean(one.effect for its, one in group if its == name))
                for name in sorted(firsts, key=firsts.__getitem__)
            ]
        children = []
        for index in sorted({*range(min(len(group), MOST_CHILDREN)), *firsts.values()}):
            (name, one), units = group[index], self._units([group[index]])
            where = None if units is None else self.locator.where_of(units)
            children.append(Child(outcome=name, where=where, effect=one.effect))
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
            rows = span.start + np.flatnonzero(learner.grid.unit[span] == series)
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
