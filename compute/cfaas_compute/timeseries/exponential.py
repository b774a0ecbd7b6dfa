"""One exponential smoother, written as a linear filter between values and one-step errors."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from cfaas_compute.arrays import Flags, Floats
from cfaas_compute.timeseries.gaps import fold, interpolate, span

START_STEPS = 64


@dataclass(frozen=True, eq=False)
class Course:
    """Series without their fixed seasons and with gaps bridged, as every member reads them."""

    values: Floats
    age: Floats
    live: Flags
    slope: Floats

    @staticmethod
    def of(adjusted: Floats) -> "Course":
        first, last = span(~np.isnan(adjusted))
        step = np.arange(len(adjusted))[:, None]
        values, live = interpolate(adjusted), (step >= first) & (step <= last)
        age = (step - first).astype(float)
        # Between the least-squares slope, best in noise, and the mean change, best in a walk.
        centred = (age - (last - first) / 2) * live
        fitted = (centred * values).sum(axis=0) / np.maximum((centred**2).sum(axis=0), 1e-9)
        change = (values[-1] - values[0]) / np.maximum(last - first, 1)
        return Course(values, age, live, (fitted + change) / 2)

    def only(self, series: Flags) -> "Course":
        if series.all():
            return self
        parts = (self.values, self.age, self.live, self.slope)
        return Course(*(part[..., series] for part in parts))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Member:
    """Each error moves the level by `level`, and a slope that fades by `damping` by `slope`.

    With `echo`, departures from the level fade at that rate instead of vanishing at once.
    `drift` is the share of the whole history's slope that is kept. With `season`, each phase of
    `period` is smoothed at that rate first.
    """

    level: float
    slope: float = 0.0
    damping: float = 0.0
    echo: float = 0.0
    drift: float = 0.0
    season: float = 0.0
    period: int = 1

    def errors(self, course: Course) -> Floats:
        return self._errors(course, *self._line(course))

    def forecast(self, course: Course, horizon: int) -> Floats:
        start, slope = self._line(course)
        errors = np.pad(self._errors(course, start, slope), ((0, horizon), (0, 0)))
        age = course.age[-1] + np.arange(1, horizon + 1)[:, None]
        ahead: Floats = self.respond(errors)[len(course.values) :] + start + slope * age
        return ahead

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

    def _errors(self, course: Course, start: Floats, slope: Floats) -> Floats:
        departure = (course.values - start - slope * course.age) * course.live
        return self.whiten(departure) * course.live

    def _line(self, course: Course) -> tuple[Floats, Floats]:
        """The starting level, smoothed backwards from the first steps, and the drift."""
        slope = self.drift * course.slope
        reach = min(START_STEPS, len(course.values)) if self.level else len(course.values)
        age = np.arange(reach)[:, None]
        rows = age - course.age[0].astype(int)
        within = np.minimum(rows, len(course.values) - 1)
        live = np.take_along_axis(course.live, within, axis=0) & (rows == within)
        weight = (1 - min(self.level, 1.0)) ** age * live
        early = np.take_along_axis(course.values, within, axis=0) - slope * age
        return (weight * early).sum(axis=0) / weight.sum(axis=0), slope

    def _polynomials(self) -> tuple[list[float], list[float]]:
        """The smoother's ARIMA form: lag polynomials on the values and on the errors."""
        if self.echo:
            return [1, -1 - self.echo, self.echo], [1, self.level - 1]
        level, damping = self.level, self.damping
        first = level + damping * self.slope - 1 - damping
        return [1, -1 - damping, damping], [1, first, damping * (1 - level)]

    def _by_phase(self, top: list[float], bottom: list[float], values: Floats) -> Floats:
        if not self.season:
            return values
        cycles: Floats = lfilter(top, bottom, fold(values, self.period, 0.0), axis=0)
        return cycles.reshape(-1, values.shape[1])[: len(values)]
