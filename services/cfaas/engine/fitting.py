"""A fit: learn mechanisms and events, add the future, precompute the Jacobians and check it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import polars as pl
from threadpoolctl import threadpool_limits

from cfaas.engine.checks import check_model, recheck_table
from cfaas.engine.events.fitting import Unbriefed, fit_jointly
from cfaas.engine.events.recording import forecast_terms, record, with_leverage
from cfaas.engine.fitted import Fitted
from cfaas.engine.frame import read_frame
from cfaas.engine.groundwork import Groundwork
from cfaas.engine.inheriting import Heir, Inheritance, Outgrown
from cfaas.engine.learning import Learner
from cfaas.schemas.events import Briefing
from cfaas.schemas.spec import Spec
from cfaas_compute.forecasting import Forecaster
from cfaas_compute.jacobians.expanding import expand, extend_expansion
from cfaas_compute.jacobians.series import Series
from cfaas_compute.jacobians.summing import presum
from cfaas_compute.jacobians.sums import Sums
from cfaas_compute.model import Model
from cfaas_compute.spreading import Spread

Progress = Callable[[float, str], None]


def fit_model(
    spec: Spec,
    table: pl.DataFrame,
    progress: Progress | None = None,
    memory: Briefing | None = None,
    sibling: Fitted | None = None,
    *,
    spread: Spread = map,
    earlier: Fitted | None = None,
) -> Fitted:
    """`sibling` lends its gate and its event types.

    If the table has gained only a few rows since the `earlier` model, what that learned is kept.
    """
    table, report = table.select(spec.columns), progress or (lambda *_: None)
    # The matrices are small, so more threads only wait for each other and slow the Gateway.
    with threadpool_limits(1):
        fit = _Fit(
            Learner(*read_frame(spec, table)), report, memory or Unbriefed(), sibling, spread
        )
        groundwork = Groundwork.of(fit.blank, fit.memory.declared)
        if earlier and (inheritance := Inheritance.of(earlier, fit.blank, groundwork)):
            with suppress(Outgrown):
                return replace(fit, inheritance=inheritance).run(earlier.groundwork)
        return fit.run(groundwork)


@dataclass(frozen=True)
class _Fit:
    blank: Learner
    """The table's arrays. Each pass learns on a copy."""
    report: Progress
    memory: Briefing
    sibling: Fitted | None
    spread: Spread
    inheritance: Inheritance | None = None

    def run(self, groundwork: Groundwork | None) -> Fitted:
        spec, report = self.blank.frame.spec, self.report
        earlier = self.inheritance.earlier if self.inheritance else None
        joint = fit_jointly(self._learner, self.memory, lambda at, stage: report(at / 2, stage))
        report(0.5, "Weighing the events")
        lenders = (other.chronicle if other else None for other in (self.sibling, earlier))
        learner, chronicle = joint.learner, record(joint, *lenders)
        habits = {lever: habit for lever in spec.named("lever") if (habit := learner.habit(lever))}

        report(0.55, "Forecasting")
        model, outlooks, smoothers = learner.model, {}, {}
        if forecaster := _forecaster(learner, earlier):
            conditions = set(spec.named("condition")) - set(spec.entities)
            model = forecaster.extend(conditions, forecast_terms(chronicle))
            outlooks, smoothers = forecaster.outlooks, forecaster.smoothers
        chronicle = with_leverage(chronicle, model, outlooks, spec.outcomes_in_order())

        series = self._series(model, list(learner.learned))
        sums = self._sums(series, learner)
        report(0.98, "Checking the model")
        if earlier:
            checks = recheck_table(learner, earlier.checks)
        else:
            checks = check_model(learner, habits, series)
        return Fitted(
            frame=learner.frame,
            model=model,
            expansions=series.expansions,
            sums=sums,
            outlooks=outlooks,
            habits=habits,
            tangles=learner.tangles,
            checks=checks,
            chronicle=chronicle,
            groundwork=groundwork,
            smoothers=smoothers,
        )

    def _learner(self) -> Learner:
        frame, grid, values = self.blank.frame, self.blank.grid, dict(self.blank.values)
        frame = replace(frame, columns=dict(frame.columns), missing=dict(frame.missing))
        if self.inheritance:
            return Heir(frame, grid, values, self.spread, inheritance=self.inheritance)
        return Learner(frame, grid, values, self.spread)

    def _series(self, model: Model, learned: list[str]) -> Series:
        # Only fits and Estimators load JAX, so a Gateway never claims a device.
        from cfaas_compute.device import Compiled

        spec, how, expansions = self.blank.frame.spec, (Compiled(model), self.spread), {}
        levers, conditions = set(spec.named("lever")), set(spec.named("condition"))
        for done, name in enumerate(learned):
            self.report(0.65 + 0.2 * done / len(learned), f"Precomputing the slopes of {name}")
            if kept := self.inheritance:
                earlier = kept.earlier.expansions[name]
                expansions[name] = extend_expansion(model, name, earlier, kept.places, *how)
            else:
                expansions[name] = expand(model, name, levers, conditions, *how)
        return Series(model, expansions)

    def _sums(self, series: Series, learner: Learner) -> dict[str, Sums]:
        from cfaas_compute.device import Compiled

        frame, how, sums = learner.frame, (Compiled(series.model), self.spread), {}
        outcomes, levers = frame.spec.outcomes_in_order(), frame.spec.named("lever")
        kept = self.inheritance
        for done, name in enumerate(outcomes):
            self.report(0.85 + 0.13 * done / len(outcomes), f"Summing the slopes of {name}")
            earlier, unmoved = (kept.earlier.sums.get(name), kept.unmoved) if kept else (None, 0)
            if found := presum(series, name, levers, frame.known(name), *how, earlier, unmoved):
                sums[name] = found
        return sums


def _forecaster(learner: Learner, earlier: Fitted | None) -> Forecaster | None:
    frame, smoothers = learner.frame, earlier.smoothers if earlier else None
    if frame.calendar is None:
        return None
    known = {name: learner.included & frame.known(name) for name in learner.values}
    horizon = len(frame.calendar.times) - frame.calendar.past
    return Forecaster(learner.model, known, horizon, learner.periods, smoothers)
