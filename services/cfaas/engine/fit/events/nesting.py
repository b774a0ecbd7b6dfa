"""Whether a short event, detected within a long declared one, is a part of it or another event."""

from collections.abc import Iterator, Sequence

import numpy as np

from cfaas.engine.fit.events.detection import Detector
from cfaas.engine.fit.events.placement import PlacedEvent, place_events
from cfaas.engine.fit.events.traces import Trace
from cfaas.engine.ports import Event
from cfaas_compute.events import EventEffect

UNEVEN = 4.0
"""One event may have this many times the effect on some of its steps that it has on others."""


def detect_beside(
    detector: Detector, declared: Sequence[PlacedEvent], traces: dict[str, Trace]
) -> list[Event]:
    """The events that the `declared` ones, which the `traces` hold, do not account for."""
    found = detector.detect({name: trace.undeclared for name, trace in traces.items()})
    joint, nested = _measured(detector, declared, traces, found)
    if not all(nested.values()):
        # Measured alone, the declared event took a share of the other, and so left false steps.
        found = detector.detect({name: trace.undeclared for name, trace in joint.items()})
        _, nested = _measured(detector, declared, traces, found)
    return [event for at, event in enumerate(found) if not nested.get(at)]


def _measured(
    detector: Detector,
    declared: Sequence[PlacedEvent],
    traces: dict[str, Trace],
    found: list[Event],
) -> tuple[dict[str, Trace], dict[int, bool]]:
    """Both kinds fitted together, and whether each of the nested `found` is a part of its host."""
    hosts = [at for at, one in enumerate(declared) if (one.place.last or 0) > one.place.first + 1]
    placed = place_events(detector.locator, found) if hosts else []
    guests = {
        at: its
        for at, one in enumerate(placed)
        if (its := [host for host in hosts if _lies_within(one, declared[host])])
    }
    if not guests:
        return traces, {}
    events = [*declared, *(placed[at] for at in guests)]
    joint = {name: Trace.of(detector.learner, name, events, detector.series) for name in traces}

    def verdicts(position: int, its: list[int]) -> Iterator[bool]:
        for effects in (trace.outcome_effects.effects for trace in joint.values()):
            if position in effects:
                yield any(_is_part(effects[position], effects[at]) for at in its if at in effects)

    return joint, {
        at: all(verdicts(position, its))
        for position, (at, its) in enumerate(guests.items(), len(declared))
    }


def _lies_within(one: PlacedEvent, host: PlacedEvent) -> bool:
    assert host.place.last is not None
    core = one.shape.core
    if core.stop <= host.place.first or core.start > host.place.last:
        return False
    own, its = one.place.series, host.place.series
    shared = its is None or (own is not None and 2 * np.isin(own, its).sum() >= len(own))
    return bool(shared) and 2 * len(core) < host.place.last + 1 - host.place.first


def _is_part(guest: EventEffect, host: EventEffect) -> bool:
    """Whether, with it, the host's effect on those steps is like that on its others."""
    step = np.clip(guest.shape.start, host.shape.start, host.shape.last)
    usual = float(host.at(np.asarray(step), guest.series).mean())
    return bool(usual) and 1 / UNEVEN <= 1 + guest.size / usual <= UNEVEN
