"""A model's forecast from a past origin, learned again from only the rows before it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cfaas.engine.events.fitted_events import FittedEvents
from cfaas.engine.fit.distributions import fit_noises
from cfaas.engine.fit.events.joint import NoMemory, fit_jointly
from cfaas.engine.fit.events.recording import record
from cfaas.engine.fit.forecasting import add_future
from cfaas.engine.fit.learner import Learner
from cfaas.engine.fit.reading import read_for_fit
from cfaas.engine.fit.trials import weigh_trials
from cfaas.engine.fitted import Fitted, stochastic_model
from cfaas.engine.frame import Frame
from cfaas.engine.ports import Event, Locate
from cfaas.errors import InvalidInput
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.factual import Factual
from cfaas_compute.simulation.stochastic import StochasticModel
from cfaas_compute.timeseries.forecast import Forecast


@dataclass(frozen=True, eq=False)
class Refitted:
    frame: Frame
    factual: Factual
    forecast: Forecast | None
    places: Ints
    """For each row of the whole table's history, its future row here, or -1."""
    stochastic: StochasticModel
    fitted_events: FittedEvents
    bare: "Refitted | None" = None
    """The same mechanisms with no memory, if that gives another forecast."""

    def expected(self, name: str, rows: Ints) -> Floats:
        """On rows of the whole table that lie in its future."""
        places = self.places[rows]
        gaps = self.forecast.formula_gaps.get(name, {}).values() if self.forecast else ()
        added = sum(its[places - self.frame.rows] for its in gaps)
        return np.asarray(self.factual.values[name][places] + added)


class _Remembered(NoMemory):
    def __init__(self, declared: Sequence[Event], experience: Floats) -> None:
        self.declared, self.experience = declared, experience

    def admit(self, detections: Sequence[Event], locate: Locate) -> list[Event]:
        return [*self.declared, *super().admit(detections, locate)]


def refit_at(fitted: Fitted, origin: int, known: bool, should_stop: Stop) -> Refitted:
    """With `known`, it is told the levers, conditions and declared events that came after."""

    def check(*_: object) -> None:
        if should_stop():
            raise TimeoutError

    table = _table(fitted, fitted.factual.panel.between(0, origin - 1).stop)
    declared = [
        event
        for event in (one.event for one in fitted.events)
        if not event.detection and (known or fitted.locate(event).first < origin)
    ]
    memory = _Remembered(declared, fitted.fitted_events.gating.experience)
    joint = fit_jointly(lambda: Learner(*read_for_fit(fitted.spec, table)), memory, check)
    frame = joint.learner.frame
    places = _places(fitted, frame)
    given = _what_came(fitted, frame, places) if known else None
    fitted_events = record(joint, None, None)
    with suppress(InvalidInput):  # A trial may have come after the origin.
        weigh_trials(joint.learner)

    def forecast_with(events: FittedEvents) -> Refitted:
        factual, forecast = add_future(joint.learner, events, given)
        noises = fit_noises(joint.learner, factual, forecast)
        # What came is not drawn again.
        drawn = replace(forecast, sources={}) if forecast and known else forecast
        stochastic = stochastic_model(frame, factual, noises, drawn)
        return Refitted(frame, factual, forecast, places, stochastic, events)

    ours = forecast_with(fitted_events)
    is_used = fitted_events.terms.any() or fitted_events.recurrences
    return replace(ours, bare=forecast_with(FittedEvents())) if is_used else ours


def _table(fitted: Fitted, rows: int) -> pl.DataFrame:
    """The first rows as they were read, so that even levels and blanks are settled anew."""
    frame, columns = fitted.frame, []
    assert frame.calendar is not None
    for name in fitted.spec.table_columns:
        if name == fitted.spec.time_column:
            columns.append(frame.calendar.column(fitted.factual.panel.step[:rows]).alias(name))
            continue
        column = pl.Series(fitted.factual.values[name][:rows])
        if levels := frame.columns[name].levels:
            codes = column.round().cast(pl.Int64)
            column = pl.Series(levels, strict=False).gather(codes)
        columns.append(column.scatter(np.flatnonzero(~frame.known(name)[:rows]), None).alias(name))
    return pl.DataFrame(columns)


def _places(fitted: Fitted, then: Frame) -> Ints:
    """Entities keep their order, so those of the earlier model are the ones that it had seen."""
    grid, now = fitted.factual.panel, fitted.frame
    assert now.calendar is not None and then.calendar is not None
    columns = np.full(grid.units, -1)
    columns[np.unique(grid.unit[: then.rows])[then.continuing]] = np.arange(len(then.continuing))
    ahead, times = (
        then.calendar.times[then.calendar.past :],
        now.calendar.times[grid.step[: now.rows]],
    )
    lead, column = ahead.searchsorted(times).clip(0, len(ahead) - 1), columns[grid.unit[: now.rows]]
    is_forecast = (ahead[lead] == times) & (column >= 0)
    return np.where(is_forecast, then.rows + lead * len(then.continuing) + column, -1)


def _what_came(fitted: Fitted, then: Frame, places: Ints) -> dict[str, Floats]:
    """On the earlier model's future rows. A level that it never saw is left to its forecast."""
    assert then.calendar is not None
    size, found = (len(then.calendar.times) - then.calendar.past) * len(then.continuing), {}
    for name in then.columns.keys() & fitted.spec.named("lever", "condition"):
        rows = np.flatnonzero((places >= 0) & fitted.frame.known(name))
        values = fitted.factual.values[name][rows]
        if levels := then.columns[name].levels:
            codes = {level: code for code, level in enumerate(levels)}
            distinct, place = np.unique(values, return_inverse=True)
            named = (fitted.frame.level(name, value) for value in distinct)
            values = np.array([codes.get(level, np.nan) for level in named], float)[place]
        found[name] = np.full(size, np.nan)
        found[name][places[rows] - then.rows] = values
    return found
