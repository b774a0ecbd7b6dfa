"""An optimization, checked against a model: where its levers may go, and what must hold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.formulas import read_formula
from cfaas.engine.searches.varying import constraints_at_stake, current_value, moving
from cfaas.errors import InvalidInput, json_pointer
from cfaas.schemas.catalog import Level
from cfaas.schemas.question import Change, Intervention
from cfaas.schemas.searches import Goal, Optimization
from cfaas_compute.arrays import Floats
from cfaas_compute.effects.grouping import sum_rows
from cfaas_compute.scm.constraints import clauses
from cfaas_compute.scm.formula import Expression, evaluate
from cfaas_compute.scm.interventions import Action, Scenario, act
from cfaas_compute.searches.space import Space

Vary = Literal["set", "shift", "scale"]
LARGEST = 1e30
"""A limit past this is no limit, and its square would overflow in the solver."""


@dataclass(frozen=True, eq=False)
class SearchProblem:
    """A point holds one amount for each lever: a number, or the place of a level."""

    plan: ResolvedQuestion
    moved: ResolvedQuestion
    """With every searched lever changed."""
    kinds: dict[str, Vary]
    goal: Goal
    own_rules: dict[str, Expression]
    space: Space

    @classmethod
    def read(cls, plan: ResolvedQuestion, asked: Optimization) -> "SearchProblem":
        moved, domains = moving(plan, asked.levers, "/levers"), plan.fitted.model.domains
        rules = {
            text: _read_rule(plan, text, json_pointer("constraints", at))
            for at, text in enumerate(asked.constraints)
        }
        kinds: dict[str, Vary] = {
            name: "set" if domains[name].levels else asked.vary for name in asked.levers
        }
        ranges = [_amounts(plan, name, kind, list(rules.values())) for name, kind in kinds.items()]
        low, high, home = np.clip(np.array(ranges, float).T, -LARGEST, LARGEST)
        discrete = np.array([domains[name].levels > 0 for name in kinds])
        space = Space(low, high, discrete, np.clip(home, low, high))
        return cls(plan, moved, kinds, asked.goal, rules, space)

    @cached_property
    def spec_rules(self) -> dict[str, Expression]:
        return {
            text: self.plan.fitted.constraints[text] for text in constraints_at_stake(self.moved)
        }

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        space = self.space
        ends = zip(self.kinds, space.low.tolist(), space.high.tolist(), space.discrete, strict=True)
        return {name: (low, high) for name, low, high, discrete in ends if not discrete}

    def actions(self, point: Floats) -> list[Action]:
        amounts = zip(self.kinds.items(), point.tolist(), strict=True)
        return [Action(name, kind, amount, self.plan.chosen) for (name, kind), amount in amounts]

    def settings(self, point: Floats) -> dict[str, Level]:
        frame, amounts = self.plan.fitted.frame, zip(self.kinds, point.tolist(), strict=True)
        return {name: frame.level(name, amount + 0.0) for name, amount in amounts}

    def intervention(self, point: Floats) -> Intervention:
        return {
            name: [Change.model_validate({self.kinds[name]: setting})]
            for name, setting in self.settings(point).items()
        }


def _read_rule(plan: ResolvedQuestion, text: str, pointer: str) -> Expression:
    rule, privacy = (
        read_formula(plan.fitted.frame, text, pointer, totals=True),
        plan.fitted.spec.privacy,
    )
    if privacy and privacy.subject in rule.names:
        detail = f"A constraint on '{privacy.subject}' could single out a subject. Use 'where'."
        raise InvalidInput(detail, code="group_too_small", pointer=pointer)
    return rule


def _amounts(
    plan: ResolvedQuestion, lever: str, kind: Vary, rules: list[Expression]
) -> tuple[float, ...]:
    """The lowest and highest amounts, and the one that changes least."""
    factual = plan.fitted.factual
    if levels := factual.model.domains[lever].levels:
        return 0, levels - 1, current_value(plan, lever)
    low, high = _range(plan, lever, rules)
    if kind == "set":
        return low, high, current_value(plan, lever)
    # Rows lie all over the range already, so it is their mean that is kept inside it.
    batch = plan.fitted.resident.table.batch(plan.chosen.span)
    assumed = act(batch, [Scenario(plan.arms[1].stages)]).values(batch, lever)
    mean = float(sum_rows(batch, lever, assumed, plan.chosen.on(batch)).sum()) / plan.chosen.count
    if kind == "shift":
        return low - mean, high - mean, 0
    if not mean:
        detail = f"'{lever}' averages 0 on these rows, so it has no scale. Use 'set' or 'shift'."
        raise InvalidInput(detail, pointer="/vary")
    return *np.sort(np.maximum(np.array([low, high]) / mean, 0)), 1


def _range(plan: ResolvedQuestion, lever: str, rules: list[Expression]) -> tuple[float, float]:
    """The observed range, but for a side on which the search gives the lever a limit of its own."""
    column, domain = plan.fitted.frame.columns[lever], plan.fitted.model.domains[lever]
    assert column.low is not None and column.high is not None
    floors, ceilings = [], []
    for clause in (clause for rule in rules for clause in clauses(rule)):
        if clause.op not in ("<", "<=", ">", ">=", "=="):
            continue
        for sides, below in ((clause.args, "<"), (clause.args[::-1], ">")):
            if (
                sides[0] == Expression("name", value=lever)
                and (limit := _constant(sides[1])) is not None
            ):
                ceilings += [limit] * (clause.op[0] in (below, "="))
                floors += [limit] * (clause.op[0] != below)
    low = max(floors) if floors else min([column.low, *ceilings])
    high = min(ceilings) if ceilings else max([column.high, *floors])
    low, high = np.clip([low, max(low, high)], domain.low, domain.high).tolist()
    return low, high


def _constant(expression: Expression) -> float | None:
    if expression.names or expression.uses("sum", "mean"):
        return None
    with np.errstate(all="ignore"):
        value = float(evaluate(expression, {}, np))
    return value if np.isfinite(value) else None
