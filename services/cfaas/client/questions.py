"""The reply to a sentence, as the result of its kind."""

from typing import Any

from cfaas.client.backtests import Backtest
from cfaas.client.explanations import Explanation
from cfaas.client.results import Answer, Contributions, Exploration, Optimization, Result, Sweep

RESULTS: dict[str, type[Result]] = {
    "counterfactual": Answer,
    "contribution": Contributions,
    "exploration": Exploration,
    "sweep": Sweep,
    "optimization": Optimization,
    "backtest": Backtest,
    "explanation": Explanation,
}


def result_of(kind: str, result: dict[str, Any]) -> Any:
    return RESULTS[kind](**result)
