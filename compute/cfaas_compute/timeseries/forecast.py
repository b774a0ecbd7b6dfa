"""Add future rows to a model, as though they had been recorded with no noise.

Conditions are forecast, levers stay at their last values, and an outcome is its mechanism plus a
forecast of what the mechanism leaves. A question about the future is then a change to these rows.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.signal import fftconvolve

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.scm.factual import Factual, formula_values, response_on
from cfaas_compute.scm.model import DistributedLag, Formula, Mechanism
from cfaas_compute.scm.panel import CELLS_FOR_A_ROW, Panel
from cfaas_compute.scm.terms import Observations
from cfaas_compute.timeseries import Smoother, fit_smoother

HISTORY_CELLS = 2_000_000

Added = Callable[[Panel, Floats], Floats]
"""What events add to an outcome on every row, given the mean that its mechanism expects."""
Smoothed = tuple[str, Literal["values", "remainder"]]


@dataclass(frozen=True, eq=False)
class ForecastError:
    """How far an outcome may fall from its forecast."""

    spread: Floats  # [step ahead, unit]: the standard deviation of each step's own surprise
    impulse: Floats  # [steps later, unit]: how much of a surprise is left
    lively: Flags  # [step ahead, unit]: False where the value is certain, as at night
    together: float
    """The correlation between two units' surprises."""

    def variance(self, ahead: Ints, unit: Ints) -> float:
        """Of the sum over the cells. A `unit` is a place among those that have future rows."""
        units, column = np.unique(unit, return_inverse=True)
        weights = np.zeros((int(ahead.max()) + 1, len(units)))
        weights[ahead, column] = self.lively[ahead, unit]
        impulse = self.impulse[: len(weights), units]
        carried = fftconvolve(weights[::-1], impulse, axes=0)[: len(weights)][::-1]
        each = np.sqrt(((carried * self.spread[: len(weights), units]) ** 2).sum(axis=0))
        return float((1 - self.together) * (each @ each) + self.together * each.sum() ** 2)


@dataclass(frozen=True, eq=False)
class Remainder:
    """What a mechanism leaves of its outcome, and the smoother that carries it forward."""

    smoother: Smoother
    first_step: int
    expected: Floats
    """On every row, the mean that the mechanism alone gives."""
    is_ratio: bool

    def move(self, factual: Factual, name: str, known: Flags, added: Floats) -> Floats:
        """How the future rows move when `added` more of every row is put down to events.

        The level is filtered again without it. That is linear, so the record is not needed.
        """
        grid, past, domain = factual.panel, len(known), factual.model.domains[name]
        origin = factual.model.mechanisms[name].link.origin
        scale = self.expected - origin if self.is_ratio else np.ones(len(added))
        recent = slice(grid.between(self.first_step, 0).start, past)
        units, past_added = np.unique(grid.unit[past:]), added[:past] / scale[:past]
        history = grid.spread(np.where(known, past_added, np.nan)[recent], recent, units)
        level = self.smoother.forecast(history, (len(added) - past) // len(units)).ravel()
        asleep = self.expected[past:] < domain.low + domain.rest
        return np.where(asleep, 0.0, added[past:] - level * scale[past:])


@dataclass(frozen=True, eq=False)
class Outlook:
    noise: ForecastError
    noise_given_conditions: ForecastError
    remainder: Remainder | None = None


def expected_mean(past: Factual, name: str, known: Flags, grid: Panel, response: Floats) -> Floats:
    """On every row of `grid`: the `response`, AR-filtered, about its unit's recorded level."""
    rows, mechanism = len(known), past.model.mechanisms[name]
    unit, predictor = past.panel.unit[:rows], past.linear_predictors[name][:rows]

    def unit_means(values: Floats) -> Floats:
        counts = np.bincount(unit, known, grid.units)
        means = np.bincount(unit, values[:rows] * known, grid.units) / np.maximum(counts, 1)
        return np.asarray(np.where(counts > 0, means, values[:rows].mean())[grid.unit])

    departure: Floats = response - unit_means(response)
    if mechanism.max_lag:
        tracks = grid.tracks(np.arange(len(departure)), mechanism.max_lag)
        departure = tracks.ar_filter(mechanism.ar_coefficients, departure)
    return mechanism.link.mean(departure + unit_means(predictor - departure[:rows]))


class Forecaster:
    """`known` marks, for each name, the rows of history to learn from.

    The `smoothers` of a forecaster on the same rows, but for a few new ones, are not fitted again.
    """

    def __init__(
        self,
        factual: Factual,
        known: dict[str, Flags],
        horizon: int,
        units: Ints,
        periods: tuple[float, ...],
        smoothers: Mapping[Smoothed, Smoother] | None = None,
    ) -> None:
        self.past, self.known, self.horizon, self.periods = factual, known, horizon, periods
        grid = factual.panel
        self.rows, self.last = len(grid.step), int(grid.step[-1])
        self.units, cells = units, min(HISTORY_CELLS, CELLS_FOR_A_ROW * self.rows)
        self.recent = grid.between(self.last - max(cells // len(units), 8), self.last)
        step = np.repeat(self.last + 1 + np.arange(horizon, dtype=grid.step.dtype), len(units))
        unit = np.tile(units, horizon)
        self.grid = Panel(np.r_[grid.step, step], np.r_[grid.unit, unit], grid.units)
        self.values: dict[str, Floats] = {}
        self.responses: dict[str, Floats] = {}
        self.predictors: dict[str, Floats] = {}
        self.outlooks: dict[str, Outlook] = {}
        self.smoothers: dict[Smoothed, Smoother] = {}
        # A smoother's phases count from its first step, which moves in a very long history.
        if smoothers and not self.recent.start and len(units) == grid.units:
            self.smoothers |= smoothers

    def extend(
        self, conditions: set[str], events: Mapping[str, Added], scheduled: Mapping[str, Floats]
    ) -> Factual:
        """`events` are taken out of an outcome's history, and added to its forecast.

        `scheduled` has the variables whose future is known, with one value for each step.
        """
        for name in set(self.past.values) - set(self.past.model.nodes):
            if name in scheduled:
                ahead = scheduled[name][:, None]
            else:
                ahead = self._condition(name) if name in conditions else self._last(name)[None]
            self._append(name, ahead)
        for name in self.past.model.order:
            node = self.past.model.nodes[name]
            if isinstance(node, DistributedLag):
                self._lag(name, node)
            elif isinstance(node, Formula):
                self._formula(name, node)
            else:
                self._mechanism(name, node, events.get(name))
        return Factual(self.past.model, self.grid, self.values, self.responses, self.predictors)

    def _append(self, name: str, ahead: Floats) -> None:
        whole = np.broadcast_to(ahead, (self.horizon, len(self.units)))
        self.values[name] = np.r_[self.past.values[name], whole.ravel()]

    def _history(self, name: str, values: Floats | None = None) -> Floats:
        values = self.past.values[name] if values is None else values[: self.rows]
        known = np.where(self.known[name], values, np.nan)
        return self.past.panel.spread(known[self.recent], self.recent, self.units)

    def _smoother(self, of: Smoothed, history: Floats) -> Smoother:
        if of not in self.smoothers:
            self.smoothers[of] = fit_smoother(history, self.periods)
        return self.smoothers[of]

    def _last(self, name: str) -> Floats:
        """Each unit's last known value, or failing that its last one."""
        last, unit, values = np.zeros(self.grid.units), self.past.panel.unit, self.past.values[name]
        last[unit] = values
        last[unit[self.known[name]]] = values[self.known[name]]
        return last[self.units]

    def _condition(self, name: str) -> Floats:
        history, domain, last = self._history(name), self.past.model.domains[name], self._last(name)
        if not (np.nan_to_num(history - last) != 0).any():
            return last[None]
        if domain.levels:
            return self._repeated(history, last)
        ahead = self._smoother((name, "values"), history).forecast(history, self.horizon)
        ahead = np.where(np.isnan(history).all(axis=0), last, ahead)
        low = max(domain.low, 0.0 if np.nanmin(history) >= 0 else -np.inf)
        return np.asarray(np.clip(ahead, low, domain.high))

    def _repeated(self, history: Floats, last: Floats) -> Floats:
        """A discrete condition keeps its last value, or the commonest for its place in a cycle."""
        codes = np.where(np.isnan(history), last, history)
        if len(codes) < 2:
            return last[None]
        best, hits = last[None], np.mean(codes[1:] == codes[:-1])
        for period in [1, *(int(p) for p in self.periods if p == int(p) and 3 * p <= len(codes))]:
            cycles = codes[-min(len(codes) // period, 15) * period :].reshape(-1, period, len(last))
            votes = (cycles[:, None] == cycles[None]).sum(axis=1)
            usual = np.take_along_axis(cycles, votes.argmax(axis=0)[None], axis=0)[0]
            if (right := np.mean(cycles == usual) - 0.3 / len(cycles)) > hits:
                best, hits = usual[np.arange(self.horizon) % period], right
        return best

    def _lag(self, name: str, node: DistributedLag) -> None:
        tracks = self.grid.tracks(self._all_rows, node.max_lag)
        carried = node.carried(self.values[node.source], tracks)
        self.values[name] = np.r_[self.past.values[name], carried[self.rows :]]

    def _formula(self, name: str, formula: Formula) -> None:
        data = Observations(self.grid, self.values)
        self.values[name] = formula_values(formula, self.past.model.domains[name], data)
        history = self._history(name)
        noise = self._noise(self._smoother((name, "values"), history), history)
        self.outlooks[name] = Outlook(noise, noise)

    def _mechanism(self, name: str, mechanism: Mechanism, events: Added | None) -> None:
        link, domain, known = mechanism.link, self.past.model.domains[name], self.known[name]
        data, future = Observations(self.grid, self.values), slice(self.rows, len(self.grid.step))
        self.responses[name] = np.r_[
            self.past.responses[name], response_on(mechanism, data, future)
        ]
        expected = expected_mean(self.past, name, known, self.grid, self.responses[name])
        is_ratio = link.curve == "log"

        def left_of(values: Floats) -> Floats:
            if is_ratio:
                return (values - link.origin) / (expected[: self.rows] - link.origin)
            return values - expected[: self.rows]

        added = events(self.grid, expected) if events else np.zeros(len(expected))
        uneventful = self.past.values[name] - added[: self.rows]
        history = self._history(name, left_of(uneventful))
        smoother = self._smoother((name, "remainder"), history)
        left = np.where(
            np.isnan(history).all(0), is_ratio, smoother.forecast(history, self.horizon)
        )
        mean = expected[self.rows :].reshape(left.shape)
        ahead = link.origin + (mean - link.origin) * left if is_ratio else mean + left
        ahead += added[self.rows :].reshape(left.shape)
        asleep = mean < domain.low + domain.rest
        self._append(name, np.where(asleep, domain.low, np.clip(ahead, domain.low, domain.high)))

        given = self._noise(smoother, history, mean - link.origin if is_ratio else 1.0)
        noise = given = replace(given, lively=given.lively & ~asleep)
        if mechanism.inputs:
            history = self._history(name, uneventful)
            noise = self._noise(self._smoother((name, "values"), history), history)
        first = int(self.grid.step[self.recent.start])
        self.outlooks[name] = Outlook(noise, given, Remainder(smoother, first, expected, is_ratio))
        score = link.score(np.where(asleep, mean, ahead).ravel())
        self.predictors[name] = np.r_[self.past.linear_predictors[name], score]

    def _noise(
        self, smoother: Smoother, history: Floats, scale: Floats | float = 1.0
    ) -> ForecastError:
        steps = len(history) + np.arange(self.horizon)
        lively = ~smoother.still[steps % len(smoother.still)]
        # The steps that are certain had no part in the noise that was measured.
        spread = smoother.noise / np.sqrt(np.maximum(1 - smoother.still.mean(axis=0), 0.05))
        units, together = history.shape[1], 0.0
        if units > 1:
            errors = np.nan_to_num(smoother.errors(history[-300:]) / (smoother.noise + 1e-300))
            shared = (errors.sum(axis=1) ** 2).sum() / ((errors**2).sum() + 1e-300)
            together = float(np.clip((shared - 1) / (units - 1), 0, 1))
        impulse = smoother.impulse(self.horizon)
        return ForecastError(spread * scale * np.ones_like(impulse), impulse, lively, together)

    @property
    def _all_rows(self) -> Ints:
        return np.arange(len(self.grid.step))
