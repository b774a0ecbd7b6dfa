"""The parts of an event that anchors and answers show. Times are in the table's own terms."""

from typing import Literal

from pydantic import BaseModel, Field

from cfaas.schemas.common import Where


class Trigger(BaseModel):
    """The jump in a lever or condition that most likely set an event off."""

    variable: str
    time: int | str
    jump: float


class Child(BaseModel):
    """One outcome and entity in which an event was seen."""

    outcome: str
    where: Where | None = None
    effect: float


class Effect(BaseModel):
    """For a step, or a decay's first, of the mean touched entity. A ramp adds it each step."""

    size: float
    interval: tuple[float, float]
    basis: Literal["own course", "controls", "type", "none"]


class Lineage(BaseModel):
    """The data behind a slot. `hash` is a digest of the other fields and of the values read."""

    hash: str
    table_version: int | str
    columns: list[str]
    rows: int
    start: int | str = Field(description="The first row's time.")
    end: int | str
    where: list[Where] = Field(description="The event's and the question's. A row meets them all.")


class Slot(BaseModel):
    """One level of a variable, on the question's rows that an event touched."""

    happened: str = Field(description="What the event did.")
    variable: str = Field(description="'event' when the question changes none: 1 is as it was.")
    level: bool | int | float | str
    change: float = Field(description="In the outcome's mean over those rows.")
    lineage: Lineage
