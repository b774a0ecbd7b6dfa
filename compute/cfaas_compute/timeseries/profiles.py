"""Seasonal profiles by classical decomposition, for histories that all end at their origin.

Step 0 is the first one forecast, so a history's steps are negative. A period may be fractional:
the same step k years back is round(k · period) steps away.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from cfaas_compute.arrays import Flags, Floats, Ints

FEW_CYCLES = 1.5
"""A half-life, in cycles, for a profile that follows changes of habit."""
MANY_CYCLES = 6.0
"""And one for a profile that averages noise away."""
SMOOTHED_FROM = 40
"""A cycle of this many steps has neighbours that are alike enough to share their evidence."""


class Layer(NamedTuple):
    """One cycle's profile. With a `half_life` of 0 it is the last cycle as it was."""

    period: float
    half_life: float
    width: int = 1
    """How many neighbouring phases are averaged."""


class Profile(NamedTuple):
    layers: tuple[Layer, ...] = ()
    multiplies: bool = False


def candidate_profiles(periods: tuple[float, ...]) -> list[Profile]:
    """For ascending periods. The last may be a year, which lies over the cycle before it."""
    found = [Profile()]
    for at, period in enumerate(periods):
        inner = periods[at - 1] if at and period > 30 * periods[at - 1] else None
        under = (Layer(inner, 4 * MANY_CYCLES),) if inner else ()
        width = round(inner or 1) if inner and inner > 7 else 1
        found += [
            Profile((*under, Layer(period, MANY_CYCLES, width)), True),
            Profile((*under, Layer(period, 4 * MANY_CYCLES, width)), False),
        ]
        if not inner:
            found += [Profile((Layer(period, FEW_CYCLES),), True), Profile((Layer(period, 0),))]
        if period >= SMOOTHED_FROM and (inner or not at):
            smooth = Layer(period, MANY_CYCLES, round(period / 24) * 2 + 1)
            found.append(Profile((*under, smooth), True))
    return found


def decompose(history: Floats, profile: Profile, horizon: int) -> tuple[Floats, Floats]:
    """(scale, offset), each [steps + horizon, series], such that y ≈ scale · level + offset."""
    shape = len(history) + horizon, history.shape[1]
    scale, offset = np.ones(shape), np.zeros(shape)
    # A share of a level means nothing for a series that crosses zero.
    multiplies = profile.multiplies & ~(history < 0).any(axis=0)
    for layer in profile.layers:
        seen = ~np.isnan(history)
        values = np.where(seen, history - offset[: len(seen)], 0.0)
        exposure = scale[: len(seen)] * seen
        usual = 0 * values
        if layer.half_life:
            usual = exposure * moving_ratio(values, exposure, round(layer.period))
        gap, size, count = (_by_phase(its, layer) for its in (values - usual, usual, seen * 1.0))
        phase = phases(np.arange(-len(seen), horizon), layer.period)
        if layer.half_life:
            gap *= _spans(seen, layer.period)
        if multiplies.any():
            scale *= (1 + _ratio(gap * multiplies, size))[phase]
        if not multiplies.all():
            # A phase that was never recorded repeats the last cycle's mean.
            unseen = 0 if layer.half_life else _ratio(gap.sum(axis=0), count.sum(axis=0))
            offset += (np.where(count > 0, _ratio(gap, count), unseen) * ~multiplies)[phase]
    return scale, offset


def phases(steps: Ints, period: float) -> Ints:
    """Each step's place in its cycle, from 0 to ceil(period) - 1."""
    return np.asarray(steps - np.round(np.floor((steps + 0.5) / period) * period), int).clip(
        0, int(np.ceil(period)) - 1
    )


def moving_ratio(values: Floats, exposure: Floats, width: int) -> Floats:
    """Σ values / Σ exposure over the `width` steps around each, or the nearest whole stretch."""
    steps, width = len(values), min(width, len(values))
    sums = (np.cumsum(np.vstack([0 * its[:1], its]), axis=0) for its in (values, exposure))
    top, bottom = (its[width:] - its[:-width] for its in sums)
    first = (exposure > 0).argmax(axis=0)
    start = np.clip(np.arange(steps)[:, None] - width // 2, first, None).clip(0, steps - width)
    return np.take_along_axis(_ratio(top, bottom), start, axis=0)


def _by_phase(values: Floats, layer: Layer) -> Floats:
    """[phase, series]: a sum over the cycles, whose weights halve with their age."""
    back = np.arange(1, np.ceil(len(values) / layer.period) + 1)
    weights = 0.5 ** (back / layer.half_life) if layer.half_life else 1e-12 ** (back - 1)
    starts = len(values) - np.round(back * layer.period).astype(int)
    steps = starts[:, None] + np.arange(int(np.ceil(layer.period)))
    inside = (steps >= 0) & (steps < len(values))
    cycles = values[steps.clip(0, len(values) - 1)]
    sums: Floats = np.einsum("kp,kps->ps", weights[:, None] * inside, cycles)
    if layer.width > 1:
        sums = ndimage.uniform_filter1d(sums, layer.width, axis=0, mode="wrap")
    return sums


def _spans(seen: Flags, period: float) -> Flags:
    return np.asarray(len(seen) - seen.argmax(axis=0) >= period)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """0 where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom > 1e-200, bottom, np.inf))
