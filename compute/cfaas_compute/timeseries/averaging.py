"""What averaging a mechanism over its inputs' paths adds to its value at their means."""

from collections.abc import Mapping

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.scm.factual import Averaged, response_on
from cfaas_compute.scm.formula import evaluate
from cfaas_compute.scm.model import CausalModel, DistributedLag, Domain, Formula
from cfaas_compute.scm.terms import Observations
from cfaas_compute.timeseries.courses import Paths

NEGLIGIBLE = 1e-4
"""A gap under this share of the forecast is not worth keeping."""


def average(
    model: CausalModel,
    name: str,
    future: Observations,
    paths: Mapping[str, Paths],
    at_means: Floats,
    forecast: Floats,
    upstream: Mapping[str, Averaged],
) -> tuple[Averaged, dict[str, Floats]]:
    """For each input X in turn, the gap E f(X) - f(E X) of Jensen's inequality, and Var f(X).

    `at_means` is f(E X) on the `future` rows, and `forecast` is what they hold. Also, for each X,
    the outcome's swing f(X) - E f(X) on its paths [path, rows].
    """
    mechanism, rows = model.mechanisms[name], slice(0, len(forecast))
    link, domain = mechanism.link, model.domains[name]
    centre = link.score(at_means)
    predictor = centre - response_on(mechanism, future, rows)
    sources = {_source(model, one) for one in mechanism.inputs}
    gaps: dict[str, Floats] = {}
    shares: dict[str, float] = {}
    swings: dict[str, Floats] = {}
    for source in sorted(sources.intersection(paths)):
        worlds = (_with(model, future, source, values) for values in paths[source].values)
        means = link.mean(predictor + np.array([response_on(mechanism, w, rows) for w in worlds]))
        means, chances = means.clip(domain.low, domain.high), paths[source].chances
        mean = (chances * means).sum(axis=0)
        swings[source] = means - mean
        variance = float((chances * swings[source] ** 2).sum())
        roots = {} if source in model.nodes else {source: 1.0}
        for root, share in (upstream[source].shares if source in upstream else roots).items():
            shares[root] = shares.get(root, 0) + share * variance
        gap = (mean - link.mean(centre)) * (at_means > domain.low)
        if source not in model.nodes and np.abs(gap).max() > NEGLIGIBLE * np.abs(forecast).mean():
            gaps[source] = gap
    total = sum(shares.values())
    shares = {root: share / total for root, share in shares.items() if share}
    return Averaged(gaps, forecast - at_means - sum(gaps.values()), shares), swings


def formula_swing(
    formula: Formula, domain: Domain, future: Mapping[str, Floats], swings: Mapping[str, Floats]
) -> Floats:
    """[path, rows]: g(inputs + their swings) - g(inputs), or 0 where either has no value."""

    def value(inputs: Mapping[str, Floats]) -> Floats:
        return np.asarray(evaluate(formula.expression, inputs, np)).clip(domain.low, domain.high)

    with np.errstate(all="ignore"):
        moves = value({name: its + swings.get(name, 0) for name, its in future.items()}) - value(
            future
        )
    return np.where(np.isfinite(moves), moves, 0)


def _source(model: CausalModel, name: str) -> str:
    return node.source if isinstance(node := model.nodes.get(name), DistributedLag) else name


def _with(model: CausalModel, future: Observations, source: str, path: Floats) -> Observations:
    """A level counts at all of its lags, and a number's departure only at the first."""
    values, usual = {**future.values, source: path}, future.values[source]
    for name, node in model.nodes.items():
        if isinstance(node, DistributedLag) and node.source == source and name in values:
            if node.level is None:
                move = node.weights[0] * (path - usual)
            else:
                move = node.weights.sum() * (1.0 * (path == node.level) - (usual == node.level))
            values[name] = values[name] + move
    return Observations(future.panel, values)
