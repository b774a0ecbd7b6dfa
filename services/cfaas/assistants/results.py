"""What each tool returns. Fields are in the order in which a reader needs them."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from cfaas.schemas.answer import (
    Afterwards,
    Also,
    Assumed,
    Caution,
    Credits,
    Group,
    Lost,
    Period,
    Share,
    Verdict,
)
from cfaas.schemas.catalog import Level, Timeline
from cfaas.schemas.events import Effect
from cfaas.schemas.explanations import Cause, Segment
from cfaas.schemas.searches import (
    BudgetPoint,
    Channel,
    Contribution,
    GroupSettings,
    Interval,
    Status,
)
from cfaas.schemas.targeting import PolicyPoint, Rule


class Result(BaseModel):
    """Fields that are null or empty are left out, except those that are required."""


class Charged(Result):
    """How a result that cost credits ends."""

    left_out: list[str] = Field([], description="Lists that were cut, and how to read the rest.")
    link: str = Field(description="Opens this in the console, for the user.")
    id: str
    credits: Credits
    trace_id: str


class Cited(BaseModel):
    id: str
    name: str
    contribution: float | None = Field(description="What it adds to the baseline.")


class _WhatIf(BaseModel):
    verdict: Verdict | None = Field(description="Absent if nothing was changed.")
    delta: float | None = Field(description="`intervention` less `baseline`.")
    interval: Interval | None = Field(description="The 95% interval of `delta`.")
    warnings: list[Caution]
    understood: str | None
    summary: str
    outcome: str
    unit: str | None
    aggregate: Any = Field(None, description="How the rows were combined.")
    rows: int
    baseline: float | None = Field(description="The outcome as recorded, or as forecast.")
    baseline_interval: Interval | None = None
    intervention: float | None = Field(description="The outcome after the change.")
    delta_pct: float | None
    afterwards: Afterwards | None = None
    also: dict[str, Also] | None = None
    lost: Lost | None = None
    groups: list[Group] = []
    shares: list[Share] | None = None
    period: Period | None = None
    assumed: dict[str, Assumed] | None = None
    events: list[Cited] = Field([], description="Those that move the baseline, largest first.")
    trial: str | None = Field(None, description="An experiment that would settle the question.")


class _Explained(BaseModel):
    verdict: Literal["unusual", "ordinary"]
    gap: float = Field(description="`actual` less `reference`.")
    ordinary: Interval | None = Field(description="The gaps that are not unusual.")
    warnings: list[Caution]
    understood: str | None
    summary: str
    outcome: str
    unit: str | None
    actual: float
    reference: float
    causes: list[Cause] = Field(description="Largest first. All of them add up to `gap`.")
    segments: list[Segment] = []
    declare: dict[str, Any] | None = Field(
        None, description="Arguments for declare_event, if the user knows what happened then."
    )


class _Contributed(BaseModel):
    warnings: list[Caution]
    understood: str | None
    outcome: str
    unit: str | None
    items: list[Contribution]


class _Optimized(BaseModel):
    verdict: Verdict | None = Field(description="Of `gain`. Absent if there is no plan.")
    gain: float | None = Field(description="`delta`, and what lags carry past the window.")
    interval: Interval | None = Field(description="Of `gain`, allowing for the search, at 95%.")
    warnings: list[Caution]
    understood: str | None
    status: Status
    detail: str
    outcome: str | None = None
    unit: str | None = None
    baseline: float | None = None
    delta: float | None = None
    vary: str = Field(description="Whether settings are values, shifts, factors or totals.")
    settings: dict[str, Level] | None
    plan: list[GroupSettings] = []
    channels: list[Channel] = []
    curve: list[BudgetPoint] = []
    also: dict[str, Also] | None = None
    period: Period | None = None


class _Targeted(BaseModel):
    verdict: Literal["targeting_pays", "cannot_tell"]
    gain: float = Field(description="Over giving the option `over` to as many rows, at random.")
    interval: Interval
    warnings: list[Caution]
    understood: str | None
    summary: str
    outcome: str
    unit: str | None
    over: Level
    rules: list[Rule] = Field(description="No row is in two. The others get `default`.")
    default: Level
    curve: list[PolicyPoint] = []


class PastForecast(BaseModel):
    origin: int | str
    forecast: float
    interval: Interval
    actual: float


class _Backtested(BaseModel):
    verdict: Literal["less_error_than_naive", "no_less_error_than_naive"]
    error: float = Field(description="The mean absolute error of a step.")
    naive_error: float = Field(description="The same, for repeating the last season.")
    coverage: float = Field(description="The share of origins whose 95% interval held.")
    warnings: list[Caution]
    understood: str | None
    summary: str
    outcome: str
    unit: str | None
    origins: list[PastForecast]


# Pydantic puts the last base's fields first.
class WhatIf(Charged, _WhatIf): ...


class Explained(Charged, _Explained): ...


class Contributed(Charged, _Contributed): ...


class Optimized(Charged, _Optimized): ...


class Targeted(Charged, _Targeted): ...


class Backtested(Charged, _Backtested): ...


ITEMS: dict[str, type[BaseModel]] = {
    "groups": Group,
    "events": Cited,
    "causes": Cause,
    "segments": Segment,
    "items": Contribution,
    "plan": GroupSettings,
    "channels": Channel,
    "rules": Rule,
    "origins": PastForecast,
}
"""The lists that may be cut short, with what each holds."""


class More(Result):
    items: list[Any] = Field(description="As in the result that they are from.")
    left_out: list[str] = []


class Listed(BaseModel):
    name: str
    ready: bool = Field(description="Whether it has a model, and so can be asked.")
    rows: int
    outcomes: list[str]
    levers: list[str]


class Contexts(Result):
    contexts: list[Listed]
    next_cursor: str | None


class Described(BaseModel):
    name: str
    role: str
    kind: str | None = None
    unit: str | None = None
    aliases: list[str] = []
    meaning: str | None = None
    formula: str | None = None
    aggregate: str | None = None
    observed: Interval | None = Field(None, description="The least and most in the table.")
    min: float | None = None
    max: float | None = None
    levels: list[Level] = []
    level_aliases: dict[str, list[str]] = {}
    more_levels: int | None = Field(None, description="Name the `column` to read them.")


class Description(Result):
    name: str
    notice: str | None = Field(description="Why the model is not of the latest spec and table.")
    refitting: bool = Field(description="Answers come from the earlier model until this is false.")
    rows: int
    timeline: Timeline | None
    columns: list[Described]
    constraints: list[str] = []
    link: str


class Event(BaseModel):
    id: str
    name: str
    start: int | str
    end: int | str | None = None
    shape: str | None = None
    where: dict[str, Any] | None = None
    origin: str
    state: str
    muted: bool
    confidence: float = Field(description="That it had an effect. It is 1 until it is measured.")
    effects: dict[str, Effect] = {}
    type: str | None = None
    note: str | None = None


class Events(Result):
    events: list[Event]
    next_cursor: str | None
    link: str


class Declared(Result):
    event: Event
    refitting: bool = Field(description="It counts in answers once describe_context says false.")
    link: str


class Saved(Result):
    result: dict[str, Any] = Field(description="What was pinned, as that tool returns it.")
    id: str
    name: str
    link: str
