"""What a fitted context holds: the vocabulary that questions may use."""

from pydantic import BaseModel

from cfaas.schemas.levels import Level as Level
from cfaas.schemas.spec import Kind, Spec


class Column(BaseModel):
    """A variable, entity column or subject column as the table has it."""

    kind: Kind
    levels: list[Level] = []
    """A binary's or category's values, sorted, except that a binary's second one counts as 1."""
    low: float | None = None
    high: float | None = None
    missing: int = 0


class Timeline(BaseModel):
    """The span of the time column: whole numbers, ISO dates, or ISO local times."""

    first: int | str
    last: int | str
    step: int | str
    """A whole number, or a duration such as 15m, 1h, 1d, 1w, 1mo, 3mo or 1y."""
    timezone: str | None = None
    max_horizon: int


class Catalog(BaseModel):
    spec: Spec
    rows: int
    columns: dict[str, Column]
    timeline: Timeline | None
