"""What memory and the engine tell each other about events. Times are in the table's own terms."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Protocol

from pydantic import BaseModel, Field

from cfaas.schemas.common import Document, Where
from cfaas.schemas.events import Child, Effect, Trigger
from cfaas.schemas.memory import Rule, Shape
from cfaas_compute.arrays import Floats, Ints


class Detection(BaseModel):
    """What detection saw. `effect` is the surest child's, in its outcome's unit."""

    name: str = Field(description="What, where, when and how much, in business words.")
    effect: float
    sigmas: float = Field(description="The signed size, in robust standard deviations.")
    score: float = Field(description="The anchor score.")
    confidence: float
    trigger: Trigger | None = None
    children: list[Child] = Field([], description="The surest first.")
    recurs: str | None = Field(None, description="The holiday or day of the year that it is on.")


class Event(Document):
    """An event to fit. What is None is estimated, or is not limited."""

    id: str = ""
    """Empty for one that has been detected and not yet admitted."""
    start: int | str
    end: int | str | None = None
    shape: Shape | None = None
    half_life: float | None = None
    """A decay's, in steps."""
    where: Where | None = None
    outcome: str | None = None
    type: str | None = None
    lends: bool = True
    """Whether the other events of its type may use it as evidence."""
    archived: bool = False
    """Forecasts will go without it, so their level must be fitted to a history that has it."""
    detection: Detection | None = None
    """None for a declared event."""
    reversal: "Event | None" = None
    """The detection that gave a shift its `end`. It is carried for memory, and is not fitted."""

    @property
    def may_be_open_shift(self) -> bool:
        """Whether it was declared with no end, as a shift or with no shape."""
        is_open = self.end is None or self.reversal is not None
        return self.detection is None and self.shape in (None, "shift") and is_open


class Measured(BaseModel):
    """An event as a fit found it."""

    event: Event
    shape: Shape
    half_life: float | None = None
    effects: dict[str, Effect]
    """By learned outcome, in its unit, the surest first. Empty if none can be measured or shown."""
    confidence: float


@dataclass(frozen=True, slots=True)
class Place:
    """Where an event, or a question's rows, lie on the table's grid."""

    first: int
    last: int | None
    """The step of the event's `end`, or None if it has none."""
    series: Ints | None
    """Ascending numbers of entities. None is all of them."""


Locate = Callable[[Event], Place]
"""Raises `InvalidInput`, with a pointer, for a time, column or outcome that the table lacks."""


class EventSource(Protocol):
    """What a fit is told."""

    @property
    def declared(self) -> Sequence[Event]:
        """Taken out of history before detection looks at it."""

    @property
    def experience(self) -> Floats:
        """Evidence for the gate, from feedback and from the tenant's other contexts."""

    def admit(self, detections: Sequence[Event], locate: Locate) -> list[Event]:
        """Every event to fit, declared ones too, each with its id. Called once, after detection."""


@dataclass(frozen=True, slots=True)
class EventWeights:
    """What an answer is told. Positions are those of `Fitted.events`."""

    weights: Floats
    """Each event's term in a forecast is effect × weight × relevance. 0 for an ineligible one."""
    key: Hashable
    """The same key, on the same model, means the same `weights` and `rules`."""
    rules: tuple[Rule, ...] = ()
    without: tuple[int, ...] = ()
    """The events that the question's `without` names."""
