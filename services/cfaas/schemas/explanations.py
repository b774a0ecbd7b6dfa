"""An explanation: why an outcome differs from the usual, from other rows, or from a forecast."""

from typing import Any, Literal

from pydantic import BaseModel, Field, model_validator

from cfaas.messages import say
from cfaas.schemas.answer import Caution, Recorded
from cfaas.schemas.common import Document, Name, When, Where, Window
from cfaas.schemas.question import Question

CauseKind = Literal[
    "lever", "condition", "outcome", "event", "calendar", "trend", "mix", "unexplained"
]
Reason = Literal["assumption", "unknown_event", "remembered_event", "noise"]

UNUSED = (
    "intervention",
    "versus",
    "horizon",
    "assume",
    "outlook",
    "without",
    "also",
    "group_by",
    "every",
    "negligible",
    "within",
)
OF_THE_FORECAST = ("query", "outcome", "where", "window", "when", "aggregate", "against")


class Against(Document):
    """The rows to compare with. Each field replaces the question's, and the others are kept."""

    where: Where | None = None
    window: Window | None = None
    when: When | None = None


class Explanation(Question):
    """Why do these rows differ from the usual, from those `against`, or from a forecast?"""

    against: Against | None = Field(None, description="Default: what is usual for these rows.")
    answer: Name | None = Field(None, description="The id of a stored forecast.")

    @model_validator(mode="after")
    def _changes_nothing(self) -> "Explanation":
        for field in UNUSED:
            if getattr(self, field) is not None:
                raise ValueError(
                    say(
                        "An explanation is of what happened, so it takes no '{field}'.", field=field
                    )
                )
        for field in OF_THE_FORECAST if self.answer else ():
            if getattr(self, field) is not None:
                raise ValueError(
                    say("An 'answer' has its own rows, so leave out '{field}'.", field=field)
                )
        return self


class Cause(BaseModel):
    """One part of the gap."""

    name: str
    kind: CauseKind
    delta: float
    interval: tuple[float, float] = Field(description="The 95% interval of `delta`.")
    through: list[str] = Field(description="The outcomes on its way, in causal order.")
    variable: str | None = Field(None, description="Where it arose, if in one variable.")
    anchor: str | None = Field(None, description="An event's id, by which it can be muted.")
    reason: Reason | None = Field(None, description="For a forecast, how it made that miss.")


class Segment(BaseModel):
    """Rows that carry more of the gap than their size would give them."""

    where: dict[str, Any]
    delta: float
    share: float = Field(description="Of the gap. It passes 1 where other rows moved against it.")


class Explained(BaseModel):
    outcome: str
    unit: str | None
    rows: int
    actual: float
    reference: float
    gap: float = Field(description="`actual` less `reference`.")
    ordinary: tuple[float, float] | None = Field(description="The gaps that are not unusual.")
    unusual: bool
    causes: list[Cause] = Field(description="Largest first. Their deltas add up to `gap`.")
    segments: list[Segment]
    summary: str
    declare: dict[str, Any] | None = Field(
        None, description="Where much is unexplained: an anchor that needs only its `name`."
    )
    warnings: list[Caution] = []
    interpreted: dict[str, Any] = Field(description="The request that ran, ready to post again.")


class ExplanationReply(Recorded, Explained):
    """A gap, and its causes."""
