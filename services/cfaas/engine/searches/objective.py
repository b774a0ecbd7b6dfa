"""An optimization's figure and the margins of its constraints, with their derivatives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cfaas.engine.searches.problem import SearchProblem
from cfaas.engine.searches.simulating import SimulatedParts
from cfaas_compute.arrays import Floats
from cfaas_compute.device import Dual, fetch
from cfaas_compute.effects.contrast import scenarios_at_once
from cfaas_compute.scm.constraints import Margins, clauses, least
from cfaas_compute.scm.counterfactual import Counterfactual, Shifter, Stop, predict
from cfaas_compute.scm.exact import Exact
from cfaas_compute.scm.interpreter import interpret
from cfaas_compute.scm.interventions import DIRECTIONS, Action, Scenario, act
from cfaas_compute.scm.resident import Batch
from cfaas_compute.scm.selection import any_of

EQUAL_WITHIN = 1e-9
"""How nearly a search's own equalities hold, as a share of their two sides."""


@dataclass(eq=False)
class Objective:
    """Gives [point, 1 + margin]. The figure is `intervention` and `afterwards`, less the record."""

    problem: SearchProblem
    should_stop: Stop
    simulated: SimulatedParts
    lowest: float = np.inf
    highest: float = -np.inf
    """Of the figures so far."""
    texts: tuple[str, ...] = ()
    """The constraint that each margin belongs to. A budget's margin comes after theirs."""

    @property
    def spread(self) -> float:
        return max(self.highest - self.lowest, 0.0)

    @cached_property
    def exact(self) -> Shifter:
        return Exact(self.problem.plan.fitted.model)

    @cached_property
    def rough(self) -> Shifter:
        """The stored Jacobians, if they reach."""
        plan = self.problem.moved
        series = plan.fitted.resident.series
        covered = plan.has_series(self.problem.names, plan.changed)
        return series if covered and plan.question.method != "exact" else self.exact

    @cached_property
    def recorded(self) -> float:
        if self.simulated.has_figure:
            return 0.0
        nothing = predict(self._batch, act(self._batch, [Scenario()]), self.exact)
        return float(np.nan_to_num(fetch(self._figure(nothing).value)[0], posinf=0))

    def values(self, points: Floats, shifter: Shifter) -> Floats:
        found = self._values(points, list(map(self.problem.actions, points)), shifter)
        if (budget := self.problem.budget) is None:
            return found
        rates, fixed = self.problem.spending
        return np.column_stack([found, budget - points @ rates - fixed.sum()])

    def alone(self, lever: int, settings: Floats) -> Floats:
        """[setting]: the figure with only that lever moved."""
        points = np.tile(self.problem.space.home, (len(settings), 1))
        points[:, lever], action = settings, self.problem.levers[lever].action
        return self._values(points, [[action(its)] for its in settings.tolist()], self.exact)[:, 0]

    def _values(self, points: Floats, actions: list[list[Action]], shifter: Shifter) -> Floats:
        size, parts = self._batch.scenarios, []
        for start in range(0, len(actions), size):
            members = actions[start : start + size]
            figures = [fetch(one.value) for one in self._evaluate(members, shifter, ())]
            parts.append(np.column_stack(figures)[: len(members)])
        found = np.vstack(parts)
        if self.problem.is_simulated:
            simulated = np.array([self.simulated.at(point)[0] for point in points])
            found = self._with_simulated(found.T, simulated.T).T
        # With no row to judge, a rule of the spec holds, and one of the search's own does not.
        holds = np.array([text in self.problem.spec_rules for text in self.texts], bool)
        found[:, 1:] = np.where(np.isinf(found[:, 1:]), 2.0 * holds - 1, found[:, 1:])
        found[:, 0] = np.where(np.isinf(found[:, 0]), np.nan, found[:, 0] - self.recorded)
        self.lowest = np.fmin.reduce(found[:, 0], initial=self.lowest)
        self.highest = np.fmax.reduce(found[:, 0], initial=self.highest)
        return found

    def _with_simulated(self, found: Floats, simulated: Floats) -> Floats:
        """Both have the figure first, and then their margins."""
        first = simulated if self.simulated.has_figure else found
        return np.vstack([first[:1], found[1:], simulated[1:]])

    def jacobian(self, point: Floats, shifter: Shifter) -> Floats:
        """[1 + margin, free lever], by forward-mode differentiation."""
        actions = self.problem.actions(point)
        free = [actions[lever] for lever in np.flatnonzero(self.problem.space.free)]
        parts = [
            [
                np.zeros(DIRECTIONS) if one.tangent is None else fetch(one.tangent)[:, 0]
                for one in self._evaluate([actions], shifter, free[start : start + DIRECTIONS])
            ]
            for start in range(0, len(free), DIRECTIONS)
        ]
        problem, slopes = self.problem, np.hstack(parts)[:, : len(free)]
        rates = np.array([lever.rate for lever in problem.levers])[problem.space.free]
        budget = [] if problem.budget is None else [-problem.spending[0, problem.space.free]]
        slopes = slopes * rates
        if self.problem.is_simulated:
            slopes = self._with_simulated(
                slopes, self.simulated.at(point)[1][:, problem.space.free]
            )
        return np.vstack([np.nan_to_num(slopes, posinf=0, neginf=0), *budget])

    def _evaluate(
        self, members: list[list[Action]], shifter: Shifter, along: Sequence[Action]
    ) -> list[Dual]:
        if self.should_stop():
            raise TimeoutError
        scenarios = list(map(self.problem.plan.arms[1].plus, members))
        found = predict(self._batch, act(self._batch, scenarios, along=along), shifter)
        margins = list(self._margins(found))
        self.texts = tuple(text for text, _ in (*margins, *self.problem.simulated_rules))
        return [self._figure(found), *(margin for _, margin in margins)]

    def _figure(self, found: Counterfactual) -> Dual:
        """[scenario]. Infinite where it has no value."""
        plan = self.problem.plan
        counted, total = plan.measured.on(self._batch), plan.aggregation.total(plan.measured.count)
        if after := self.problem.rows_afterwards:
            counted = any_of([counted, after.on(self._batch)])
        return least(self._batch, interpret(self._batch, total, found.values, counted), counted)

    def _margins(self, found: Counterfactual) -> Iterator[tuple[str, Dual]]:
        """Each one on its tightest row."""
        problem, batch = self.problem, self._batch
        chosen = problem.plan.chosen.on(batch)
        for text, rule in problem.spec_rules.items():
            acted = any_of([chosen, *(one.on.on(batch) for one in problem.plan.arms[1].actions)])
            for margin in Margins(batch, found.values, acted).tightest(rule, moved_only=True):
                yield text, margin
        own = Margins(batch, found.values, chosen, EQUAL_WITHIN)
        for text, rule in problem.own_rules.items():
            plain = (
                one for one in clauses(rule) if (text, one) not in self.problem.simulated_rules
            )
            for margin in (its for one in plain for its in own.tightest(one, moved_only=False)):
                yield text, margin

    @cached_property
    def _batch(self) -> Batch:
        plan = self.problem.moved
        lagged = plan.fitted.model.max_lag(plan.changed, self.problem.names) > 0
        last = self.problem.rows_afterwards or plan.chosen
        span = slice(plan.chosen.span.start, last.span.stop)
        return plan.fitted.resident.table.batch(span, scenarios_at_once(), lagged=lagged)
