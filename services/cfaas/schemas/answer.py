"""The reply to a question."""

from typing import Any, Literal, NotRequired

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from cfaas.messages import Language as Language
from cfaas.schemas.events import Slot

Verdict = Literal["increase", "decrease", "no_effect", "cannot_tell"]
Source = Literal["assume", "usual", "last", "last_year", "forecast", "calendar"]
Method = Literal["jacobian", "exact", "direction"]


class Caution(BaseModel):
    """Something to know before relying on an answer."""

    code: str
    detail: str


class Figures(BaseModel):
    """The five figures of an answer, a group or a step."""

    baseline: float | None
    intervention: float | None
    delta: float | None
    delta_pct: float | None = Field(description="Null when the baseline is 0.")
    interval: tuple[float, float] | None = Field(description="The 95% interval of `delta`.")


class Group(Figures):
    """The figures of the rows that share `key`."""

    key: dict[str, Any]
    rows: int
    baseline_interval: tuple[float, float] | None = None


class Step(Figures):
    """The figures at one time, or in one bucket of a long window."""

    time: int | str
    baseline_interval: tuple[float, float] | None = None


class Share(BaseModel):
    """One changed variable's part of the delta. The parts add up to it."""

    variable: str
    delta: float
    share: float | None


class Afterwards(BaseModel):
    """What lags carry past the last step that was asked about. It is not part of `delta`."""

    delta: float
    interval: tuple[float, float]


class Also(Figures):
    """Another outcome under the same change."""

    outcome: str
    unit: str | None
    baseline_interval: tuple[float, float] | None
    verdict: Verdict
    summary: str


class Lost(Figures):
    """How much more a capped outcome would have been without its cap, in total over the rows."""

    outcome: str
    baseline_interval: tuple[float, float]


class Survival(BaseModel):
    """The share of the entities that are still there after so many steps."""

    step: float
    baseline: float
    intervention: float


class Distribution(BaseModel):
    """An outcome's quantiles over the rows, at each of the `levels`."""

    outcome: str
    levels: list[float]
    baseline: list[float]
    intervention: list[float]


class ProposedTrial(BaseModel):
    """A randomised trial that has about four chances in five of settling the sign."""

    levers: list[str]
    settings: tuple[float, float] | None = Field(
        description="The lever's two values. Null for the change that was asked about, or none."
    )
    entities: int = Field(description="In a table with no time, the rows.")
    steps: int | None
    hold: int = Field(description="How many steps each draw lasts, so that carry-over settles.")
    detail: str


class Assumed(BaseModel):
    """A lever or condition on the future rows of a forecast, before any change."""

    mean: float | None = Field(description="Of a binary, the share at 1. Null for a category.")
    sum: float | None = Field(None, description="Of a lever that is an amount.")
    level: int | float | str | None = Field(None, description="A category's commonest.")
    source: Source


class Period(BaseModel):
    """The first and last time of a forecast's rows."""

    origin: int | str = Field(description="The table's last time when it was made.")
    start: int | str
    end: int | str


class Citation(TypedDict):
    """An anchor behind an answer. `contribution` is what it adds to the baseline."""

    id: str
    name: str
    weight: float
    relevance: float
    contribution: float | None
    why: str
    slots: NotRequired[list[Slot]]


class Finding(Figures):
    """What the engine found: an answer, before it is charged and recorded."""

    outcome: str
    unit: str | None
    rows: int
    baseline_interval: tuple[float, float] | None = Field(
        None, description="A forecast's 95% interval, noise included."
    )
    afterwards: Afterwards | None = None
    assumed: dict[str, Assumed] | None = None
    period: Period | None = None
    also: dict[str, Also] | None = None
    trial: ProposedTrial | None = None
    lost: Lost | None = None
    survival: list[Survival] | None = None
    distribution: Distribution | None = None
    display: dict[str, str | None]
    verdict: Verdict
    summary: str
    method: Method
    approximation_error: float | None
    groups: list[Group] = []
    series: list[Step] | None = None
    shares: list[Share] | None = None
    anchors: list[Citation] = []
    warnings: list[Caution] = []
    interpreted: dict[str, Any] = Field(description="Posted back, it gives the same figures.")


class Credits(BaseModel):
    charged: int
    remaining: int


class Recorded(BaseModel):
    """A reply that is charged and recorded as one."""

    understood: str | None = Field(None, description="The request, said back in a sentence.")
    id: str
    credits: Credits
    model_version: int
    memory_version: int
    data_version: int = 0
    trace_id: str


class Answer(Recorded, Finding):
    """A finding that was charged and recorded."""
