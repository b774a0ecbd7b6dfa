"""Rolling-origin backtests, each origin with a model that saw only the rows before it."""

from cfaas.engine.backtests.planning import BacktestPlan
from cfaas.engine.backtests.scoring import backtest

__all__ = ["BacktestPlan", "backtest"]
