"""Anchors: remembered events, and what people say about them."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, RootModel, StrictBool, StrictInt, model_validator

from cfaas.messages import say
from cfaas.schemas.common import Document, Moment, Name, NotBlank, Text, Where
from cfaas.schemas.events import Child, Effect, Trigger
from cfaas.schemas.memory import Shape, Weight
from cfaas.schemas.pages import Page, Paging

Origin = Literal["declared", "detected"]
State = Literal["active", "superseded", "archived", "stale"]


class _Statement(Document):
    type: Name | None = Field(None, description="Anchors of one type share their evidence.")
    end: Moment | None = Field(None, description="Without it a spike lasts a step; others go on.")
    shape: Shape | None = Field(None, description="Estimated when left out.")
    where: Where | None = None
    outcome: Name | None = Field(None, description="Left out, each learned outcome has an effect.")
    note: Text | None = None
    muted: StrictBool = False
    pinned: StrictBool = False
    weight: Weight = 1
    why: Text | None = Field(None, description="The reason, for the anchor's history.")


class Declaration(_Statement):
    """An event, past or future, that a person vouches for."""

    name: Annotated[Name, NotBlank]
    start: Moment


Declarations = RootModel[list[Declaration]]


class Correction(_Statement):
    """The fields to change. Null clears one."""

    name: Annotated[Name, NotBlank] | None = None
    start: Moment | None = None
    confirmed: StrictBool = Field(False, description="Vouch for a detected anchor.")

    @model_validator(mode="after")
    def _keeps_what_is_required(self) -> "Correction":
        for name in {"name", "start"} & self.model_fields_set:
            if getattr(self, name) is None:
                raise ValueError(
                    say("An anchor needs its '{name}'. Leave the field out to keep it.", name=name)
                )
        return self


class Rollback(Document):
    version: Annotated[StrictInt, Field(ge=1)]
    why: Text | None = None


class Feedback(Document):
    """Whether an anchor helped in an answer. A second opinion on that answer replaces the first."""

    answer: Name
    useful: StrictBool


class AnchorFilter(Paging):
    as_of: datetime | None = Field(None, description="Memory as it was then. UTC unless it says.")
    state: State | None = None
    origin: Origin | None = None
    type: Name | None = None


class AnchorInfo(BaseModel):
    """One version of an anchor: it held from `start` to `end`, and was known from `recorded_at`."""

    id: str
    name: str
    type: str | None = None
    start: int | str
    end: int | str | None = None
    shape: Shape | None = None
    shape_estimated: bool = True
    where: Where | None = None
    outcome: str | None = None
    note: str | None = None

    origin: Origin
    state: State = "active"
    muted: bool = False
    pinned: bool = False
    weight: float = 1
    confirmed: bool = Field(False, description="A person has vouched for it.")
    provisional: bool = Field(False, description="It was seen in streamed rows, and in no fit yet.")

    confidence: float = Field(1, description="That it had an effect; 1 until it is measured.")
    effect: float | None = Field(None, description="The surest of `effects`.")
    effects: dict[str, Effect] = {}
    score: float | None = Field(None, description="A detected event's anchor score.")
    trigger: Trigger | None = None
    children: list[Child] = []
    recurs: str | None = Field(None, description="The holiday or day on which it returns yearly.")

    conflicts: list[str] = Field([], description="Rival anchors, which need a person's review.")
    superseded_by: str | None = None
    reversed_on: int | str | None = Field(None, description="When the data show it undone.")
    reverses: str | None = Field(None, description="The shift that this one undid.")
    schema_hash: str = Field("", description="Of the fields that it rests on, as they were meant.")

    version: int = 1
    by: str = Field("fit", description="The id of the key that made this version, or 'fit'.")
    why: str = ""
    recorded_at: datetime | None = None


class AnchorVersion(AnchorInfo):
    replaced_at: datetime | None = Field(description="When the next version superseded it.")
    person: str | None = Field(description="The name of `by`. Null for a fit.")


class HistoryPaging(BaseModel):
    """Which page of an anchor's versions is wanted."""

    cursor: int = Field(0, ge=0)
    limit: int = Field(100, ge=1, le=1000)

    def of(self, versions: list[AnchorVersion]) -> Page[AnchorVersion]:
        end = self.cursor + self.limit
        following = str(end) if end < len(versions) else None
        return Page(items=versions[self.cursor : end], next_cursor=following)


class ChangedAnchor(AnchorInfo):
    job: str | None = Field(description="The refit, if the change needs one.")


class Deleted(BaseModel):
    job: str | None = Field(description="The refit, unless the context has no table.")
