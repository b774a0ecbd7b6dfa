"""The price of a piece of work, known before any of it is done."""

from dataclasses import dataclass

from cfaas_budget.plan import Plan

CELLS_PER_CREDIT = 1_000_000
STREAMED_ROWS_PER_CREDIT = 100


@dataclass(frozen=True, slots=True)
class Work:
    """The size of a question or search."""

    dimensions: int
    """Variables changed or searched, and events removed."""
    rows: int
    """Rows rolled out for one scenario."""
    scenarios: int = 1
    steps: int = 1
    """Settings that a solver may try. They are paid for like scenarios, and none is returned."""


@dataclass(frozen=True, slots=True)
class Quote:
    """The most that the work can be charged, and whether the plan allows it."""

    cost: int
    fits: bool


def quote(work: Work, plan: Plan) -> Quote:
    cells = work.rows * work.scenarios * work.steps
    cost = plan.dimension_credits * max(work.dimensions, 1) + cells // CELLS_PER_CREDIT
    return Quote(cost, cost <= plan.question_credits and work.scenarios <= plan.max_scenarios)


def streaming_cost(rows: int) -> int:
    return -(-rows // STREAMED_ROWS_PER_CREDIT)


def affordable_rollouts(work: Work, plan: Plan) -> int:
    """How many scenarios or steps the credits left after the dimensions pay for."""
    spare = plan.question_credits - plan.dimension_credits * max(work.dimensions, 1)
    return max(((spare + 1) * CELLS_PER_CREDIT - 1) // max(work.rows, 1), 0)


def affordable_dimensions(wanted: int, plan: Plan) -> int:
    """How many of the `wanted` dimensions one question on few rows can pay for."""
    if not plan.dimension_credits:
        return wanted
    return min(wanted, plan.question_credits // plan.dimension_credits)
