"""Searches over interventions, and their replies."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, StrictBool, StrictInt, model_validator

from cfaas.messages import say
from cfaas.schemas.answer import Caution, Finding, Recorded
from cfaas.schemas.backtests import Backtest
from cfaas.schemas.catalog import Level
from cfaas.schemas.common import Document, Name, Names, Number, Text, Whole
from cfaas.schemas.explanations import Explanation
from cfaas.schemas.question import Change, Question
from cfaas.schemas.spec import MAX_VARIABLES
from cfaas.schemas.targeting import Effects, Policy

Status = Literal["optimal", "infeasible", "not_converged"]
Vary = Literal["set", "shift", "scale", "total"]
Interval = tuple[float, float]
_ASKED = tuple(Question.model_fields)


class Target(Document):
    """A figure for the answer's `intervention` to reach."""

    target: Number


def _distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError(say("Name each lever once."))
    return names


Goal = Literal["max", "min"] | Target
Levers = Annotated[
    list[Name], Field(min_length=1, max_length=MAX_VARIABLES), AfterValidator(_distinct)
]
# Floats come first and meet no validator in Python, so a huge grid is cheap to read and refuse.
_OneChange = Number | Whole | StrictBool | Text | Change
GridValue = (
    _OneChange | Annotated[list[_OneChange], Field(min_length=1, max_length=50, fail_fast=True)]
)


class Exploration(Question):
    """Try each lever at a low, the current and a high level, and rank the answers."""

    levers: Levers | None = Field(None, description="In the order to try them. Default: all.")
    goal: Goal = "max"
    points: Annotated[StrictInt, Field(ge=2, le=50)] | None = Field(
        None, description="Try a number at so many even levels across its history, to find a peak."
    )


class Sweep(Question):
    """Answer every combination of some changes to levers."""

    grid: dict[Name, Annotated[list[GridValue], Field(min_length=1, fail_fast=True)]] = Field(
        fail_fast=True,
        min_length=1,
        max_length=MAX_VARIABLES,
        description="Each lever's changes, written as in `intervention`. The last varies fastest.",
    )


class Optimization(Question):
    """Find the settings of some levers that best meet a goal."""

    levers: Levers
    goal: Goal
    vary: Vary = Field(
        "set", description="The kind of change that a setting is. A category is always set."
    )
    constraints: list[Text] = Field(
        [], max_length=100, description="They may use sum() and mean() over the rows."
    )
    budget: Number | None = Field(None, description="The most that the levers' totals add up to.")
    max_change: Annotated[Number, Field(ge=0)] | None = Field(
        None, description="How far each lever's total may move, as a share of its baseline."
    )
    extrapolate: bool = Field(
        False, description="Let settings go where history has no data, as far as constraints allow."
    )
    per: Annotated[Names, Field(min_length=1, max_length=10)] | None = Field(
        None, description="Columns whose groups each get settings. The time is bucketed by `every`."
    )


class Contributions(Question):
    """What each lever adds to the outcome, and what an amount returns."""

    levers: Levers | None = Field(None, description="Default: all that reach the outcome.")

    @model_validator(mode="after")
    def _is_of_one_figure(self) -> "Contributions":
        if self.group_by or self.every or self.versus or self.also:
            raise ValueError(say("Contributions take no 'group_by', 'every', 'versus' or 'also'."))
        return self


Search = Exploration | Sweep | Optimization | Contributions
Kind = Literal[
    "counterfactual",
    "contribution",
    "exploration",
    "sweep",
    "optimization",
    "backtest",
    "explanation",
    "effects",
    "policy",
]
SCHEMAS: dict[Kind, type[Question]] = {
    "counterfactual": Question,
    "contribution": Contributions,
    "exploration": Exploration,
    "sweep": Sweep,
    "backtest": Backtest,
    "explanation": Explanation,
    "optimization": Optimization,
    "effects": Effects,
    "policy": Policy,
}


def question_of(search: Question) -> Question:
    """The fields that any question has."""
    return Question.model_construct(**{name: getattr(search, name) for name in _ASKED})


def kind_of(document: Any) -> Kind:
    """The kind of request that has these fields. With `levers` and `goal`, an optimization."""
    fields = document.keys() if isinstance(document, dict) else set()
    if fields & {"origins", "known"}:
        return "backtest"
    if fields & {"against", "answer"}:
        return "explanation"
    if "lever" in fields:
        return "policy"
    if "levers" not in fields and fields & {"per", "rows", "limit", "cursor"}:
        return "effects"
    if "grid" in fields:
        return "sweep"
    if fields >= {"levers", "goal"} or fields & {"vary", "constraints", "extrapolate", "budget"}:
        return "optimization"
    return "exploration" if fields & {"levers", "goal"} else "counterfactual"


class Trial(Finding):
    """The answer for one lever at one level."""

    lever: str
    level: Literal["low", "current", "high", "level"] = Field(
        description="`level` is one of a category's other values, or one of the `points`."
    )
    value: Level


class RefusedTrial(BaseModel):
    """A level that has no answer, such as one that breaks a constraint."""

    lever: str
    value: Level
    code: str
    detail: str


class Searched(BaseModel):
    """What every search returns."""

    interpreted: dict[str, Any] = Field(description="The search that ran, ready to post again.")
    anchors: list[dict[str, Any]] = Field([], description="Cited once, for all its answers.")
    warnings: list[Caution] = []


class Explored(Searched):
    scenarios: list[Trial] = Field(description="Best first.")
    skipped: list[str] = Field(description="The levers that the plan's credits did not reach.")
    refused: list[RefusedTrial]


class Swept(Searched):
    scenarios: list[Finding] = Field(description="In the grid's order.")


class Gain(BaseModel):
    """The answer's delta and `afterwards`, judged as the best of many that were tried."""

    interval: tuple[float, float] = Field(description="Holds for all settings at once, at 95%.")
    sure: bool = Field(description="Whether that interval lies wholly on the goal's side of 0.")


class Channel(BaseModel):
    """One lever's total, without the plan and with it."""

    lever: str
    before: float
    after: float
    marginal_roi: float | None = Field(description="The outcome for one more unit, in the plan.")
    marginal_roi_interval: Interval | None


class BudgetPoint(BaseModel):
    """The best outcome for one budget. Its figures count carry-over past the window."""

    budget: float
    spend: float = Field(description="Less than the budget, where more would not pay.")
    outcome: float
    delta: float
    interval: Interval


class Contribution(BaseModel):
    """A figure is null where it does not apply, or where history cannot give it."""

    lever: str
    elasticity: float | None = None
    elasticity_interval: Interval | None = None
    spend: float | None = None
    spend_interval: Interval | None = None
    contribution: float | None = Field(None, description="What switching it off would lose.")
    contribution_interval: Interval | None = None
    roi: float | None = None
    roi_interval: Interval | None = None
    marginal_roi: float | None = Field(None, description="The outcome for one more unit.")
    marginal_roi_interval: Interval | None = None
    warnings: list[Caution] = []


class Contributed(Searched):
    outcome: str
    unit: str | None
    items: list[Contribution]


class GroupSettings(BaseModel):
    """One group's part of a plan."""

    key: dict[str, Any]
    settings: dict[str, Level]
    before: dict[str, Level] = Field(description="The settings that come nearest to the baseline.")
    at_limit: list[str] = Field(description="The levers that are at an end of their range.")


class Optimized(Searched):
    status: Status
    detail: str = Field(description="The status in a sentence.")
    settings: dict[str, Level] | None = Field(
        description="Null if none meets the constraints, or with `per`."
    )
    plan: list[GroupSettings] = Field([], description="With `per`.")
    answer: Finding | None = Field(description="The exact answer for `settings`.")
    gain: Gain | None
    bounds: dict[str, tuple[float, float]] = Field(description="Each number's searched range.")
    steps: int = Field(description="The settings that the solver tried.")
    intervention: dict[str, Any] | None = Field(None, description="The settings, for a question.")
    channels: list[Channel] = Field([], description="For a plan of totals.")
    curve: list[BudgetPoint] = Field([], description="For a plan of totals, by budget.")


class ExplorationReply(Recorded, Explored):
    """Each lever's levels, ranked."""


class SweepReply(Recorded, Swept):
    """An answer for each combination."""


class OptimizationReply(Recorded, Optimized):
    """The best settings found, and their exact answer."""


class ContributionsReply(Recorded, Contributed):
    """Each lever's elasticity and returns."""
