"""Effects by row, rules that assign a lever's options, and their replies."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StrictInt, model_validator

from cfaas.messages import say
from cfaas.schemas.answer import Caution, Recorded
from cfaas.schemas.catalog import Level
from cfaas.schemas.common import Name, Names, Value
from cfaas.schemas.question import Question

Interval = tuple[float, float]
PAGE, LARGEST_PAGE = 1000, 10_000
Cursor = Annotated[str, Field(pattern=r"^[0-9]{1,12}(_[0-9]{1,12}){0,2}$")]


def _refuse(request: Question, *fields: str) -> None:
    if given := [name for name in fields if getattr(request, name) is not None]:
        raise ValueError(say("This route takes no '{field}'.", field=given[0]))


class Effects(Question):
    """The expected effect of an intervention for each row, entity or group."""

    per: Annotated[Names, Field(max_length=10)] | None = Field(
        None, description="The columns that make an item. Default: each row is one."
    )
    rows: Annotated[list[dict[Name, Value | None]], Field(min_length=1, fail_fast=True)] | None = (
        Field(None, description="Records that are not in the table. They need no outcome.")
    )
    limit: Annotated[StrictInt, Field(ge=1, le=LARGEST_PAGE)] | None = Field(
        None, description=f"Default: {PAGE} in JSON, and all the items in a file."
    )
    cursor: Cursor | None = None

    @model_validator(mode="after")
    def _is_of_single_rows(self) -> "Effects":
        _refuse(self, "group_by", "every", "also", "without", "within")
        return self


class Policy(Question):
    """A short rule for which rows get which of a lever's options."""

    lever: Name
    options: Annotated[list[Value], Field(min_length=2, max_length=8)] | None = Field(
        None, description="The first is what a row gets by default. Default: the lever's levels."
    )
    capacity: Annotated[StrictInt, Field(ge=1, le=2**62)] | None = Field(
        None, description="The most rows that are moved off the first option."
    )
    using: Annotated[Names, Field(min_length=1, max_length=200)] | None = Field(
        None, description="The columns that rules may test. Default: the outcome's conditions."
    )
    depth: Annotated[StrictInt, Field(ge=1, le=5)] = Field(
        3, description="The most columns that one rule tests."
    )
    goal: Literal["max", "min"] = "max"

    @model_validator(mode="after")
    def _is_of_the_record(self) -> "Policy":
        _refuse(self, "intervention", "versus", "horizon", "assume", "outlook", "without")
        _refuse(self, "group_by", "every", "also", "within")
        return self


class Effect(BaseModel):
    key: dict[str, Any]
    delta: float | None = Field(description="Null where a formula has no value.")
    interval: Interval | None
    guessed: str | None = Field(
        None, description="The columns in which a row had an empty cell or an unknown level."
    )


class Scored(BaseModel):
    outcome: str
    unit: str | None
    count: int = Field(description="The items on all the pages.")
    keys: list[str] = Field(description="The columns of an item's key.")
    items: list[Effect]
    next_cursor: str | None = Field(description="Pass it as `cursor` for the next page.")
    summary: str
    interpreted: dict[str, Any]
    warnings: list[Caution]


class Rule(BaseModel):
    """Its delta is that of its rows under `set`, against the first option."""

    where: dict[str, Any]
    set: Level
    rows: int
    delta: float
    interval: Interval


class PolicyGain(BaseModel):
    """Over the best single option, given to as many rows as `capacity` allows, at random."""

    delta: float
    interval: Interval
    sure: bool = Field(description="Whether the interval lies wholly on the goal's side of 0.")
    over: Level = Field(description="That option.")


class PolicyPoint(BaseModel):
    """The best rules for one capacity, against the first option for all."""

    capacity: int
    rows: int = Field(description="Fewer than the capacity, where more would not pay.")
    delta: float
    interval: Interval
    untargeted: float = Field(description="The delta of the best single option within it.")


class Targeted(BaseModel):
    outcome: str
    unit: str | None
    rules: list[Rule] = Field(description="No row is in two. The others get `default`.")
    default: Level
    intervention: dict[str, Any]
    gain: PolicyGain
    curve: list[PolicyPoint]
    summary: str
    interpreted: dict[str, Any]
    warnings: list[Caution]


class EffectsReply(Recorded, Scored):
    """Expected effects, in the order of `rows` if they were given."""


class PolicyReply(Recorded, Targeted):
    """The rules, and their gain on rows that did not choose them."""


class Started(BaseModel):
    job: str
