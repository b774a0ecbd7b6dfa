"""One exponential smoother, written as a linear filter between values and one-step errors."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from cfaas_compute.arrays import Flags, Floats
from cfaas_compute.timeseries.gaps import fold, interpolate, span

# The steps that set the starting level. At most rates, later ones would have little weight.
START_STEPS = 64


@dataclass(frozen=True, eq=False)
class AdjustedSeries:
    """Series without their fixed seasons and with gaps bridged, as every smoother reads them."""

    values: Floats  # [steps, series]
    age: Floats  # [steps, series]: steps since the first record
    live: Flags  # [steps, series]: from the first record to the last
    slope: Floats  # [series]

    @staticmethod
    def of(adjusted: Floats) -> "AdjustedSeries":
        first, last = span(~np.isnan(adjusted))
        step = np.arange(len(adjusted))[:, None]
        values, live = interpolate(adjusted), (step >= first) & (step <= last)
        age = (step - first).astype(float)
        # Between the least-squares slope, best in noise, and the mean change, best in a walk.
        centred = (age - (last - first) / 2) * live
        fitted = (centred * values).sum(axis=0) / np.maximum((centred**2).sum(axis=0), 1e-9)
        change = (values[-1] - values[0]) / np.maximum(last - first, 1)
        return AdjustedSeries(values, age, live, (fitted + change) / 2)

    def only(self, series: Flags) -> "AdjustedSeries":
        if series.all():
            return self
        parts = (self.values, self.age, self.live, self.slope)
        return AdjustedSeries(*(part[..., series] for part in parts))  # type: ignore[arg-type]


@dataclass(frozen=True)
class ExponentialSmoother:
    """Damped-trend exponential smoothing (Gardner and McKenzie, 1985), with fixed rates.

        e[t] = y[t] - l[t-1] - damping b[t-1]
        l[t] = l[t-1] + damping b[t-1] + level e[t]
        b[t] = damping b[t-1] + slope e[t]

    With `ar_coefficient` it is instead ARIMA(1, 1, 1), whose departures from the level fade at that
    rate. `drift` is the share of the whole history's slope that is kept. With `season`, each phase
    of `period` is smoothed at that rate first.
    """

    level: float
    slope: float = 0.0
    damping: float = 0.0
    ar_coefficient: float = 0.0
    drift: float = 0.0
    season: float = 0.0
    period: int = 1

    def errors(self, history: AdjustedSeries) -> Floats:
        """One-step errors [steps, series]."""
        return self._errors(history, *self._line(history))

    def respond(self, errors: Floats) -> Floats:
        """The path that `errors` produce from rest."""
        on_values, on_errors = self._polynomials()
        path = lfilter(on_errors, on_values, errors, axis=0)
        return self._by_phase([1, self.season - 1], [1, -1], path)

    def whiten(self, path: Floats) -> Floats:
        """The errors that would produce `path` from rest: the inverse of `respond`."""
        path = self._by_phase([1, -1], [1, self.season - 1], path)
        errors: Floats = lfilter(*self._polynomials(), path, axis=0)
        return errors

    def _errors(self, history: AdjustedSeries, start: Floats, slope: Floats) -> Floats:
        detrended = (history.values - start - slope * history.age) * history.live
        return self.whiten(detrended) * history.live

    def _line(self, history: AdjustedSeries) -> tuple[Floats, Floats]:
        """The starting level, smoothed backwards from the first steps, and the drift."""
        slope = self.drift * history.slope
        steps = min(START_STEPS, len(history.values)) if self.level else len(history.values)
        age = np.arange(steps)[:, None]
        rows = age - history.age[0].astype(int)
        within = np.minimum(rows, len(history.values) - 1)
        live = np.take_along_axis(history.live, within, axis=0) & (rows == within)
        weight = (1 - min(self.level, 1.0)) ** age * live
        early = np.take_along_axis(history.values, within, axis=0) - slope * age
        return (weight * early).sum(axis=0) / weight.sum(axis=0), slope

    def _polynomials(self) -> tuple[list[float], list[float]]:
        """The smoother's ARIMA form: lag polynomials on the values and on the errors."""
        if self.ar_coefficient:
            return [1, -1 - self.ar_coefficient, self.ar_coefficient], [1, self.level - 1]
        level, damping = self.level, self.damping
        first = level + damping * self.slope - 1 - damping
        return [1, -1 - damping, damping], [1, first, damping * (1 - level)]

    def _by_phase(self, numerator: list[float], denominator: list[float], values: Floats) -> Floats:
        if not self.season:
            return values
        cycles: Floats = lfilter(numerator, denominator, fold(values, self.period, 0.0), axis=0)
        return cycles.reshape(-1, values.shape[1])[: len(values)]
