"""The status and the body of every error."""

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
