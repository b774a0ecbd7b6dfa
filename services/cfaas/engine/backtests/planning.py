"""Check a backtest against a model, and place its origins."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cfaas.engine.answer.aggregation import Aggregation
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.calendar import YEAR, Calendar
from cfaas.engine.privacy import require_large
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.backtests import Backtest
from cfaas_compute.arrays import Ints

FEWEST_STEPS = 8
"""Before the first origin, which also needs a whole horizon before it."""


@dataclass(frozen=True, eq=False)
class BacktestPlan:
    past: ResolvedQuestion
    """The request's outcome and filters, on all of history."""
    asked: Backtest
    horizon: int

    @classmethod
    def read(cls, past: ResolvedQuestion, asked: Backtest) -> "BacktestPlan":
        fitted = past.fitted
        if asked.horizon is None:
            raise InvalidInput(say("A backtest needs a 'horizon'."), pointer="/horizon")
        if past.aggregation.level is not None:
            detail = say("A backtest scores each step, so it takes a mean or a sum.")
            raise InvalidInput(detail, pointer="/aggregate")
        span = fitted.selector.horizon(asked.horizon)
        plan = cls(past, asked, (span.stop - span.start) // len(fitted.frame.continuing))
        spare = plan.calendar.past - max(FEWEST_STEPS, plan.horizon)
        if asked.origins > spare // plan.horizon:
            raise InvalidInput(
                say(
                    "The table's {steps:,} steps have room for {most} origins at this horizon. Ask"
                    " for fewer 'origins', or a shorter 'horizon'.",
                    steps=plan.calendar.past,
                    most=max(spare // plan.horizon, 0),
                ),
                code="too_few_rows",
                pointer="/origins",
            )
        for origin in plan.origins:
            require_large(fitted.selector, plan.rows_after(origin), say("These rows cover"))
        return plan

    @property
    def calendar(self) -> Calendar:
        return self.past.fitted.selector.calendar("/horizon")

    @property
    def aggregation(self) -> Aggregation:
        return self.past.aggregation

    @property
    def origins(self) -> range:
        """The first step of each forecast."""
        end = self.calendar.past
        return range(end - self.asked.origins * self.horizon, end, self.horizon)

    def rows_after(self, origin: int) -> Ints:
        """The recorded rows that the forecast from an origin is compared with."""
        fitted = self.past.fitted
        span = fitted.factual.panel.between(origin, origin + self.horizon - 1)
        return fitted.selector.known(self.past.chosen.within(span), self.aggregation.names).indices

    @cached_property
    def season(self) -> int:
        """The shortest cycle under a year that holds the horizon, or else the nearest there is."""
        assert self.past.fitted.forecast is not None
        periods = [round(its) for its in self.past.fitted.forecast.periods]
        seen = [period for period in periods if period <= self.origins[0]]
        year = self.calendar.seasons(1).get(YEAR)
        short = [its for its in seen if not year or its != round(year.period)] or seen
        return next((its for its in short if its >= self.horizon), max(short, default=1))

    @property
    def interpreted(self) -> dict[str, Any]:
        own = self.asked.model_dump(mode="json", include={"horizon", "origins", "known"})
        return self.past.interpreted | own
