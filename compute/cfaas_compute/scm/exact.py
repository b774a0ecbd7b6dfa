"""How a mechanism's response shifts when its inputs move, by evaluating it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from cfaas_compute.arrays import DRAWS
from cfaas_compute.device import Dual, is_cpu, kernel, running_count, tangents_of
from cfaas_compute.scm.basis import Response
from cfaas_compute.scm.model import CausalModel
from cfaas_compute.scm.resident import Batch, Inputs, Picks


def block_rows() -> int:
    """Few enough for their features to stay in a CPU's cache; enough to fill a GPU."""
    return 256 if is_cpu() else 131_072


@dataclass(frozen=True, eq=False)
class Exact:
    """With draws, a shift's tangent is its deviation in each draw of the coefficients."""

    model: CausalModel
    with_draws: bool = False

    def reads(self, name: str) -> tuple[str, ...]:
        return self.model.nodes[name].inputs

    def shift(self, batch: Batch, name: str, changed: Mapping[str, Dual]) -> Dual:
        mechanism, table, model = self.model.mechanisms[name], batch.table, self.model
        inputs, duals = batch.inputs(mechanism.inputs, changed)
        if not self.with_draws:
            response = table.keep(("response", name), lambda: mechanism.response.padded())
            return shift_response(response, inputs, duals, table.responses[name])
        # Only an input that comes from another mechanism, or from rivals, is itself uncertain.
        learned = tuple(
            at
            for at, source in enumerate(mechanism.inputs)
            if source in model.spillovers
            or not model.mechanisms.keys().isdisjoint(model.lags[source])
        )
        tangents = tangents_of(tuple(duals[at] for at in learned), DRAWS)
        draws, values = (
            table.keep(("draws", name), lambda: mechanism.draws.padded()),
            [d.value for d in duals],
        )
        return Dual(
            *_shift(draws, inputs, values, tangents, None, along=learned, block=block_rows())
        )


def shift_response(
    response: Response, inputs: Inputs, duals: tuple[Dual, ...], recorded: Array
) -> Dual:
    """`recorded` is the response on every row as it was, which spares evaluating it."""
    tangents, values = tangents_of(duals), [dual.value for dual in duals]
    along = tuple(range(len(tangents or ())))
    return Dual(
        *_shift(response, inputs, values, tangents, recorded, along=along, block=block_rows())
    )


@kernel("along", "block")
def _shift(
    response: Response,
    inputs: Inputs,
    values: tuple[Array, ...],
    tangents: tuple[Array, ...] | None,
    recorded: Array | None,
    *,
    along: tuple[int, ...],
    block: int,
) -> tuple[Array, Array | None]:
    """f(x') - f(x) [scenario, rows], and its tangent: Δφ · δθ in each draw, plus ∇f(x') · δx.

    φ are the basis' columns, δθ the further rows of `response`, and δx the `tangents` of the
    inputs `along`. Only the rows on which something moved are evaluated, a block at a time.
    """
    (before, after), (scenarios, rows) = inputs.read(values), values[0].shape
    moved = jnp.zeros((scenarios, rows), bool)
    for old, new in zip(before, after, strict=True):
        moved |= old != new
    for tangent in tangents or ():
        moved |= (tangent != 0).any(axis=0)
    was = None if recorded is None else inputs.rows.take(recorded)

    def evaluate(at: Any, row: Any) -> Array:
        """[1 + direction, places], at the places `at` of the flattened arrays."""
        old = jnp.stack([column[row] for column in before])
        new = jnp.stack([column.ravel()[at] for column in after])
        if was is None:
            found = response.difference(new, old, jnp)
        else:
            found = response(new, jnp).T - was[row]
        found = jnp.where((new != old).any(axis=0), found, 0)
        if not tangents:
            return found
        slopes = jax.grad(lambda x: response(x, jnp)[:, 0].sum())(new)
        pairs = zip(along, tangents, strict=True)
        carried = sum(slopes[j] * its.reshape(len(its), -1)[:, at] for j, its in pairs)
        return jnp.concatenate([found[:1], carried + (found[1:] if len(found) > 1 else 0)])

    size = scenarios * rows
    if isinstance(inputs.rows, Picks) or size <= block:
        found = evaluate(slice(None), slice(None) if scenarios == 1 else jnp.arange(size) % rows)
    else:
        count = running_count(moved.ravel())
        places = jnp.full(size + block, size, jnp.int32)
        places = places.at[jnp.where(moved.ravel(), count - 1, len(places))].set(
            jnp.arange(size, dtype=jnp.int32), mode="drop"
        )

        def fill(number: Array, found: Array) -> Array:
            at = lax.dynamic_slice_in_dim(places, number * block, block)
            return found.at[:, at].set(evaluate(at, at % rows), mode="drop")

        width = 1 + len(tangents[0]) if tangents else len(response.single)
        found = lax.fori_loop(0, -(-count[-1] // block), fill, jnp.zeros((width, size)))
    found = found.reshape(-1, scenarios, rows)
    return found[0], found[1:] if len(found) > 1 else None
