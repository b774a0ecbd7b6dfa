"""An optimization's figure and the margins of its constraints, for many points at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cfaas.engine.searches.problem import Problem
from cfaas.engine.searches.varying import Stop, constrained_rows, exactly
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.effects.estimate import Totals
from cfaas_compute.scm.counterfactual import Shifter
from cfaas_compute.searches.batch import Batch, Stack
from cfaas_compute.searches.margins import Margins

EQUAL_WITHIN = 1e-9
"""How nearly a search's own equalities hold, as a share of their two sides."""


@dataclass(eq=False)
class Objective:
    """Gives [point, 1 + margin]. The figure is `intervention`, less what was recorded."""

    problem: Problem
    should_stop: Stop
    recorded: float = np.nan
    lowest: float = np.inf
    highest: float = -np.inf
    """Of the figures so far."""
    texts: tuple[str, ...] = ()
    """The constraint that each margin belongs to."""

    @property
    def spread(self) -> float:
        return max(self.highest - self.lowest, 0.0)

    def rough(self, points: Floats) -> Floats:
        """From the stored Jacobians, if they reach."""
        plan = self.problem.moved
        jacobians = plan.fitted.jacobians
        covered = all(jacobians.covers(name, plan.changed) for name in self._names)
        if plan.question.method == "exact" or not covered:
            return self.exact(points)
        return self._evaluate(points, jacobians)

    def exact(self, points: Floats) -> Floats:
        return self._evaluate(points, exactly(self.problem.plan, self.should_stop))

    def _evaluate(self, points: Floats, shifter: Shifter) -> Floats:
        plan, parts = self.problem.plan, []
        batch = Batch(plan.fitted.factual, plan.arms[1], self.should_stop)
        for stack in batch.stacks(self.problem.members(points), self._names, self._rows, shifter):
            margins = list(self._margins(stack))
            self.texts = tuple(text for text, _ in margins)
            parts.append(np.column_stack([self._figures(stack), *(room for _, room in margins)]))
        found = np.vstack(parts)
        self.lowest = np.fmin.reduce(found[:, 0], initial=self.lowest)
        self.highest = np.fmax.reduce(found[:, 0], initial=self.highest)
        return found

    def _figures(self, stack: Stack) -> Floats:
        plan, totals = self.problem.plan, {}
        for name in plan.aggregation.names:
            moved = stack.moves(name)[:, self._measured].sum(axis=1)
            recorded = stack.before(name)[:, self._measured].sum(axis=1)
            rows = np.full(stack.copies, plan.measured.count, float)
            totals[name] = Totals(rows, recorded, np.zeros_like(moved), moved)
        estimates = plan.aggregation.estimates(totals)
        self.recorded = float(estimates.baseline[0])
        return estimates.delta

    def _margins(self, stack: Stack) -> Iterator[tuple[str, Floats]]:
        """Each one on its tightest row."""
        problem, each = self.problem, np.zeros((stack.copies, len(self._rows)))
        after = {name: stack.after(name) for name in self._constrained}
        for text, rule in problem.spec_rules.items():
            # As in a question, a row that is left as it was breaks nothing.
            changed = np.any([after[name] != stack.before(name) for name in rule.names], axis=0)
            for room in Margins(after, self._chosen).of(rule):
                tightest = np.fmin.reduce(np.where(changed, room, np.abs(room)), axis=1)
                yield text, np.nan_to_num(tightest, nan=1.0)
        for text, rule in problem.own_rules.items():
            for room in Margins(after, self._chosen, EQUAL_WITHIN).of(rule):
                tightest = np.fmin.reduce((room + each)[:, self._chosen], axis=1)
                yield text, np.nan_to_num(tightest, nan=-1.0)

    @cached_property
    def _constrained(self) -> set[str]:
        rules = [*self.problem.spec_rules.values(), *self.problem.own_rules.values()]
        return {name for rule in rules for name in rule.names}

    @cached_property
    def _names(self) -> list[str]:
        return sorted({*self.problem.plan.aggregation.names, *self._constrained})

    @cached_property
    def _rows(self) -> Ints:
        return constrained_rows(self.problem.moved)

    @cached_property
    def _chosen(self) -> Flags:
        return np.isin(self._rows, self.problem.plan.chosen.indices)

    @cached_property
    def _measured(self) -> Flags | slice:
        measured = np.isin(self._rows, self.problem.plan.measured.indices)
        return slice(None) if measured.all() else measured
