"""A fit: learn mechanisms and events, add the future, precompute the Jacobians and check it."""

from collections.abc import Callable

import polars as pl
from threadpoolctl import threadpool_limits

from cfaas.engine.checks import check_model
from cfaas.engine.events.fitting import Unbriefed, fit_jointly
from cfaas.engine.events.recording import forecast_terms, record, with_leverage
from cfaas.engine.fitted import Fitted
from cfaas.engine.frame import read_frame
from cfaas.engine.learning import Learner
from cfaas.schemas.events import Briefing
from cfaas.schemas.spec import Spec
from cfaas_compute.forecasting import Added, Forecaster, Outlook
from cfaas_compute.jacobians.expanding import expand
from cfaas_compute.jacobians.series import Series
from cfaas_compute.jacobians.summing import presum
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
) -> Fitted:
    """`sibling` lends its gate and its event types."""
    table, report = table.select(spec.columns), progress or (lambda *_: None)
    # The matrices are small, so more threads only wait for each other and slow the Gateway.
    with threadpool_limits(1):
        return _fit(spec, table, report, memory or Unbriefed(), sibling, spread)


def _fit(
    spec: Spec,
    table: pl.DataFrame,
    report: Progress,
    memory: Briefing,
    sibling: Fitted | None,
    spread: Spread,
) -> Fitted:
    # Only fits and Estimators load JAX, so a Gateway never claims a device.
    from cfaas_compute.device import Compiled

    joint = fit_jointly(
        lambda: Learner(*read_frame(spec, table), spread=spread),
        memory,
        lambda share, stage: report(0.5 * share, stage),
    )
    report(0.5, "Weighing the events")
    learner, chronicle = joint.learner, record(joint, sibling.chronicle if sibling else None)
    frame, outcomes, levers = learner.frame, spec.outcomes_in_order(), spec.named("lever")
    habits = {lever: habit for lever in levers if (habit := learner.habit(lever))}
    report(0.55, "Forecasting")
    model, outlooks = _with_future(learner, forecast_terms(chronicle))
    chronicle = with_leverage(chronicle, model, outlooks, outcomes)

    compiled, conditions, expansions = Compiled(model), set(spec.named("condition")), {}
    for done, name in enumerate(learner.learned):
        report(0.65 + 0.2 * done / len(learner.learned), f"Precomputing the slopes of {name}")
        expansions[name] = expand(model, name, set(levers), conditions, compiled, spread)
    series, sums = Series(model, expansions), {}
    for done, name in enumerate(outcomes):
        report(0.85 + 0.13 * done / len(outcomes), f"Summing the slopes of {name}")
        if found := presum(series, name, levers, frame.known(name), compiled, spread):
            sums[name] = found
    report(0.98, "Checking the model")
    checks = check_model(learner, habits, series)
    return Fitted(
        frame, model, expansions, sums, outlooks, habits, learner.tangles, checks, chronicle
    )


def _with_future(learner: Learner, events: dict[str, Added]) -> tuple[Model, dict[str, Outlook]]:
    frame = learner.frame
    if frame.calendar is None:
        return learner.model, {}
    known = {name: learner.included & frame.known(name) for name in learner.values}
    horizon = len(frame.calendar.times) - frame.calendar.past
    forecaster = Forecaster(learner.model, known, horizon, learner.periods)
    conditions = set(frame.spec.named("condition")) - set(frame.spec.entities)
    return forecaster.extend(conditions, events), forecaster.outlooks
