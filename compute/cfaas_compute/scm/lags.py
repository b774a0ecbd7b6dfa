"""Carry a change along time: a distributed lag as a convolution, an autoregression as a scan."""

from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cfaas_compute.device import Dual, differentiable, padded
from cfaas_compute.scm.interventions import Do
from cfaas_compute.scm.model import DistributedLag
from cfaas_compute.scm.resident import Batch, Rows, TimeLayout

TAPS = 512
"""Weights are padded to this many, above the longest lag that a spec may have."""


def distributed_lag(batch: Batch, name: str, node: DistributedLag, source: Dual) -> Dual:
    """z'[t] = z[t] + Σ_k weights[k] · (x'[t - k] - x[t - k])."""
    table = batch.table

    def parameters() -> tuple[Any, ...]:
        taps = np.flatnonzero(node.weights).astype(np.int32)[[0, -1]]
        level = np.float64(np.nan if node.level is None else node.level)
        return padded(node.weights, TAPS), taps, level

    columns = table.columns[node.source], table.columns[name]
    return _convolve(
        (batch.rows, batch.layout, columns, table.keep(("lag", name), parameters)), source
    )


def autoregress(
    batch: Batch, name: str, shift: Dual, with_draws: bool, do: Do | None = None
) -> Dual:
    """d[t] = shift[t] + Σ_k φ[k] · d[t - 1 - k], but for rows on which `do` sets the outcome."""
    table, mechanism = batch.table, batch.table.model.mechanisms[name]
    link = mechanism.link
    point, draws = table.keep(
        ("ar", name), lambda: (mechanism.ar_coefficients, mechanism.ar_draws.T)
    )
    imposed = None
    if do and do.values:
        scale = np.array([link.origin, link.scale, link.curve == "log"])
        imposed = batch.rows, table.columns[name], do.values.value, do.acted, scale
    return _scan((batch.layout, imposed), shift, Dual(point, draws if with_draws else None))


def _lay(layout: TimeLayout, values: Array) -> Array:
    """From [scenario, rows] to [step, scenario, track], with 0 where a step has no row."""
    return jnp.where(layout.rows >= 0, values[:, layout.rows], 0).swapaxes(0, 1)


def _pick(layout: TimeLayout, laid: Array) -> Array:
    return laid.swapaxes(0, 1).reshape(laid.shape[1], -1)[:, layout.cells]


@differentiable()
def _convolve(constants: tuple[Rows, TimeLayout, Any, Any], after: Array) -> Array:
    rows, layout, (source, column), (weights, taps, level) = constants
    before = rows.take(source)
    move = jnp.where(jnp.isnan(level), after - before, 1.0 * (after == level) - (before == level))
    laid = _lay(layout, move)
    extended = jnp.concatenate([jnp.zeros_like(laid), laid])

    def add(lag: Array, total: Array) -> Array:
        start = jnp.maximum(len(laid) - lag, 0)
        return jnp.asarray(
            total + weights[lag] * lax.dynamic_slice_in_dim(extended, start, len(laid))
        )

    carried = lax.fori_loop(taps[0], taps[1] + 1, add, jnp.zeros_like(laid))
    return rows.take(column) + _pick(layout, carried)


@differentiable()
def _scan(constants: tuple[TimeLayout, Any], shift: Array, coefficients: Array) -> Array:
    layout, imposed = constants
    laid, held = _lay(layout, shift), None
    if imposed is not None:
        rows, column, values, acted, scale = imposed
        gap = _ar_scale(values, scale) - _ar_scale(rows.take(column), scale)
        held = _lay(layout, acted[None]) > 0, _lay(layout, gap)

    start = jnp.zeros((len(coefficients), *laid.shape[1:]))
    return _pick(layout, lax.scan(partial(ar_step, coefficients), start, (laid, held))[1])


def ar_step(coefficients: Array, earlier: Array, now: Any) -> tuple[Array, Array]:
    """The latest shifts [lag, scenario, track], and this step's.

    `now` is the response's shift, and None or (where the outcome is set, the shift that gives).
    """
    found = now[0] + (coefficients[:, None, None] * earlier).sum(axis=0)
    found = found if now[1] is None else jnp.where(now[1][0], now[1][1], found)
    return jnp.concatenate([found[None], earlier[:-1]]), found


def _ar_scale(values: Array, scale: Array) -> Array:
    """As `terms.ar_scale`, with the link as (origin, scale, whether it is a log)."""
    share = (values - scale[0]) / scale[1]
    return jnp.where(scale[2], jnp.log(jnp.where(share > 0, share, 0.1)), share)
