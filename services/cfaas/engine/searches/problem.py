"""An optimization, checked against a model: where its levers may go, and what must hold."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cfaas.engine.answer.changes import can_be_clipped
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.formulas import read_formula
from cfaas.engine.searches.ranges import SearchedLever
from cfaas.engine.searches.varying import constraints_at_stake, moving
from cfaas.errors import InvalidInput, json_pointer
from cfaas.messages import say
from cfaas.schemas.catalog import Level
from cfaas.schemas.question import Change, Intervention
from cfaas.schemas.searches import Goal, Optimization, Target
from cfaas_compute.arrays import Flags, Floats
from cfaas_compute.scm.constraints import clauses
from cfaas_compute.scm.formula import Expression
from cfaas_compute.scm.interventions import Action
from cfaas_compute.scm.selection import Selection
from cfaas_compute.searches.space import Space

LARGEST = 1e30
"""A limit past this is no limit, and its square would overflow in the solver."""


@dataclass(frozen=True, eq=False)
class SearchProblem:
    """A point holds one amount for each lever: a number, or the place of a level."""

    plan: ResolvedQuestion
    moved: ResolvedQuestion
    """With every searched lever changed."""
    levers: list[SearchedLever]
    goal: Goal
    own_rules: dict[str, Expression]
    budget: float | None
    space: Space

    @classmethod
    def read(cls, plan: ResolvedQuestion, asked: Optimization) -> "SearchProblem":
        moved, domains = moving(plan, asked.levers, "/levers"), plan.fitted.model.domains
        rules = {
            text: _read_rule(plan, text, json_pointer("constraints", at))
            for at, text in enumerate(asked.constraints)
        }
        discrete = np.array([domains[name].levels > 0 for name in asked.levers])
        for field in ("budget", "max_change") if discrete.all() else ():
            if getattr(asked, field) is not None:
                detail = say(
                    "'{field}' limits only levers that are numbers. To limit a switch, write a"
                    " constraint such as 'sum({lever}) <= 100'.",
                    field=field,
                    lever=asked.levers[0],
                )
                raise InvalidInput(detail, pointer=f"/{field}")
        levers = [
            SearchedLever(plan, name, "set" if has_levels else asked.vary)
            for name, has_levels in zip(asked.levers, discrete, strict=True)
        ]
        ranges = [lever.settings(asked, list(rules.values())) for lever in levers]
        low, high, home = np.clip(np.array(ranges, float).T, -LARGEST, LARGEST)
        space = Space(low, high, discrete, np.clip(home, low, high))
        return cls(plan, moved, levers, asked.goal, rules, asked.budget, space)

    @property
    def is_of_totals(self) -> bool:
        return all(lever.vary == "total" for lever in self.levers)

    @cached_property
    def spending(self) -> Floats:
        """[2, lever]: a and b, where the levers' totals are a · point + b. Levels have none."""
        return np.asarray(
            np.transpose([lever.line for lever in self.levers]) * ~self.space.discrete
        )

    def fixing(self, levers: Flags, point: Floats) -> "SearchProblem":
        """With those levers held at `point`."""
        space = self.space
        low, high, home = (
            np.where(levers, point, its) for its in (space.low, space.high, space.home)
        )
        return replace(self, space=Space(low, high, space.discrete, home))

    @cached_property
    def spec_rules(self) -> dict[str, Expression]:
        return {
            text: self.plan.fitted.constraints[text] for text in constraints_at_stake(self.moved)
        }

    @cached_property
    def names(self) -> list[str]:
        """What the figure and the constraints read."""
        rules = [*self.spec_rules.values(), *self.own_rules.values()]
        return sorted({*self.plan.aggregation.names}.union(*(rule.names for rule in rules)))

    @cached_property
    def simulated_rules(self) -> list[tuple[str, Expression]]:
        """The clauses of the search's own constraints that expected values cannot settle."""
        each = ((text, one) for text, its in self.own_rules.items() for one in clauses(its))
        return [(text, clause) for text, clause in each if self._needs_paths(clause)]

    @property
    def is_simulated(self) -> bool:
        return self.moved.is_simulated or bool(self.simulated_rules)

    def _needs_paths(self, part: Expression) -> bool:
        world = self.plan.fitted.stochastic
        if part.op in ("sum", "mean"):
            is_bent = world.bends(part) or any(map(world.is_nonlinear, part.names))
            return is_bent or self.moved.follows_lives
        if part.op == "name":
            return world.is_noisy(str(part.value))
        return any(map(self._needs_paths, part.args))

    @property
    def rows_afterwards(self) -> Selection | None:
        """Carry-over counts towards a best setting. A target is one for the window itself."""
        return None if isinstance(self.goal, Target) else self.moved.rows_afterwards

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        space = self.space
        ends = zip(
            self.levers, space.low.tolist(), space.high.tolist(), space.discrete, strict=True
        )
        return {lever.name: (low, high) for lever, low, high, discrete in ends if not discrete}

    def actions(self, point: Floats) -> list[Action]:
        return [lever.action(its) for lever, its in zip(self.levers, point.tolist(), strict=True)]

    def settings(self, point: Floats) -> dict[str, Level]:
        frame, pairs = self.plan.fitted.frame, zip(self.levers, point.tolist(), strict=True)
        return {lever.name: frame.level(lever.name, lever.coded(its)) for lever, its in pairs}

    def intervention(self, point: Floats) -> Intervention:
        """The search has allowed for bounds, so they may cut its changes short."""
        actions, found = self.actions(point), {}
        scenario, settings = self.plan.arms[1].plus(actions), self.settings(point)
        for lever, action in zip(self.levers, actions, strict=True):
            change: dict[str, object] = {"set_total": settings[lever.name]}
            if lever.vary != "total":
                clip = can_be_clipped(self.plan.fitted, scenario, action) or None
                change = {action.kind: settings[lever.name], "clip": clip}
            found[lever.name] = [Change.model_validate(change)]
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
