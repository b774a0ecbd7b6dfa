"""Column-wise helpers for [steps, series] arrays in which NaN marks a gap."""

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints


def span(seen: Flags) -> tuple[Ints, Ints]:
    """Each series' first and last recorded step."""
    return seen.argmax(axis=0), len(seen) - 1 - seen[::-1].argmax(axis=0)


def mean_seen(values: Floats, axis: int = 0) -> Floats:
    """The mean of what was recorded, and 0 where nothing was."""
    seen = ~np.isnan(values)
    mean: Floats = np.where(seen, values, 0.0).sum(axis) / np.maximum(seen.sum(axis), 1)
    return mean


def interpolate(values: Floats) -> Floats:
    """Bridge gaps with straight lines and hold both ends flat. An empty series becomes zeros."""
    seen = ~np.isnan(values)
    if seen.all():
        return values
    step = np.arange(len(values))[:, None]
    first, last = span(seen)
    before = np.maximum.accumulate(np.where(seen, step, first), axis=0)
    after = np.minimum.accumulate(np.where(seen, step, last)[::-1], axis=0)[::-1]
    share = np.clip((step - before) / np.maximum(after - before, 1), 0, 1)
    left, right = (np.take_along_axis(values, side, axis=0) for side in (before, after))
    filled: Floats = np.nan_to_num(left + share * (right - left))
    return filled


def fold(values: Floats, period: int, padding: float = np.nan) -> Floats:
    """Reshape to [cycles, period, series], padding the last cycle."""
    cycles = -(-len(values) // period)
    padded = np.full((cycles * period, values.shape[1]), padding)
    padded[: len(values)] = values
    return padded.reshape(cycles, period, values.shape[1])
