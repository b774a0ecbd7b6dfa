"""From a spec's graph and a table's arrays to a causal model of its history."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from cfaas.engine.formulas import read_formula
from cfaas.engine.frame import Frame, joint_codes
from cfaas.engine.selecting import Selector
from cfaas.errors import InvalidInput
from cfaas.schemas.catalog import Column
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.diagnostics.propensity import PropensityModel, find_collinear, fit_propensity
from cfaas_compute.events.noise import FOUND_CYCLES
from cfaas_compute.fit.adstock import Lagged
from cfaas_compute.fit.design import MAX_LEVELS, Input
from cfaas_compute.fit.irls import Target
from cfaas_compute.fit.mechanism import MASS_AT_FLOOR, Learned, fit_mechanism
from cfaas_compute.fit.problem import RegressionProblem, folds_of, units_with_effects
from cfaas_compute.fit.time_terms import Background, Season, course_of_time
from cfaas_compute.parallel import ParallelMap
from cfaas_compute.scm.formula import evaluate
from cfaas_compute.scm.model import CausalModel, Domain, Formula, Node
from cfaas_compute.scm.panel import Panel
from cfaas_compute.timeseries import fit_seasons

FEWEST_ROWS = 5
COMPLETE_SHARE = 0.7
"""Rows with a missing cause are left out of a fit while at least this share remains."""
LAGGED_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class Allowance:
    """What a mechanism's fit allows for events: rows to leave out, and columns [rows, column]."""

    skipped: Flags
    columns: sparse.csr_array


@dataclass
class Learner:
    frame: Frame
    grid: Panel
    values: dict[str, Floats]
    spread: ParallelMap = map
    domains: dict[str, Domain] = field(default_factory=dict)
    nodes: dict[str, Node] = field(default_factory=dict)
    learned: dict[str, Learned] = field(default_factory=dict)
    collinear_inputs: dict[str, dict[str, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.domains |= {name: self._domain(name) for name in self.values}

    @property
    def model(self) -> CausalModel:
        return CausalModel(self.grid, self.values, self.domains, self.nodes)

    @cached_property
    def included(self) -> Flags:
        """The rows that the spec does not exclude."""
        selector, included = (
            Selector(self.frame, self.grid, self.values),
            np.ones(self.frame.rows, bool),
        )
        for place, scope in enumerate(self.frame.spec.exclude):
            span = selector.window(scope.window, f"/exclude/{place}/window")
            included[selector.select(span, scope.where, f"/exclude/{place}/where").indices] = False
        return included

    @cached_property
    def seasons(self) -> list[Season]:
        if (calendar := self.frame.calendar) is None:
            return []
        if calendar.unit != "whole":
            return calendar.seasons()
        # Whole numbers name no cycle, so look for one in the first recorded outcome.
        name = next(name for name in self.frame.spec.named("outcome") if name in self.frame.columns)
        counts = np.bincount(self.grid.step)
        means = np.bincount(self.grid.step, self.values[name]) / np.where(counts, counts, np.nan)
        step = np.arange(len(calendar.times))
        return [Season(step % p / p, p) for p in fit_seasons(means[:, None], ()).periods]

    @property
    def periods(self) -> tuple[float, ...]:
        """For events and forecasts. A cycle that no calendar names must have repeated often."""
        calendar, periods = self.frame.calendar, [season.period for season in self.seasons]
        if calendar and calendar.unit == "whole":
            return tuple(period for period in periods if FOUND_CYCLES * period <= calendar.past)
        return tuple(periods)

    def add(self, name: str, events: Allowance, kept: Learned | None = None) -> None:
        """Outcomes are added after their causes. One that is `kept` is not learned again."""
        if (text := self.frame.spec.variables[name].formula) is not None:
            return self._add_formula(name, text)
        problem, lagged = self._study(name, events)
        learned = kept or self._learn(name, problem, lagged)
        for item in learned.inputs:
            if item.name in learned.lag_nodes:
                self.nodes[item.name] = learned.lag_nodes[item.name]
                self.values[item.name], self.domains[item.name] = item.values, Domain()
        self.nodes[name], self.learned[name] = learned.mechanism, learned
        if name in self.frame.missing:
            fitted = learned.mechanism.link.mean(learned.mechanism.score)
            self.values[name] = np.where(self.frame.missing[name], fitted, self.values[name])
        causes = [*problem.inputs, *(cause.source for cause in lagged)]
        self.collinear_inputs[name] = find_collinear(
            causes, problem.target.unit, problem.target.units, problem.rows
        )
        return None

    def propensity(self, lever: str) -> PropensityModel | None:
        spec = self.frame.spec
        conditions = [self._input(name) for name in spec.named("condition") if self._acts(name)]
        rows = np.flatnonzero(self.included & self.frame.known(lever))
        levels, units = self.domains[lever].levels, units_with_effects(self.grid.unit)
        if len(rows) < FEWEST_ROWS:
            return None
        return fit_propensity(self.values[lever], levels, conditions, *units, rows)

    def _learn(self, name: str, problem: RegressionProblem, lagged: list[Lagged]) -> Learned:
        return fit_mechanism(problem, lagged, self.domains[name], self.grid, seed=len(self.learned))

    def _add_formula(self, name: str, text: str) -> None:
        variable = self.frame.spec.variables[name]
        formula = Formula(read_formula(self.frame, text, f"/variables/{name}/formula"))
        low, high = (-np.inf if variable.min is None else variable.min), variable.max
        self.domains[name] = domain = Domain(low, np.inf if high is None else high)
        with np.errstate(all="ignore"):
            values = evaluate(formula.expression, self.values, np) + np.zeros(self.frame.rows)
        self.values[name], self.nodes[name] = np.clip(values, domain.low, domain.high), formula
        missing = np.isnan(values)
        for source in formula.inputs:
            missing |= ~self.frame.known(source)
        if missing.all():
            raise InvalidInput(f"The formula of '{name}' has a value on no row.")
        if missing.any():
            self.frame.missing[name] = missing
        ends = self.values[name][~missing].min(), self.values[name][~missing].max()
        self.frame.columns[name] = Column(
            kind="number", low=ends[0], high=ends[1], missing=int(missing.sum())
        )

    def _domain(self, name: str) -> Domain:
        column, variable = self.frame.columns[name], self.frame.spec.variables.get(name)
        if column.levels or variable is None:
            return Domain(levels=len(column.levels))
        low = -np.inf if variable.min is None else variable.min
        high = np.inf if variable.max is None else variable.max
        if variable.role != "outcome":
            return Domain(low, high)
        values = self.values[name]
        # An outcome that was never negative is taken to be one that cannot be.
        low = 0.0 if variable.min is None and values.min() >= 0 else low
        floored = np.mean(values <= low) > MASS_AT_FLOOR
        return Domain(low, high, rest=0.01 * float(values.mean() - low) if floored else 0.0)

    def _acts(self, name: str) -> bool:
        """The time and the entity act through the background, not as inputs."""
        return name != self.frame.spec.time_column and name not in self.frame.spec.entities

    def _input(self, name: str) -> Input:
        values, spec = self.values[name], self.frame.spec
        if np.isnan(values).any():
            raise InvalidInput(
                f"The formula of '{name}' has no value on some rows, so it cannot be a parent. Give"
                " it one with if()."
            )
        is_lever = name in spec.variables and spec.variables[name].role != "condition"
        is_entity = name in spec.entities
        is_category = self.frame.columns[name].kind == "category"
        return Input(name, values, is_lever and not is_entity, is_category, only_modifies=is_entity)

    def _study(self, name: str, events: Allowance) -> tuple[RegressionProblem, list[Lagged]]:
        spec, grid, values = self.frame.spec, self.grid, self.values[name]
        parents, steps = spec.parents_of(name), int(grid.step[-1]) + 1
        lags = {
            c: min(n, steps - 1)
            for c, n in sorted(spec.variables[name].lags.items())
            if self._acts(c)
        }
        lags = {cause: count for cause, count in lags.items() if count}
        entities = [parent for parent in parents if parent in spec.entities]
        unit, units = units_with_effects(
            joint_codes([self.values[e] for e in entities], len(values))
        )
        plain = [p for p in parents if self._acts(p) and (p not in lags or p == name)]
        modifiers = [e for e in entities if units > 1 and self.domains[e].levels <= MAX_LEVELS]
        inputs = [self._input(source) for source in plain + modifiers]
        gaps = [
            self.frame.missing[cause]
            for cause in sorted({*plain, *lags} - {name})
            if cause in self.frame.missing
        ]
        lagged, earlier = [], []
        if lags:
            if steps * grid.units > max(LAGGED_CELLS, 8 * len(values)):
                raise InvalidInput(f"Entities have too few of the steps for '{name}' to have lags.")
            tracks = grid.tracks(np.arange(len(values)), max(lags.values()))
            lagged = [
                Lagged(self._input(c), n, c in parents, tracks)
                for c, n in lags.items()
                if c != name
            ]
            recorded = np.where(self.frame.known(name), values, np.nan)
            for lag in range(1, lags.get(name, 0) + 1):
                found = tracks.earlier(recorded, lag)
                gaps.append(np.isnan(found))
                earlier.append(np.where(gaps[-1], self._unit_means(values), found))
        rows, background = self._rows(name, gaps)
        if len(calm := rows[~events.skipped[rows]]) >= FEWEST_ROWS:
            rows = calm
        columns = events.columns
        background = background.plus(lambda at: columns[at].toarray().T, columns.shape[1], True)
        target = Target(values, None, unit, units, folds_of(grid))
        return RegressionProblem(inputs, target, rows, background, earlier, self.spread), lagged

    def _rows(self, name: str, gaps: list[Flags]) -> tuple[Ints, Background]:
        usable = self.included & self.frame.known(name)
        if usable.sum() < FEWEST_ROWS:
            raise InvalidInput(
                f"'{name}' has {usable.sum()} rows to learn from, and needs {FEWEST_ROWS}."
                " Add rows, or exclude fewer.",
                code="too_few_rows",
            )
        steps = int(self.grid.step[-1]) + 1
        background = course_of_time(self.grid.step, self.seasons, self.frame.rows / steps)
        complete = usable & ~np.any(gaps, axis=0) if gaps else usable
        if complete.sum() >= max(COMPLETE_SHARE * usable.sum(), FEWEST_ROWS):
            return np.flatnonzero(complete), background
        return np.flatnonzero(usable), background.plus_rows([gap * 1.0 for gap in gaps], free=True)

    def _unit_means(self, values: Floats) -> Floats:
        unit = self.grid.unit
        return (np.bincount(unit, values) / np.bincount(unit))[unit]
