"""A plan of totals: where its search starts, and how it is shown."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.searches.contributions import WholeEffect, marginal_return
from cfaas.engine.searches.objective import Objective
from cfaas.engine.searches.problem import SearchProblem
from cfaas.engine.searches.varying import varied
from cfaas.schemas.searches import BudgetPoint, Channel
from cfaas_compute.arrays import Floats
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.searches.allocation import Allocation

NODES = 5
"""Of each channel's response curve. They are closer at its low end, where it bends most."""
CURVE = (0.5, 0.75, 1.25, 1.5)
"""The other budgets on the curve, as multiples of the plan's."""


@dataclass(frozen=True, eq=False)
class Budgeting:
    problem: SearchProblem
    objective: Objective
    should_stop: Stop

    @property
    def steps(self) -> int:
        return NODES * len(self.problem.levers) + len(CURVE)

    @property
    def start(self) -> Floats:
        """The best shares, were the channels' effects to add up."""
        return self._allocation.shares(self._budget)

    def channels(self, point: Floats, chosen: ResolvedQuestion) -> list[Channel]:
        return [
            Channel(
                lever=lever.name,
                before=lever.total,
                after=after,
                marginal_roi=roi,
                marginal_roi_interval=interval,
            )
            for lever, after in zip(self.problem.levers, point, strict=True)
            for roi, interval in [marginal_return(chosen, lever.name, self.should_stop)]
        ]

    def curve(self, point: Floats) -> list[BudgetPoint]:
        """It leaves out a budget whose best shares break a constraint."""
        problem, budget = self.problem, self.problem.budget
        budget = float(point.sum()) if budget is None else budget
        ends = float(problem.space.low.sum()), float(problem.space.high.sum())
        others = sorted({float(np.clip(budget * share, *ends)) for share in CURVE} - {budget})
        plans = {its: self._allocation.shares(its) for its in others}
        if plans:
            found = self.objective.values(np.array([*plans.values()]), self.objective.exact)
            kept = [(its[1 : 1 + len(self.objective.texts)] >= 0).all() for its in found]
            plans = {its: plans[its] for its, holds in zip(others, kept, strict=True) if holds}
        return [self._at(*pair) for pair in sorted((plans | {budget: point}).items())]

    def _at(self, budget: float, point: Floats) -> BudgetPoint:
        plan = varied(self.problem.plan, self.problem.intervention(point))
        effect = WholeEffect.of(plan, self.should_stop)
        return BudgetPoint(
            budget=budget,
            spend=float(point.sum()),
            outcome=effect.baseline + effect.delta,
            delta=effect.delta,
            interval=effect.interval,
        )

    @property
    def _budget(self) -> float:
        return np.inf if self.problem.budget is None else self.problem.budget

    @cached_property
    def _allocation(self) -> Allocation:
        space, sign = self.problem.space, -1 if self.problem.goal == "min" else 1
        nodes = space.low[:, None] + np.outer(
            space.high - space.low, np.linspace(0, 1, NODES) ** 1.5
        )
        gains = [self.objective.alone(lever, its) for lever, its in enumerate(nodes)]
        return Allocation.of(nodes, sign * np.nan_to_num(gains), max(CURVE) * self._budget)
