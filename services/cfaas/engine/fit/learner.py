"""From a spec's graph and a table's arrays to a causal model of its history."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import numpy as np

from cfaas.engine.calendar import YEAR
from cfaas.engine.fit.censored import uncapped
from cfaas.engine.fit.rivals import rival_nodes, with_pairs
from cfaas.engine.fit.specifying import FEWEST_ROWS, Allowance, Specifier, acts, units_with_effects
from cfaas.engine.formulas import read_formula, split_ratio
from cfaas.engine.frame import Frame
from cfaas.engine.hidden import LOST, RECORDED, TENURE, UNCAPPED, WEIGHTED, hidden, owner
from cfaas.engine.holidays import holiday_shares
from cfaas.engine.selecting import Selector
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.catalog import Column
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.diagnostics.collinearity import find_collinear
from cfaas_compute.diagnostics.propensity import PropensityModel, fit_propensity
from cfaas_compute.events.detect.innovations import FOUND_CYCLES
from cfaas_compute.fit.adjustment import Structure
from cfaas_compute.fit.between import between_inputs
from cfaas_compute.fit.design import Input
from cfaas_compute.fit.groups import Groups
from cfaas_compute.fit.hazard import by_period, period_of
from cfaas_compute.fit.instruments import WEAK
from cfaas_compute.fit.mechanism import MASS_AT_FLOOR, Learned, fit_mechanism
from cfaas_compute.fit.problem import RegressionProblem
from cfaas_compute.fit.screening import group_means, is_constant_within
from cfaas_compute.parallel import ParallelMap
from cfaas_compute.scm.factual import Factual, abduct_outcome, formula_values, response_on
from cfaas_compute.scm.formula import Expression
from cfaas_compute.scm.model import CausalModel, Domain, Formula, Mechanism, Node, Spillover
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.terms import Observations, Season
from cfaas_compute.simulation.stochastic import Durations, Lives
from cfaas_compute.timeseries import fit_seasons
from cfaas_compute.timeseries.recurring import Cycles

FEWEST_CYCLES = 1.25
"""With fewer, no past origin has a whole cycle before it."""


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
    learned_rows: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.domains |= {name: self._domain(name) for name in self.values}

    @property
    def factual(self) -> Factual:
        model = CausalModel(self.domains, self.nodes)
        return Factual(model, self.grid, self.values, self.responses, self.linear_predictors)

    @property
    def observations(self) -> Observations:
        return Observations(self.grid, self.values, self.frame.missing, self.seasons, self.slots)

    @property
    def doubts(self) -> dict[str, dict[str, str]]:
        return {
            outcome: {
                its.lag_nodes[name].source if name in its.lag_nodes else name: doubted
                for name, doubted in its.doubts.items()
            }
            for outcome, its in self.learned.items()
        }

    @property
    def weak_instruments(self) -> dict[str, dict[str, float]]:
        return {
            name: {lever: strength for lever, strength in its.strengths.items() if strength < WEAK}
            for name, its in self.learned.items()
        }

    @cached_property
    def slots(self) -> dict[str, Ints]:
        if (calendar := self.frame.calendar) is None or calendar.unit != "whole":
            return calendar.slots() if calendar else {}
        step, periods = np.arange(len(calendar.times)), (round(s.period) for s in self.seasons)
        return {f"place in a cycle of {period} steps": step % period for period in periods}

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
            return list(calendar.seasons().values())
        step, periods = np.arange(len(calendar.times)), self.frame.periods
        return [
            Season(step % p / p, p) for p in (self._found_periods() if periods is None else periods)
        ]

    def _found_periods(self) -> tuple[float, ...]:
        """Whole numbers name no cycle, so one is looked for in the first recorded outcome."""
        name = next(name for name in self.frame.spec.named("outcome") if name in self.frame.columns)
        counts = np.bincount(self.grid.step)
        means = np.bincount(self.grid.step, self.values[name]) / np.where(counts, counts, np.nan)
        return fit_seasons(means[:, None], ()).periods

    @cached_property
    def cycles(self) -> Cycles:
        """For forecasts, whose record at past origins judges each one."""
        calendar, countries = self.frame.calendar, self.frame.spec.countries
        assert calendar is not None
        holidays = holiday_shares(calendar, countries)
        if calendar.unit == "whole":
            return Cycles(tuple(season.period for season in self.seasons), None, holidays)
        periods = {length: its.period for length, its in calendar.seasons(FEWEST_CYCLES).items()}
        return Cycles(tuple(sorted(set(periods.values()) - {1.0})), periods.get(YEAR), holidays)

    @property
    def periods(self) -> tuple[float, ...]:
        """For events. A cycle that no calendar names must have repeated often."""
        calendar, periods = self.frame.calendar, [season.period for season in self.seasons]
        if calendar and calendar.unit == "whole":
            return tuple(period for period in periods if FOUND_CYCLES * period <= calendar.past)
        return tuple(periods)

    def mechanism_name(self, outcome: str) -> str:
        """Of a capped outcome, the mechanism is that of what it would be without its cap."""
        return hidden(outcome, UNCAPPED) if outcome in self.frame.caps else outcome

    def cap_of(self, outcome: str) -> Floats:
        """[rows]. It is infinite where it was not recorded."""
        cap = self.frame.caps[outcome]
        if isinstance(cap, str):
            return np.where(self.frame.known(cap), self.values[cap], np.inf)
        return np.full(self.frame.rows, float(cap))

    def add(self, name: str, events: Allowance, kept: Learned | None = None) -> None:
        """Outcomes are added after their causes. One that is `kept` is not learned again."""
        spec, lifetime = self.frame.spec, self.frame.lifetime
        rivals = rival_nodes(self.frame, self.observations, name)
        for its, node in rivals.items():
            self._add_spillover(its, node)
        if (text := spec.variables[name].formula) is not None:
            self._add_formula(name, text)
        elif name in self.frame.caps:
            self._add_capped(name, events, kept)
        elif isinstance(lifetime, Durations) and name == lifetime.outcome:
            self._add_durations(lifetime, events)
        elif name != spec.duration:
            if len(self.frame.columns[name].levels) > 2:
                raise InvalidInput(
                    say("'{name}' has over two levels, so it cannot follow 'parents'.", name=name)
                )
            if isinstance(lifetime, Lives) and name == lifetime.outcome:
                self._add_tenure(lifetime)
            problem, structure = self._specifier.problem(name, events)
            self._keep(name, kept or self._learn(name, problem, structure), problem, structure)
        for its in list(rivals)[1::2]:
            self._add_pairs(self.mechanism_name(name), its)
        if spec.weight:
            product = Expression("*", (_named(name), _named(spec.weight)))
            self._evaluate(hidden(name, WEIGHTED), Formula(product), Domain())

    def revise(self, name: str, mechanism: Mechanism) -> None:
        """Put another response in a mechanism's place. Each entity keeps its mean."""
        effects, known = mechanism.nuisance.entity_effects, self.frame.known(name)
        moves = (
            response_on(mechanism, self.observations, slice(0, self.frame.rows))
            - self.responses[name]
        )
        unit = self.grid.unit[known] * (len(effects) > 1)
        effects = effects - group_means(moves[known], unit, len(effects))
        mechanism = replace(mechanism, nuisance=mechanism.nuisance._replace(entity_effects=effects))
        self.nodes[name] = mechanism
        _, self.responses[name], self.linear_predictors[name] = abduct_outcome(
            name, mechanism, self.observations
        )

    def _add_spillover(self, name: str, node: Spillover) -> None:
        self.nodes[name] = node
        self._add_root(name, node.spilled(self.values, self.grid))

    def _add_pairs(self, name: str, pairs: str) -> None:
        rows = np.flatnonzero(self.included & self.frame.known(name))
        mechanism, node = with_pairs(self.factual, name, pairs, rows)
        self._add_spillover(pairs, node)
        self.revise(name, mechanism)

    def _keep(
        self, name: str, learned: Learned, problem: RegressionProblem, structure: Structure
    ) -> None:
        self._without_floor(name, learned)
        for item in learned.inputs:
            if item.name in learned.lag_nodes:
                self.nodes[item.name] = learned.lag_nodes[item.name]
            if item.name in learned.lag_nodes or item.name not in self.values:
                self._add_root(item.name, item.values)
        self.nodes[name], self.learned[name] = learned.mechanism, learned
        self.values[name], self.responses[name], self.linear_predictors[name] = abduct_outcome(
            name, learned.mechanism, self.observations
        )
        causes = [
            item for item in problem.inputs if not isinstance(self.nodes.get(item.name), Spillover)
        ]
        causes += [cause.source for cause in structure.lagged]
        self.collinear_inputs[name] = _unidentified(problem, causes, structure.groups)
        self.learned_rows[name] = len(problem.rows)

    def _add_root(self, name: str, values: Floats, levels: int = 0) -> None:
        self.values[name], self.domains[name] = values, Domain(levels=levels)

    def _add_capped(self, name: str, events: Allowance, kept: Learned | None) -> None:
        """As min(uncapped, cap), where the uncapped outcome is learned."""
        cap, latent = self.frame.caps[name], self.mechanism_name(name)
        found = uncapped(self._specifier, name, self.cap_of(name), events)
        for item in found.controls:
            self._add_root(item.name, item.values)
        self.values[latent] = found.values
        self.domains[latent] = replace(self.domains[name], high=np.inf)
        if name in self.frame.missing:
            self.frame.missing[latent] = self.frame.missing[name]
        parts = found.problem, found.structure
        self._keep(latent, kept or self._learn(latent, *parts), *parts)
        limit = _named(cap) if isinstance(cap, str) else Expression("number", value=float(cap))
        domain = replace(self.domains[name], low=self.domains[latent].low)
        self._evaluate(name, Formula(Expression("min", (_named(latent), limit))), domain)
        lost = Expression("-", (_named(latent), _named(name)))
        self._evaluate(hidden(name, LOST), Formula(lost), Domain())

    def _add_tenure(self, lives: Lives) -> None:
        """Unless a parent counts the periods already."""
        if (tenure := hidden(lives.outcome, TENURE)) in lives.clocks:
            self._add_root(tenure, lives.step - lives.step[lives.first][lives.entity] + 1.0)

    def _add_durations(self, lifetime: Durations, events: Allowance) -> None:
        name, durations, edges = lifetime.outcome, self.values[lifetime.duration], lifetime.edges
        problem, structure = self._specifier.problem(name, events)
        at_risk, grouped, panel = by_period(problem, structure, durations, edges, lifetime.period)
        learned = fit_mechanism(at_risk, grouped, self.domains[name], panel, len(self.learned))
        self._add_root(lifetime.period, period_of(durations, edges) * 1.0, len(edges) - 1)
        self._keep(
            name, replace(learned, sample=problem.rows[:0], solved_rows=0), problem, structure
        )
        # The duration stays as it was, and gains the outcome's causes. A simulation moves both.
        self._add_root(recorded := hidden(lifetime.duration, RECORDED), durations)
        same = Expression("if", (_named(name), _named(recorded), _named(recorded)))
        self._evaluate(lifetime.duration, Formula(same), Domain(0))

    def propensity(self, lever: str) -> PropensityModel | None:
        spec = self.frame.spec
        names = (name for name in spec.named("condition") if name != spec.duration)
        conditions = [self.input(name) for name in names if acts(spec, name)]
        rows = np.flatnonzero(self.included & self.frame.known(lever))
        levels, units = self.domains[lever].levels, units_with_effects(self.grid.unit)
        if is_constant_within(self.values[lever], units[0]):
            units = np.zeros_like(units[0]), 1
        if len(rows) < FEWEST_ROWS:
            return None
        return fit_propensity(self.values[lever], levels, conditions, *units, rows)

    def _learn(self, name: str, problem: RegressionProblem, structure: Structure) -> Learned:
        return fit_mechanism(problem, structure, self.domains[name], self.grid, len(self.learned))

    def _add_formula(self, name: str, text: str) -> None:
        variable = self.frame.spec.variables[name]
        formula = Formula(read_formula(self.frame, text, f"/variables/{name}/formula"))
        low, high = (-np.inf if variable.min is None else variable.min), variable.max
        self._evaluate(name, formula, Domain(low, np.inf if high is None else high))
        self.describe_formula(name)
        if not variable.aggregate and (ratio := split_ratio(name, formula.expression)):
            for side, expression in ratio[1].items():
                if side not in self.values:
                    self._evaluate(side, Formula(expression), Domain())

    def describe_formula(self, name: str) -> None:
        """Give it a column, as though the table had it."""
        if not len(values := self.values[name][self.frame.known(name)]):
            raise InvalidInput(say("The formula of '{name}' has a value on no row.", name=name))
        self.frame.columns[name] = Column(
            kind="number",
            low=values.min(),
            high=values.max(),
            missing=self.frame.rows - len(values),
        )

    def _evaluate(self, name: str, formula: Formula, domain: Domain) -> None:
        values = formula_values(formula, domain, self.observations)
        self.values[name], self.nodes[name], self.domains[name] = values, formula, domain
        self.note_missing(name, formula)

    def note_missing(self, name: str, formula: Formula) -> None:
        """Mark the rows on which a formula has no recorded value."""
        missing: Flags = np.isnan(self.values[name])
        for source in formula.inputs:
            missing |= ~self.frame.known(source)
        if missing.any():
            self.frame.missing[name] = missing

    def _domain(self, name: str) -> Domain:
        column, variable = self.frame.columns[name], self.frame.spec.variables.get(name)
        if column.levels or variable is None:
            return Domain(levels=len(column.levels))
        low = -np.inf if variable.min is None else variable.min
        high = np.inf if variable.max is None else variable.max
        values = self.values[name]
        # A lever that was never negative is an amount. An outcome's fit may yet lift its floor.
        if variable.min is None and variable.role in ("lever", "outcome") and values.min() >= 0:
            low = 0.0
        if variable.role != "outcome":
            return Domain(low, high)
        floored = np.mean(values <= low) > MASS_AT_FLOOR
        return Domain(low, high, rest=0.01 * float(values.mean() - low) if floored else 0.0)

    def _without_floor(self, name: str, learned: Learned) -> None:
        """An outcome that was never negative can be, unless zeros or its link show otherwise."""
        has_floor = (
            self.frame.spec.variables[owner(name)].min is not None or self.domains[name].levels
        )
        zeros = np.count_nonzero(self.values[name][self.frame.known(name)] == 0)
        if not has_floor and zeros < 2 and learned.mechanism.link.curve == "identity":
            self.domains[name] = replace(self.domains[name], low=-np.inf, rest=0.0)

    def input(self, name: str) -> Input:
        return self._specifier.input(name)

    @property
    def _specifier(self) -> Specifier:
        return Specifier(self.frame, self.observations, self.included, self.parallel)


def _named(name: str) -> Expression:
    return Expression("name", value=name)


def _unidentified(
    problem: RegressionProblem, causes: list[Input], groups: list[Groups]
) -> dict[str, str]:
    """The causes whose effects cannot be isolated, within entities, between them or in time."""
    unit, between = problem.target.unit, between_inputs(problem)
    within = [item for item in causes if item not in between]
    found = find_collinear(within, unit, problem.target.units, problem.rows)
    found |= find_collinear(between, 0 * unit, 1, problem.rows)
    rows, levers = problem.rows, [item for item in causes if item.is_lever]
    for cycle, lever in product((one for one in groups if one.kind == "calendar"), levers):
        if is_constant_within(lever.values[rows], cycle.codes[rows]):
            found.setdefault(lever.name, f"the {cycle.name}")
    return found
