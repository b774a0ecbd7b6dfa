"""Each row's Jacobian, with a series for the curvature that a tangent misses.

When a driver moves by d = x' - x, a mechanism's response shifts by d · (J + d · r(x')). J is the
row's derivative, and r a Chebyshev series. Two drivers that interact add d₁ · d₂ · q(x₁', x₂').
Both run end to end through mediators that act within a step, so no mechanism is evaluated.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from cfaas_compute.arrays import Floats
from cfaas_compute.device import Dual, differentiable
from cfaas_compute.jacobians.chebyshev import Axis
from cfaas_compute.scm.model import CausalModel, Formula, Mechanism
from cfaas_compute.scm.resident import Batch


@dataclass(frozen=True, eq=False)
class SeriesTerm:
    """The part of a shift that is due to one driver, or to two together."""

    axes: dict[str, Axis]
    coefficients: Floats
    """[term, padded rows], in float32. For a lone number J comes first; a pair's are row-major."""


@dataclass(frozen=True, eq=False)
class Expansion:
    """One mechanism's series."""

    terms: tuple[SeriesTerm, ...]
    drivers: tuple[str, ...]
    """Every name through which a change can arrive, with a series or without."""
    mediators: tuple[str, ...]
    """The names that the series run through."""

    @property
    def expanded(self) -> set[str]:
        return {driver for term in self.terms for driver in term.axes}


@dataclass(frozen=True, eq=False)
class RowSeries:
    """Shifts from the stored series."""

    model: CausalModel
    expansions: dict[str, Expansion]
    with_draws = False

    def covers(self, outcome: str, changed: set[str]) -> bool:
        """Whether every way from the `changed` names to `outcome` has a series."""
        node, lags = self.model.nodes.get(outcome), self.model.lags
        if node is None or changed.isdisjoint(lags[outcome]):
            return True
        reads = node.inputs
        if isinstance(node, Mechanism):
            expansion = self.expansions[outcome]
            reads = tuple(name for name in expansion.drivers if not changed.isdisjoint(lags[name]))
            if not changed.isdisjoint(expansion.mediators) or set(reads) - expansion.expanded:
                return False
        return all(self.covers(name, changed) for name in reads)

    def reads(self, name: str) -> tuple[str, ...]:
        return self.expansions[name].drivers

    def shift(self, batch: Batch, name: str, changed: Mapping[str, Dual]) -> Dual:
        terms = [term for term in self.expansions[name].terms if changed.keys() >= term.axes.keys()]
        # Terms with no tangent go first, so that they need no kernel that carries one.
        terms.sort(key=lambda term: any(changed[one].tangent is not None for one in term.axes))
        total = batch.zero
        for term in terms:
            total = add_term(batch, term, total, [changed[driver] for driver in term.axes])
        return total


def add_term(batch: Batch, term: SeriesTerm, total: Dual, drivers: list[Dual]) -> Dual:
    def parameters() -> tuple[Floats, Floats]:
        warps = [(axis.centre, axis.knee, *axis.span) for axis in term.axes.values()]
        return np.array(warps, float), term.coefficients

    columns = tuple(batch.table.columns[driver] for driver in term.axes)
    form = tuple((axis.terms, axis.discrete) for axis in term.axes.values())
    constants = batch.rows, columns, *batch.table.keep(term, parameters)
    return _add_term(constants, total, *drivers, form=form)


@differentiable("form")
def _add_term(constants: Any, total: Array, *after: Array, form: Any) -> Any:
    """In float32, whose rounding is a thousandth of the series' own error."""
    rows, columns, warps, coefficients = constants
    stored = [rows.take(coefficients[term]) for term in range(len(coefficients))]
    moves = [
        (new - rows.take(old)).astype(jnp.float32) for new, old in zip(after, columns, strict=True)
    ]
    bases = [_basis(new, warp, *its) for new, warp, its in zip(after, warps, form, strict=True)]
    factors = [1.0 * (move != 0) if its[1] else move for move, its in zip(moves, form, strict=True)]
    if len(form) == 2:
        width = len(bases[1])
        inner = [_dot(stored[at : at + width], bases[1]) for at in range(0, len(stored), width)]
        return total + factors[0] * factors[1] * _dot(inner, bases[0])
    if form[0][1]:
        return total + factors[0] * _dot(stored, bases[0])
    return total + moves[0] * (stored[0] + moves[0] * _dot(stored[1:], bases[0]))


def _basis(values: Array, warp: Array, terms: int, discrete: bool) -> list[Array]:
    """As `Axis.at`, by the recurrence T[k + 1] = 2z · T[k] - T[k - 1]."""
    if discrete:
        return [(jnp.rint(values) == level).astype(jnp.float32) for level in range(terms)]
    offset = ((values - warp[0]) / warp[1]).astype(jnp.float32)
    # asinh, written out: XLA's own takes three times as long.
    sign = jnp.where(offset < 0, -1, 1).astype(jnp.float32)
    warped = sign * jnp.log(sign * offset + jnp.sqrt(1 + offset * offset))
    middle, half = warp[2:].astype(jnp.float32)
    z = jnp.clip((warped - middle) / half, -1, 1)
    basis = [jnp.ones_like(z), z]
    while len(basis) < terms:
        basis.append(2 * z * basis[-1] - basis[-2])
    return basis[:terms]


def _dot(coefficients: list[Array], basis: list[Array]) -> Any:
    return sum(one * other for one, other in zip(coefficients, basis, strict=True))


def trace_drivers(model: CausalModel, name: str) -> tuple[list[str], list[str]]:
    """What a mechanism's response depends on within a step, and the mediators on the way."""
    drivers, mediators, waiting = set(), set(), list(model.nodes[name].inputs)
    while waiting:
        source = waiting.pop()
        if not _is_static_mediator(model, source):
            drivers.add(source)
        elif source not in mediators:
            mediators.add(source)
            waiting += model.nodes[source].inputs
    return sorted(drivers), sorted(mediators)


def _is_static_mediator(model: CausalModel, name: str) -> bool:
    node = model.nodes.get(name)
    if not isinstance(node, Mechanism | Formula) or node.max_lag:
        return False
    return not any(model.is_learned_binary(source) for source in (name, *node.inputs))
