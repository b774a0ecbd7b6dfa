"""The parts of an optimization that depend on more than means: its figure, and its chances."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cfaas.engine.answer.afterwards import plan_afterwards
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.searches.problem import SearchProblem
from cfaas_compute.arrays import Floats
from cfaas_compute.scm.constraints import clauses
from cfaas_compute.scm.formula import Expression
from cfaas_compute.scm.interventions import Action, Scenario
from cfaas_compute.simulation.chances import margins
from cfaas_compute.simulation.simulator import Simulator

STRIDE = 0.02
"""Of a lever's range. A share over a limit is a staircase, so its slope needs a wide step."""


@dataclass(eq=False)
class SimulatedParts:
    """Every setting meets the same noise, so their differences are steady."""

    problem: SearchProblem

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

    def figure(self, actions: list[Action]) -> float:
        plan = self.problem.moved
        found = self._with(
            plan, actions, lambda its, arm: plan.aggregation.on_paths(its, arm, True)
        )
        if self._later:
            later, share = (
                self._later,
                1 / plan.measured.count if plan.aggregation.how == "mean" else 1,
            )
            found = found + share * self._with(
                later, actions, lambda its, arm: later.aggregation.on_paths(its, arm, True)
            )
        return float(found[0])

    def margins(self, actions: list[Action]) -> Iterator[tuple[str, float]]:
        plan = self.problem.moved
        for text, rule in self.rules.items():
            for margin in self._with(
                plan, actions, lambda its, arm, rule=rule: margins(its, arm, rule)
            ):  # type: ignore[misc]
                yield text, margin

    def slopes(self, point: Floats, values: Callable[[Floats], Floats]) -> Floats:
        """[figure, free lever], by central differences within the range."""
        space = self.problem.space
        moves = np.diag((space.high - space.low) * STRIDE)[space.free]
        up, down = (np.clip(point + side * moves, space.low, space.high) for side in (1, -1))
        return np.asarray((values(up) - values(down)).T / (up - down).sum(axis=1))

    @cached_property
    def _later(self) -> ResolvedQuestion | None:
        return plan_afterwards(self.problem.moved) if self.problem.rows_afterwards else None

    def _with(
        self,
        plan: ResolvedQuestion,
        actions: list[Action],
        work: Callable[[Simulator, Scenario], Floats],
    ) -> Floats:
        """Only the latest setting's paths are kept."""
        if self._latest is None or self._latest[0] is not actions:
            self._latest = actions, self.problem.plan.arms[1].plus(actions)
        plan.simulator.keep_only(self._latest[1])
        return work(plan.simulator, self._latest[1])

    _latest: tuple[list[Action], Scenario] | None = None
