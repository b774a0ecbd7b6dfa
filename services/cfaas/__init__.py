"""Counterfactual reasoning as a service. These names are the client, and all that is public."""

from cfaas.client import (
    Answer,
    Backtest,
    Client,
    Contributions,
    Explanation,
    Exploration,
    Optimization,
    Sweep,
)
from cfaas.errors import (
    CfaasError,
    Conflict,
    Forbidden,
    InvalidInput,
    JobFailed,
    NotFound,
    PreconditionFailed,
    Throttled,
    TooLarge,
    Unauthorized,
    Unavailable,
)

__all__ = [
    "Answer",
    "Backtest",
    "CfaasError",
    "Client",
    "Conflict",
    "Contributions",
    "Explanation",
    "Exploration",
    "Forbidden",
    "InvalidInput",
    "JobFailed",
    "NotFound",
    "Optimization",
    "PreconditionFailed",
    "Sweep",
    "Throttled",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
]
