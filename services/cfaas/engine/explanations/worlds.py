"""A model's recorded rows, split into components. They are worked out on first use, and kept."""

from dataclasses import replace
from functools import partial

import numpy as np

from cfaas.engine.fit.learner import Learner
from cfaas.engine.fitted import Fitted
from cfaas_compute.arrays import Flags
from cfaas_compute.attribution.components import Components, World, decompose
from cfaas_compute.attribution.pairing import RowFinder
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.panel import Panel

SURE = 0.95
"""A detected event whose effect is less sure than this stays in the trend and the noise."""


def world_of(fitted: Fitted, outcome: str) -> World:
    """With the components of each learned outcome that leads to `outcome`."""

    def make() -> World:
        learned = (name for name in fitted.model.mechanisms if name in fitted.model.lags[outcome])
        components = {
            name: fitted.event_runtime.keep(
                ("components", name), partial(_components, fitted, name)
            )
            for name in learned
        }
        return World(_history(fitted), components)

    return fitted.event_runtime.keep(("world", outcome), make)


def finder_of(fitted: Fitted) -> RowFinder:
    return fitted.event_runtime.keep("row finder", lambda: RowFinder(_history(fitted).panel))


def included(fitted: Fitted) -> Flags:
    """The recorded rows that the spec does not exclude."""
    return _learner(fitted).included


def _history(fitted: Fitted) -> Factual:
    whole, past = fitted.factual, slice(fitted.frame.rows)
    panel = Panel(whole.panel.step[past], whole.panel.unit[past], whole.panel.units)
    parts = whole.values, whole.responses, whole.linear_predictors
    values, responses, predictors = ({n: v[past] for n, v in its.items()} for its in parts)
    return Factual(whole.model, panel, values, responses, predictors)


def _learner(fitted: Fitted) -> Learner:
    def make() -> Learner:
        frame, history = fitted.frame, _history(fitted)
        learner = Learner(frame, history.panel, {n: history.values[n] for n in frame.columns})
        learner.values = history.values
        return learner

    return fitted.event_runtime.keep("learner", make)


def _components(fitted: Fitted, name: str) -> Components:
    learner, rows = _learner(fitted), fitted.frame.rows
    events, gain = fitted.fitted_events.by_outcome.get(name), np.broadcast_to(1.0, rows)
    if events:
        declared = fitted.fitted_events.declared
        kept = {
            at: its for at, its in events.effects.items() if declared[at] or its.confidence >= SURE
        }
        events = replace(events, effects=kept)
        gain = events.scale.gain(learner.grid.unit, fitted.fitted_events.expected[name][:rows])
    response, known = (
        fitted.factual.responses[name][:rows],
        learner.included & fitted.frame.known(name),
    )
    mechanism = fitted.model.mechanisms[name]
    return decompose(name, mechanism, learner.observations, response, known, events, gain)
