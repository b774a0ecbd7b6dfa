"""A fitted forecaster: fixed seasons, then a weighted combination of smoothers."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cfaas_compute.arrays import Flags, Floats
from cfaas_compute.timeseries.exponential import AdjustedSeries, ExponentialSmoother
from cfaas_compute.timeseries.gaps import interpolate
from cfaas_compute.timeseries.seasons import Seasons

# The widening is measured at short leads, so it stops growing after this many steps.
WIDENING_STEPS = 14


@dataclass(frozen=True, eq=False)
class Smoother:
    """Parameters only. Every method is linear in `history`, given its pattern of gaps.

    A `history` has the fitted series as columns and starts at the fitted first step; it may be
    longer or shorter than the fitted one.
    """

    seasons: Seasons
    members: tuple[ExponentialSmoother, ...]
    weights: Floats  # [member, series]; each column sums to 1
    still: Flags  # [phase, series]: phases that repeat exactly, such as nights or closed Sundays
    noise: Floats  # [series]: standard deviation of the next step's error
    widening: Floats  # [series]: growth of the impulse with each step, for model uncertainty
    window: int  # forecasts read this many recent steps

    def forecast(self, history: Floats, horizon: int) -> Floats:
        """The next `horizon` steps [horizon, series]; 0 for a series with nothing recorded."""
        total = np.zeros((horizon, len(self.noise)))
        if not len(history):
            return total
        recent = recent_stretch(history, self.window)
        pattern = self.seasons.pattern(recent, horizon)
        adjusted = AdjustedSeries.of(recent - pattern[: len(recent)])
        for member, weight, used in self._used():
            total[:, used] += weight * member.forecast(adjusted.only(used), horizon)
        return self._hold_still(total + pattern[len(recent) :], history)

    def errors(self, history: Floats) -> Floats:
        """One-step errors [steps, series]; NaN where this step or the one before is missing.

        Fixed seasons and drift are estimated from the whole of `history`.
        """
        total = np.zeros(history.shape)
        if not len(history):
            return total
        adjusted = AdjustedSeries.of(history - self.seasons.pattern(history))
        for member, weight, used in self._used():
            total[:, used] += weight * member.errors(adjusted.only(used))
        return np.where(predictable(history), total, np.nan)

    def impulse(self, horizon: int) -> Floats:
        """How a unit error moves that step and the next ones [horizon, series]; row 0 is 1."""
        total = np.zeros((horizon + 1, len(self.noise)))
        for member, weight, used in self._used():
            total[:, used] += weight * member.respond(np.eye(horizon + 1, 1))
        lead = np.minimum(np.arange(horizon), WIDENING_STEPS)[:, None]
        return total[:horizon] * (1 + self.widening * lead)

    def _used(self) -> Iterator[tuple[ExponentialSmoother, Floats, Flags]]:
        for member, weight in zip(self.members, self.weights, strict=True):
            yield member, weight[weight > 0], weight > 0

    def _hold_still(self, ahead: Floats, history: Floats) -> Floats:
        period = len(self.still)
        if not self.still.any() or len(history) < period:
            return ahead
        step = np.arange(len(ahead))
        repeated = history[-period:][step % period]
        still = self.still[(len(history) + step) % period] & ~np.isnan(repeated)
        return np.where(still, repeated, ahead)


def recent_stretch(history: Floats, window: int) -> Floats:
    """The last `window` steps. A series that ended before them opens with its last value."""
    recent = np.array(history[-window:], dtype=float)
    ended = np.isnan(recent).all(axis=0)
    if ended.any():
        recent[0, ended] = interpolate(history[:, ended])[-1]
    return recent


def predictable(history: Floats) -> Flags:
    """Recorded steps that follow a recorded step."""
    seen = ~np.isnan(history)
    following: Flags = seen & np.vstack([np.zeros_like(seen[:1]), seen[:-1]])
    return following
