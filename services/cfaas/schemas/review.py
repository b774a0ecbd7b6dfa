"""Memory as people review it: its health, and its digest."""

from typing import Literal

from pydantic import BaseModel, Field

from cfaas.schemas.worded import Worded

Light = Literal["green", "amber", "red"]


class Indicator(BaseModel):
    status: Light
    value: float | None = Field(description="Null when there is nothing to judge.")
    detail: Worded


class Drift(BaseModel):
    """A field whose latest rows are unlike the earlier ones."""

    field: str
    divergence: float = Field(description="KL divergence, past what size and season explain.")
    detail: Worded


class Mattered(BaseModel):
    """An event that moved past forecasts."""

    id: str | None = Field(description="Its anchor's, if it has one.")
    name: str
    saved: float = Field(description="As a share of the error with no memory. Negative if it cost.")


class MemoryHealth(BaseModel):
    status: Light = Field(description="The worst of the indicators; at best amber during drift.")
    indicators: dict[str, Indicator]
    anchors: dict[str, int] = Field(description="How many are in each state.")
    drift: list[Drift]
    mattered: list[Mattered] = Field([], description="In the replays behind `forecast_error`.")


class Lesson(BaseModel):
    """The pooled effect of a type's past events on an outcome."""

    type: str
    outcome: str
    effect: float
    interval: tuple[float, float]
    episodes: list[str]
    agreeing: int = Field(description="How many episodes have the lesson's sign.")
    usable: bool = Field(description="Whether forecasts may borrow it.")


class Entry(BaseModel):
    id: str
    name: str
    detail: Worded


class Digest(BaseModel):
    learned: list[Entry] = Field(description="What fits added or revised, the latest first.")
    lessons: list[Lesson]
    in_doubt: list[Entry]
    fading: list[Entry] = Field(description="The next to be archived, once memory is nearly full.")
