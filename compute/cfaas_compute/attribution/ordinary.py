"""How large a gap is ordinary."""

from statistics import median
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from cfaas_compute.arrays import Floats, Ints

FEWEST_PLACEBOS = 5
EFFICIENCY = 0.37
"""Of the median absolute gap beside the standard deviation, for normal gaps."""
FALSE_ALARMS = 0.03
"""For normal gaps. Heavier tails give more."""
MOST_ALARMS = 0.1
"""Of the placebos themselves, where their figures are tied."""


class Spread(NamedTuple):
    scale: float
    degrees_of_freedom: float

    @property
    def limit(self) -> float:
        return float(self.scale * stdtrit(self.degrees_of_freedom, 1 - FALSE_ALARMS / 2))

    def beside(self, other: "Spread") -> "Spread":
        """Of a difference, by Welch and Satterthwaite."""
        variances = np.square([self.scale, other.scale]) + 1e-100
        shares = variances / variances.sum()
        freedom = 1 / (shares**2 / [self.degrees_of_freedom, other.degrees_of_freedom]).sum()
        return Spread(float(np.hypot(self.scale, other.scale)), float(freedom))


def lately(values: dict[int, float], near: list[int], at: int = 0) -> float:
    """The median of the periods `near` one. Both are keyed by distance in steps."""
    found = [values[at + away] for away in near if at + away in values]
    return median(found) if found else np.nan


def placebo_spread(
    levels: dict[int, float],
    near: list[int],
    sizes: dict[int, float] | None,
    overlap: float,
    is_tied: bool,
) -> Spread | None:
    """From the same comparison at other times: each of the `levels`, less those `near` it.

    Where gaps grow with the outcome, its `sizes` bring them to today's scale. If most periods have
    the same figure, such as no sales, it `is_tied`, and the median gap says nothing of the others.
    """
    gaps = np.array([level - lately(levels, near, at) for at, level in levels.items()])
    if sizes and (now := lately(sizes, near)) > 0:
        then = np.array([lately(sizes, near, at) for at in levels])
        gaps *= now / np.where(then > 0, then, np.nan)
    gaps = gaps[np.isfinite(gaps)]
    if len(gaps) / overlap < FEWEST_PLACEBOS:
        return None
    scale = np.median(np.abs(gaps)) / ndtri(0.75)
    unit = Spread(1.0, EFFICIENCY * len(gaps) / overlap)
    least = np.quantile(np.abs(gaps), 1 - MOST_ALARMS, method="lower") / unit.limit
    return unit._replace(scale=float(max(scale, least * is_tied)))


def sampling_spread(values: Floats, clusters: Ints) -> Spread | None:
    """Of the sum of `values`, were their clusters drawn independently."""
    totals = np.bincount(np.unique(clusters, return_inverse=True)[1], values)
    if len(totals) < 2:
        return None
    return Spread(float(totals.std(ddof=1) * np.sqrt(len(totals))), len(totals) - 1)
