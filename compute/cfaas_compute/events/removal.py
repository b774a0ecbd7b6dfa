"""Events taken out of an outcome's rows, as an additive shift that is worked out on the device."""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from cfaas_compute.arrays import DRAWS, Floats
from cfaas_compute.device import Dual, capacity_for, differentiable, kernel, padded, put, zeros
from cfaas_compute.events.outcome_effects import EventEffects
from cfaas_compute.scm.lags import autoregress
from cfaas_compute.scm.resident import STEP, Batch, DeviceTable, Rows
from cfaas_compute.scm.selection import Selection, any_of

SMALLEST_STORE = 2**16
"""Most contexts' effects fit in this many numbers, and so share their kernels."""


class ResidentEvents:
    """One outcome's events on the device. `expected` is its mechanism's mean on every row."""

    def __init__(
        self, table: DeviceTable, name: str, events: EventEffects, expected: Floats
    ) -> None:
        self.table, self.name, self.events = table, name, events
        unit, self._offsets, size = table.factual.panel.unit, {}, 0
        parts: list[Floats] = []
        self.series = table.put(events.scale.series[unit])
        self.gain = table.put(events.scale.gain(unit, expected))
        for position, its in events.effects.items():
            arrays = its.sizes, its.errors, its.residual_gaps, its.paths, its.loadings
            self._offsets[position] = size + np.cumsum([0, *(array.size for array in arrays)])
            parts += [array.ravel() for array in arrays]
            size = self._offsets[position][-1]
        capacity = max(1 << int(size).bit_length(), SMALLEST_STORE)
        self.store = put(padded(np.concatenate([np.zeros(0), *parts]), capacity))

    def describe(self, position: int) -> tuple[Any, ...]:
        """An effect's shape, the place of each series among those it touches, and its offsets."""
        effect = self.events.effects[position]
        shape, places = (
            effect.shape,
            np.full(capacity_for(len(self.events.scale.usual)), -1, np.int32),
        )
        places[effect.series] = np.arange(len(effect.series))
        last = np.inf if shape.last is None else shape.last
        decay = np.log(2) / shape.half_life if shape.kind == "decay" else 0
        sizes = len(effect.series), len(effect.residual_gaps), effect.paths.shape[1]
        layout = np.array([*self._offsets[position][:5], *sizes], np.int32)
        return np.array([shape.start, last, decay, shape.kind == "ramp"], float), places, layout


@dataclass(frozen=True, eq=False)
class EventShift:
    """The `removed` events' effects are subtracted, and the forecast rows move by `future`."""

    resident: ResidentEvents
    removed: tuple[int, ...] = ()
    future: Array | None = None

    def on(self, batch: Batch, with_draws: bool) -> Dual:
        resident, total = self.resident, batch.zero
        for position in self.removed:
            draws = total.tangent
            if with_draws and draws is None:
                draws = zeros((DRAWS, *total.value.shape))
            total = Dual(
                *_add_effect(*self._effect(batch, position), resident.store, total.value, draws)
            )
        # A question that the outcome does not bear on has a batch with no time in it.
        if self.removed and batch.layout and batch.table.model.mechanisms[resident.name].max_lag:
            total = autoregress(batch, resident.name, total, with_draws=False)
        future = zeros((batch.table.future_size,)) if self.future is None else self.future
        return _shift((batch.rows, resident.gain, future, np.int32(batch.table.history)), total)

    def touched(self, batch: Batch) -> Array:
        masks = [_lives(*self._effect(batch, position)) for position in self.removed]
        if self.future is not None:
            masks.append(Selection(slice(batch.table.history, batch.table.factual.rows)).on(batch))
        return any_of(masks)

    def _effect(self, batch: Batch, position: int) -> tuple[Any, ...]:
        columns = batch.table.columns[STEP], self.resident.series
        return batch.rows, columns, self.resident.describe(position)


def _locate(rows: Rows, columns: Any, effect: Any) -> tuple[Array, Array, Array]:
    """Each row's steps since the event's start, its series' place, and whether it is affected."""
    (step, series), (shape, places, _) = map(rows.take, columns), effect
    place = places[series.astype(jnp.int32)]
    return step - shape[0], place, (step >= shape[0]) & (step <= shape[1]) & (place >= 0)


@kernel()
def _lives(rows: Rows, columns: Any, effect: Any) -> Array:
    return _locate(rows, columns, effect)[2]


@kernel()
def _add_effect(
    rows: Rows, columns: Any, effect: Any, store: Array, total: Array, draws: Array | None
) -> tuple[Array, Array | None]:
    """As `EventEffect.at` and `EventEffect.deviations`, which define it."""
    (age, place, live), (shape, _, layout) = _locate(rows, columns, effect), effect
    sizes, errors, gaps, paths, loadings, touched, gapped, followed = layout
    profile, steps = jnp.exp(-shape[2] * age) * (1 + shape[3] * age), age.astype(jnp.int32)
    gap = store[gaps + jnp.minimum(steps, gapped - 1) * touched + place]
    total += jnp.where(live, store[sizes + place] * profile + jnp.where(gapped > 0, gap, 0), 0)
    if draws is None:
        return total, None
    draw = jnp.arange(DRAWS, dtype=jnp.int32)[:, None]
    along = store[paths + draw * followed + steps] * store[loadings + draw * touched + place]
    drawn = jnp.where(steps < followed, along, store[errors + draw * touched + place] * profile)
    # An effect's error is its draws' root mean square; a mechanism's is their root sum.
    return total, draws + jnp.where(live, drawn, 0)[:, None] / DRAWS**0.5


@differentiable()
def _shift(constants: tuple[Rows, Array, Array, Array], effects: Array) -> Array:
    rows, gain, future, history = constants
    ahead = rows.index - history
    return jnp.where(ahead >= 0, future[ahead], 0) - rows.take(gain) * effects
