"""Carry a change from a row to its rivals: those in the same place and step."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from cfaas_compute.device import Dual, differentiable, kernel, padded
from cfaas_compute.scm.model import Spillover
from cfaas_compute.scm.resident import Batch, Rows


def spilled(batch: Batch, name: str, node: Spillover, source: Dual, with_draws: bool) -> Dual:
    """z'[i] = z[i] + Σ_j weights[i, j] · (f(x'[j]) - f(x[j])). `source` is on the whole table."""
    table = batch.table

    def places() -> tuple[Any, ...]:
        cell, member = node.places(table.factual.values, table.factual.panel)
        rivals = np.full((cell.max() + 1, len(node.centres)), -1, np.int32)
        rivals[cell, member] = np.arange(len(cell))
        return rivals, *(padded(its.astype(np.int32), table.capacity) for its in (cell, member))

    rivals, cell, member = table.keep(("rivals", node.across), places)
    weights = table.keep(("spillover", name), lambda: node.weights.astype(float))
    moves = _laid((rivals, table.columns[node.source], np.array([node.least, node.is_log])), source)
    found = _spilled((batch.rows, cell, member, table.columns[name], weights), moves)
    if not with_draws or len(node.weights) == 1:
        return found
    return Dual(found.value, _in_draws(batch.rows, cell, member, weights, moves.value))


@differentiable()
def _laid(constants: tuple[Array, Array, Array], after: Array) -> Array:
    """[scenario, cell, member]."""
    rivals, before, (least, is_log) = constants
    logs = jnp.log(jnp.maximum(after, least) / jnp.maximum(before, least))
    moves = jnp.where(is_log > 0, logs, after - before)
    return jnp.where(rivals >= 0, moves[:, rivals], 0)


@differentiable()
def _spilled(constants: tuple[Rows, Array, Array, Array, Array], moves: Array) -> Array:
    rows, cell, member, column, weights = constants
    return rows.take(column) + (moves @ weights[0].T)[:, rows.take(cell), rows.take(member)]


@kernel()
def _in_draws(rows: Rows, cell: Array, member: Array, weights: Array, moves: Array) -> Array:
    return jnp.einsum("drj,srj->dsr", weights[1:, rows.take(member)], moves[:, rows.take(cell)])
