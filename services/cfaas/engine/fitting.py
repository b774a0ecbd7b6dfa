"""A fit: learn the mechanisms, add the future, precompute the Jacobians and check the model."""

from collections.abc import Callable

import polars as pl
from threadpoolctl import threadpool_limits

from cfaas.engine.checks import check_model
from cfaas.engine.fitted import Fitted
from cfaas.engine.frame import read_frame
from cfaas.engine.learning import Learner
from cfaas.schemas.spec import Spec
from cfaas_compute.forecasting import Forecaster, Outlook
from cfaas_compute.jacobians.expanding import expand
from cfaas_compute.jacobians.series import Series
from cfaas_compute.jacobians.summing import presum
from cfaas_compute.model import Model
from cfaas_compute.spreading import Spread

Progress = Callable[[float, str], None]


def fit_model(
    spec: Spec, table: pl.DataFrame, progress: Progress | None = None, *, spread: Spread = map
) -> Fitted:
    # The matrices are small, so more threads only wait for each other and slow the Gateway.
    with threadpool_limits(1):
        return _fit(spec, table.select(spec.columns), progress or (lambda *_: None), spread)


def _fit(spec: Spec, table: pl.DataFrame, report: Progress, spread: Spread) -> Fitted:
    # Only fits and Estimators load JAX, so a Gateway never claims a device.
    from cfaas_compute.device import Compiled

    learner = Learner(*read_frame(spec, table), spread=spread)
    frame, outcomes, levers = learner.frame, spec.outcomes_in_order(), spec.named("lever")
    for done, name in enumerate(outcomes):
        report(0.55 * done / len(outcomes), f"Learning what moves {name}")
        learner.add(name)
    habits = {lever: habit for lever in levers if (habit := learner.habit(lever))}
    report(0.55, "Forecasting")
    model, outlooks = _with_future(learner)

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
    checks = check_model(learner, habits)
    return Fitted(frame, model, expansions, sums, outlooks, habits, learner.tangles, checks)


def _with_future(learner: Learner) -> tuple[Model, dict[str, Outlook]]:
    frame = learner.frame
    if frame.calendar is None:
        return learner.model, {}
    known = {name: learner.included & frame.known(name) for name in learner.values}
    horizon = len(frame.calendar.times) - frame.calendar.past
    forecaster = Forecaster(learner.model, known, horizon, learner.periods)
    conditions = set(frame.spec.named("condition")) - set(frame.spec.entities)
    return forecaster.extend(conditions, {}), forecaster.outlooks
