"""What a question may cost, from counts alone."""

from cfaas_budget.deadline import Deadline
from cfaas_budget.lanes import Lanes, LanesFull, QueuePlace
from cfaas_budget.plan import Plan
from cfaas_budget.quote import (
    Quote,
    Work,
    affordable_dimensions,
    affordable_rollouts,
    quote,
    streaming_cost,
)

__all__ = [
    "Deadline",
    "Lanes",
    "LanesFull",
    "Plan",
    "QueuePlace",
    "Quote",
    "Work",
    "affordable_dimensions",
    "affordable_rollouts",
    "quote",
    "streaming_cost",
]
