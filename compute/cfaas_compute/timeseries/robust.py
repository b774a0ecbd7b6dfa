"""Robust location and scale of the columns of [steps, series] arrays with gaps."""

import numpy as np
from scipy import special

from cfaas_compute.arrays import Floats
from cfaas_compute.timeseries.gaps import mean_seen

# The first estimate of scale rests on this quantile, so up to 5% of errors may be outliers.
TAIL = 0.95


def quantile_seen(values: Floats, share: float) -> Floats:
    """A quantile down the first axis of what was recorded, and 0 where nothing was."""
    position = share * np.maximum((~np.isnan(values)).sum(axis=0, keepdims=True) - 1, 0)
    ordered, below = np.sort(values, axis=0), position.astype(int)
    low = np.take_along_axis(ordered, below, axis=0)
    high = np.take_along_axis(ordered, np.ceil(position).astype(int), axis=0)
    quantile: Floats = np.nan_to_num(low + (position - below) * (high - low))[0]
    return quantile


def robust_sigma(errors: Floats) -> Floats:
    """The winsorised standard deviation of zero-centred `errors`, down the first axis.

        sigma = sqrt(mean(min(|e|, 2.5 s)^2)) / 0.9887

    s is a first estimate from an upper quantile of |e|. The divisor makes sigma consistent for
    normal errors.
    """
    size = np.abs(errors)
    # The upper quantile serves sparse counts, whose median error is 0.
    few = (~np.isnan(errors)).sum(axis=0) < 60
    upper = np.where(few, quantile_seen(size, 0.8), quantile_seen(size, TAIL))
    rough = upper / special.ndtri(np.where(few, 0.9, (1 + TAIL) / 2))
    sigma: Floats = np.sqrt(mean_seen(np.minimum(size, 2.5 * rough) ** 2)) / 0.9887
    return sigma
