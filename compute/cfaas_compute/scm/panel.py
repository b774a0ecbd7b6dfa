"""Where rows lie in time and among entities, and filters that run along time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.signal import lfilter

from cfaas_compute.arrays import Floats, Ints

CELLS_FOR_A_ROW = 4
"""A grid of steps by units may be this many times as large as the rows, so cost follows them."""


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

    def spread(self, values: Floats, rows: slice, units: Ints) -> Floats:
        """The `values` of `rows` as [steps, `units`] from their first step, with NaN for no row."""
        step, columns = self.step[rows] - self.step[rows][0], np.full(self.units, -1)
        columns[units] = np.arange(len(units))
        column, table = columns[self.unit[rows]], np.full((int(step[-1]) + 1, len(units)), np.nan)
        table[step[column >= 0], column[column >= 0]] = values[column >= 0]
        return table


@dataclass(frozen=True, eq=False)
class Tracks:
    """Rows laid out as stretches of one unit's time. Nothing carries from one to another."""

    track: Ints
    place: Ints
    shape: tuple[int, int]

    @cached_property
    def _alike(self) -> list[tuple[Ints, "Tracks"]]:
        """Rows whose tracks are within twice each other's length, so that one long track does not
        widen the grid of many short ones."""
        lengths = np.zeros(self.shape[0], int)
        np.maximum.at(lengths, self.track, self.place + 1)
        if self.shape[0] * self.shape[1] <= 2 * lengths.sum():
            return [(np.arange(len(self.track)), self)]
        kinds = np.ceil(np.log2(lengths))[self.track]
        found: list[tuple[Ints, Tracks]] = []
        for kind in np.unique(kinds):
            rows = np.flatnonzero(kinds == kind)
            tracks, track = np.unique(self.track[rows], return_inverse=True)
            shape = len(tracks), int(lengths[tracks].max())
            found.append((rows, Tracks(track, self.place[rows], shape)))
        return found

    def _filtered(self, numerator: Floats, denominator: Floats, values: Floats) -> Floats:
        found = np.empty(values.shape)
        for rows, part in self._alike:
            laid = np.zeros((*part.shape, *values.shape[1:]))
            laid[part.track, part.place] = values[rows]
            found[rows] = lfilter(numerator, denominator, laid, axis=1)[part.track, part.place]
        return found

    def convolve(self, weights: Floats, values: Floats) -> Floats:
        """`sum(weights[k] * values[t - k])`, where a step with no row counts as 0."""
        # The second denominator term keeps SciPy on its compiled path for many tracks.
        return self._filtered(weights, np.array([1.0, 0.0]), values)

    def ar_filter(self, ar_coefficients: Floats, values: Floats) -> Floats:
        """`out[t] = values[t] + sum(ar_coefficients[k] * out[t - 1 - k])`, also across gaps."""
        return self._filtered(np.ones(1), np.r_[1.0, -ar_coefficients], values)

    def earlier(self, values: Floats, lag: int) -> Floats:
        """Each row's value `lag` steps before, or NaN."""
        found = np.full(len(values), np.nan)
        for rows, part in self._alike:
            laid = np.full(part.shape, np.nan)
            laid[part.track, part.place] = values[rows]
            found[rows] = laid[part.track, np.maximum(part.place - lag, 0)]
        return np.where(self.place >= lag, found, np.nan)
