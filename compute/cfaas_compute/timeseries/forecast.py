"""Add future rows to a model, as though they had been recorded with no noise.

Settings stay at their last values, and other levers and conditions take their usual course. A
question about the future is then a change to these rows.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.scm.factual import Averaged, Factual, formula_values, response_on
from cfaas_compute.scm.formula import evaluate
from cfaas_compute.scm.model import DistributedLag, Formula, Mechanism, Spillover
from cfaas_compute.scm.panel import CELLS_FOR_A_ROW, Panel
from cfaas_compute.scm.terms import Observations
from cfaas_compute.timeseries import courses
from cfaas_compute.timeseries.averaging import NEGLIGIBLE, average, formula_swing
from cfaas_compute.timeseries.baseline import Baseline, fit_baseline
from cfaas_compute.timeseries.direct import WINDOWS, Replay
from cfaas_compute.timeseries.errors import PastErrors
from cfaas_compute.timeseries.recurring import Cycles
from cfaas_compute.timeseries.series import fit_series

HISTORY_CELLS = 2_000_000

Added = Callable[[Panel, Floats], tuple[Floats, Floats]]
"""What declared events, and detected ones, add to an outcome's rows, given its expected mean."""


@dataclass(frozen=True, eq=False)
class Forecast:
    """What a model keeps of how its future rows were made."""

    recent: int
    """The first row of the history that was read."""
    periods: tuple[float, ...]
    sources: dict[str, courses.Source]
    """For each lever and condition."""
    chances: dict[str, Floats]
    """[future rows], for the binaries among them, whose rows hold only the likelier level."""
    errors: dict[str, PastErrors]
    baselines: dict[str, Baseline]
    """Of the outcomes that have events, to forecast again when memory changes."""
    detected: dict[str, Floats]
    """[steps, series]: what detected events added to each outcome's history."""
    formula_gaps: dict[str, dict[str, Floats]]
    """[future rows]: E g(inputs) - g(E inputs), by formula g and by the root that moves them."""

    def move(self, factual: Factual, name: str, past: int, added: Floats) -> Floats:
        """How the future rows move when `added` more of every row is put down to events."""
        grid, recent, baseline = factual.panel, slice(self.recent, past), self.baselines[name]
        more = grid.spread(added[recent], recent, np.unique(grid.unit[past:]))
        before, after = (baseline.forecast(self.detected[name] + its) for its in (0, more))
        is_asleep = factual.values[name][past:] <= factual.model.domains[name].low
        return np.where(is_asleep, 0.0, added[past:] + np.nan_to_num(after - before).ravel())


@dataclass(frozen=True, eq=False)
class UnitLevels:
    """[unit]: a mechanism's mean response in history, and the level that it departs from."""

    response: Floats
    predictor: Floats

    @classmethod
    def of(cls, past: Factual, name: str, known: Flags, units: int) -> "UnitLevels":
        rows = len(known)
        panel = replace(past.panel, step=past.panel.step[:rows], unit=past.panel.unit[:rows])
        counts = np.bincount(panel.unit, known, units)

        def unit_means(values: Floats) -> Floats:
            means = np.bincount(panel.unit, values * known, units) / np.maximum(counts, 1)
            return np.where(counts > 0, means, values.mean())

        response = past.responses[name][:rows]
        usual = unit_means(response)
        departure = _carried(past.model.mechanisms[name], panel, response - usual[panel.unit])
        return cls(usual, unit_means(past.linear_predictors[name][:rows] - departure))

    def mean(self, mechanism: Mechanism, grid: Panel, response: Floats) -> Floats:
        departure = _carried(mechanism, grid, response - self.response[grid.unit])
        return mechanism.link.mean(departure + self.predictor[grid.unit])


def _carried(mechanism: Mechanism, grid: Panel, departure: Floats) -> Floats:
    if not mechanism.max_lag:
        return departure
    tracks = grid.tracks(np.arange(len(departure)), mechanism.max_lag)
    return tracks.ar_filter(mechanism.ar_coefficients, departure)


def expected_mean(past: Factual, name: str, known: Flags, grid: Panel, response: Floats) -> Floats:
    """On every row of `grid`: the `response`, AR-filtered, about its unit's recorded level."""
    levels = UnitLevels.of(past, name, known, grid.units)
    return levels.mean(past.model.mechanisms[name], grid, response)


class Forecaster:
    """`known` marks, for each name, the rows of history to learn from.

    The `units` get a row at each step that the `cycles` have after history.
    """

    def __init__(self, past: Factual, known: dict[str, Flags], units: Ints, cycles: Cycles) -> None:
        grid, last = past.panel, int(past.panel.step[-1])
        self.past, self.model, self.known, self.units = past, past.model, known, units
        self.rows, self.horizon = past.rows, len(cycles.holidays) - last - 1
        steps = min(HISTORY_CELLS, CELLS_FOR_A_ROW * self.rows) // len(units)
        self.recent = grid.between(last - int(np.clip(steps, 8, WINDOWS[1])), last)
        first = int(grid.step[self.recent.start])
        periods = tuple(period for period in cycles.periods if period <= last - first)
        self.cycles = Cycles(
            periods, cycles.year if cycles.year in periods else None, cycles.holidays[first:]
        )
        self.replay = Replay.of((last + 1 - first, len(units)), periods, self.horizon)
        step = np.repeat(last + 1 + np.arange(self.horizon, dtype=grid.step.dtype), len(units))
        unit = np.tile(units, self.horizon)
        self.grid = Panel(np.r_[grid.step, step], np.r_[grid.unit, unit], grid.units)
        self.forecast = Forecast(self.recent.start, periods, {}, {}, {}, {}, {}, {})
        self.values: dict[str, Floats] = {}
        self.responses: dict[str, Floats] = {}
        self.predictors: dict[str, Floats] = {}
        self._averaged: dict[str, Averaged] = {}
        self._paths: dict[str, courses.Paths] = {}
        # By variable and root: its departure on each of the root's paths.
        self._swings: dict[str, dict[str, Floats]] = {}
        # History as it would have been with the last settings, where that differs.
        self._held: dict[str, Floats] = {}
        self._root_errors: dict[str, Floats] = {}
        self._uncertain: set[str] = set()

    def extend(
        self,
        sources: Mapping[str, courses.Source | None],
        scheduled: Mapping[str, Floats],
        events: Mapping[str, Added],
        given: Mapping[str, Floats] | None = None,
    ) -> Factual:
        """Of the `sources`, None leaves it to how often the lever changes.

        `scheduled` has a value for each step, and `given` for each future row, or NaN.
        """
        for name in sorted(set(self.past.values) - set(self.model.nodes)):
            if name in scheduled:
                self.forecast.sources[name] = "calendar"
                self._append(name, scheduled[name][:, None])
            else:
                self._root(name, sources.get(name, "last"), name in sources)
            if given and name in given:
                ahead = self.values[name][self.rows :]
                ahead[:] = np.where(np.isnan(given[name]), ahead, given[name])
        for name in self.model.order:
            node = self.model.nodes[name]
            if isinstance(node, DistributedLag):
                self._lag(name, node)
            elif isinstance(node, Spillover):
                self._spill(name, node)
            elif isinstance(node, Formula):
                self._formula(name, node)
                if given is None:
                    self._covary(name, node)
            else:
                self._mechanism(name, node, events.get(name), is_given=given is not None)
        parts = self.values, self.responses, self.predictors, self._averaged
        return Factual(self.model, self.grid, *parts)

    def _append(self, name: str, ahead: Floats) -> None:
        whole = np.broadcast_to(ahead, (self.horizon, len(self.units)))
        self.values[name] = np.r_[self.past.values[name], whole.ravel()]

    def _history(self, name: str, values: Floats | None = None) -> Floats:
        values = self.past.values[name] if values is None else values[: self.rows]
        known = np.where(self.known[name][self.recent], values[self.recent], np.nan)
        return self.past.panel.spread(known, self.recent, self.units)

    def _root(self, name: str, source: courses.Source | None, is_cause: bool) -> None:
        recorded, unit = self.past.values[name], self.past.panel.unit
        lasts = last_values(recorded, self.known[name], self.past.panel)
        last, domain = lasts[self.units], self.model.domains[name]
        self._append(name, last)
        if not is_cause:
            return
        history = self._history(name)
        is_setting = source == "last" or (source is None and courses.seldom_changes(history))
        if is_setting or not (np.abs(history - last) > 0).any():
            if source is None:
                lasts[self.units] = courses.resting_values(history, last)
                self._append(name, lasts[self.units])
            self.forecast.sources[name] = "last" if (lasts[self.units] == last).all() else "usual"
            if (recorded != lasts[unit]).any():
                self._held[name] = lasts[unit]
            return
        self.forecast.sources[name] = "usual"
        self._uncertain.add(name)
        if domain.levels:
            if np.nanmin(history) < np.nanmax(history):
                self._levels(name, courses.level_paths(history, last, self.cycles, self.replay))
            return
        forecaster, errors = fit_series(history, self.cycles, self.replay)
        low = max(domain.low, 0.0 if np.nanmin(history) >= 0 else -np.inf)
        ahead = np.clip(forecaster.forecast(), low, domain.high)
        ahead = np.where(np.isnan(ahead), last, ahead)
        self._append(name, ahead)
        self._paths[name] = courses.number_paths(history, ahead, self.cycles, domain)
        if any(
            isinstance(its, Formula) and name in its.inputs for its in self.model.nodes.values()
        ):
            self._root_errors[name] = errors()

    def _levels(self, name: str, paths: courses.Paths) -> None:
        self._paths[name], self.values[name][self.rows :] = paths, paths.values[0]
        if self.model.domains[name].levels == 2:
            self.forecast.chances[name] = (paths.values * paths.chances).sum(axis=0)

    def _lag(self, name: str, node: DistributedLag) -> None:
        tracks = self.grid.tracks(np.arange(len(self.grid.step)), node.max_lag)
        carried = node.carried(self.values[node.source], tracks)
        self.values[name] = np.r_[self.past.values[name], carried[self.rows :]]
        if (held := self._held.get(node.source)) is not None:
            whole = np.r_[held, self.values[node.source][self.rows :]]
            self._held[name] = node.carried(whole, tracks)[: self.rows]

    def _spill(self, name: str, node: Spillover) -> None:
        self.values[name] = node.spilled(self.values, self.grid)
        if node.source in self._held:
            self._held[name] = node.spilled(self.past.values | self._held, self.past.panel)

    def _formula(self, name: str, formula: Formula) -> None:
        """Its errors are those of the formula of its inputs' forecasts."""
        domain, found = self.model.domains[name], self.forecast.errors
        self.values[name] = formula_values(formula, domain, Observations(self.grid, self.values))
        if not self._held.keys().isdisjoint(formula.inputs):
            held = formula_values(formula, domain, self._with_last_settings())
            self._held[name] = np.where(np.isnan(held), self.past.values[name], held)
        actual = {one: self._replayed(one) for one in (name, *formula.inputs)}

        def forecasts(errors: Mapping[str, Floats]) -> Floats:
            inputs = {one: actual[one] - errors.get(one, 0) for one in formula.inputs}
            with np.errstate(all="ignore"):
                values = evaluate(formula.expression, inputs, np) + 0 * actual[name]
            return np.where(np.isfinite(values), values, np.nan)

        usual = forecasts(self._root_errors | {one: its.usual for one, its in found.items()})
        given = forecasts({one: its.given for one, its in found.items()})
        grows = any(found[one].sizes is not None for one in formula.inputs if one in found)
        self._keep_errors(name, actual[name] - usual, actual[name] - given, grows)

    def _mechanism(
        self, name: str, mechanism: Mechanism, events: Added | None, is_given: bool
    ) -> None:
        link, domain, known = mechanism.link, self.model.domains[name], self.known[name]
        data, future = Observations(self.grid, self.values), slice(self.rows, len(self.grid.step))
        response = np.r_[self.past.responses[name], response_on(mechanism, data, future)]
        expected = expected_mean(self.past, name, known, self.grid, response)
        declared, detected = events(self.grid, expected) if events else (0 * expected,) * 2
        is_ratio = link.curve == "log"
        origin = link.origin if is_ratio else 0.0
        is_uncertain = is_given or not self._uncertain.isdisjoint(self.model.lags[name])
        self._uncertain.add(name)
        baseline, errors, errors_given = fit_baseline(
            self._history(name, self.past.values[name] - declared[: self.rows]) - origin,
            self._history(name, expected) - origin,
            self._history(name, self._held_mean(name, mechanism, expected)) - origin,
            is_ratio,
            is_uncertain,
            self.cycles,
            self.replay,
        )
        removed, mean = self._history(name, detected), expected[future]
        if events:
            self.forecast.baselines[name], self.forecast.detected[name] = baseline, removed
        self._keep_errors(name, errors, errors_given, mechanism.proportional or is_ratio)
        is_asleep = mean < domain.low + domain.rest

        def finished(ahead: Floats) -> Floats:
            whole = np.where(np.isnan(ahead.ravel()), mean, ahead.ravel() + origin)
            whole += declared[future] + detected[future]
            bounds = (0, 1) if domain.levels else (domain.low, domain.high)
            return np.where(is_asleep, domain.low, whole.clip(*bounds))

        ahead = at_means = finished(baseline.forecast(removed))
        if is_uncertain:
            at_means = finished(baseline.given(mean.reshape(self.horizon, -1) - origin, removed))
        ahead = at_means if is_given else ahead
        self._append(name, ahead.reshape(self.horizon, -1))
        score = link.score(np.where(is_asleep, mean, ahead))
        self.responses[name] = response
        self.predictors[name] = np.r_[self.past.linear_predictors[name], score]
        if is_uncertain and not is_given:
            self._average(name, at_means, ahead)
        if any(name in its.inputs for its in self.model.nodes.values()):
            history, usual = self._history(name), ahead.reshape(self.horizon, -1)
            self._paths[name] = courses.number_paths(history, usual, self.cycles, domain)

    def _average(self, name: str, at_means: Floats, ahead: Floats) -> None:
        grid = self.grid
        panel = replace(grid, step=grid.step[self.rows :], unit=grid.unit[self.rows :])
        future = Observations(panel, {one: its[self.rows :] for one, its in self.values.items()})
        self._averaged[name], swings = average(
            self.model, name, future, self._paths, at_means, ahead, self._averaged
        )
        self._swings[name] = {root: swings[root] for root in swings.keys() & self._in_formulas}

    @cached_property
    def _in_formulas(self) -> set[str]:
        formulas = (its for its in self.model.nodes.values() if isinstance(its, Formula))
        return {name for its in formulas for name in its.inputs} - self.model.nodes.keys()

    def _covary(self, name: str, formula: Formula) -> None:
        future, gaps = {one: self.values[one][self.rows :] for one in formula.inputs}, {}
        size, self._swings[name] = np.abs(np.nan_to_num(self.values[name][self.rows :])).sum(), {}
        for root in sorted(self._in_formulas & self._paths.keys() & self.model.lags[name].keys()):
            swings = {one: self._swings.get(one, {}).get(root, np.zeros(1)) for one in future}
            swings[root] = self._paths[root].values - self.values[root][self.rows :]
            swing = formula_swing(formula, self.model.domains[name], future, swings)
            self._swings[name][root], gap = swing, (self._paths[root].chances * swing).sum(axis=0)
            if np.abs(gap).sum() > NEGLIGIBLE * size:
                gaps[root] = gap
        if gaps:
            self.forecast.formula_gaps[name] = gaps

    def _with_last_settings(self) -> Observations:
        return Observations(self.past.panel, self.past.values | self._held)

    def _held_mean(self, name: str, mechanism: Mechanism, expected: Floats) -> Floats:
        """`expected`, had the settings always had their last values."""
        if self._held.keys().isdisjoint(mechanism.inputs):
            return expected
        shift, link = 0 * expected, mechanism.link
        response = response_on(mechanism, self._with_last_settings(), slice(0, self.rows))
        shift[: self.rows] = response - self.past.responses[name]
        shift = _carried(mechanism, self.grid, shift)
        held = np.where(shift == 0, expected, link.mean(link.score(expected) + shift))
        self._held[name] = self.past.values[name] + (held - expected)[: self.rows]
        return held

    def _replayed(self, name: str) -> Floats:
        return self.replay.after(self._history(name))

    def _keep_errors(self, name: str, usual: Floats, given: Floats, grows: bool) -> None:
        actual, cycle = self._replayed(name), self.cycles.shortest
        sizes = (actual - usual).astype(np.float32) if grows and not (actual < 0).any() else None
        self.forecast.errors[name] = PastErrors(
            self.replay.origins, cycle, usual.astype(np.float32), given.astype(np.float32), sizes
        )


def last_values(values: Floats, known: Flags, panel: Panel) -> Floats:
    """Each unit's last known value, or failing that its last one."""
    last, unit = np.zeros(panel.units), panel.unit[: len(known)]
    last[unit] = values[: len(known)]
    last[unit[known]] = values[: len(known)][known]
    return last
