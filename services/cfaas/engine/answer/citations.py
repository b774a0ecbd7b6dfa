"""Each event's part in an answer: where the rows lie, how relevant it is, and what it adds."""

import numpy as np

from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.fitted import Fitted
from cfaas.engine.ports import Place
from cfaas.engine.privacy import large_enough
from cfaas_compute.arrays import Floats, Ints


def place(fitted: Fitted, plan: ResolvedQuestion) -> Place:
    return fitted.event_runtime.place(plan.measured)


def relevance(fitted: Fitted, plan: ResolvedQuestion, positions: Ints) -> Floats:
    return fitted.event_runtime.relevance(plan.memory, plan.measured, np.asarray(positions, int))


def contributions(fitted: Fitted, plan: ResolvedQuestion, positions: Ints) -> list[float | None]:
    """What each event adds to the answer's baseline: its full effect, or its term in a forecast.

    Through other outcomes and lags it is a first-order figure, where `without` is exact.
    It is None where the rows that the event touches cover too few subjects.
    """
    positions, rows = np.asarray(positions, int), plan.measured
    if (
        plan.is_simulated
    ):  # No event has a part of a peak or a chance, in the way that it has of a sum.
        return [None] * len(positions)
    if rows.mask is None and not fitted.spec.privacy:
        sums = _sums(fitted, plan, positions)
    else:
        span, where = rows.span, (plan.question.where, plan.question.when)
        key = plan.outcome, span.start, span.stop, repr(where), positions.tobytes()
        sums = fitted.event_runtime.keep(key, lambda: _sums(fitted, plan, positions))
    if plan.is_forecast and rows.span.start >= fitted.frame.rows:
        told = plan.memory.weights if plan.memory else fitted.fitted_events.terms > 0
        sums = sums * told[positions] * relevance(fitted, plan, positions)
    shares = sums if plan.aggregation.how == "sum" else sums / rows.count
    return [None if share != share else share for share in shares.tolist()]


def touched_rows(fitted: Fitted, plan: ResolvedQuestion, position: int) -> Ints:
    """The question's rows on which the event has an effect that leads to the outcome."""
    grid, rows = fitted.factual.panel, plan.measured.indices
    step, touched = grid.step[rows], np.zeros(len(rows), bool)
    for name in fitted.fitted_events.sensitivities.get(plan.outcome, ()):
        outcome_effects = fitted.fitted_events.by_outcome[name]
        if effect := outcome_effects.effects.get(position):
            life = effect.shape.within(0, int(step[-1]) + 1)
            live = slice(*step.searchsorted([life.start, life.stop]))
            touched[live] |= np.isin(
                outcome_effects.scale.series[grid.unit[rows[live]]], effect.series
            )
    return rows[touched]


def may_show(fitted: Fitted, position: int, touched: Ints) -> bool:
    if position in fitted.fitted_events.hidden:
        return False
    return not len(touched) or bool(large_enough(fitted.selector, touched).all())


def _sums(fitted: Fitted, plan: ResolvedQuestion, positions: Ints) -> Floats:
    fitted_events, sums = fitted.fitted_events, np.zeros(len(positions))
    grid, span = fitted.factual.panel, plan.measured.span
    for name, sensitivities in fitted_events.sensitivities.get(plan.outcome, {}).items():
        if plan.measured.mask is None:
            first, last = grid.step.item(span.start), grid.step.item(span.stop - 1)
            sums += fitted.event_runtime.accrued[plan.outcome, name].between(
                positions, first, last + 1
            )
        else:
            outcome_effects, rows = fitted_events.by_outcome[name], plan.measured.indices
            table = outcome_effects.tabled(grid, rows, sensitivities[rows])
            sums += outcome_effects.sums(positions.tolist(), int(grid.step[rows[0]]), table)
    if fitted.spec.privacy:
        shown = [may_show(fitted, at, touched_rows(fitted, plan, at)) for at in positions.tolist()]
        sums = np.where(shown, sums, np.nan)
    return sums
