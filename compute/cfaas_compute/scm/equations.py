"""The structural equations as kernels: an outcome's new values, keeping each row's own noise."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cfaas_compute.device import Dual, clip, differentiable, kernel, tangents_of, with_slope_of
from cfaas_compute.scm.formula import Expression, evaluate
from cfaas_compute.scm.links import change_in_mean, logistic_secant
from cfaas_compute.scm.model import Formula
from cfaas_compute.scm.resident import Batch, Inputs, Rows

CUSHION = 0.01
"""Noise is a ratio of values raised by this share of their scale, so a mean of 0 can have one."""
NOTICEABLE = 0.02
"""Bounds that take less of a change than this are not worth a warning."""
MIXED = 3
"""Binary causes that are weighed jointly. Each doubles the work, and more enter as chances."""


def outcome_values(batch: Batch, name: str, shift: Dual, with_draws: bool) -> Dual:
    """When its predictor moves by `shift`. With draws, `aux` [scenario] says whether bounds bit."""
    table = batch.table
    columns = table.columns[name], table.means[name], table.predictors[name]
    curve = table.model.mechanisms[name].link.curve
    deviations = shift.tangent if with_draws and curve == "logit" else None
    constants = batch.rows, columns, _parameters(batch, name), deviations
    return _outcome(constants, shift, curve=curve, noise=_noise(batch, name), note=with_draws)


def shifted_values(batch: Batch, name: str, values: Dual, shift: Dual) -> Dual:
    """A learned outcome's `values`, with an additive shift such as an event taken away."""
    constants = batch.rows, batch.table.columns[name], _parameters(batch, name)
    return _shifted(constants, values, shift, noise=_noise(batch, name))


def _noise(batch: Batch, name: str) -> str:
    model = batch.table.model
    if model.domains[name].levels:
        return "binary"
    return "proportional" if model.mechanisms[name].proportional else "additive"


def _parameters(batch: Batch, name: str) -> Any:
    link, domain = batch.table.model.mechanisms[name].link, batch.table.model.domains[name]
    numbers = link.origin, link.scale, link.softness, domain.low, domain.high, domain.rest
    return batch.table.keep(("link", name), lambda: np.array(numbers))


@differentiable("curve", "noise", "note")
def _outcome(constants: Any, shift: Array, *, curve: str, noise: str, note: bool) -> Any:
    """With μ and μ' the means: y + μ' - μ for additive noise, and y · μ'/μ for proportional.

    A binary is 1 where a uniform noise lies under μ. Given y, its chance becomes
    y + (1 - y)(μ' - μ)/(1 - μ) if the mean rises, and y + y(μ' - μ)/μ if it falls.
    """
    rows, columns, (origin, scale, softness, low, high, rest), deviations = constants
    value, mean, predictor = map(rows.take, columns)
    move = change_in_mean(curve, (origin, scale, softness), predictor, mean, shift)
    if deviations is not None:
        slope = logistic_secant(predictor + jax.lax.stop_gradient(shift), deviations, jnp)
        move = with_slope_of(move, scale * slope * shift)
    if noise == "binary":
        return value + jnp.where(move > 0, (1 - value) * move / (1 - mean), value * move / mean)
    if noise == "proportional":
        floor, cushion = low + rest * (value <= low), CUSHION * scale - low
        move = clip(mean + move, floor, jnp.inf) - jnp.maximum(mean, floor)
        move *= (value + cushion) / (mean + cushion)
    after = clip(value + move, jnp.minimum(low, value), jnp.maximum(high, value))
    if not note:
        return after
    taken = jnp.abs(value + move - after).sum(axis=1)
    return after, taken > NOTICEABLE * jnp.abs(move).sum(axis=1)


@differentiable("noise")
def _shifted(constants: Any, after: Array, shift: Array, *, noise: str) -> Array:
    rows, column, (_, scale, _, low, high, _) = constants
    value = rows.take(column)
    if noise == "binary":
        return after + shift  # A change of chance, which holds for the mean and for no one row.
    if noise == "proportional":
        shift *= 1 + (after - value) / (jnp.maximum(value - low, 0) + CUSHION * scale)
    return clip(after + shift, jnp.minimum(low, value), jnp.maximum(high, value))


def formula_values(
    batch: Batch, name: str, formula: Formula, changed: Mapping[str, Dual], with_draws: bool
) -> Dual:
    inputs, duals = batch.inputs(formula.inputs, changed)
    domain = batch.table.model.domains[name]
    constants = inputs, batch.table.columns[name], np.array([domain.low, domain.high])
    if with_draws and (tangents := tangents_of(duals)):
        values = tuple(dual.value for dual in duals)
        return Dual(*_formula_in_draws(constants, values, tangents, tree=formula.expression))
    return _formula(constants, *duals, tree=formula.expression)


def _evaluated(constants: tuple[Inputs, Array, Array], *values: Array, tree: Expression) -> Array:
    inputs, column, (low, high) = constants
    (before, after), recorded = inputs.read(values), inputs.rows.take(column)
    found = clip(evaluate(tree, dict(zip(sorted(tree.names), after, strict=True)), jnp), low, high)
    moved = jnp.stack([old != new for old, new in zip(before, after, strict=True)]).any(axis=0)
    # Where no input moved, rounding must not move the outcome, yet it has a derivative there.
    return with_slope_of(jnp.where(moved & ~jnp.isnan(recorded), found, recorded), found)


_formula = differentiable("tree")(_evaluated)


@kernel("tree")
def _formula_in_draws(constants: Any, values: Any, tangents: Any, *, tree: Expression) -> Any:
    """In each draw itself, for a step such as if() has no slope and is uncertain all the same."""
    drawn = [jnp.concatenate([v[None], v + t]) for v, t in zip(values, tangents, strict=True)]
    found = jax.vmap(lambda *each: _evaluated(constants, *each, tree=tree))(*drawn)
    return found[0], found[1:] - found[0]


def add_weighed(
    batch: Batch,
    name: str,
    total: Dual,
    values: Dual,
    chances: Sequence[tuple[Dual, float]],
    sign: float,
) -> Dual:
    """total + sign · Π P(cause = side) · (values - recorded), for each (chance, side)."""
    spare = [(batch.zero, 0.0)] * (MIXED - len(chances))
    duals, sides = zip(*chances, *spare, strict=True)
    constants = batch.rows, batch.table.columns[name], np.array([sign, *sides])
    return _add_weighed(constants, total, values, *duals)


@differentiable()
def _add_weighed(
    constants: tuple[Rows, Array, Array], total: Array, after: Array, *chances: Array
) -> Array:
    rows, column, (weight, *sides) = constants
    for side, chance in zip(sides, chances, strict=True):
        weight *= jnp.where(side, chance, 1 - chance)
    return jnp.asarray(total + weight * (after - rows.take(column)))


@differentiable()
def where_acted(acted: Array, forced: Array, natural: Array) -> Array:
    return jnp.where(acted, forced, natural)
