"""A lever's many levels, ranked in one pass, so that a search need try only the best few."""

from dataclasses import replace

import numpy as np

from cfaas.engine.searches.problem import SearchProblem
from cfaas_compute.arrays import evenly
from cfaas_compute.scm.formula import Expression
from cfaas_compute.searches.adjoint import traced
from cfaas_compute.searches.margins import margins_of
from cfaas_compute.simulation.forcing import Forced, Forcing
from cfaas_compute.simulation.rows import SimulatedRows
from cfaas_compute.targeting.expectation import Causes, Expectation

MANY = 50
SHORTLIST = 12
CELLS = 48_000
"""Levels times the rows that each is tried on."""


def screened(problem: SearchProblem) -> SearchProblem:
    """With a shortlist for each lever of many levels, whose effect stays on its own rows."""
    model, space = problem.plan.fitted.model, problem.space
    levers, high, home = list(problem.levers), space.high.copy(), space.home.copy()
    for at, lever in enumerate(levers):
        is_own = not (model.max_lag({lever.name}, problem.names) or problem.moved.is_simulated)
        if model.domains[lever.name].levels > MANY and is_own:
            best = dict.fromkeys([int(home[at]), *_ranked(problem, lever.name)[:SHORTLIST]])
            levers[at], high[at], home[at] = replace(lever, shortlist=tuple(best)), len(best) - 1, 0
    return replace(problem, levers=levers, space=replace(space, high=high, home=home))


def _ranked(problem: SearchProblem, name: str) -> list[int]:
    """By their expected figures on a sample of the rows. Those that keep the constraints lead."""
    plan, fitted = problem.plan, problem.plan.fitted
    levels, held = (
        fitted.model.domains[name].levels,
        SimulatedRows.of(fitted.stochastic, plan.measured),
    )
    held = held.take(at := evenly(len(held), max(CELLS // levels, 1)), np.ones(len(at)))
    base, rows = Forcing.of(fitted.resident.table, plan.arms[1], held), np.tile(held.source, levels)
    forced = {
        n: Forced._make(np.tile(part, levels) for part in its) for n, its in base.forced.items()
    }
    forced[name] = Forced(np.arange(levels * 1.0).repeat(len(held)), rows >= 0, rows >= 0)
    shifts = {n: np.tile(its, levels) for n, its in base.shifts.items()}
    causes = Causes({n: its[rows] for n, its in fitted.factual.values.items()}, rows)
    expectation = Expectation(
        fitted.stochastic, problem.names, frozenset(fitted.spec.named("lever")), False
    )
    found = {
        n: its.reshape(levels, -1)
        for n, its in expectation.of(causes, Forcing(forced, shifts)).items()
    }
    counts = np.full(len(held), plan.measured.count / len(held))

    def value(expression: Expression, level: int) -> float:
        return float(traced(expression, lambda its: found[its][level], counts).value.min())

    # Whether another lever could mend a constraint is for the search to find.
    others = {lever.name for lever in problem.levers} - {name}
    margins = [
        margin
        for rule in (*problem.spec_rules.values(), *problem.own_rules.values())
        for margin in margins_of(rule)
        if all(others.isdisjoint(fitted.model.lags[its]) for its in margin.names)
    ]
    figures = np.array(
        [value(plan.aggregation.total(plan.measured.count), its) for its in range(levels)]
    )
    goal = problem.goal
    losses = (
        -figures if goal == "max" else figures if goal == "min" else np.abs(figures - goal.target)
    )
    broken = [any(value(margin, its) < 0 for margin in margins) for its in range(levels)]
    order: list[int] = np.lexsort(np.array([losses, broken])).tolist()
    return order
