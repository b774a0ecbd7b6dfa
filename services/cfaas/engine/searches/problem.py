"""An optimization, checked against a model: where its levers may go, and what must hold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from cfaas.engine.answer.changes import can_be_clipped
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.formulas import read_formula
from cfaas.engine.searches.varying import constraints_at_stake, current_value, moving
from cfaas.errors import InvalidInput, json_pointer
from cfaas.messages import say
from cfaas.schemas.catalog import Level
from cfaas.schemas.question import Change, Intervention
from cfaas.schemas.searches import Goal, Optimization, Target
from cfaas_compute.arrays import Floats, evenly
from cfaas_compute.effects.rows import values_on
from cfaas_compute.scm.constraints import clauses
from cfaas_compute.scm.exact import Exact
from cfaas_compute.scm.formula import Expression, evaluate
from cfaas_compute.scm.interventions import Action, Scenario
from cfaas_compute.scm.resident import FEW_ROWS
from cfaas_compute.scm.selection import Selection
from cfaas_compute.searches.space import Space

Vary = Literal["set", "shift", "scale"]
LARGEST = 1e30
"""A limit past this is no limit, and its square would overflow in the solver."""
STRAY_SHARE = 0.05
"""Any shift takes some rows past the end of a range. A search may take this share of them."""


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
        ranges = [
            _amounts(plan, name, kind, list(rules.values()), asked.extrapolate)
            for name, kind in kinds.items()
        ]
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
    def rows_afterwards(self) -> Selection | None:
        """Carry-over counts towards a best setting. A target is one for the window itself."""
        return None if isinstance(self.goal, Target) else self.moved.rows_afterwards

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
        """The search has allowed for bounds, so they may cut its changes short."""
        actions, found = self.actions(point), {}
        for action, setting in zip(actions, self.settings(point).values(), strict=True):
            clip = can_be_clipped(self.plan.fitted, self.plan.arms[1].plus(actions), action) or None
            found[action.name] = [Change.model_validate({action.kind: setting, "clip": clip})]
        return found


def _read_rule(plan: ResolvedQuestion, text: str, pointer: str) -> Expression:
    rule, privacy = (
        read_formula(plan.fitted.frame, text, pointer, totals=True),
        plan.fitted.spec.privacy,
    )
    if privacy and privacy.subject in rule.names:
        detail = say(
            "A constraint on '{subject}' could single out a subject. Use 'where'.",
            subject=privacy.subject,
        )
        raise InvalidInput(detail, code="group_too_small", pointer=pointer)
    return rule


def _amounts(
    plan: ResolvedQuestion, lever: str, kind: Vary, rules: list[Expression], extrapolate: bool
) -> tuple[float, ...]:
    """The lowest and highest amounts, and the one that changes least."""
    factual = plan.fitted.factual
    if levels := factual.model.domains[lever].levels:
        return 0, levels - 1, current_value(plan, lever)
    low, high = _range(plan, lever, rules, extrapolate)
    if kind == "set":
        return low, high, current_value(plan, lever)
    rows = plan.chosen.indices[evenly(plan.chosen.count, FEW_ROWS)]
    table, assumed = plan.fitted.resident.table, Scenario(plan.arms[1].stages)
    values = values_on(table, Exact(factual.model), assumed, lever, rows)
    if kind == "scale" and not (values := values[values != 0]).any():
        detail = say(
            "'{lever}' is 0 on these rows, so it has no scale. Use 'set' or 'shift'.", lever=lever
        )
        raise InvalidInput(detail, pointer="/vary")
    if extrapolate:
        values = values.mean(keepdims=True)
    # The amounts at which each row reaches the two ends of the range.
    ends = np.array([[low], [high]])
    least, most = (
        ends - values if kind == "shift" else np.sort(np.maximum(ends / values, 0), axis=0)
    )
    least, most = np.quantile(least, 1 - STRAY_SHARE), np.quantile(most, STRAY_SHARE)
    return min(least, most), max(least, most), float(kind == "scale")


def _range(
    plan: ResolvedQuestion, lever: str, rules: list[Expression], extrapolate: bool
) -> tuple[float, float]:
    """The observed range, within the search's own limits. To `extrapolate`, those replace it."""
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
    if not extrapolate:
        low, high = np.clip([low, high], column.low, column.high)
    low, high = np.clip([low, max(low, high)], domain.low, domain.high).tolist()
    return low, high


def _constant(expression: Expression) -> float | None:
    if expression.names or expression.uses("sum", "mean"):
        return None
    with np.errstate(all="ignore"):
        value = float(evaluate(expression, {}, np))
    return value if np.isfinite(value) else None
