"""The amounts that a search may give one lever: within its bounds, and where history has data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.answer.totals import baseline_values
from cfaas.engine.searches.varying import current_value
from cfaas.engine.support import stock_of
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.searches import Optimization, Vary
from cfaas_compute.arrays import Floats, evenly
from cfaas_compute.effects.rows import values_on
from cfaas_compute.scm.constraints import clauses
from cfaas_compute.scm.exact import Exact
from cfaas_compute.scm.formula import Expression, evaluate
from cfaas_compute.scm.interventions import Action, Scenario
from cfaas_compute.scm.resident import FEW_ROWS

STRAY_SHARE = 0.05
"""Any shift takes some rows past the end of a range. A search may take this share of them."""


@dataclass(frozen=True, eq=False)
class SearchedLever:
    """One lever of a search. A setting is a number, or the place of a level."""

    plan: ResolvedQuestion
    name: str
    vary: Vary
    shortlist: tuple[int, ...] = ()
    """The levels that are searched, if not all."""

    @property
    def has_levels(self) -> bool:
        return self.plan.fitted.model.domains[self.name].levels > 0

    def coded(self, setting: float) -> float:
        return float(self.shortlist[int(setting)]) if self.shortlist else setting + 0.0

    @cached_property
    def baseline(self) -> Floats:
        """[chosen rows]."""
        return baseline_values(self.plan.fitted, self._before, self.name, self.plan.chosen)

    @cached_property
    def total(self) -> float:
        return float(self.baseline.sum())

    @cached_property
    def kind(self) -> Literal["set", "shift", "scale"]:
        """That of its action. A total is spread in proportion, or evenly."""
        if self.vary == "total":
            return "scale" if self.total else "shift"
        return self.vary

    @cached_property
    def rate(self) -> float:
        """The action's amount for each unit of a setting."""
        return 1 / (self.total or len(self.baseline)) if self.vary == "total" else 1.0

    @cached_property
    def line(self) -> tuple[float, float]:
        """(a, b), where the lever's total is a · setting + b."""
        rows, total = len(self.baseline), self.total
        lines = {"set": (rows, 0), "shift": (rows, total), "scale": (total, 0), "total": (1, 0)}
        return lines[self.vary]

    @cached_property
    def step(self) -> float:
        """Settings are multiples of this, unless it is 0."""
        fitted = self.plan.fitted
        if self.vary == "scale" or fitted.model.domains[self.name].levels:
            return 0.0
        recorded = fitted.factual.values[self.name][np.flatnonzero(fitted.frame.known(self.name))]
        is_whole = not (recorded % 1).any()
        return fitted.spec.variables[self.name].step or float(is_whole)

    def action(self, setting: float) -> Action:
        return Action(self.name, self.kind, self.coded(setting) * self.rate, self.plan.chosen)

    def settings(self, asked: Optimization, rules: list[Expression]) -> tuple[float, float, float]:
        """The lowest and the highest, and the one that changes least."""
        if levels := self.plan.fitted.model.domains[self.name].levels:
            return 0, levels - 1, current_value(self.plan, self.name)
        unbound = asked.extrapolate and self.vary == "total"
        low, high = self._amounts(rules, asked.extrapolate, asked.budget if unbound else None)
        home = current_value(self.plan, self.name) if self.kind == "set" else self.kind == "scale"
        if not asked.extrapolate:
            low, high = np.clip([low, high], *self._within_stock(low, high))
        if self.vary == "total":
            least, most = self._unclipped()
            low, high = max(min(low, home), least), min(max(high, home), most)
        ends = np.sort(np.array([low, high]) / self.rate)
        if asked.max_change is not None and self.line[0]:
            totals = self.total * (1 + asked.max_change * np.array([-1, 1]))
            ends = np.clip(ends, *np.sort((totals - self.line[1]) / self.line[0]))
        return ends[0], ends[1], home / self.rate

    @property
    def _before(self) -> Scenario:
        return Scenario(self.plan.arms[1].stages)

    def _amounts(
        self, rules: list[Expression], extrapolate: bool, budget: float | None
    ) -> tuple[float, float]:
        """Of the action, that keep the lever in its range. A `budget` takes the range's place."""
        low, high = lever_range(self.plan, self.name, rules, extrapolate)
        if self.kind == "set":
            return low, high
        values = self.baseline[evenly(len(self.baseline), FEW_ROWS)]
        if self.kind == "scale" and not (values := values[values != 0]).any():
            detail = say(
                "'{lever}' is 0 on these rows, so it has no scale. Use 'set' or 'shift'.",
                lever=self.name,
            )
            raise InvalidInput(detail, pointer="/vary")
        if budget is not None:
            return 0.0, budget * self.rate
        if extrapolate:
            values = values.mean(keepdims=True)
        ends = np.array([[low], [high]])
        return for_most_rows(
            ends - values if self.kind == "shift" else np.maximum(ends / values, 0)
        )

    def _within_stock(self, low: float, high: float) -> tuple[float, float]:
        """The amounts that keep what is carried over in its range. A stock is linear in them."""
        plan, fitted = self.plan, self.plan.fitted
        if low == high or not (stock := stock_of(fitted, self.name, plan.outcome)):
            return -np.inf, np.inf
        rows, table = (
            plan.chosen.indices[evenly(plan.chosen.count, FEW_ROWS)],
            fitted.resident.table,
        )

        def at(amount: float) -> Floats:
            scenario = self._before.plus([Action(self.name, self.kind, amount, plan.chosen)])
            nodes = (values_on(table, Exact(fitted.model), scenario, n, rows) for n in stock.nodes)
            return np.asarray(np.sum([*nodes], axis=0))

        first = at(float(low))
        slopes = (at(float(high)) - first) / (high - low)
        if not (moved := slopes != 0).any():
            return -np.inf, np.inf
        ends = np.array([[stock.low], [stock.high]])
        return for_most_rows(low + (ends - first[moved]) / slopes[moved])

    def _unclipped(self) -> tuple[float, float]:
        """The amounts at which no row reaches a bound, which would take from the total."""
        domain, values = self.plan.fitted.model.domains[self.name], self.baseline
        if self.kind == "scale":
            values = values[values != 0]
        ends = np.array([np.minimum(domain.low, values), np.maximum(domain.high, values)])
        least, most = np.sort(ends / values if self.kind == "scale" else ends - values, axis=0)
        return float(least.max()), float(most.min())


def for_most_rows(amounts: Floats) -> tuple[float, float]:
    """From the amounts [2, rows] at which each row reaches the two ends of a range."""
    least, most = np.sort(amounts, axis=0)
    ends = np.quantile(least, 1 - STRAY_SHARE), np.quantile(most, STRAY_SHARE)
    return float(min(ends)), float(max(ends))


def lever_range(
    plan: ResolvedQuestion, lever: str, rules: list[Expression], extrapolate: bool
) -> tuple[float, float]:
    """The observed range, within the search's own limits. To `extrapolate`, those replace it."""
    column, domain = plan.fitted.shown_catalog.columns[lever], plan.fitted.model.domains[lever]
    if column.low is None or column.high is None:
        detail = say(
            "Too few subjects share a range of '{lever}' for a search to show one.", lever=lever
        )
        raise InvalidInput(detail, code="group_too_small", pointer="/levers")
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
