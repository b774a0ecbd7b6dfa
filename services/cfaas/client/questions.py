"""The reply to a sentence, as the result of its kind."""

from typing import Any

from cfaas.client.backtests import Backtest
from cfaas.client.explanations import Explanation
from cfaas.client.results import Answer, Contributions, Exploration, Optimization, Result, Sweep
from cfaas.client.targeting import Effects, Policy

RESULTS: dict[str, type[Result]] = {
    "counterfactual": Answer,
    "contribution": Contributions,
    "exploration": Exploration,
    "sweep": Sweep,
    "optimization": Optimization,
    "backtest": Backtest,
    "explanation": Explanation,
    "effects": Effects,
    "policy": Policy,
}


def result_of(kind: str, result: dict[str, Any]) -> Any:
    found = RESULTS[kind](**result)
    if isinstance(found, Effects):  # Its frame has the items of this page.
        import polars as pl

        ends = [item.interval or (None, None) for item in found.items]
        rows = [
            item.key | {"delta": item.delta, "delta_low": low, "delta_high": high}
            for item, (low, high) in zip(found.items, ends, strict=True)
        ]
        found._table = pl.DataFrame(rows, infer_schema_length=None)
    return found
