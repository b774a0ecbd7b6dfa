"""Where rows lie in time and among entities, and filters that run along time."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from cfaas_compute.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Panel:
    """Rows are ordered by step, then unit. A table with no time is all at step 0."""

    step: Ints
    unit: Ints
    units: int

    def between(self, first: int, last: int) -> slice:
        """The rows of steps `first` to `last`, inclusive."""
        start, stop = self.step.searchsorted(np.array([first, last + 1], self.step.dtype))
        return slice(int(start), int(stop))

    def tracks(self, rows: Ints, max_lag: int) -> "Tracks":
        order = np.argsort(self.unit[rows], kind="stable")
        step, unit = self.step[rows][order], self.unit[rows][order]
        opens = np.r_[True, (np.diff(unit) != 0) | (np.diff(step) > max_lag)]
        track, place = np.empty_like(order), np.empty_like(order)
        track[order] = np.cumsum(opens) - 1
        place[order] = step - step[opens][track[order]]
        return Tracks(track, place, (int(opens.sum()), int(place.max()) + 1))

    def spread(self, values: Floats, rows: slice) -> Floats:
        """The `values` of `rows` as [steps, units] from their first step, with NaN for no row."""
        step = self.step[rows] - self.step[rows][0]
        table = np.full((int(step[-1]) + 1, self.units), np.nan)
        table[step, self.unit[rows]] = values
        return table


@dataclass(frozen=True, eq=False)
class Tracks:
    """Rows laid out as stretches of one unit's time. Nothing carries from one to another."""

    track: Ints
    place: Ints
    shape: tuple[int, int]

    def lay(self, values: Floats) -> Floats:
        laid = np.zeros((*self.shape, *values.shape[1:]))
        laid[self.track, self.place] = values
        return laid

    def pick(self, laid: Floats) -> Floats:
        return laid[self.track, self.place]

    def convolve(self, weights: Floats, values: Floats) -> Floats:
        """`sum(weights[k] * values[t - k])`, where a step with no row counts as 0."""
        # The second denominator term keeps SciPy on its compiled path for many tracks.
        return self.pick(lfilter(weights, [1.0, 0.0], self.lay(values), axis=1))

    def ar_filter(self, ar_coefficients: Floats, values: Floats) -> Floats:
        """`out[t] = values[t] + sum(ar_coefficients[k] * out[t - 1 - k])`, also across gaps."""
        return self.pick(lfilter([1.0], np.r_[1.0, -ar_coefficients], self.lay(values), axis=1))

    def earlier(self, values: Floats, lag: int) -> Floats:
        """Each row's value `lag` steps before, or NaN."""
        laid = np.full(self.shape, np.nan)
        laid[self.track, self.place] = values
        found = laid[self.track, np.maximum(self.place - lag, 0)]
        return np.where(self.place >= lag, found, np.nan)
