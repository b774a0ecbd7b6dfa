"""Events that touch a whole panel, and may be too faint to see in any one series."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.events.detect.candidates import Candidate, detect_events
from cfaas_compute.timeseries.gaps import interpolate, mean_seen
from cfaas_compute.timeseries.robust import robust_sigma

# The `series` of a candidate that was found in the mean.
EVERY_SERIES = -1
# The mean of fewer series is hardly less noisy than one of them.
FEWEST_SERIES = 3
# A decay found in one series is masked until about an eighth of it is left.
MASKED_HALF_LIVES = 3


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
    for one in found:
        shape, core = one.shape, one.shape.core
        if shape.kind != "ramp":
            steps = len(core) * (MASKED_HALF_LIVES if shape.kind == "decay" else 1)
            changes[max(core.start - 1, 0) : core.start + steps, one.series] = np.nan
    mean = mean_seen((changes[:, varying] / scale[varying]).T) * scale.mean()
    mean_series = np.where(np.isnan(remainder).all(axis=1), np.nan, np.r_[0, mean.cumsum()])
    return [
        replace(one, series=EVERY_SERIES)
        for one in detect_events(mean_series[:, None], periods, tau)
    ]
