"""An explanation: its comparison, whether the gap is unusual, and two sentences about it."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from cfaas.engine.answer import sentences
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.explanations.causes import Namer, segments
from cfaas.engine.explanations.comparing import Comparison, against_rows, against_usual, compare
from cfaas.engine.explanations.forecasts import against_forecast
from cfaas.engine.explanations.ordinary import range_about_usual, spread_between
from cfaas.engine.explanations.planning import ExplanationPlan, StoredForecast
from cfaas.engine.explanations.summary import summarise, unexplained_among
from cfaas.engine.explanations.usual import Usual, lasting_columns
from cfaas.engine.explanations.worlds import world_of
from cfaas.messages import say
from cfaas.schemas.answer import Caution
from cfaas.schemas.explanations import Explained
from cfaas_compute.attribution.parts import Source
from cfaas_compute.scm.counterfactual import Stop


def explain(
    plan: ExplanationPlan, anchors: Mapping[str, str], should_stop: Stop = bool
) -> Explained:
    """`anchors` has the name of each event that may be named, by its id."""
    actual, reference = plan.actual, plan.reference
    found, ordinary = _compare(actual, reference, should_stop)
    namer = Namer(actual, anchors, isinstance(reference, StoredForecast))
    gap, causes = found.actual - found.reference, namer.causes(found)
    slack = 1e-9 * abs(found.reference)
    explained = Explained(
        outcome=actual.outcome,
        unit=actual.fitted.spec.variables[actual.outcome].unit,
        rows=actual.measured.count,
        actual=found.actual,
        reference=found.reference,
        gap=gap,
        ordinary=ordinary,
        unusual=ordinary is not None and not ordinary[0] - slack <= gap <= ordinary[1] + slack,
        causes=causes,
        segments=segments(actual, found),
        summary="",
        warnings=[*namer.warnings, *_gaps_in_the_record(plan)],
        interpreted=plan.interpreted,
    )
    explained.summary = summarise(plan, explained)
    explained.declare = _declaration(actual, explained)
    return explained


def _compare(
    plan: ResolvedQuestion, reference: Usual | StoredForecast | ResolvedQuestion, should_stop: Stop
) -> tuple[Comparison, tuple[float, float] | None]:
    """With the range of ordinary gaps, if history can give one."""
    if isinstance(reference, StoredForecast):
        low, high = (end - reference.baseline for end in reference.baseline_interval)
        return against_forecast(plan, reference, should_stop), (low, high)
    world = world_of(plan.fitted, plan.outcome)
    if isinstance(reference, Usual):
        shares = np.array(list(reference.shares.values()))
        match = partial(against_usual, world, reference)
        found = compare(plan, match, shares, partial(_is_usual, plan, reference), should_stop)
        return found, range_about_usual(plan, reference, found)
    match = partial(against_rows, world, plan.measured.indices, reference.measured.indices)
    found = compare(plan, match, np.ones(1), lambda _: False, should_stop)
    spread = spread_between(plan, reference)
    return found, spread and (-spread.limit, spread.limit)


def _is_usual(plan: ResolvedQuestion, usual: Usual, source: Source) -> bool:
    """The nearby periods are moved to these rows' place in the calendar, and rid of their events.

    An event that has held from before most of the earlier ones until these rows is part of what is
    usual. If it is a shift, the periods that lack it are moved to its level.
    """
    if source.event < 0:
        return source.kind in ("calendar", "line") or source.name in plan.fitted.spec.time_parts
    shape = plan.fitted.fitted_events.by_outcome[source.name].effects[source.event].shape
    first, last = plan.fitted.factual.panel.step[usual.own[[0, -1]]]
    if shape.covers(np.array([first + usual.middle_of_earlier, last])).all():
        return shape.kind == "shift"
    return source.kind == "reference event"


def _gaps_in_the_record(plan: ExplanationPlan) -> list[Caution]:
    actual, fitted, found = plan.actual, plan.actual.fitted, []
    if fitted.spec.privacy:
        return []  # A count could be of one subject.
    blank, absent = len(actual.estimated), actual.chosen.count - actual.measured.count
    if blank or absent:
        counts = {"count": f"{blank or absent:,}", "rows": f"{actual.chosen.count:,}"}
        sentence = sentences.ESTIMATED if blank else sentences.LEFT_OUT
        found.append(actual.say(sentence, name=actual.outcome, **counts))
    for name in sorted(fitted.frame.missing.keys() & fitted.model.lags[actual.outcome]):
        if name not in fitted.model.nodes and (
            count := int(fitted.frame.missing[name][actual.measured.indices].sum())
        ):
            found.append(
                actual.say(
                    "{name} is blank on {count:,} of these rows, so its part there is not known.",
                    name=name,
                    count=count,
                )
            )
    if isinstance(other := plan.reference, ResolvedQuestion) and (
        count := len(other.estimated) or other.chosen.count - other.measured.count
    ):
        sentence = sentences.ESTIMATED if len(other.estimated) else sentences.LEFT_OUT
        counts = {"count": f"{count:,}", "rows": f"{other.chosen.count:,}"}
        said = say(sentence, name=actual.outcome, **counts)
        found.append(actual.say("In the rows compared: {detail}", detail=said))
    cautions = [Caution(code="missing_values", detail=detail) for detail in found]
    if isinstance(plan.reference, Usual) and (count := int(plan.reference.unmatched.sum())):
        detail = actual.say(
            "{count:,} of these rows have no like in a nearby period, so they count as usual.",
            count=count,
        )
        cautions.append(Caution(code="no_reference", detail=detail))
    return cautions


def _declaration(plan: ResolvedQuestion, found: Explained) -> dict[str, Any] | None:
    """The event that would account for what is unexplained."""
    calendar, cause = plan.fitted.frame.calendar, unexplained_among(found)
    if not (calendar and cause and found.unusual):
        return None
    steps = plan.fitted.factual.panel.step[[*plan.measured.ends]]
    start, end = (calendar.label(calendar.times[step]) for step in steps)
    narrowest = found.segments[0].where if len(found.segments) == 1 else {}
    lasting = lasting_columns(plan.fitted)
    tests = (plan.interpreted.get("where", {}) | narrowest).items()
    where = {name: test for name, test in tests if name in lasting and test is not None}
    outcome = cause.variable or plan.outcome
    declaration = {"start": start, "end": end, "shape": "spike"}
    learned = {"outcome": outcome} if outcome in plan.fitted.spec.learned_outcomes() else {}
    return declaration | learned | ({"where": where} if where else {})
