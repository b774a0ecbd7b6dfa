"""Prediction on one row, by the kernels that answer a question. Lags read and write the state."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cfaas_compute.arrays import DRAWS
from cfaas_compute.device import Dual, differentiable
from cfaas_compute.export.abduction import Row, level_of, traceable, weighed
from cfaas_compute.fit.calibration import estimate_of
from cfaas_compute.scm import equations
from cfaas_compute.scm.counterfactual import Counterfactual
from cfaas_compute.scm.interventions import Intervention
from cfaas_compute.scm.lags import ar_step
from cfaas_compute.scm.model import DistributedLag
from cfaas_compute.scm.resident import Batch, DeviceTable, Span
from cfaas_compute.scm.terms import ar_scale


def predict_row(row: Row, intervention: Intervention) -> Counterfactual:
    return _OnRow(_batch(row), intervention, _Shifter(row), bool)


def _batch(row: Row) -> Batch:
    return Batch(cast(DeviceTable, row), Span(0, 1), 1)


@dataclass(frozen=True, eq=False)
class _Shifter:
    """As `Exact` with draws. It takes slopes in forward mode, which needs no scatter."""

    row: Row
    with_draws = True

    def reads(self, name: str) -> tuple[str, ...]:
        return self.row.model.nodes[name].inputs

    def shift(self, batch: Batch, name: str, changed: Mapping[str, Dual]) -> Dual:
        sources, columns = self.reads(name), self.row.columns
        draws = traceable(self.row.model.mechanisms[name].draws)
        old = jnp.stack([columns[source] for source in sources])
        new = jnp.stack([changed[n].value[0] if n in changed else columns[n] for n in sources])
        found = draws.difference(new, old, jnp)
        tangents = {n: its.tangent for n, its in changed.items() if its.tangent is not None}
        deviations = found[1:]
        if tangents:
            directions = np.eye(len(sources))[[sources.index(n) for n in tangents], :, None]
            slopes = jax.vmap(
                lambda along: jax.jvp(lambda x: estimate_of(draws)(x, jnp), (new,), (along,))[1]
            )(directions)
            deviations += (slopes * jnp.stack([its[:, 0] for its in tangents.values()])).sum(0)
        return Dual(found[:1], deviations[:, None])


class _OnRow(Counterfactual):
    @property
    def row(self) -> Row:
        return cast(Row, self.batch.table)

    def _carried(self, name: str, node: DistributedLag, source: Dual) -> Dual:
        row = self.row
        move = level_of(node, source.value) - level_of(node, row.columns[node.source])
        value = row.columns[name] + weighed(node, row.history("moves", node, move))
        if source.tangent is None or node.level is not None:
            return Dual(value)
        return Dual(value, weighed(node, row.history("deviations", node, source.tangent)))

    def _autoregressed(self, name: str, shift: Dual) -> Dual:
        row, mechanism = self.row, self.row.model.mechanisms[name]
        coefficients, held = (
            Dual(jnp.asarray(mechanism.ar_coefficients), jnp.asarray(mechanism.ar_draws.T)),
            None,
        )
        if (do := self.intervention.forced.get(name)) and do.values:
            ends: Any = do.values.value, row.columns[name]
            after, before = (ar_scale(mechanism.link, its, jnp) for its in ends)
            held = do.acted, after - before
        earlier, keep = row.state.part(1 + DRAWS, len(coefficients.value), 1, 1)
        found = _stepped((row.absent, held), shift, coefficients, Dual(earlier[0], earlier[1:]))
        assert found.tangent is not None
        keep(jnp.concatenate([found.value[None], found.tangent]))
        return Dual(found.value[0], found.tangent[:, 0])

    def _outcome(self, name: str, shift: Dual) -> Dual:
        row, link = self.row, self.row.model.mechanisms[name].link
        if not row.model.domains[name].levels or link.curve != "logit":
            return super()._outcome(name, shift)
        # In float32, a chance near 1 has few digits left. Its complement then takes its place.
        is_likely, mirror = row.predictors[name] > 0, copy(row)
        sign, predictor = jnp.where(is_likely, -1.0, 1.0), -jnp.abs(row.predictors[name])
        mirror.columns = {name: is_likely + sign * row.columns[name]}
        mirror.predictors = {name: predictor}
        mirror.means = {name: jnp.asarray(link.mean(cast(Any, predictor), jnp))}
        mirrored = Dual(sign * shift.value, None if shift.tangent is None else sign * shift.tangent)
        found = equations.outcome_values(_batch(mirror), name, mirrored, self.shifter.with_draws)
        value = row.columns[name] + sign * (found.value - mirror.columns[name])
        return Dual(value, None if found.tangent is None else sign * found.tangent)


@differentiable()
def _stepped(constants: Any, shift: Array, coefficients: Array, earlier: Array) -> Array:
    absent, held = constants
    return ar_step(coefficients, earlier, (jnp.where(absent, 0, shift), held))[0]
