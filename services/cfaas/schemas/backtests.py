"""A backtest: forecasts from past origins, beside what happened."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, StrictInt, model_validator

from cfaas.messages import say
from cfaas.schemas.answer import Caution, Recorded
from cfaas.schemas.question import Question
from cfaas.schemas.review import Mattered

UNUSED = (
    "intervention",
    "versus",
    "window",
    "assume",
    "outlook",
    "without",
    "ignore",
    "also",
    "group_by",
    "every",
    "negligible",
)


class Backtest(Question):
    """How well would forecasts of this `horizon` have done? Each origin gets its own fit."""

    origins: Annotated[StrictInt, Field(ge=1, le=50)] = Field(
        4, description="They lie one horizon apart, and the last ends with the table."
    )
    known: bool = Field(False, description="Use the levers and conditions that came.")

    @model_validator(mode="after")
    def _is_only_a_forecast(self) -> "Backtest":
        for field in UNUSED:
            if getattr(self, field) is not None:
                raise ValueError(
                    say(
                        "A backtest forecasts what happened, so it takes no '{field}'.", field=field
                    )
                )
        return self


class Tested(BaseModel):
    """The figure of one step's rows."""

    time: int | str
    forecast: float
    actual: float
    naive: float


class Origin(BaseModel):
    """One forecast, with its figures over the whole horizon."""

    origin: int | str = Field(description="The last time that its model saw.")
    rows: int
    forecast: float
    interval: tuple[float, float]
    actual: float
    naive: float
    error: float
    naive_error: float
    steps: list[Tested]


class Backtested(BaseModel):
    outcome: str
    unit: str | None
    error: float = Field(description="The mean absolute error of a step.")
    naive_error: float = Field(description="The same, for repeating the last season.")
    error_without_memory: float | None = Field(None, description="The same, with no event.")
    mattered: list[Mattered] = Field([], description="The events that moved the error most.")
    season: int = Field(description="The steps that the naive forecast repeats.")
    coverage: float = Field(description="The share of origins whose 95% interval held.")
    origins: list[Origin]
    summary: str
    warnings: list[Caution] = []
    interpreted: dict[str, Any] = Field(description="The backtest that ran, ready to post again.")


class BacktestReply(Recorded, Backtested):
    """Forecasts from past origins, and their errors."""
