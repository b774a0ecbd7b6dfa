"""The cycles and holidays of a calendar, and what the holidays do to a series."""

from dataclasses import dataclass

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.timeseries.profiles import MANY_CYCLES, Layer, Profile, decompose, moving_ratio

SURROUNDING_STEPS = 13
"""A holiday is measured from the mean of this many steps, or of four short cycles if more."""


@dataclass(frozen=True, eq=False)
class Cycles:
    """The calendar of some steps of history, and of those to be forecast."""

    periods: tuple[float, ...]
    year: float | None
    """The one of the periods that is a year."""
    holidays: Floats  # [step, holiday]: the share of the step that each one covers

    @property
    def short(self) -> float | None:
        """The longest period under a year."""
        return max((period for period in self.periods if period != self.year), default=None)

    @property
    def shortest(self) -> int:
        """The shortest period under a year, or 1."""
        return round(self.periods[0]) if self.short else 1

    def level(self, history: Floats) -> Floats:
        """The mean around each step."""
        width = max(SURROUNDING_STEPS, round(4 * (self.short or 0)))
        return moving_ratio(np.nan_to_num(history), 1.0 * ~np.isnan(history), width)


@dataclass(frozen=True, eq=False)
class HolidayEffects:
    """A share of the usual value, or an amount for a series that crosses zero."""

    shares: Floats  # [step, series]
    amounts: Floats  # [step, series]: what they added to history, or will add

    @classmethod
    def of(cls, history: Floats, cycles: Cycles) -> "HolidayEffects":
        """By ridge regression, with level and cycle taken from both sides (Frisch and Waugh)."""
        steps, days = len(history), cycles.holidays
        period = cycles.short or cycles.year
        profile = Profile((Layer(period, 100 * MANY_CYCLES),) if period else ())
        scale = decompose(history, profile._replace(multiplies=True), 0)[0]
        is_signed = (history < 0).any(axis=0)
        level = np.where(is_signed, 1.0, cycles.level(history))

        def departures(values: Floats) -> Floats:
            values = values - decompose(values, profile, 0)[1]
            return np.nan_to_num(values - cycles.level(values))

        design = departures(days[:steps] * scale.mean(axis=1, keepdims=True))
        target = departures(history / np.where(level > 0, level, np.nan))
        # Steps of one day share their noise, so a holiday counts once however many it covers.
        length = max(days.sum() / max(np.count_nonzero(np.diff(days, axis=0) > 0), 1), 1)
        noise, gram = length * (target**2).mean(axis=0), design.T @ design
        inverse = np.linalg.inv(gram + 0.1 * np.diag(days.max(axis=0) ** 2 + 1e-9))
        effects = inverse @ (design.T @ target)
        # The positive-part James-Stein factor leaves out those that noise could give.
        effects *= np.maximum(1 - np.diag(inverse)[:, None] * noise / (effects**2 + 1e-300), 0)
        found = days @ effects
        shares, amounts = np.maximum(found, -1) * ~is_signed, found * is_signed
        amounts[:steps] += shares[:steps] * level * scale
        return cls(shares, amounts)

    def removed(self, history: Floats) -> Floats:
        left = history - self.amounts[: len(history)]
        return np.where(self.shares[: len(history)] != 0, np.maximum(left, 0), left)

    def added(self, forecast: Floats) -> Floats:
        ahead = slice(len(self.shares) - len(forecast), None)
        return forecast * (1 + self.shares[ahead]) + self.amounts[ahead]
