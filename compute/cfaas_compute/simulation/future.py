"""How a forecast's rows may depart from their expected values."""

from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.simulation.rows import SimulatedRows, generator
from cfaas_compute.timeseries.courses import ANALOGUES, MASS_AT_ZERO

SEASON = 1 / 8
"""Analogues lie within this share of a year of the same date in earlier years."""


class Future:
    """Arrays are [path, future rows]."""

    def __init__(self, rows: SimulatedRows) -> None:
        self._rows, self._world = rows, rows.world
        self.places = np.flatnonzero(rows.lead)
        self._last = int(rows.world.factual.panel.step[rows.world.history - 1])
        self._courses: dict[str, Floats | None] = {}

    def course(self, name: str) -> Floats | None:
        """Of a lever or a condition. None for one that is held, or known from the calendar."""
        if name not in self._courses:
            self._courses[name] = self._course(name)
        return self._courses[name]

    def _course(self, name: str) -> Floats | None:
        forecast, source = self._world.forecast, self._rows.source[self.places]
        if not (len(source) and forecast and forecast.sources.get(name) == "usual"):
            return None
        if (chances := forecast.chances.get(name)) is not None:
            uniform = self._rows.uniform(name)[:, self.places]
            return (uniform < chances[source - self._world.history]) * 1.0
        domain = self._world.model.domains[name]
        return None if domain.levels else self._analogues(name).clip(domain.low, domain.high)

    def _analogues(self, name: str) -> Floats:
        """The forecast, plus the departures of a like stretch of history from the others.

        All variables and entities take one stretch on a path, which keeps their dependence (the
        Schaake shuffle; Clark and others, 2004). The present is known, so a departure d[0] at the
        stretch's start is taken out as an AR(1) would forget it: d[h] - ρ^h · d[0].
        """
        recorded = self._world.factual.values[name]
        mean, lead = recorded[self._rows.source[self.places]], self._rows.lead[self.places]
        then = np.ma.masked_invalid(self._earlier(name, lead))
        if not then.count():
            return mean[None]
        if then.min() == 0 and (then == 0).sum() > MASS_AT_ZERO * then.count():
            ratio = np.clip(mean.mean() / (then.mean() + 1e-300), 0.5, 2)
            return np.where(then.mask, mean, then.data * ratio)
        now, before, start = (
            np.ma.masked_invalid(self._earlier(name, at)).anom(axis=0).filled(0)
            for at in (lead, lead - 1, 0 * lead)
        )
        kept = np.clip(np.sum(now * before) / (np.sum(before**2) + 1e-300), 0, 1)
        if self._has_seasons_unlearned:
            # One year cannot prove a season, so the paths range from the forecast to that year's.
            shares = generator("seasons").permutation(len(now))[:, None] / max(len(now) - 1, 1)
            mean = mean + shares * (1 - kept**lead) * (then.mean(axis=0) - mean).filled(0)
        least = 0 if recorded[: self._world.history].min() >= 0 else -np.inf
        return np.asarray(np.maximum(mean + now - kept**lead * start, least))

    @property
    def _has_seasons_unlearned(self) -> bool:
        assert self._world.forecast is not None
        year, periods = self._world.year, self._world.forecast.periods
        return 1 < year <= 1.02 * self._last and not any(p > 0.9 * year for p in periods)

    def _earlier(self, name: str, lead: Ints) -> Floats:
        """On each path's stretch. NaN where the entity has no row."""
        world, (shifts, turn) = self._world, self._shifts
        step = self._last + lead - shifts[:, None]
        step -= turn * np.maximum(-(-(step - self._last) // turn), 0)
        wanted = step * world.factual.panel.units + self._rows.unit[self.places]
        found = world.cells.searchsorted(wanted).clip(0, world.history - 1)
        is_known = world.cells[found] == wanted
        if (missing := world.missing.get(name)) is not None:
            is_known &= ~missing[found]
        return np.where(is_known, world.factual.values[name][found], np.nan)

    @cached_property
    def _shifts(self) -> tuple[Ints, int]:
        """How far back each path's stretch lies, and how far it jumps back at history's end."""
        assert self._world.forecast is not None
        year, steps = self._world.year, self._last + 1
        cycle = round(
            min((p for p in self._world.forecast.periods if not 0 < 0.9 * year < p), default=1)
        )
        shifts = np.arange(cycle, steps + 1, cycle)
        turn = int(shifts[: 2 * ANALOGUES][-1])
        if 1 < year <= 1.02 * self._last:
            years = np.maximum(np.rint(shifts / year), 1)
            shifts = shifts[np.abs(shifts - years * year) <= max(SEASON * year, cycle)]
            turn = min(round(year / cycle), steps // cycle) * cycle
        return np.resize(
            generator("analogues").permutation(shifts[: 2 * ANALOGUES]), self._rows.paths
        ), turn

    def shared(self, name: str, deviations: Floats) -> float:
        """The share ρ of the noise's variance that all future rows have in common.

        With it their sum has the variance V of past forecasts' errors, for `deviations` s:
        V = ρ (Σ s)² + (1 - ρ) Σ s².
        """
        world, source = self._world, self._rows.source[self.places]
        assert world.forecast is not None
        series = (source - world.history) % len(
            np.unique(world.factual.panel.unit[world.history :])
        )
        total, lead = float(world.factual.values[name][source].sum()), self._rows.lead[self.places]
        variance = (world.forecast.errors[name].half_width(lead - 1, series, total, 1) / 2) ** 2
        own, most = float(deviations @ deviations), float(deviations.sum() ** 2)
        share = (variance - own) / (most - own) if most > own else 0.0
        return float(np.clip(share, 1 / world.history, 0.99))

    def uniform(self, name: str, shared: float, errors: Floats) -> Floats:
        """By a Gaussian copula. `errors` [path, 1] move the common part, in its own deviations."""
        paths = self._rows.paths
        common = ndtri((generator(name, "level").permutation(paths)[:, None] + 0.5) / paths)
        own = ndtri(self._rows.uniform(name)[:, self.places])
        scores = np.sqrt(shared) * (common + errors) + np.sqrt(1 - shared) * own
        return np.asarray(ndtr(scores).clip(1e-12, 1 - 1e-12))
