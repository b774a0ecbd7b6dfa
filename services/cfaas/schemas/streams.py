"""Streamed rows, and the alerts that they raise."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from cfaas.schemas.answer import Credits
from cfaas.schemas.common import Where
from cfaas.schemas.explanations import Cause
from cfaas.schemas.scenarios import Difference
from cfaas.schemas.worded import Worded

LONGEST_WAIT = 60
_CURSOR = r"^alr_[0-9a-f]{1,64}$"


class Raised(BaseModel):
    """What is stored of an alert. Each kind has some of the fields."""

    kind: Literal["event", "drift", "scenario"]
    anchor: str | None = Field(None, description="An event's id in memory.")
    outcome: str | None = None
    where: Where | None = None
    start: int | str | None = None
    size: float | None = Field(None, description="Recorded less expected, on the rows it fell on.")
    sigmas: float | None = Field(None, description="The size, in deviations of the usual error.")
    causes: list[Cause] = Field([], description="Of the gap between `start` and a usual step.")
    column: str | None = Field(None, description="The one that has drifted.")
    scenario: str | None = Field(None, description="The watched scenario whose verdict changed.")
    changes: list[Difference] = Field([], description="Its verdicts, as they were and are.")


class Alert(Raised):
    id: str
    status: Literal["provisional", "confirmed", "retracted"] = Field(
        description="An event is provisional until a fit has judged it."
    )
    summary: Worded
    raised_at: datetime


class AlertFilter(BaseModel):
    after: str | None = Field(None, pattern=_CURSOR, description="The last alert that you have.")
    cursor: str | None = Field(None, pattern=_CURSOR)
    limit: int = Field(100, ge=1, le=1000)
    wait: float = Field(0, ge=0, le=LONGEST_WAIT, description="Seconds to wait for a first alert.")
    newest: bool = Field(False, description="List the newest first.")


class Streamed(BaseModel):
    id: str
    accepted: int = Field(description="The rows that were stored.")
    scored: int = Field(description="Those of them that the model could hold against its history.")
    alerts: list[Alert]
    data_version: int = Field(description="An answer with this `data_version` includes the rows.")
    credits: Credits
    trace_id: str
