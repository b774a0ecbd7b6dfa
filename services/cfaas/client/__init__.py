"""The Python client. It loads neither Ray nor JAX."""

from cfaas.client.backtests import Backtest
from cfaas.client.client import Client
from cfaas.client.explanations import Explanation
from cfaas.client.results import Answer, Contributions, Exploration, Optimization, Sweep
from cfaas.client.scenarios import Scenario
from cfaas.client.targeting import Effects, Policy

__all__ = [
    "Answer",
    "Backtest",
    "Client",
    "Contributions",
    "Effects",
    "Explanation",
    "Exploration",
    "Optimization",
    "Policy",
    "Scenario",
    "Sweep",
]
