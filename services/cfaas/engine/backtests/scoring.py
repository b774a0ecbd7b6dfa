"""Compare each origin's forecast with what happened, and with the seasonal naive forecast."""

from dataclasses import replace
from statistics import fmean

import numpy as np
from threadpoolctl import threadpool_limits

from cfaas.engine.backtests.credit import NOTICEABLE, Credit
from cfaas.engine.backtests.planning import BacktestPlan
from cfaas.engine.backtests.refitting import Refitted, refit_at
from cfaas.engine.privacy import large_enough
from cfaas.engine.wording import amount
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.answer import Caution
from cfaas.schemas.backtests import Backtested, Origin, Tested
from cfaas_compute.arrays import DRAWS, Floats, Ints
from cfaas_compute.effects.estimate import Totals
from cfaas_compute.effects.grouping import Grouping, GroupKey
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.interventions import Scenario
from cfaas_compute.scm.resident import STEP
from cfaas_compute.scm.selection import Filter, Selection
from cfaas_compute.simulation.rows import SimulatedRows
from cfaas_compute.simulation.simulator import Simulator
from cfaas_compute.timeseries.forecast import last_values

_AS_FORECAST = Scenario()


def backtest(plan: BacktestPlan, should_stop: Stop = bool) -> Backtested:
    fitted, outcome, origins, left_out = plan.past.fitted, plan.past.outcome, [], 0
    unnamed = plan.past.say("Events that memory no longer holds")
    credit, bare_steps = Credit(fitted, outcome, unnamed), []
    for origin in plan.origins:
        rows = plan.rows_after(origin)
        if len(rows):
            with threadpool_limits(1):
                then = refit_at(fitted, origin, plan.asked.known, should_stop)
            scored = _scored(plan, then, rows)
            left_out += len(rows) - len(scored)
            if len(scored):
                origins.append(ours := _origin(plan, origin, then, scored))
                bare = then.bare or then
                bare_steps += (ours if bare is then else _origin(plan, origin, bare, scored)).steps
                credit.add(then, bare, scored)
    if not origins:
        detail = say("None of these rows could be forecast. Widen the backtest.")
        raise InvalidInput(detail, code="no_rows")
    steps, unit = (
        [step for one in origins for step in one.steps],
        fitted.spec.variables[outcome].unit,
    )
    error, naive_error = _errors(steps)
    held = sum(one.interval[0] <= one.actual <= one.interval[1] for one in origins)
    summary = plan.past.say(
        "Forecasts of {outcome} were off by {error} for each step, and repeating the last season by"
        " {naive_error}. The 95% interval held at {held} of {count} origins.",
        outcome=outcome,
        error=amount(error, unit),
        naive_error=amount(naive_error, unit),
        held=held,
        count=len(origins),
    )
    bare_error = _errors(bare_steps)[0]
    if abs(error - bare_error) > NOTICEABLE * bare_error:
        summary += " " + plan.past.say(
            "With no memory of events they were off by {error}.", error=amount(bare_error, unit)
        )
    unscored = plan.past.say(
        "Some rows had no forecast, as those of a new entity have none. The figures leave them out."
    )
    return Backtested(
        outcome=outcome,
        unit=unit,
        error=error,
        naive_error=naive_error,
        error_without_memory=bare_error,
        mattered=credit.mattered(),
        season=plan.season,
        coverage=held / len(origins),
        origins=origins,
        summary=summary,
        warnings=[Caution(code="missing_values", detail=unscored)] if left_out else [],
        interpreted=plan.interpreted,
    )


def _scored(plan: BacktestPlan, then: Refitted, rows: Ints) -> Ints:
    """The rows that have a forecast, on steps that may be shown."""
    fitted, rows = plan.past.fitted, rows[then.places[rows] >= 0]
    for name in plan.aggregation.names:
        rows = rows[~np.isnan(then.factual.values[name][then.places[rows]])]
    step, steps = fitted.factual.panel.step, plan.calendar.past
    by_step = Grouping((GroupKey(STEP, step, steps),), steps)
    return np.asarray(rows[large_enough(fitted.selector, rows, by_step)[step[rows]]])


def _origin(plan: BacktestPlan, origin: int, then: Refitted, rows: Ints) -> Origin:
    fitted, calendar, names = plan.past.fitted, plan.calendar, plan.aggregation.names
    values = {
        "forecast": {name: then.expected(name, rows) for name in names},
        "actual": {name: fitted.factual.values[name][rows] for name in names},
        "naive": {name: _naive(plan, origin, name, rows) for name in names},
    }
    simulator = _simulator(plan, then, rows)
    if simulator:
        rollout = simulator.rollout(_AS_FORECAST)
        values["forecast"] = {name: np.nanmean(rollout.values(name), axis=0) for name in names}
    times, place = np.unique(calendar.times[fitted.factual.panel.step[rows]], return_inverse=True)
    each = {kind: _figures(plan, its, place) for kind, its in values.items()}
    steps = [
        Tested(time=calendar.label(time), **{kind: its[at] for kind, its in each.items()})
        for at, time in enumerate(times)
        if all(np.isfinite(its[at]) for its in each.values())
    ]
    forecast, actual, naive = (_figures(plan, its, 0 * place)[0] for its in values.values())
    assert then.forecast is not None
    lead, series = np.divmod(then.places[rows] - then.frame.rows, len(then.frame.continuing))
    count = 1 if plan.aggregation.how == "sum" else len(rows)
    errors = then.forecast.errors[plan.past.outcome]
    half = errors.half_width(lead, series, forecast * count, plan.asked.known) / count
    least = then.factual.model.domains[plan.past.outcome].low * len(rows) / count
    interval = max(forecast - half, least), forecast + half
    if simulator:
        paths = plan.aggregation.on_paths(simulator, _AS_FORECAST)
        interval = tuple(np.nanquantile(paths, [0.025, 0.975]))
    error, naive_error = _errors(steps)
    return Origin(
        origin=calendar.label(calendar.times[origin - 1]),
        rows=len(rows),
        forecast=forecast,
        interval=interval,
        actual=actual,
        naive=naive,
        error=error,
        naive_error=naive_error,
        steps=steps,
    )


def _simulator(plan: BacktestPlan, then: Refitted, rows: Ints) -> Simulator | None:
    """For an outcome whose forecast is not the formula of its inputs' forecasts."""
    if not then.stochastic.is_nonlinear(plan.past.outcome):
        return None
    is_scored = np.isin(np.arange(then.factual.rows), then.places[rows])
    scored = Selection(slice(0, len(is_scored)), (Filter(STEP, is_scored, np.array([1.0, 2.0])),))
    return Simulator(replace(SimulatedRows.of(then.stochastic, scored), least_paths=DRAWS), None)


def _errors(steps: list[Tested]) -> tuple[float, float]:
    if not steps:
        detail = say("None of these rows could be forecast. Widen the backtest.")
        raise InvalidInput(detail, code="no_rows")
    ours, naive = zip(*((s.forecast - s.actual, s.naive - s.actual) for s in steps), strict=True)
    return fmean(map(abs, ours)), fmean(map(abs, naive))


def _figures(plan: BacktestPlan, values: dict[str, Floats], group: Ints) -> list[float]:
    """The outcome's aggregate in each group of rows."""
    rows = np.bincount(group).astype(float)
    still = np.zeros((len(rows), 1))
    sums = {name: np.bincount(group, its).astype(float) for name, its in values.items()}
    totals = {name: Totals(rows, its, still, still) for name, its in sums.items()}
    found: list[float] = plan.aggregation.estimates(totals).baseline.tolist()
    return found


def _naive(plan: BacktestPlan, origin: int, name: str, rows: Ints) -> Floats:
    """The same place in the last season before the origin, or the entity's last value."""
    fitted, grid = plan.past.fitted, plan.past.fitted.factual.panel
    before, values = grid.between(0, origin - 1).stop, fitted.factual.values[name]
    known, cells = (
        fitted.frame.known(name)[:before],
        grid.step.astype(np.int64) * grid.units + grid.unit,
    )
    back = plan.season * ((grid.step[rows] - origin) // plan.season + 1)
    wanted = cells[rows] - back.astype(np.int64) * grid.units
    found = cells[:before].searchsorted(wanted).clip(0, before - 1)
    last = last_values(values, known, grid)[grid.unit[rows]]
    return np.where((cells[found] == wanted) & known[found], values[found], last)
