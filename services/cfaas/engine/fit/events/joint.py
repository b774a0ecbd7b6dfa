"""Mechanisms and events fitted together, so that neither is credited with the other's effect.

The mechanisms allow for the declared events. Detection searches what is left. Where it finds
enough to have misled a mechanism, that one is fitted again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cfaas.engine.events.locating import Locator
from cfaas.engine.fit.events.detection import Detector
from cfaas.engine.fit.events.nesting import detect_beside
from cfaas.engine.fit.events.placement import (
    PlacedEvent,
    aligned,
    allow_for,
    choose_series,
    place_events,
)
from cfaas.engine.fit.events.series import may_single_out, resolving, single_out
from cfaas.engine.fit.events.traces import Trace, claims_on
from cfaas.engine.fit.learner import Learner
from cfaas.engine.hidden import owner
from cfaas.engine.ports import Event, EventSource, Locate
from cfaas.engine.selecting import Selector
from cfaas.messages import say
from cfaas_compute.arrays import Floats
from cfaas_compute.gate.tuning import NO_EVIDENCE

STRONG_SIGMAS = 4.5
MISLEADING_SHARE = 0.1
"""Of the variance that a mechanism leaves, as the variance of the strong detected events."""
MOST_WITHOUT_MEMORY = 300

Report = Callable[[float, str], None]


class NoMemory:
    """A fit with no memory behind it: nothing is declared, and the largest detections are kept."""

    declared: Sequence[Event] = ()
    experience: Floats = NO_EVIDENCE

    def admit(self, detections: Sequence[Event], locate: Locate) -> list[Event]:
        largest = sorted(detections, key=lambda event: -_sigmas(event))[:MOST_WITHOUT_MEMORY]
        return [one.model_copy(update={"id": f"event-{at}"}) for at, one in enumerate(largest)]


@dataclass(frozen=True, eq=False)
class Joint:
    learner: Learner
    locator: Locator
    events: list[PlacedEvent]
    traces: dict[str, Trace]
    experience: Floats


def fit_jointly(start: Callable[[], Learner], memory: EventSource, report: Report) -> Joint:
    """`start` gives a learner with no outcome yet. Progress runs from 0 to 1."""
    learner = start()
    frame, grid, outcomes = learner.frame, learner.grid, learner.frame.spec.in_order()
    locator = Locator(Selector(frame, grid, learner.values))
    declared = place_events(locator, memory.declared)
    series = choose_series(grid, declared)
    for done, name in enumerate(outcomes):
        report(0.6 * done / len(outcomes), say("Learning what moves {name}", name=name))
        learner.add(name, allow_for(list(claims_on(declared, name, series).values()), grid, series))
    if frame.calendar is None:
        return Joint(learner, locator, [], {}, memory.experience)

    report(0.6, say("Looking for events"))
    watched = [name for name in learner.learned if name not in frame.spec.followers]
    alone = [name for name in watched if may_single_out(frame, owner(name))]
    series, singled = single_out(learner, alone, series)
    series = resolving(series, (one.place.series for one in declared))
    traces = {name: Trace.of(learner, name, declared, series) for name in watched}
    cells = {owner(name): trace.cells for name, trace in traces.items()}
    detector = Detector(learner, locator, series, singled, cells)
    admitted = memory.admit(detect_beside(detector, declared, traces), locator.locate)
    steps = place_events(locator, _steps_under_declared_shifts(detector, traces))
    events = [aligned(one, steps) for one in place_events(locator, admitted)]
    series = resolving(series, (one.place.series for one in events))
    report(0.7, say("Measuring the events"))
    if steps or [one.event for one in events] != [one.event for one in declared]:
        traces = {name: Trace.of(learner, name, events, series) for name in traces}

    strong = _strong(learner, events)
    misled = {name for name in traces if _is_misled(learner, name, traces[name], strong)}
    if misled:
        earlier, learner = learner, start()
        allowed = [one for one in events if not one.event.detection] + [events[at] for at in strong]
        # A refit fills an outcome's empty cells anew, so those that read it are refitted too.
        refilled, lags = misled.intersection(frame.missing), earlier.factual.model.lags
        misled |= {name for name in traces if refilled.intersection(lags[name])}
        for done, name in enumerate(outcomes):
            report(
                0.75 + 0.25 * done / len(outcomes),
                say("Learning {name} beside its events", name=name),
            )
            claims = list(claims_on(allowed, name, series).values())
            learned = learner.mechanism_name(name)
            kept = None if learned in misled else earlier.learned.get(learned)
            learner.add(name, allow_for(claims, grid, series), kept)
        traces |= {name: Trace.of(learner, name, events, series) for name in sorted(misled)}
    return Joint(learner, locator, events, traces, memory.experience)


def _steps_under_declared_shifts(detector: Detector, traces: dict[str, Trace]) -> list[Event]:
    """The clear steps in histories that keep their declared shifts, by which those are dated."""
    shifts = {
        at
        for trace in traces.values()
        for at, effect in trace.outcome_effects.effects.items()
        if effect.shape.kind == "shift" and effect.shape.end is None
        if effect.shape.start < len(trace.history)
    }
    if not shifts:
        return []
    histories = {name: its.less(list(its.claims.keys() - shifts)) for name, its in traces.items()}
    found = detector.detect(histories)
    return [event for event in found if event.shape == "shift" and _sigmas(event) >= STRONG_SIGMAS]


def _sigmas(event: Event) -> float:
    return abs(event.detection.sigmas) if event.detection else 0.0


def _strong(learner: Learner, events: Sequence[PlacedEvent]) -> list[int]:
    """The detected events that a mechanism should allow for, the largest first.

    Its own level follows a ramp, and what comes after a lever's jump may be the lever's work.
    """
    levers = learner.frame.spec.named("lever")
    strong = [
        at
        for at, event in enumerate(one.event for one in events)
        if event.detection and _sigmas(event) >= STRONG_SIGMAS and event.shape != "ramp"
        if not (event.detection.trigger and event.detection.trigger.variable in levers)
    ]
    return sorted(strong, key=lambda at: -_sigmas(events[at].event))


def _is_misled(learner: Learner, name: str, trace: Trace, strong: list[int]) -> bool:
    learned, known = learner.learned[name], trace.outcome_effects.scale.known
    mechanism = learned.mechanism
    if not mechanism.max_lag and all(item.only_modifies for item in learned.inputs):
        return False
    added = trace.history - trace.less(strong)
    seen = ~np.isnan(added).all(axis=0)
    residuals = learner.factual.residuals(name)[known]
    return bool(
        seen.any() and np.nanvar(added[:, seen], 0).mean() > MISLEADING_SHARE * residuals.var()
    )
