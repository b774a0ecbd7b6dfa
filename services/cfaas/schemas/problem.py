"""The status and the body of every error."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from cfaas import errors

STATUSES: dict[type[errors.CfaasError], int] = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.TooSlow: 408,
    errors.Conflict: 409,
    errors.PreconditionFailed: 412,
    errors.TooLarge: 413,
    errors.InvalidInput: 422,
    errors.Throttled: 429,
    errors.Unavailable: 503,
}


class Fault(BaseModel):
    pointer: str = Field(description="An RFC 6901 pointer into the request's body.")
    detail: str


class Suggestion(BaseModel):
    """A reading of words that were not understood for sure."""

    text: str = Field(description="The request, in a sentence in the question's language.")
    kind: str
    request: dict[str, Any] = Field(description="Ready to post to the route of that kind.")
    source: Literal["language_model"] | None = Field(None, description="Absent for the grammar.")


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
    suggestions: list[Suggestion] | None = Field(None, description="With `unclear_query`.")
