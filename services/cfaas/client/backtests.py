"""A backtest's reply, as a frame and in a notebook."""

from typing import Any

from cfaas.client import plots
from cfaas.client.results import Record, Result
from cfaas.schemas.answer import Caution, Figures
from cfaas.schemas.backtests import BacktestReply


class Backtest(Result, BacktestReply):
    """Its frame has a row for each origin, and its plot a line."""

    def headline(self) -> str:
        return self.summary

    def parts(self) -> list[tuple[Record, Figures]]:
        return []

    def cautions(self) -> list[Caution]:
        return self.warnings

    def records(self) -> list[Record]:
        return [
            one.model_dump(exclude={"steps", "interval"})
            | {"low": one.interval[0], "high": one.interval[1]}
            for one in self.origins
        ]

    def plot(self) -> Any:
        return plots.backtest(self.outcome, self.origins)
