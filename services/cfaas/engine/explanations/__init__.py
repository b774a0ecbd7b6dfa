"""Why an outcome differs from the usual, from other rows, or from a stored forecast."""

from cfaas.engine.explanations.explaining import explain
from cfaas.engine.explanations.planning import ExplanationPlan, StoredForecast, period_of

__all__ = ["ExplanationPlan", "StoredForecast", "explain", "period_of"]
