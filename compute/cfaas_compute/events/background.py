"""A series' own course: a bending trend, departures from it that fade, and white noise.

The trend and the departures are latent. Interleaved, their precision matrix is banded, so one
Cholesky factor gives exact generalised least squares, gaps included, in linear time.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import lapack

from cfaas_compute.arrays import Flags, Floats, Ints

CHOSEN_ON_STEPS = 3000
FEWEST_STEPS = 4


@dataclass(frozen=True)
class Background:
    """Variances are relative to the white noise's."""

    echo: float  # the share of a departure that is left a step later
    departure: float  # the variance of each step's new departure
    bend: float  # the variance of each step's change of slope


WALK = 0.9995
STIFF = 1e-9
BACKGROUNDS = (
    *(Background(WALK, size, STIFF) for size in (1e-4, 0.003, 0.02, 0.1, 0.5, 3, 100)),
    *(Background(0.5, size, bend * size) for size in (1, 30) for bend in (1e-8, 1e-5, 1e-3)),
    *(Background(0.8, size, bend * size) for size in (0.3, 30) for bend in (1e-8, 1e-4)),
    *(Background(0.93, size, STIFF * size) for size in (1, 30)),
    *(Background(WALK, 0.01, bend) for bend in (1e-4, 0.01, 0.3, 3, 300)),
    *(Background(WALK, 100, bend) for bend in (0.1, 1, 10, 50)),
)


def _prior_bands(background: Background, steps: int) -> Floats:
    bends, bands = np.full(steps - 2, 1 / background.bend), np.zeros((5, 2 * steps), order="F")
    bands[0, 0::2] = np.convolve(bends, [1, 4, 1])
    bands[2, 0:-2:2] = np.convolve(bends, [-2, -2])
    bands[4, 0:-4:2] = bends
    bands[0, 1::2] = 1 / background.departure
    bands[0, 3:-2:2] += background.echo**2 / background.departure
    bands[2, 1:-2:2] = -background.echo / background.departure
    return bands


# In a panel, series with different gaps share these.
_kept_bands = lru_cache(2 * len(BACKGROUNDS))(_prior_bands)


class Precision:
    """The inverse covariance of the `seen` steps, with the trend's level and slope left free."""

    def __init__(self, background: Background, seen: Flags) -> None:
        steps, echo = len(seen), background.echo
        bands = (_prior_bands if steps > CHOSEN_ON_STEPS else _kept_bands)(background, steps)
        bands = bands.copy(order="F")
        bands[0] += np.repeat(seen, 2)
        bands[1, 0::2] = seen
        # A touch more on the diagonal keeps the factor sound across very long gaps.
        bands[0, 0::2] *= 1 + 1e-15
        self.factor, _ = lapack.dpbtrf(bands, lower=1, overwrite_ab=1)
        self.seen = seen[:, None]
        prior = (steps - 2) * np.log(background.bend) + steps * np.log(background.departure)
        self.log_determinant = 2 * np.log(self.factor[0]).sum() + prior - np.log1p(-(echo**2))

    def times(self, values: Floats) -> Floats:
        """The precision times `values` [steps, columns]: what the smoothed course leaves over."""
        values = np.where(self.seen, values, 0.0)
        latent, _ = lapack.dpbtrs(self.factor, np.repeat(values, 2, axis=0), lower=1)
        return np.where(self.seen, values - latent[0::2] - latent[1::2], 0.0)


def choose_backgrounds(values: Floats) -> Ints:
    """For each series, the index of the background with the best restricted likelihood."""
    choice = np.zeros(values.shape[1], dtype=int)
    seen = ~np.isnan(values)
    for columns in alike(column.tobytes() for column in seen.T):
        recorded = np.flatnonzero(seen[:, columns[0]])[-CHOSEN_ON_STEPS:]
        if len(recorded) < FEWEST_STEPS:
            continue
        window = values[recorded[0] : recorded[-1] + 1, columns]
        filled, shown, losses = np.nan_to_num(window - window[0]), ~np.isnan(window[:, 0]), []
        for background in BACKGROUNDS:
            precision = Precision(background, shown)
            squares = np.maximum((filled * precision.times(filled)).sum(axis=0), 1e-300)
            losses.append((len(recorded) - 2) * np.log(squares) + precision.log_determinant)
        choice[columns] = np.argmin(losses, axis=0)
    return choice


def alike(keys: Iterable[Hashable]) -> list[Ints]:
    """The positions of equal keys, group by group."""
    groups: dict[Hashable, list[int]] = {}
    for position, key in enumerate(keys):
        groups.setdefault(key, []).append(position)
    return [np.array(group) for group in groups.values()]
