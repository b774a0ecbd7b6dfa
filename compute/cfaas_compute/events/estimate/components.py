"""An unobserved components model (Harvey, 1989) of a series without its seasons and events.

    y[t]     = trend[t] + u[t] + white noise,          variance 1
    trend[t] = 2 trend[t-1] - trend[t-2] + shock,      variance slope_variance
    u[t]     = ar_coefficient u[t-1] + shock,          variance ar_variance

With the trend and u interleaved their precision matrix is banded, so one Cholesky factor gives
exact generalised least squares, gaps included, in linear time (Rue and Held, 2005).
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import lapack

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.events.estimate.grouping import group_equal

# The grid is searched on this many of the latest steps, to bound its cost.
CHOSEN_ON_STEPS = 3000
# The trend's level and slope take two steps, and the variance needs some more.
FEWEST_STEPS = 4


@dataclass(frozen=True)
class Components:
    """Variances are relative to the white noise's."""

    ar_coefficient: float
    ar_variance: float  # of the autoregression's shocks
    slope_variance: float  # of each step's change of slope


# Just below 1, so that the autoregression keeps a stationary variance.
RANDOM_WALK = 0.9995
# A slope variance that leaves the trend a straight line, and its precision finite.
STRAIGHT = 1e-9
# Random walks in noise, autoregressions about a trend, and trends that bend.
COMPONENT_GRID = (
    *(Components(RANDOM_WALK, size, STRAIGHT) for size in (1e-4, 0.003, 0.02, 0.1, 0.5, 3, 100)),
    *(
        Components(0.5, size, slope_variance * size)
        for size in (1, 30)
        for slope_variance in (1e-8, 1e-5, 1e-3)
    ),
    *(
        Components(0.8, size, slope_variance * size)
        for size in (0.3, 30)
        for slope_variance in (1e-8, 1e-4)
    ),
    *(Components(0.93, size, STRAIGHT * size) for size in (1, 30)),
    *(
        Components(RANDOM_WALK, 0.01, slope_variance)
        for slope_variance in (1e-4, 0.01, 0.3, 3, 300)
    ),
    *(Components(RANDOM_WALK, 100, slope_variance) for slope_variance in (0.1, 1, 10, 50)),
)


def _prior_bands(components: Components, steps: int) -> Floats:
    slope_precisions, bands = (
        np.full(steps - 2, 1 / components.slope_variance),
        np.zeros((5, 2 * steps), order="F"),
    )
    bands[0, 0::2] = np.convolve(slope_precisions, [1, 4, 1])
    bands[2, 0:-2:2] = np.convolve(slope_precisions, [-2, -2])
    bands[4, 0:-4:2] = slope_precisions
    bands[0, 1::2] = 1 / components.ar_variance
    bands[0, 3:-2:2] += components.ar_coefficient**2 / components.ar_variance
    bands[2, 1:-2:2] = -components.ar_coefficient / components.ar_variance
    return bands


# In a panel, series with different gaps share these.
_cached_bands = lru_cache(2 * len(COMPONENT_GRID))(_prior_bands)


class Precision:
    """The inverse covariance of the `seen` steps, with the trend's level and slope left free."""

    def __init__(self, components: Components, seen: Flags) -> None:
        steps, ar_coefficient = len(seen), components.ar_coefficient
        bands = (_prior_bands if steps > CHOSEN_ON_STEPS else _cached_bands)(components, steps)
        bands = bands.copy(order="F")
        bands[0] += np.repeat(seen, 2)
        bands[1, 0::2] = seen
        # A touch more on the diagonal keeps the factor sound across very long gaps.
        bands[0, 0::2] *= 1 + 1e-15
        self.factor, _ = lapack.dpbtrf(bands, lower=1, overwrite_ab=1)
        self.seen = seen[:, None]
        prior = (steps - 2) * np.log(components.slope_variance) + steps * np.log(
            components.ar_variance
        )
        self.log_determinant = (
            2 * np.log(self.factor[0]).sum() + prior - np.log1p(-(ar_coefficient**2))
        )

    def times(self, values: Floats) -> Floats:
        """The precision times `values` [steps, columns]: the residuals from the smoothed states."""
        values = np.where(self.seen, values, 0.0)
        latent, _ = lapack.dpbtrs(self.factor, np.repeat(values, 2, axis=0), lower=1)
        return np.where(self.seen, values - latent[0::2] - latent[1::2], 0.0)


def choose_components(values: Floats) -> Ints:
    """[series]: the place in COMPONENT_GRID with the best restricted likelihood.

    With precision P and n recorded steps of `values` [steps, series], that minimises (n - 2) log(y'
    P y) + log determinant (Patterson and Thompson, 1971).
    """
    choice = np.zeros(values.shape[1], dtype=int)
    seen = ~np.isnan(values)
    for columns in group_equal(column.tobytes() for column in seen.T):
        recorded = np.flatnonzero(seen[:, columns[0]])[-CHOSEN_ON_STEPS:]
        if len(recorded) < FEWEST_STEPS:
            continue
        window = values[recorded[0] : recorded[-1] + 1, columns]
        filled, shown, losses = np.nan_to_num(window - window[0]), ~np.isnan(window[:, 0]), []
        for components in COMPONENT_GRID:
            precision = Precision(components, shown)
            squares = np.maximum((filled * precision.times(filled)).sum(axis=0), 1e-300)
            losses.append((len(recorded) - 2) * np.log(squares) + precision.log_determinant)
        choice[columns] = np.argmin(losses, axis=0)
    return choice
