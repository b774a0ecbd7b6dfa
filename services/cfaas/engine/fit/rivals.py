"""Spillover: rivals' levers as inputs of a mechanism, and the elasticities that come of them."""

from dataclasses import replace

import numpy as np

from cfaas.engine.frame import Frame
from cfaas.engine.hidden import hidden
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.knowledge import MOST_RIVALS
from cfaas_compute.arrays import Floats, Ints, evenly
from cfaas_compute.fit.calibration import estimate_of
from cfaas_compute.fit.cross_effects import cross_effects
from cfaas_compute.fit.screening import group_means
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.model import Mechanism, Spillover
from cfaas_compute.scm.terms import Observations

SPARSEST = 0.05
"""The least share of the places and steps at which a rival has a row, on average."""
PROBED_ROWS = 20_000


def rival_names(outcome: str, lever: str) -> tuple[str, str]:
    """Of the rivals' mean, and of what each pair's own effect adds to that."""
    return hidden(lever, f"rivals of {outcome}"), hidden(lever, f"pairs of {outcome}")


def rival_nodes(frame: Frame, data: Observations, outcome: str) -> dict[str, Spillover]:
    """The pairs' own effects are 0 until the common model has been fitted."""
    found: dict[str, Spillover] = {}
    if (declared := frame.spec.variables[outcome].spillover) is None:
        return found
    across, count = declared.across, len(frame.columns[declared.across].levels)
    beside = tuple(name for name in frame.spec.entities if name != across)
    for lever in declared.levers:
        values, member = data.values[lever], data.values[across].astype(int)
        if len(frame.columns[lever].levels) > 2:
            raise InvalidInput(
                say("'{name}' has over two levels, so it cannot spill over.", name=lever)
            )
        least = float(values.min()) / 100
        centres = group_means(np.log(values) if least > 0 else values, member, count)
        weights = (1 - np.eye(count))[None] / max(count - 1, 1)
        node = Spillover(lever, across, beside, weights, centres, least > 0, max(least, 1e-300))
        cells = int(node.places(data.values, data.panel)[0].max()) + 1
        if not 1 < count <= MOST_RIVALS or frame.rows < max(SPARSEST * cells * count, 1.1 * cells):
            detail = say(
                "Spillover needs 2 to {most} values of '{name}', which mostly have rows at the same"
                " times and places.",
                most=MOST_RIVALS,
                name=across,
            )
            raise InvalidInput(detail)
        common, pairs = rival_names(outcome, lever)
        found |= {common: node, pairs: replace(node, weights=0 * weights)}
    return found


def with_pairs(factual: Factual, name: str, pairs: str, rows: Ints) -> tuple[Mechanism, Spillover]:
    """The mechanism with that input's coefficient at 1, and the input's weights."""
    mechanism, node = factual.model.mechanisms[name], factual.model.nodes[pairs]
    assert isinstance(node, Spillover)
    link, mean, values = mechanism.link, factual.mean(name), factual.values
    slope = np.maximum(link.slope(factual.linear_predictors[name]), 1e-6 * link.scale)
    deviation = np.ones(len(mean))
    if factual.model.domains[name].levels:
        deviation = np.sqrt(mean * (1 - mean) + 1e-6)
    elif mechanism.proportional:
        deviation = mean - link.origin + 0.01 * link.scale
    places, residuals = node.places(values, factual.panel), (values[name] - mean) / slope
    if link.curve == "log" and mechanism.proportional and values[name].min() > link.origin:
        residuals = np.log1p(
            residuals
        )  # The same slopes, with far less weight on a few large rows.
    laid = node.laid(values[node.source], *places)
    weights = cross_effects(laid, *places, factual.panel, residuals, slope / deviation, rows)
    single, at = mechanism.draws.single.copy(), 1 + mechanism.inputs.index(pairs)
    single[:, at] = np.arange(len(single)) == 0
    draws = mechanism.draws._replace(single=single)
    return replace(mechanism, draws=draws, response=estimate_of(draws)), replace(
        node, weights=weights
    )


def elasticities(factual: Factual, name: str, names: tuple[str, str]) -> Floats:
    """[member, rival]: the share of change in a member's outcome, for that in a rival's lever.

    It is within one step, and a rival is taken to be at its usual value.
    """
    mechanism, rows = factual.model.mechanisms[name], evenly(factual.rows, PROBED_ROWS)
    common, pairs = (factual.model.nodes[its] for its in names)
    assert isinstance(common, Spillover) and isinstance(pairs, Spillover)
    member, count = factual.values[common.across][rows].astype(int), len(common.centres)
    inputs = np.array([factual.values[source][rows] for source in mechanism.inputs])
    slope = mechanism.link.slope(factual.linear_predictors[name][rows])
    means = np.bincount(member, factual.mean(name)[rows], count) + 1e-300

    def along(source: str, moves: Floats | float) -> Floats:
        moved = inputs + 1e-5 * moves * (np.array(mechanism.inputs) == source)[:, None]
        shifts = mechanism.response.difference(moved, inputs)[0] * slope / 1e-5
        return np.asarray(np.bincount(member, shifts, count) / means)

    cross = sum(
        along(its, 1)[:, None] * node.weights[0]
        for its, node in zip(names, (common, pairs), strict=True)
    )
    own = np.diag(along(common.source, factual.values[common.source][rows]))
    return np.asarray(cross * (1 if common.is_log else common.centres) + own)
