"""A sighting as an event that memory can keep, with its likely causes."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from cfaas.engine import explanations
from cfaas.engine.answer.resolve import resolve
from cfaas.engine.events import naming
from cfaas.engine.events.rules import is_dropped
from cfaas.engine.explanations.usual import cycles_of
from cfaas.engine.fit.learner import Learner
from cfaas.engine.fitted import Fitted
from cfaas.engine.live.watching import Sighting, Watch
from cfaas.engine.ports import Detection, Event
from cfaas.engine.privacy import large_enough
from cfaas.engine.selecting import Selector
from cfaas.errors import InvalidInput
from cfaas.schemas.common import Window
from cfaas.schemas.events import Child
from cfaas.schemas.explanations import Cause, Explanation
from cfaas_compute.scm.factual import abduct

PERIODS = 8
"""What is usual is read from this many weeks, or other cycles, before the event."""


def event_of(watch: Watch, seen: Sighting) -> Event | None:
    """None for one that the spec's rules drop, or that would show too few subjects."""
    frame, calendar, found = watch.fitted.frame, watch.coder.calendar, seen.candidate
    start = found.shape.start
    if frame.spec.privacy:
        rows = watch.between(start, start, seen.units)
        subjects = Selector(frame, rows.panel, rows.values)
        if not large_enough(subjects, np.arange(len(rows))).all():
            return None
    event = Event(
        start=calendar.label(calendar.times[start]),
        shape="spike",  # Its course is not known yet.
        where=None if seen.units is None else watch.coder.locator.where_of(seen.units),
        outcome=seen.outcome,
        type=naming.type_of(frame, seen.outcome, seen.size, None),
    )
    detection = Detection(
        name=naming.describe(frame, event, "spike", seen.outcome, seen.size, None),
        effect=seen.size,
        sigmas=found.sigmas,
        score=found.score,
        confidence=found.confidence,
        children=[Child(outcome=seen.outcome, where=event.where, effect=seen.size)],
    )
    event = event.model_copy(update={"detection": detection})
    return None if is_dropped(frame.spec.memory.rules, event) else event


def causes_of(watch: Watch, seen: Sighting, event: Event) -> list[Cause]:
    """Of the gap between its first step and what is usual there. None if nothing is usual yet."""
    asked = Explanation(
        business_context="live",
        outcome=seen.outcome,
        where=event.where,
        window=Window(start=event.start, end=event.start),
    )
    with suppress(InvalidInput):
        plan = explanations.ExplanationPlan.read(asked, partial(resolve, _recent(watch, seen)))
        return explanations.explain(plan, {}).causes
    return []


def _recent(watch: Watch, seen: Sighting) -> Fitted:
    """The model on only the rows that an explanation reads."""
    fitted, last = watch.fitted, seen.candidate.shape.start
    first = last - max(PERIODS * cycles_of(fitted)[-1], 2 * PERIODS) - watch.residuals.reach
    rows = watch.between(first, last, None if fitted.model.spillovers else seen.units)
    data = watch.residuals.observations(rows)
    frame = replace(
        fitted.frame,
        calendar=replace(watch.coder.calendar, past=max(last + 1, watch.coder.calendar.past)),
        rows=len(rows),
        missing=dict(data.missing),
        columns=dict(fitted.frame.columns),
        spec=fitted.spec.model_copy(update={"exclude": []}),
    )
    learner = Learner(frame, rows.panel, {name: data.values[name] for name in watch.coder.names})
    data = replace(data, seasons=learner.seasons, calendar=learner.slots)
    factual = abduct(fitted.model, data)
    values = {name: factual.values[name] for name in fitted.model.domains}
    return Fitted.bare(frame, replace(factual, values=values))
