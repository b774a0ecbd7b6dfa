"""From a spec and a calendar to a model's future rows."""

from collections.abc import Mapping

from cfaas.engine.events.fitted_events import FittedEvents
from cfaas.engine.fit.events.recording import forecast_terms
from cfaas.engine.fit.events.recurring import cycles_with
from cfaas.engine.fit.learner import Learner
from cfaas.engine.hidden import CONTROL, part_of
from cfaas_compute.arrays import Floats
from cfaas_compute.scm.factual import Factual
from cfaas_compute.timeseries.courses import Source
from cfaas_compute.timeseries.forecast import Forecast, Forecaster


def add_future(
    learner: Learner, fitted_events: FittedEvents, given: Mapping[str, Floats] | None = None
) -> tuple[Factual, Forecast | None]:
    """`given` has the levers and conditions of the future rows, where they are known."""
    frame, spec = learner.frame, learner.frame.spec
    if frame.calendar is None or not len(frame.continuing):
        return learner.factual, None
    sources: dict[str, Source | None] = dict.fromkeys(spec.named("condition"), "usual")
    for name in spec.named("lever"):
        declared = spec.variables[name].aggregate
        sources[name] = None if declared is None else "usual" if declared == "sum" else "last"
    sources |= {name: "usual" for name in learner.values if part_of(name).startswith(CONTROL)}
    for name in spec.entities:
        sources.pop(name, None)
    known = {name: learner.included & frame.known(name) for name in learner.values}
    cycles = cycles_with(learner, fitted_events.recurrences, fitted_events.events)
    forecaster = Forecaster(learner.factual, known, frame.continuing, cycles)
    factual = forecaster.extend(sources, frame.scheduled, forecast_terms(fitted_events), given)
    return factual, forecaster.forecast
