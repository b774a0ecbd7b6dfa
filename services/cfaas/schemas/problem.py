"""The body of every error."""

from pydantic import BaseModel, ConfigDict, Field


class Fault(BaseModel):
    pointer: str = Field(description="An RFC 6901 pointer into the request's body.")
    detail: str


class Problem(BaseModel):
    """An RFC 9457 problem. Some codes add fields of their own."""

    model_config = ConfigDict(extra="allow")

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable, for programs to act on.")
    detail: str = Field(description="The cause and the mend, for people.")
    trace_id: str
    errors: list[Fault] | None = None
