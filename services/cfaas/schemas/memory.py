"""A context's memory settings, which are a part of its spec."""

from typing import Annotated, Literal

from pydantic import Field, StrictInt, StringConstraints, model_validator

from cfaas.messages import say
from cfaas.schemas.common import Document, Name, Number

Shape = Literal["spike", "decay", "shift", "ramp"]
Span = (
    Annotated[StrictInt, Field(ge=1, le=10**7)]
    | Annotated[str, StringConstraints(pattern=r"^[1-9]\d{0,3} ?(s|min|mo|m|h|d|w|q|y)$")]
)
"""Business time: a number of steps, or a duration such as 36h or 4w."""
Weight = Annotated[Number, Field(ge=0, le=100)]


class Rule(Document):
    """Drops or reweights the detected events that meet all of its tests."""

    type: Name | None = None
    shape: Shape | None = None
    variable: Name | None = Field(None, description="The event's trigger, or its outcome.")
    min_size: Weight | None = Field(None, description="In robust standard deviations.")
    max_size: Weight | None = None
    during: Name | None = Field(
        None, description="Only for questions whose rows meet a declared event of this type."
    )
    weight: Weight | None = None
    drop: bool = False

    @model_validator(mode="after")
    def _does_one_thing(self) -> "Rule":
        if self.drop == (self.weight is not None):
            raise ValueError(say("A rule has either a 'weight' or 'drop: true'."))
        return self


class MemorySettings(Document):
    """How a context finds, weighs and forgets events."""

    tau: Span = Field(7, description="How fast the anchor score discounts later errors.")
    rules: list[Rule] = Field([], max_length=100)
    min_confidence: Annotated[Number, Field(ge=0, le=1)] = Field(
        0.6, description="A detected anchor below this waits for later data or a person."
    )
    half_life: Span | None = Field(None, description="Default: a year, or 52 whole-number steps.")
    half_lives: dict[Name, Span] = Field({}, max_length=100, description="By anchor type.")
    capacity: Annotated[StrictInt, Field(ge=1, le=100_000)] = Field(
        2000, description="How many anchors stay active."
    )
    sibling: Name | None = Field(
        None, description="Another of your contexts, whose event types this starts from."
    )
