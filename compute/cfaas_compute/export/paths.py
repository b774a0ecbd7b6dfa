"""Prediction on paths of the noise, as `simulation.rollout` does it, for one row.

Values are [path or 1, 1]. The first DRAWS paths have the estimated coefficients. The others repeat
their noise, each with one draw of the coefficients.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import jax.numpy as jnp
import numpy as np
from jax import Array

from cfaas_compute.arrays import DRAWS, Floats
from cfaas_compute.export.abduction import Row, any_of, stacked, traceable
from cfaas_compute.scm.counterfactual import Counterfactual
from cfaas_compute.scm.formula import evaluate
from cfaas_compute.scm.model import Formula, Mechanism
from cfaas_compute.scm.noise import Coefficients, Distribution
from cfaas_compute.simulation.draws import Draws

STRETCH = float(np.sqrt(DRAWS))
_STRETCHED = Draws(DRAWS, STRETCH)


class _Namespace:
    """`jax.numpy`, with an `interp` that needs no search."""

    def __getattr__(self, name: str) -> Any:
        return getattr(jnp, name)

    @staticmethod
    def interp(x: Array, xs: Floats, ys: Floats) -> Array:
        """Summed outwards from the middle point, since the ends may be vast."""
        middle, (left, right) = len(xs) // 2, (xs[:-1], xs[1:])
        runs = jnp.clip(x[..., None], left, right) - np.clip(xs[middle], left, right)
        return jnp.asarray(ys[middle] + runs @ (np.diff(ys) / np.diff(xs)))


def simulated(row: Row, changed: Counterfactual, uniform: Array) -> dict[str, tuple[Array, ...]]:
    """For each simulated outcome: its mean [1] before and after, and the delta's deviations
    [2 · draw], in the coefficients and then in the noise. `uniform` is [noisy, path]."""
    arms = _Arm(row, None, uniform), _Arm(row, changed, uniform)
    found: dict[str, tuple[Array, ...]] = {}
    for name in row.portable.simulated:
        before, after = (jnp.broadcast_to(arm.values(name), (2 * DRAWS, 1)) for arm in arms)
        plain, drawn = (after - before).reshape(2, DRAWS)
        noise = (plain - plain.mean()) / np.sqrt(DRAWS - 1)
        deviations = jnp.concatenate([(drawn - plain) / STRETCH, noise])
        found[name] = before[:DRAWS].mean(axis=0), plain.mean()[None], deviations
    return found


def _on_paths(table: Floats) -> Floats:
    """[path, …], from an estimate and its deviations [1 + draw, …]."""
    return np.concatenate([np.repeat(table[:1], DRAWS, axis=0), _STRETCHED.of(table)])


@dataclass(eq=False)
class _Arm:
    row: Row
    changed: Counterfactual | None
    """None for the baseline. It gives what no noise reaches."""
    uniform: Array
    _found: dict[str, Array] = field(default_factory=dict)

    def values(self, name: str) -> Array:
        if name not in self._found:
            self._found[name] = self._value(name)
        return self._found[name]

    def recorded(self, name: str) -> Array:
        return self.row.columns[name][None]

    def _value(self, name: str) -> Array:
        model, changed = self.row.model, self.changed
        if model.mechanisms.keys().isdisjoint(model.lags[name]):
            return changed.values(name).value if changed else self.recorded(name)
        node, domain = model.nodes[name], model.domains[name]
        if isinstance(node, Formula):
            found = evaluate(node.expression, {n: self.values(n) for n in node.inputs}, jnp)
            natural = jnp.clip(found, domain.low, domain.high)
        else:
            natural = self._learned(name, model.mechanisms[name])
        if changed and (do := changed.intervention.forced.get(name)) and do.values:
            return jnp.where(jnp.asarray(do.acted), do.values.value, natural)
        return natural

    def _learned(self, name: str, mechanism: Mechanism) -> Array:
        row, recorded, unseen = self.row, self.recorded(name), self.row.missing[name]
        uniform = self._uniform[row.portable.noisy.index(name)]
        predictor: Any = row.predictors[name][None] + self._shift(mechanism)
        if row.model.domains[name].levels:
            before, after = row.means[name], mechanism.link.mean(predictor, jnp)
            bounded = jnp.where(recorded == 1, uniform * before, before + uniform * (1 - before))
            return (jnp.where(unseen, uniform, bounded) < after) * 1.0
        noise, domain = row.portable.noises[name][0], row.model.domains[name]
        reads, is_capped = noise.features.reads, row.censored.get(name, jnp.zeros(1, bool))
        was = self._given(name, list(map(self.recorded, reads)), row.means[name][None])
        now = self._given(name, list(map(self.values, reads)), mechanism.link.mean(predictor, jnp))
        # A value that was rounded, on the floor or capped has a range of ranks to draw from.
        within: Any = recorded + noise.is_whole * (jnp.where(is_capped, 0, uniform) - 0.5)
        ranks: Any = was.rank(within) + jnp.where(is_capped, jnp.log(uniform), 0)
        if noise.coefficients.floor.shape[1]:
            floored = jnp.log1p(jnp.expm1(was.above) * uniform)
            ranks = jnp.where(recorded <= noise.low, floored, ranks)
        ranks = jnp.where(unseen, jnp.log1p(-uniform), ranks)
        found = jnp.rint(now.quantile(ranks)) if noise.is_whole else now.quantile(ranks)
        found = jnp.clip(
            found, jnp.minimum(domain.low, recorded), jnp.maximum(domain.high, recorded)
        )
        return jnp.where(unseen | is_capped | self._moved(mechanism), found, recorded)

    @cached_property
    def _uniform(self) -> Array:
        """[noisy, path, 1]. Float32 may have rounded one to 0 or 1."""
        return jnp.concatenate([jnp.clip(self.uniform, 1e-9, 1 - 1e-7)] * 2, axis=1)[..., None]

    def _moved(self, mechanism: Mechanism) -> Array:
        return any_of([self.values(name) != self.recorded(name) for name in mechanism.inputs])

    def _shift(self, mechanism: Mechanism) -> Array:
        after = stacked([self.values(name)[:, 0] for name in mechanism.inputs])
        before = stacked([self.row.columns[name] for name in mechanism.inputs])
        found = traceable(mechanism.draws).difference(after, before, jnp)
        shift = (_on_paths(np.eye(1 + DRAWS)).T * found).sum(axis=0)[:, None]
        return jnp.where(self._moved(mechanism), shift, 0)

    def _given(self, name: str, inputs: list[Any], mean: Any) -> Distribution:
        noise, offsets = self.row.portable.noises[name]
        coefficients = Coefficients._make(map(_on_paths, noise.coefficients))
        here = replace(noise, offsets=cast(Any, self.row.look_up(offsets)))
        return here.given(inputs, mean, np.zeros(1, int), coefficients, _Namespace())
