"""From sums over rows to an outcome's figure: a mean, a sum, or a formula of aggregates."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from cfaas.engine.fitted import Fitted
from cfaas.engine.formulas import split_ratio
from cfaas.engine.hidden import WEIGHTED, hidden
from cfaas.engine.selecting import Selector
from cfaas.schemas.question import Quantile, Question
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.effects.estimate import Totals
from cfaas_compute.effects.levels import NUDGE, ForecastTotals
from cfaas_compute.scm.formula import Expression, evaluate
from cfaas_compute.scm.interventions import Scenario
from cfaas_compute.scm.model import Formula
from cfaas_compute.scm.selection import Selection
from cfaas_compute.simulation.simulator import Simulator
from cfaas_compute.simulation.statistics import Statistic

How = Literal["mean", "sum", "formula", "max", "min", "quantile"]


@dataclass(eq=False)
class Estimates:
    """For each group. `deviations` [group, draw] are those of the delta."""

    baseline: Floats
    delta: Floats
    deviations: Floats
    level_moves: Floats = field(default_factory=lambda: np.zeros((1, 0)))
    """[group, outcome]: the delta's, with a learned outcome's forecast at its interval's top."""
    level_shares: Floats = field(default_factory=lambda: np.zeros((1, 0)))
    """[group, outcome]: that rise as a share of the forecast, or 0 where errors are additive."""
    errors: Floats = field(init=False)
    """The delta's standard error, given the forecast."""

    def __post_init__(self) -> None:
        self.errors = np.sqrt(np.vecdot(self.deviations, self.deviations))

    def times(self, factor: float) -> "Estimates":
        parts = ("baseline", "delta", "deviations", "level_moves")
        return replace(self, **{part: factor * getattr(self, part) for part in parts})

    def plus(self, later: "Estimates") -> "Estimates":
        """With what lags carry to `later` rows, which may be the only ones that are forecast."""
        forecast = [its for its in (self, later) if its.level_moves.size] or [self]
        return Estimates(
            self.baseline,
            self.delta + later.delta,
            self.deviations + later.deviations,
            np.sum([its.level_moves for its in forecast], axis=0),
            np.max([its.level_shares for its in forecast], axis=0),
        )


@dataclass(frozen=True, eq=False)
class Aggregation:
    outcome: str
    how: How
    expression: Expression | None = None
    parts: tuple["Aggregation", ...] = ()
    level: float | None = None
    """Of a quantile. It is 0 for the least value, and 1 for the greatest."""
    is_weighted: bool = False

    @classmethod
    def asked(cls, fitted: Fitted, name: str, question: Question) -> "Aggregation":
        asked = question.aggregate
        if isinstance(asked, Quantile):
            return cls(name, "quantile", level=asked.quantile)
        if asked in ("max", "min"):
            return cls(name, asked, level=float(asked == "max"))
        found = cls.of(fitted, name, asked)
        # A simulation weighs whole lives itself.
        return cls(name, "mean") if found.is_weighted and question.within else found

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
        if (
            how == "mean"
            and (weight := fitted.spec.weight)
            and name in fitted.spec.named("outcome")
        ):
            sides = hidden(name, WEIGHTED), weight
            expression = Expression("/", tuple(Expression("name", value=its) for its in sides))
            means = tuple(cls(side, "mean") for side in sides)
            return cls(name, "formula", expression, means, is_weighted=True)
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
        return self.how in ("mean", "sum")

    @property
    def statistics(self) -> dict[str, Statistic]:
        """What a simulation must work out."""
        if self.level is not None:
            return {self.outcome: Statistic("quantile", self.level)}
        return dict.fromkeys(self.names, Statistic("sum")) | self._means

    @property
    def _means(self) -> dict[str, Statistic]:
        own = {self.outcome: Statistic("mean")} if self.how == "mean" else {}
        return own | {name: its for part in self.parts for name, its in part._means.items()}

    def on_paths(
        self,
        simulator: Simulator,
        scenario: Scenario,
        expected: bool = False,
        rows: Ints | None = None,
    ) -> Floats:
        """The figure on each path, or the `expected` one. With `rows`, it is of those alone."""
        owners = simulator.rows.owner
        codes = np.zeros(len(owners), int) if rows is None else 1 - np.isin(owners, rows)
        found = {
            name: simulator.on_paths(scenario, name, how, codes, 1 + (rows is not None))[0]
            for name, how in self.statistics.items()
        }
        return self._of(
            {n: its.mean(keepdims=True) for n, its in found.items()} if expected else found
        )

    def _of(self, figures: dict[str, Floats]) -> Floats:
        if self.expression is None:
            return figures[self.outcome]
        with np.errstate(all="ignore"):
            parts = {part.outcome: part._of(figures) for part in self.parts}
            return np.asarray(evaluate(self.expression, parts, np))

    @property
    def is_mean(self) -> bool:
        return all(part.is_mean for part in self.parts) if self.parts else self.how == "mean"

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
        if self.expression is None:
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
        found = before[:, 0], delta[:, 0], delta[:, 1:] - delta[:, :1]
        if ahead := {name: its for name, its in totals.items() if isinstance(its, ForecastTotals)}:
            nudged = {name: its.nudged() for name, its in ahead.items()}
            deltas = self._figure(nudged, after=True) - self._figure(nudged, after=False)
            moves = np.nan_to_num((deltas[:, 1:] - deltas[:, :1]) / NUDGE)
            return Estimates(*found, moves, ahead[self.names[0]].shares)
        return Estimates(*found)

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
