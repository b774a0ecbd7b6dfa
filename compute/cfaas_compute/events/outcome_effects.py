"""Events on a model's rows: the history to measure them in, and what they add to an outcome."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from jax import Array

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.device import zeros
from cfaas_compute.events import DRAWS, Effects, EventEffect, EventSpec, Shape
from cfaas_compute.events.estimate.pooling import PRIOR_VARIATION, between_event_draws
from cfaas_compute.events.sizes import Cells
from cfaas_compute.events.specs import root_mean_square
from cfaas_compute.scm.counterfactual import predict
from cfaas_compute.scm.exact import Exact
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.interventions import Intervention, seeded
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.resident import Batch, DeviceTable
from cfaas_compute.timeseries.forecast import expected_mean
from cfaas_compute.timeseries.gaps import interpolate

FAINT = 0.1
"""A step on which so small a share of the usual is expected, as at night, shows no event."""
LARGEST_MULTIPLIER = 20
"""An autoregression near a unit root would multiply a lasting effect without bound."""
ACCRUED_CELLS = 100_000
"""Running sums may take this many numbers, or as many as the table has cells."""


@dataclass(frozen=True, eq=False)
class EffectScale:
    """Effects are sized for a series' usual inputs, before the outcome's own lags carry them on."""

    series: Ints  # [unit]: units share a series where there are too many to follow
    usual: Floats  # [series]
    floor: float | None
    """Effects grow with what is expected above this. None where they simply add."""
    ar_coefficients: Floats
    known: Flags  # [past rows]

    def gain(self, unit: Ints, expected: Floats) -> Floats:
        """What an effect of 1 adds to each row."""
        if self.floor is None:
            return np.ones(len(unit))
        usual = self.usual[self.series[unit]]
        return np.asarray((expected - self.floor) / (usual - self.floor + 1e-300))

    def ar_filter(self, panel: Panel, rows: Ints, effects: Floats) -> Floats:
        if not len(self.ar_coefficients):
            return effects
        return panel.tracks(rows, int(panel.step[-1]) + 1).ar_filter(self.ar_coefficients, effects)


def effect_scale(
    factual: Factual, name: str, known: Flags, series: Ints, expected: Floats
) -> EffectScale:
    mechanism, count = factual.model.mechanisms[name], int(series.max()) + 1
    column = series[factual.panel.unit]
    rows = np.bincount(column, known, count)
    usual = np.bincount(column, expected * known, count) / np.maximum(rows, 1)
    grows = mechanism.link.curve == "log" or mechanism.proportional
    usual, floor = np.where(rows > 0, usual, expected.mean()), mechanism.link.origin
    return EffectScale(series, usual, floor if grows else None, mechanism.ar_coefficients, known)


def without_own_lags(residuals: Floats, ar_coefficients: Floats) -> Floats:
    """[steps, series]: e[t] - Σ_k ar_coefficients[k] · e[t - 1 - k], with gaps bridged."""
    if not (lags := len(ar_coefficients)):
        return residuals
    earlier = np.pad(interpolate(residuals), ((lags, 0), (0, 0)), "edge")
    carried = (kept * earlier[lags - lag : -lag] for lag, kept in enumerate(ar_coefficients, 1))
    return np.asarray(residuals - sum(carried))


def read_history(
    factual: Factual, name: str, known: Flags, series: Ints
) -> tuple[EffectScale, Floats, Cells]:
    """An outcome [steps, series] as it would have been with each series' usual inputs."""
    panel, count = factual.panel, int(series.max()) + 1
    expected = expected_mean(factual, name, known, panel, factual.responses[name])
    scale, column = effect_scale(factual, name, known, series, expected), series[panel.unit]
    steps = int(panel.step[-1]) + 1
    cell = panel.step.astype(np.int64) * count + column
    values = factual.values[name]
    left, gain, recorded, seen = (
        np.bincount(cell, part * known, steps * count).reshape(steps, count).astype(float)
        for part in (values - expected, scale.gain(panel.unit, expected), values, 1.0)
    )
    left /= np.where(gain > FAINT * seen, gain, np.nan)
    left = without_own_lags(left, scale.ar_coefficients)
    seen[seen == 0] = np.nan
    return scale, left + scale.usual, Cells(gain / seen, recorded / seen)


@dataclass(frozen=True, eq=False)
class EventEffects:
    """What events did to one learned outcome. `expected` is always given for every row."""

    scale: EffectScale
    effects: dict[int, EventEffect]
    """By the event's position among all of a model's events."""

    def total(self, stop: int, weights: Floats) -> Floats:
        """[stop, series], with `weights` by position."""
        counted = [at for at in np.flatnonzero(weights).tolist() if at in self.effects]
        effects = Effects(tuple(self.effects[at] for at in counted), len(self.scale.usual))
        return effects.total(stop, weights=weights[counted])

    def added(self, weights: Floats, panel: Panel, expected: Floats) -> Floats:
        """On every row, in the outcome's unit, counted from the level that history ends on.

        So taking them out restates the steps before a lasting shift, and leaves recent ones alone.
        """
        scale, total = self.scale, self.total(int(panel.step[-1]) + 1, weights)
        for at, effect in self.effects.items():
            shape, last = effect.shape, panel.step[len(scale.known) - 1]
            if shape.kind == "shift" and shape.end is None and shape.start <= last:
                total[:, effect.series] -= weights[at] * effect.sizes
        effects = total[panel.step, scale.series[panel.unit]]
        filtered = scale.ar_filter(panel, np.arange(len(effects)), effects)
        return filtered * scale.gain(panel.unit, expected)

    def tabled(self, panel: Panel, rows: Ints, weights: Floats) -> Floats:
        """The `weights` of the ascending `rows`, summed [step from their first, series]."""
        step, count = panel.step[rows], len(self.scale.usual)
        first, stop = int(step[0]), int(step[-1]) + 1
        cell = (step - first).astype(np.int64) * count + self.scale.series[panel.unit[rows]]
        return np.bincount(cell, weights, (stop - first) * count).reshape(-1, count).astype(float)

    def sums(self, positions: list[int], first: int, table: Floats) -> Floats:
        """Each event's effect, summed under a `table` of weights that starts at step `first`."""
        return np.array([self._by_step(at, first, table).sum() for at in positions])

    def accrued(self, count: int, table: Floats) -> "Accrued":
        """Under a `table` of every step. The longest events are left out, to bound its size."""
        starts, lengths = np.zeros(count, int), np.zeros(count, int)
        for at, effect in self.effects.items():
            life = effect.shape.within(0, len(table))
            starts[at], lengths[at] = life.start, len(life)
        order = np.argsort(lengths, kind="stable")
        long = np.zeros(count, bool)
        long[order] = lengths[order].cumsum() > max(table.size, ACCRUED_CELLS)
        lengths[long] = 0
        parts = [
            np.r_[0.0, self._by_step(at, 0, table).cumsum()] if length else np.zeros(1)
            for at, length in enumerate(lengths.tolist())
        ]
        offsets = np.cumsum(lengths + 1) - lengths - 1
        return Accrued(self, table, starts, lengths, long, offsets, np.concatenate(parts))

    def _by_step(self, position: int, first: int, table: Floats) -> Floats:
        effect = self.effects.get(position)
        if not (effect and (life := effect.shape.within(first, first + len(table)))):
            return np.zeros(0)
        return effect.by_step(life, table[life.start - first : life.stop - first, effect.series])


@dataclass(frozen=True, eq=False)
class Accrued:
    """Each event's running sum over its life, so that a window is the difference of two entries."""

    events: EventEffects
    table: Floats
    starts: Ints
    lengths: Ints
    left_out: Flags
    offsets: Ints
    running: Floats

    def between(self, positions: Ints, first: int, stop: int) -> Floats:
        ages = np.maximum([[first], [stop]] - self.starts[positions], 0)
        places = self.offsets[positions] + np.minimum(ages, self.lengths[positions])
        before, sums = self.running[places]
        if (left_out := self.left_out[positions]).any():
            rest = positions[left_out].tolist()
            sums[left_out] = self.events.sums(rest, first, self.table[first:stop])
        return np.asarray(sums - before)


def sensitivities(
    table: DeviceTable, source: str, scale: EffectScale, expected: Floats, names: list[str]
) -> dict[str, Floats]:
    """How far each row of the `names` below `source` moves for a lasting effect of 1 on it."""
    multiplier = 1 / max(1 - scale.ar_coefficients.sum(), 1 / LARGEST_MULTIPLIER)
    gain, model = scale.gain(table.factual.panel.unit, expected) * multiplier, table.model
    resident_gain = table.put(gain)

    def derivative(name: str, batch: Batch) -> Array:
        shift = {source: seeded(batch, batch.zero, batch.column(resident_gain))}
        found = predict(batch, Intervention(additive_shifts=shift), Exact(model)).values(name)
        return zeros((1, 1, batch.size)) if found.tangent is None else found.tangent

    found = {source: gain}
    for name in names:
        if name != source and source in model.lags[name]:
            lagged = model.lags[name][source] > 0
            found[name] = np.nan_to_num(
                table.on_every_row(partial(derivative, name), lagged=lagged)[0, 0]
            )
    return found


def borrowed(
    claim: EventSpec, scale: EffectScale, episodes: list[EventEffect], theirs: EffectScale
) -> EventEffect:
    """The effect of another context's `episodes`, as the same share of each series' usual level."""
    like = max(episodes, key=lambda effect: effect.shape.start).shape
    episodes = [effect for effect in episodes if effect.shape.kind == like.kind]
    levels = np.array([np.abs(theirs.usual[one.series]).mean() + 1e-300 for one in episodes])
    shares = np.array([one.size for one in episodes]) / levels
    noise = root_mean_square(np.array([one.errors.mean(axis=1) for one in episodes]).T / levels)
    spread = np.sqrt(shares.var() + noise @ noise / len(noise) ** 2)
    spread = np.hypot(spread, PRIOR_VARIATION * shares.mean())
    end = claim.end
    if end is None and claim.kind is None and like.end is not None:
        end = claim.start + like.end - like.start
    series = np.flatnonzero(claim.touched)
    usual = np.abs(scale.usual[series])
    errors = between_event_draws(spread * usual, np.random.default_rng(0))
    shape = Shape(like.kind, claim.start, end, like.half_life)
    return EventEffect(shape, "type", series, shares.mean() * usual, errors, DRAWS - 1)
