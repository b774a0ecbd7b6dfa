"""From a spec's graph and a table's arrays to a causal model of its history."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cfaas.engine.formulas import read_formula
from cfaas.engine.frame import Frame, joint_codes
from cfaas.engine.selecting import Selector
from cfaas.errors import InvalidInput
from cfaas.schemas.catalog import Column
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.diagnostics.collinearity import find_collinear
from cfaas_compute.diagnostics.propensity import PropensityModel, fit_propensity
from cfaas_compute.events.detect.innovations import FOUND_CYCLES
from cfaas_compute.events.terms import EventTerm
from cfaas_compute.fit.adstock import Lagged
from cfaas_compute.fit.design import MAX_LEVELS, Input
from cfaas_compute.fit.irls import RegressionTarget
from cfaas_compute.fit.mechanism import MASS_AT_FLOOR, Learned, fit_mechanism
from cfaas_compute.fit.problem import RegressionProblem, folds_of, units_with_effects
from cfaas_compute.fit.time_terms import time_terms
from cfaas_compute.parallel import ParallelMap
from cfaas_compute.scm.factual import Factual, abduct_outcome, formula_values
from cfaas_compute.scm.model import CausalModel, Domain, Formula, Node
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.terms import MissingIndicators, Observations, Season, filled_lags
from cfaas_compute.timeseries import fit_seasons

FEWEST_ROWS = 5
COMPLETE_SHARE = 0.7
"""Rows with a missing cause are left out of a fit while at least this share remains."""
LAGGED_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class Allowance:
    """What a mechanism's fit allows for events: rows to leave out, and a term for the rest."""

    skipped: Flags
    term: EventTerm


@dataclass
class Learner:
    frame: Frame
    grid: Panel
    values: dict[str, Floats]
    parallel: ParallelMap = map
    domains: dict[str, Domain] = field(default_factory=dict)
    nodes: dict[str, Node] = field(default_factory=dict)
    responses: dict[str, Floats] = field(default_factory=dict)
    linear_predictors: dict[str, Floats] = field(default_factory=dict)
    learned: dict[str, Learned] = field(default_factory=dict)
    collinear_inputs: dict[str, dict[str, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.domains |= {name: self._domain(name) for name in self.values}

    @property
    def factual(self) -> Factual:
        model = CausalModel(self.domains, self.nodes)
        return Factual(model, self.grid, self.values, self.responses, self.linear_predictors)

    @property
    def observations(self) -> Observations:
        return Observations(self.grid, self.values, self.frame.missing, self.seasons)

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
        problem, lagged = self._problem(name, events)
        learned = kept or self._learn(name, problem, lagged)
        for item in learned.inputs:
            if item.name in learned.lag_nodes:
                self.nodes[item.name] = learned.lag_nodes[item.name]
                self.values[item.name], self.domains[item.name] = item.values, Domain()
        self.nodes[name], self.learned[name] = learned.mechanism, learned
        self.values[name], self.responses[name], self.linear_predictors[name] = abduct_outcome(
            name, learned.mechanism, self.observations
        )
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
        values = formula_values(formula, domain, self.observations)
        self.values[name], self.nodes[name] = values, formula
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
        """The time and the entity act through the nuisance terms, not as inputs."""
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

    def _problem(self, name: str, events: Allowance) -> tuple[RegressionProblem, list[Lagged]]:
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
        lagged, own_lags, data = [], lags.get(name, 0), self.observations
        if lags:
            if steps * grid.units > max(LAGGED_CELLS, 8 * len(values)):
                raise InvalidInput(f"Entities have too few of the steps for '{name}' to have lags.")
            tracks = grid.tracks(np.arange(len(values)), max(lags.values()))
            lagged = [
                Lagged(self._input(c), n, c in parents, tracks)
                for c, n in lags.items()
                if c != name
            ]
        incomplete = sorted({*plain, *lags}.intersection(self.frame.missing) - {name})
        gaps, nuisance = MissingIndicators(tuple(incomplete), name, own_lags), time_terms(data)
        rows, has_gaps = self._rows(name, gaps.flags(data))
        if has_gaps:
            nuisance = nuisance.plus(gaps, data, free=True)
        if len(calm := rows[~events.skipped[rows]]) >= FEWEST_ROWS:
            rows = calm
        nuisance = nuisance.plus(events.term, data, free=True)
        target = RegressionTarget(values, None, unit, units, folds_of(grid))
        problem = RegressionProblem(inputs, target, rows, nuisance, [], self.parallel)
        if own_lags:
            fill = np.r_[np.bincount(grid.unit, values) / np.bincount(grid.unit), values.mean()]
            earlier = filled_lags(data, name, own_lags, fill)
            problem = replace(problem, earlier=earlier, lag_fill=fill)
        return problem, lagged

    def _rows(self, name: str, gaps: list[Flags]) -> tuple[Ints, bool]:
        """The rows to learn from, and whether some of them have `gaps`."""
        usable = self.included & self.frame.known(name)
        if usable.sum() < FEWEST_ROWS:
            raise InvalidInput(
                f"'{name}' has {usable.sum()} rows to learn from, and needs {FEWEST_ROWS}."
                " Add rows, or exclude fewer.",
                code="too_few_rows",
            )
        complete = usable & ~np.any(gaps, axis=0) if gaps else usable
        if complete.sum() >= max(COMPLETE_SHARE * usable.sum(), FEWEST_ROWS):
            return np.flatnonzero(complete), False
        return np.flatnonzero(usable), True
