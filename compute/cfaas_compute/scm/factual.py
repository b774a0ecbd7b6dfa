"""Abduction, the first of a counterfactual's three steps: recover each row's own noise."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.scm.formula import evaluate
from cfaas_compute.scm.model import (
    CausalModel,
    DistributedLag,
    Domain,
    Formula,
    Mechanism,
    Spillover,
)
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.terms import CHUNK_ROWS, Observations


@dataclass(frozen=True, eq=False)
class Averaged:
    """What an outcome's future rows hold beyond its mechanism at their inputs' values.

    They are a mean over the inputs' possible paths. Once an input is set, its part must go.
    """

    gaps: dict[str, Floats]
    """For each lever or condition, what its own spread adds [future rows]."""
    rest: Floats
    """What the outcome's history adds, for want of knowing the inputs."""
    shares: dict[str, float]
    """Each lever's and condition's part of the variance that they give the outcome."""


@dataclass(frozen=True, eq=False)
class Factual:
    """Some rows as `model` sees them. Every array is [rows].

    A row's noise is how its value differs from its mean, `link.mean(linear_predictor)`.
    """

    model: CausalModel
    panel: Panel
    values: dict[str, Floats]
    """Of every variable. Only a formula's can be NaN."""
    responses: dict[str, Floats]
    """Each mechanism's response to the recorded inputs."""
    linear_predictors: dict[str, Floats]
    averaged: dict[str, Averaged] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return len(self.panel.step)

    @cached_property
    def fractional(self) -> set[str]:
        """The binary outcomes that hold a chance on some row, for want of a record."""
        binaries = filter(self.model.is_learned_binary, self.values)
        return {name for name in binaries if (self.values[name] % 1).any()}

    def take(self, rows: Ints) -> "Factual":
        """Some rows, which keep the lagged values and the noise that they had."""
        panel = replace(self.panel, step=self.panel.step[rows], unit=self.panel.unit[rows])
        parts = self.values, self.responses, self.linear_predictors
        values, responses, predictors = ({n: v[rows] for n, v in its.items()} for its in parts)
        return Factual(self.model, panel, values, responses, predictors)

    def mean(self, name: str) -> Floats:
        return self.model.mechanisms[name].link.mean(self.linear_predictors[name])

    def residuals(self, name: str) -> Floats:
        return self.values[name] - self.mean(name)


def abduct(model: CausalModel, data: Observations) -> Factual:
    """`data` needs every root, and may hold rows that the fit never saw.

    An outcome that is absent or missing takes its mean, so that its noise is zero.
    """
    values, responses, predictors = dict(data.values), {}, {}
    for name in model.order:
        node, known = model.nodes[name], replace(data, values=values)
        if isinstance(node, DistributedLag):
            tracks = data.panel.tracks(np.arange(len(data.panel.step)), node.max_lag)
            values[name] = node.carried(values[node.source], tracks)
        elif isinstance(node, Spillover):
            values[name] = node.spilled(values, data.panel)
        elif isinstance(node, Formula):
            values[name] = formula_values(node, model.domains[name], known)
        else:
            values[name], responses[name], predictors[name] = abduct_outcome(name, node, known)
    return Factual(model, data.panel, values, responses, predictors)


def abduct_outcome(
    name: str, mechanism: Mechanism, data: Observations
) -> tuple[Floats, Floats, Floats]:
    """A learned outcome's values, response and linear predictor. `data` has its inputs."""
    response = response_on(mechanism, data, slice(0, len(data.panel.step)))
    predictor = response + sum(mechanism.nuisance.parts(data, name, mechanism.link).values())
    if not (missing := data.is_missing(name)).any():
        return data.values[name], response, predictor
    values = np.where(missing, mechanism.link.mean(predictor), data.values.get(name, np.nan))
    return values, response, predictor


def response_on(mechanism: Mechanism, data: Observations, rows: slice) -> Floats:
    response = np.empty(rows.stop)
    for start in range(rows.start, rows.stop, CHUNK_ROWS):
        at = slice(start, min(start + CHUNK_ROWS, rows.stop))
        inputs = np.reshape([data.values[s][at] for s in mechanism.inputs], (-1, at.stop - start))
        response[at] = mechanism.response(inputs)[:, 0]
    return response[rows]


def formula_values(formula: Formula, domain: Domain, data: Observations) -> Floats:
    with np.errstate(all="ignore"):
        values = evaluate(formula.expression, data.values, np) + np.zeros(len(data.panel.step))
    return np.asarray(np.clip(values, domain.low, domain.high))
