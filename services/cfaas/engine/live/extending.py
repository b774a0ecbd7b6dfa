"""A model over a table that has gained rows, with the parameters that it already has."""

from dataclasses import replace

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from cfaas.engine.events.fitted_events import FittedEvents
from cfaas.engine.fit.distributions import spread_groups
from cfaas.engine.fit.events.recording import with_sensitivities
from cfaas.engine.fit.forecasting import add_future
from cfaas.engine.fit.health import recheck_table
from cfaas.engine.fit.learner import Learner
from cfaas.engine.fit.reading import read_for_fit
from cfaas.engine.fit.warm_start import places_in, same_terms
from cfaas.engine.fitted import Fitted
from cfaas.engine.training_summary import inside
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.effects.sampling import row_importance
from cfaas_compute.fit.screening import group_means
from cfaas_compute.jacobians.build import PROBE_ROWS, extend_expansion
from cfaas_compute.scm.factual import Factual, abduct
from cfaas_compute.scm.model import Formula
from cfaas_compute.scm.resident import FEW_ROWS

BACKFITS = 8


def extend_model(earlier: Fitted, table: pl.DataFrame) -> Fitted | None:
    """Mechanisms, events and noise stay as they are. Forecasts start from the new last row.

    None for rows that the parameters say nothing about, as of a new entity.
    """
    spec = earlier.spec
    with threadpool_limits(1):
        frame, grid, values = read_for_fit(spec, table[spec.table_columns])
        learner = Learner(replace(frame, periods=earlier.frame.periods), grid, values)
        if not (same_terms(earlier, learner) and _same_time(earlier, learner)):
            return None
        if not _within_training(earlier, learner):
            return None
        places = places_in(earlier, learner)
        _abduct(earlier, learner)
        events = _on_rows(earlier.fitted_events, learner)
        factual, forecast = add_future(learner, events)
        places = _unchanged(earlier.factual, factual, places)
        # Series for the whole future would take longer than all the rest.
        changed = frame.rows - int(np.count_nonzero(places >= 0))
        stop = min(frame.rows + max(FEW_ROWS - changed, 0), factual.rows)
        stop = factual.rows if factual.rows <= PROBE_ROWS else stop
        draft = replace(
            earlier,
            frame=learner.frame,
            factual=factual,
            expansions={
                name: extend_expansion(factual, name, its, places, stop=stop)
                for name, its in earlier.expansions.items()
            },
            expanded_rows=stop,
            prefix_sums=(),
            importance=row_importance(factual, spec.named("lever")),
            forecast=forecast,
            noises={
                name: replace(its, offsets=_offsets(its.offsets, earlier.factual, factual, learner))
                for name, its in earlier.noises.items()
            },
            propensities={
                lever: its for lever in earlier.propensities if (its := learner.propensity(lever))
            },
            checks=recheck_table(learner, earlier.checks),
        )
        events = with_sensitivities(events, draft.resident.table, spec.outcomes_in_order())
        return replace(draft, fitted_events=events)


def _same_time(earlier: Fitted, learner: Learner) -> bool:
    """Whether steps and seasons still mean what they meant to the mechanisms."""
    before, now = earlier.frame.calendar, learner.frame.calendar
    if before is None or now is None:
        return True
    periods = (earlier.training.periods if earlier.training else ()), learner.periods
    return (
        np.array_equal(before.times[: before.past], now.times[: before.past])
        and len(periods[0]) == len(periods[1])
        and np.allclose(*periods, rtol=0.01)
    )


def _within_training(earlier: Fitted, learner: Learner) -> bool:
    """Or an answer out there would no longer be known for an extrapolation."""
    model, ranges = earlier.model, earlier.training.ranges if earlier.training else {}
    causes = {cause for name in model.mechanisms for cause in model.lags[name].keys() - {name}}
    columns = learner.frame.columns
    return all(
        inside((columns[name].low or 0, columns[name].high or 0), *ranges[name])
        for name in causes & ranges.keys() & set(earlier.spec.named("lever"))
    )


def _abduct(earlier: Fitted, learner: Learner) -> None:
    """Leave the learner as a fit would, had it found the earlier mechanisms."""
    frame, model = learner.frame, earlier.model
    learner.domains = model.domains | {name: learner.domains[name] for name in frame.spec.labels}
    learner.nodes = model.nodes
    found = abduct(learner.factual.model, learner.observations)
    learner.values, learner.responses = found.values, found.responses
    learner.linear_predictors = found.linear_predictors
    for name in model.order:
        if isinstance(node := model.nodes[name], Formula):
            learner.note_missing(name, node)
            if name in earlier.frame.columns:
                learner.describe_formula(name)


def _on_rows(events: FittedEvents, learner: Learner) -> FittedEvents:
    by_outcome = {
        name: replace(
            its, scale=replace(its.scale, known=learner.included & learner.frame.known(name))
        )
        for name, its in events.by_outcome.items()
    }
    return replace(events, by_outcome=by_outcome)


def _unchanged(before: Factual, now: Factual, places: Ints) -> Ints:
    """`places`, with -1 for a row whose lagged or filled-in values a new row has changed."""
    kept = np.flatnonzero(places >= 0)
    same = np.ones(len(kept), bool)
    for name in {cause for its in now.model.mechanisms.values() for cause in its.inputs}:
        same &= np.isclose(before.values[name][kept], now.values[name][places[kept]], 1e-9, 0)
    found = np.full(len(places), -1)
    found[kept[same]] = places[kept[same]]
    return found


def _offsets(offsets: Floats, before: Factual, now: Factual, learner: Learner) -> Floats:
    """They are a sum of effects of groups, which backfitting recovers from the earlier rows."""
    steps = len(learner.frame.calendar.times) if learner.frame.calendar else 1
    rows = np.flatnonzero(before.panel.step < steps)
    known, wanted = (spread_groups(learner, its) for its in (before.take(rows), now))
    left, found = offsets[rows].astype(float), np.zeros(now.rows)
    for _ in range(BACKFITS if offsets.any() else 0):
        for codes, others in zip(known, wanted, strict=True):
            means = group_means(left, codes, int(max(codes.max(), others.max())) + 1)
            left, found = left - means[codes], found + means[others]
    return found.astype(np.float32)
