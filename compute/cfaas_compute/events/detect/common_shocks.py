"""Events that touch a whole panel, and may be too faint to see in any one series."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.events.detect.candidates import Candidate, detect_events
from cfaas_compute.events.shapes import Shape
from cfaas_compute.timeseries.gaps import interpolate, mean_seen
from cfaas_compute.timeseries.robust import robust_sigma

# The `series` of a candidate that was found in the mean.
EVERY_SERIES = -1
# The mean of fewer series is hardly less noisy than one of them.
FEWEST_SERIES = 3
# A decay found in one series is masked until about an eighth of it is left.
MASKED_HALF_LIVES = 3
# The steps before an event that give its series their level.
LEVEL_STEPS = 7


def detect_common(
    remainder: Floats, found: Sequence[Candidate], periods: tuple[float, ...], tau: float
) -> list[Candidate]:
    """The events in the mean of the series, less those `found` in them one by one.

    The mean is of changes, so a series that starts late or ends early makes no step in it.
    """
    if remainder.shape[1] < FEWEST_SERIES:
        return []
    changes = np.where(np.isnan(remainder[1:]), np.nan, np.diff(interpolate(remainder), axis=0))
    scale = robust_sigma(changes)
    varying = scale > 1e-9 * scale.max()
    if not varying.any():
        return []
    # Passing events are bridged. Left out of the changes, their noise would stay as a false step.
    calm = remainder.copy()
    for one in found:
        if one.shape.kind in ("spike", "decay"):
            steps = len(one.shape.core) * (MASKED_HALF_LIVES if one.shape.kind == "decay" else 1)
            calm[one.shape.start : one.shape.start + steps, one.series] = np.nan
    changes = np.where(np.isnan(changes), np.nan, np.diff(interpolate(calm), axis=0))
    for one in found:
        if one.shape.kind == "shift":
            changes[max(one.shape.core.start - 1, 0) : one.shape.core.stop, one.series] = np.nan
    mean = mean_seen((changes[:, varying] / scale[varying]).T) * scale.mean()
    mean_series = np.where(np.isnan(remainder).all(axis=1), np.nan, np.r_[0, mean.cumsum()])
    return [
        replace(one, series=EVERY_SERIES)
        for one in detect_events(mean_series[:, None], periods, tau)
    ]


def reaches_the_rest(remainder: Floats, shape: Shape, series: Ints, effect: float) -> bool:
    """Whether an event of mean `effect`, found in most series, was only missed in the others.

    It was if they moved more nearly with those `series` than not: a difference in differences.
    """
    if 2 * len(series) <= remainder.shape[1] or shape.kind == "ramp":
        return False
    during = remainder[shape.start : max(shape.core.stop, shape.start + 1)]
    before = remainder[max(shape.start - LEVEL_STEPS, 0) : shape.start]
    seen = ~np.isnan(during).all(axis=0) & ~np.isnan(before).all(axis=0)
    moves, found = (
        mean_seen(during) - mean_seen(before),
        np.isin(np.arange(remainder.shape[1]), series),
    )
    if not ((seen & found).any() and (seen & ~found).any()):
        return False
    return bool((moves[seen & found].mean() - moves[seen & ~found].mean()) / effect < 0.5)
