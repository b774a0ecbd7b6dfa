"""The parts of an optimization that depend on more than means: its figure, and its chances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cfaas.engine.answer.afterwards import plan_afterwards
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.searches.problem import SearchProblem
from cfaas_compute.arrays import Floats
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.interventions import Scenario
from cfaas_compute.searches.lattice import Lattice
from cfaas_compute.simulation.chances import margin_of


@dataclass(eq=False)
class SimulatedParts:
    """Every setting meets the same noise, so their differences are steady."""

    problem: SearchProblem
    should_stop: Stop

    @property
    def has_figure(self) -> bool:
        return self.problem.moved.is_simulated

    @cached_property
    def at(self) -> Lattice:
        """The figure, or 0 if the kernels give it, and then each rule's margin."""
        return Lattice(self.problem.space, self._simulate)

    def _simulate(self, point: Floats) -> Floats:
        plan, arm = self.problem.moved, self.problem.plan.arms[1].plus(self.problem.actions(point))
        plan.simulator.should_stop = self.should_stop
        found = [self._figure(arm) if self.has_figure else 0.0]
        found += [
            margin_of(plan.simulator, arm, clause) for _, clause in self.problem.simulated_rules
        ]
        plan.simulator.forget()
        return np.array(found)

    def _figure(self, arm: Scenario) -> float:
        plan, later = self.problem.moved, self._later
        found = plan.aggregation.on_paths(plan.simulator, arm, expected=True)
        if later:
            rows = plan.measured.count if plan.aggregation.how == "mean" else 1
            found = found + later.aggregation.on_paths(later.simulator, arm, expected=True) / rows
            later.simulator.forget()
        return float(found[0])

    @cached_property
    def _later(self) -> ResolvedQuestion | None:
        return plan_afterwards(self.problem.moved) if self.problem.rows_afterwards else None
