"""From a joint fit to the events that a model keeps."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import stdtrit

from cfaas.engine.events import naming
from cfaas.engine.events.fitted_events import FittedEvents
from cfaas.engine.fit.events.gating import weigh_events
from cfaas.engine.fit.events.joint import Joint
from cfaas.engine.fit.events.placement import PlacedEvent
from cfaas.engine.fit.events.recurring import cycles_with, expected_again
from cfaas.engine.hidden import owner
from cfaas.engine.ports import Event, Measured
from cfaas.engine.privacy import large_enough
from cfaas.schemas import events as shown
from cfaas_compute.arrays import Flags, Floats
from cfaas_compute.events import EventEffect, Shape
from cfaas_compute.events.outcome_effects import EventEffects, borrowed, sensitivities
from cfaas_compute.events.seasonal import are_seasonal
from cfaas_compute.events.sizes import Cells
from cfaas_compute.events.specs import root_mean_square
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.resident import DeviceTable
from cfaas_compute.timeseries.forecast import Added, expected_mean
from cfaas_compute.timeseries.recurring import Cycles


def record(
    joint: Joint, sibling: FittedEvents | None, earlier: FittedEvents | None
) -> FittedEvents:
    """`sibling` lends its event types, and an `earlier` fit its replays."""
    if not joint.events:
        return FittedEvents()
    learner, settings = joint.learner, joint.learner.frame.spec.memory
    by_outcome = {
        name: trace.outcome_effects for name, trace in joint.traces.items() if trace.claims
    }
    if sibling:
        by_outcome = {name: _helped(joint, name, sibling) for name in by_outcome}
    measured, hidden, surest = [], [], {}
    for at, one in enumerate(joint.events):
        effects = {name: its.effects[at] for name, its in by_outcome.items() if at in its.effects}
        effects, shape = (
            dict(sorted(effects.items(), key=lambda pair: -_sureness(pair[1]))),
            one.shape,
        )
        for name, effect in list(effects.items())[:1]:
            surest[at], shape = name, effect.shape
        if not _may_show(joint, one, shape):
            hidden.append(at)
            effects = {}
        measured.append(_measured(joint, one.event, shape, effects))
    gating = weigh_events(joint, surest, earlier.gating if earlier else None)
    recurrences = expected_again(joint)
    seasonal = _seasonal(joint, cycles_with(learner, recurrences, measured))
    fitted_events = FittedEvents(
        measured, by_outcome, tuple(hidden), gating, recurrences, seasonal=seasonal
    )
    # These are the terms that memory is likeliest to ask for, which then costs an answer nothing.
    relevance = fitted_events.relevance(np.arange(len(measured)), True, settings.rules)
    believed = np.array([_belief(one) >= settings.min_confidence for one in measured])
    active = [not one.event.archived for one in measured]
    return replace(fitted_events, terms=relevance * (believed & active))


def forecast_terms(fitted_events: FittedEvents) -> dict[str, Added]:
    terms, declared = fitted_events.terms, fitted_events.declared

    def added(effects: EventEffects, panel: Panel, expected: Floats) -> tuple[Floats, Floats]:
        return (
            effects.added(terms * declared, panel, expected),
            effects.added(terms * ~declared, panel, expected),
        )

    return {name: partial(added, its) for name, its in fitted_events.by_outcome.items()}


def with_sensitivities(
    fitted_events: FittedEvents, table: DeviceTable, outcomes: list[str]
) -> FittedEvents:
    found: dict[str, dict[str, Floats]] = {name: {} for name in outcomes}
    factual, expected = table.factual, {}
    for source, outcome_effects in fitted_events.by_outcome.items():
        scale, response = outcome_effects.scale, factual.responses[source]
        expected[source] = expected_mean(factual, source, scale.known, factual.panel, response)
        moves = sensitivities(table, source, scale, expected[source], outcomes)
        for name, move in moves.items():
            found.setdefault(name, {})[source] = move.astype(np.float32)
    return replace(fitted_events, expected=expected, sensitivities=found)


def _seasonal(joint: Joint, cycles: Cycles) -> Flags:
    """In every outcome that they were detected in."""
    found = np.array([one.event.detection is not None for one in joint.events])
    for trace in joint.traces.values():
        effects = [trace.outcome_effects.effects[at] for at in trace.detected]
        found[trace.detected] &= are_seasonal(trace.undeclared, effects, cycles)
    return found


def _helped(joint: Joint, name: str, sibling: FittedEvents) -> EventEffects:
    """Events with no evidence here take their type's effect in the sibling context."""
    outcome_effects, lender = joint.traces[name].outcome_effects, sibling.by_outcome.get(name)
    if lender is None and len(sibling.by_outcome) == len(joint.traces) == 1:
        (lender,) = sibling.by_outcome.values()
    if lender is None:
        return outcome_effects
    effects = dict(outcome_effects.effects)
    for at, claim in joint.traces[name].claims.items():
        episodes = [
            effect
            for place, effect in lender.effects.items()
            if effects[at].basis == "none" and effect.basis in ("own course", "controls")
            if (its := sibling.events[place].event).lends and place not in sibling.hidden
            if claim.type and its.type == claim.type and claim.kind in (None, effect.shape.kind)
        ]
        if episodes:
            effects[at] = borrowed(claim, outcome_effects.scale, episodes, lender.scale)
    return replace(outcome_effects, effects=effects)


def _sureness(effect: EventEffect) -> float:
    error = root_mean_square(effect.errors.sum(axis=1))
    return -1.0 if effect.basis == "none" else float(abs(effect.sizes.sum()) / (error + 1e-300))


def _may_show(joint: Joint, one: PlacedEvent, shape: Shape) -> bool:
    """An event with no rows yet is judged by its entities' whole past."""
    locator, units = joint.locator, one.place.series
    if joint.learner.frame.spec.privacy is None:
        return True
    rows = locator.rows(shape.start, shape.last, units)
    rows = rows if len(rows) else locator.rows(0, None, units)
    return bool(large_enough(locator.selector, rows).all())


def _measured(
    joint: Joint, event: Event, shape: Shape, effects: dict[str, EventEffect]
) -> Measured:
    known = {name: effect for name, effect in effects.items() if effect.basis != "none"}
    sized = {owner(name): _shown(its, joint.traces[name].cells) for name, its in known.items()}
    if (seen := event.detection) and sized:
        outcome, size = next((name, its.size) for name, its in sized.items())
        frame, trigger = joint.learner.frame, seen.trigger
        name = naming.describe(frame, event, shape.kind, outcome, size, trigger)
        event = event.model_copy(update={"detection": seen.model_copy(update={"name": name})})
    return Measured(
        event=event,
        shape=shape.kind,
        half_life=shape.half_life if shape.kind == "decay" else None,
        effects=sized,
        confidence=next((effect.confidence for effect in known.values()), 1.0),
    )


def _shown(effect: EventEffect, cells: Cells) -> shown.Effect:
    """In the outcome's unit, on the rows that it fell on."""
    shares = cells.gain(effect.shape, effect.series) / len(effect.series)
    size, error = float(effect.sizes @ shares), root_mean_square(effect.errors @ shares)
    half = float(stdtrit(effect.degrees_of_freedom, 0.975) * error)
    return shown.Effect(size=size, interval=(size - half, size + half), basis=effect.basis)


def _belief(measured: Measured) -> float:
    detection = measured.event.detection
    return min(measured.confidence, detection.confidence) if detection else 1.0
