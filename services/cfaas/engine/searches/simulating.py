"""The parts of an optimization that depend on more than means: its figure, and its chances."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cfaas.engine.answer.afterwards import plan_afterwards
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.searches.problem import SearchProblem
from cfaas_compute.arrays import Floats
from cfaas_compute.scm.constraints import clauses
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.formula import Expression
from cfaas_compute.scm.interventions import Action, Scenario
from cfaas_compute.simulation.chances import margins

STRIDE = 0.02
"""Of a lever's range. A share over a limit is a staircase, so its slope needs a wide step."""


@dataclass(eq=False)
class SimulatedParts:
    """Every setting meets the same noise, so their differences are steady."""

    problem: SearchProblem
    should_stop: Stop
    _found: dict[Hashable, tuple[float, list[tuple[str, float]]]] = field(default_factory=dict)

    @property
    def has_figure(self) -> bool:
        return self.problem.moved.is_simulated

    @cached_property
    def rules(self) -> dict[str, Expression]:
        """The search's own constraints that the expected values cannot settle."""
        rules = self.problem.own_rules.items()
        return {text: rule for text, rule in rules if any(map(self._needs_paths, clauses(rule)))}

    def _needs_paths(self, part: Expression) -> bool:
        plan, world = self.problem.moved, self.problem.plan.fitted.stochastic
        if part.op in ("sum", "mean"):
            is_bent = world.bends(part) or any(map(world.is_nonlinear, part.names))
            return is_bent or plan.follows_lives
        if part.op == "name":
            return world.is_noisy(str(part.value))
        return any(map(self._needs_paths, part.args))

    def __call__(self, actions: list[Action]) -> tuple[float, list[tuple[str, float]]]:
        """The figure, or 0 if the kernels give it, and each rule's margins."""
        key = tuple((one.name, one.amount) for one in actions)
        if key not in self._found:
            plan, arm = self.problem.moved, self.problem.plan.arms[1].plus(actions)
            plan.simulator.should_stop = self.should_stop
            figure = self._figure(arm) if self.has_figure else 0.0
            each = ((text, margins(plan.simulator, arm, rule)) for text, rule in self.rules.items())
            self._found[key] = figure, [(text, one) for text, its in each for one in its.tolist()]
            plan.simulator.forget()
        return self._found[key]

    def _figure(self, arm: Scenario) -> float:
        plan, later = self.problem.moved, self._later
        found = plan.aggregation.on_paths(plan.simulator, arm, expected=True)
        if later:
            rows = plan.measured.count if plan.aggregation.how == "mean" else 1
            found = found + later.aggregation.on_paths(later.simulator, arm, expected=True) / rows
            later.simulator.forget()
        return float(found[0])

    def slopes(self, point: Floats, values: Callable[[Floats], Floats]) -> Floats:
        """[figure, free lever], by central differences within the range."""
        space = self.problem.space
        moves = np.diag((space.high - space.low) * STRIDE)[space.free]
        up, down = (np.clip(point + side * moves, space.low, space.high) for side in (1, -1))
        return np.asarray((values(up) - values(down)).T / (up - down).sum(axis=1))

    @cached_property
    def _later(self) -> ResolvedQuestion | None:
        return plan_afterwards(self.problem.moved) if self.problem.rows_afterwards else None
