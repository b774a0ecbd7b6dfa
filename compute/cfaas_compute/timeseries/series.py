"""One variable's forecast from its own history and the calendar."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.timeseries.direct import Combination, Replay, fit_combination
from cfaas_compute.timeseries.recurring import Cycles, HolidayEffects


@dataclass(frozen=True, eq=False)
class SeriesForecaster:
    raw: Floats  # [steps, series]
    cycles: Cycles
    combination: Combination
    holidays: HolidayEffects | None

    def forecast(self, calm: Floats | None = None) -> Floats:
        """[horizon, series]. `calm` is the history without its detected events."""
        history = self.raw
        if calm is not None:
            history = np.where((history < 0).any(axis=0), calm, np.maximum(calm, 0))
        horizon = len(self.cycles.holidays) - len(history)
        if not self.holidays:
            return self.combination.forecast(history, horizon)
        return self.holidays.added(
            self.combination.forecast(self.holidays.removed(history), horizon)
        )


def fit_series(
    raw: Floats, cycles: Cycles, replay: Replay
) -> tuple[SeriesForecaster, Callable[[], Floats]]:
    """And what gives its errors at the past origins [lead, origin, series].

    They are of a history that keeps its detected events, since none was known beforehand.
    """
    holidays = HolidayEffects.of(raw, cycles) if cycles.holidays.any() else None
    history = holidays.removed(raw) if holidays else raw
    combination, replayed = fit_combination(history, cycles.periods, replay)
    least = np.where((history < 0).any(axis=0), -np.inf, 0)

    def errors() -> Floats:
        return replay.after(history) - np.maximum(replayed(), least)

    return SeriesForecaster(raw, cycles, combination, holidays), errors
