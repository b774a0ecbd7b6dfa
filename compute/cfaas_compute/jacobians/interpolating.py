"""A series' coefficients on some rows, from exact shifts at the Chebyshev nodes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import jax.numpy as jnp
import numpy as np
from jax import Array

from cfaas_compute.device import Dual, kernel
from cfaas_compute.jacobians.chebyshev import Axis
from cfaas_compute.jacobians.row_series import trace_drivers
from cfaas_compute.scm.counterfactual import Shifter, predict
from cfaas_compute.scm.interventions import Do, Intervention, seeded
from cfaas_compute.scm.resident import Batch, Rows

NEAREST = 1e-4
"""A node is kept this share of the range from a row's own value, where a quotient is 0 / 0."""


@dataclass(frozen=True, eq=False)
class Interpolator:
    """Shifts one mechanism's response, with its other drivers held as recorded."""

    batch: Batch
    name: str
    shifter: Shifter

    def shift(self, settings: Mapping[str, Dual]) -> Dual:
        held = dict.fromkeys(trace_drivers(self.batch.table.model, self.name)[0], Do(None))
        forced = held | {driver: Do(values) for driver, values in settings.items()}
        return predict(self.batch, Intervention(forced), self.shifter).shift(self.name)

    def coefficients(self, axes: dict[str, Axis]) -> Array:
        """[at least the terms, rows], laid out as a `SeriesTerm`'s."""
        matrix = reduce(np.kron, [axis.interpolation for axis in axes.values()])
        first = next(iter(axes.items()))
        at_nodes = self._pair(axes) if len(axes) == 2 else self._single(*first)
        # J passes through as it is. Padding lets series of many lengths share a kernel.
        size = max(1 << (len(at_nodes) - 1).bit_length(), 16)
        whole, given = np.eye(size), slice(len(at_nodes) - len(matrix), len(at_nodes))
        whole[given, given] = matrix
        found: Array = _combine(whole, at_nodes + [self.batch.zero.value] * (size - len(at_nodes)))
        return found

    def _single(self, driver: str, axis: Axis) -> list[Array]:
        """J, and r = (shift - J · d) / d² at each node. A discrete driver has only its shifts."""
        moves = self._moves(driver, axis)
        if axis.discrete:
            return [shift for _, _, shift in moves]
        slopes = self.shift({driver: seeded(self.batch, self.batch.recorded(driver))}).tangent
        jacobian = self.batch.zero.value if slopes is None else _first(slopes)
        return [jacobian, *(_curvature(shift, jacobian, far) for _, far, shift in moves)]

    def _pair(self, axes: dict[str, Axis]) -> list[Array]:
        """q = (joint shift - the two alone) / (d₁ · d₂), at each pair of nodes."""
        (one, firsts), (other, seconds) = ((n, self._moves(n, axis)) for n, axis in axes.items())
        return [
            _interaction(self.shift({one: a, other: b}).value, alone_a, alone_b, far_a, far_b)
            for a, far_a, alone_a in firsts
            for b, far_b, alone_b in seconds
        ]

    def _moves(self, driver: str, axis: Axis) -> list[tuple[Dual, Array, Array]]:
        """For each node: the driver's values, how far they moved, and the shift."""
        column, moves = self.batch.table.columns[driver], []
        nearest = 0 if axis.discrete else NEAREST * (axis.high - axis.low)
        for node in axis.nodes:
            values, far = _toward(self.batch.rows, column, np.array([node, nearest]))
            moves.append((Dual(values), far, self.shift({driver: Dual(values)}).value))
        return moves


@kernel()
def _toward(rows: Rows, column: Array, settings: Array) -> tuple[Array, Array]:
    before, (node, nearest) = rows.take(column)[None], settings
    after = jnp.where(jnp.abs(node - before) < nearest, before + nearest, node)
    return after, jnp.where(nearest > 0, after - before, 1.0)


@kernel()
def _first(tangent: Array) -> Array:
    return tangent[0]


@kernel()
def _curvature(shift: Array, jacobian: Array, far: Array) -> Array:
    return (shift - jacobian * far) / far**2


@kernel()
def _interaction(both: Array, one: Array, other: Array, far: Array, other_far: Array) -> Array:
    return (both - one - other) / (far * other_far)


@kernel()
def _combine(matrix: Array, at_nodes: list[Array]) -> Array:
    values = jnp.nan_to_num(jnp.concatenate(at_nodes), posinf=0, neginf=0)
    return (matrix @ values).astype(jnp.float32)
