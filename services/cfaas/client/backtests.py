"""A backtest's reply, as a frame and in a notebook."""

from typing import Any

from cfaas.client import plots
from cfaas.client.results import Record, Summarised
from cfaas.schemas.backtests import BacktestReply


class Backtest(Summarised, BacktestReply):
    """Its frame has a row for each origin, and its plot a line."""

    def records(self) -> list[Record]:
        return [
            one.model_dump(exclude={"steps", "interval"})
            | {"low": one.interval[0], "high": one.interval[1]}
            for one in self.origins
        ]

    def plot(self) -> Any:
        return plots.backtest(self.outcome, self.origins)
