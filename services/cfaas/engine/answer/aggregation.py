"""From sums over rows to an outcome's figure: a mean, a sum, or a formula of aggregates."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from cfaas.engine.fitted import Fitted
from cfaas.engine.formulas import split_ratio
from cfaas.engine.selecting import Selector
from cfaas_compute.arrays import Floats
from cfaas_compute.effects.estimate import Totals
from cfaas_compute.scm.formula import Expression, evaluate
from cfaas_compute.scm.model import Formula
from cfaas_compute.scm.selection import Selection

How = Literal["mean", "sum", "formula"]


@dataclass(eq=False)
class Estimates:
    """For each group. `deviations` [group, draw] are those of the delta."""

    baseline: Floats
    delta: Floats
    deviations: Floats
    errors: Floats = field(init=False)
    """The delta's standard error."""

    def __post_init__(self) -> None:
        self.errors = np.sqrt(np.vecdot(self.deviations, self.deviations))


@dataclass(frozen=True, eq=False)
class Aggregation:
    outcome: str
    how: How
    expression: Expression | None = None
    parts: tuple["Aggregation", ...] = ()

    @classmethod
    def of(
        cls, fitted: Fitted, name: str, asked: How | None, default: How | None = None
    ) -> "Aggregation":
        variables = fitted.spec.variables
        declared = asked or (name in variables and variables[name].aggregate)
        node = fitted.model.nodes.get(name)
        if (
            not (declared or default)
            and isinstance(node, Formula)
            and (ratio := split_ratio(name, node.expression))
        ):
            return cls(name, "formula", ratio[0], tuple(cls(side, "mean") for side in ratio[1]))
        how = declared or default or "mean"
        if how != "formula":
            return cls(name, how)
        assert isinstance(node, Formula)
        # An input with no aggregate of its own is summed beside a sum (spend in sales / spend),
        # unless it multiplies one (price in price * units).
        summed = {n for n in node.inputs if n in variables and variables[n].aggregate == "sum"}
        averaged = _factors(node.expression, summed) if summed else set(node.inputs)
        parts = (cls.of(fitted, n, None, "mean" if n in averaged else "sum") for n in node.inputs)
        return cls(name, how, node.expression, tuple(parts))

    @property
    def is_plain(self) -> bool:
        return self.how != "formula"

    @property
    def is_total(self) -> bool:
        return all(part.is_total for part in self.parts) if self.parts else self.how == "sum"

    def rows_of(self, selector: Selector, chosen: Selection) -> Selection:
        """A mean is of the rows that have a record. A total needs all, so blanks are estimated."""
        return (selector.defined if self.is_total else selector.known)(chosen, self.names)

    @property
    def names(self) -> list[str]:
        """What must be summed over the rows."""
        return sorted({name for part in self.parts for name in part.names}) or [self.outcome]

    def total(self, rows: int) -> Expression:
        """The figure as a formula of sums over that many rows."""
        if self.expression is None:
            total = Expression("strict sum", (Expression("name", value=self.outcome),))
            count = Expression("number", value=float(rows))
            return Expression("/", (total, count)) if self.how == "mean" else total
        return self.expression.substituted({part.outcome: part.total(rows) for part in self.parts})

    def estimates(self, totals: dict[str, Totals]) -> Estimates:
        before: Floats
        delta: Floats
        if self.is_plain:
            # Moves are subtracted before the recorded sum is added, which would round them.
            sums = totals[self.outcome]
            rows = sums.rows[:, None] if self.how == "mean" else 1.0
            before, delta = (
                (sums.recorded[:, None] + sums.before) / rows,
                (sums.after - sums.before) / rows,
            )
        else:
            before = self._figure(totals, after=False)
            delta = self._figure(totals, after=True) - before
        return Estimates(before[:, 0], delta[:, 0], delta[:, 1:] - delta[:, :1])

    def _figure(self, totals: dict[str, Totals], after: bool) -> Floats:
        if self.expression is None:
            sums = totals[self.outcome]
            figure = sums.recorded[:, None] + (sums.after if after else sums.before)
            return figure / sums.rows[:, None] if self.how == "mean" else figure
        inputs = {part.outcome: part._figure(totals, after) for part in self.parts}
        with np.errstate(all="ignore"):
            return np.atleast_2d(evaluate(self.expression, inputs, np))


def _factors(expression: Expression, summed: set[str]) -> set[str]:
    """The names that multiply a summed one."""
    found = {name for part in expression.args for name in _factors(part, summed)}
    if expression.op == "*":
        for one, other in (expression.args, expression.args[::-1]):
            if other.names & summed:
                found |= one.names - summed
    return found
