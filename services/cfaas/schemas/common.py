"""Parts that specs and questions share."""

from datetime import date
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    StringConstraints,
    model_validator,
)

from cfaas.messages import say


class Document(BaseModel):
    """Input from a user: an unknown field is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _dates_as_text(value: Any) -> Any:
    # YAML reads a bare date as a date object.
    return value.isoformat() if isinstance(value, date) else value


def is_blank(text: str) -> bool:
    return not any(letter.isprintable() and not letter.isspace() for letter in text)


def _not_blank(text: str) -> str:
    if is_blank(text):
        raise ValueError(say("A name must not be blank."))
    return text


NotBlank = AfterValidator(_not_blank)
Name = Annotated[str, StringConstraints(min_length=1, max_length=200)]
Text = Annotated[str, StringConstraints(max_length=1000)]
Number = Annotated[float, Field(strict=True, ge=-1e30, le=1e30)]
Whole = Annotated[StrictInt, Field(ge=-(2**62), le=2**62)]
Value = Annotated[StrictBool | Whole | Number | Text, BeforeValidator(_dates_as_text)]
Moment = Annotated[Whole | Name, BeforeValidator(_dates_as_text)]
# Each wrong item would make an error for every branch of its union, so these stop at the first.
Values = Annotated[list[Value], Field(fail_fast=True)]
Names = Annotated[list[Name], Field(fail_fast=True)]


class Comparison(Document):
    """Tests on a column's recorded value. All that are given must hold."""

    gt: Value | None = None
    gte: Value | None = None
    lt: Value | None = None
    lte: Value | None = None
    ne: Value | Values | None = None

    @model_validator(mode="after")
    def _tests_something(self) -> "Comparison":
        if all(test is None for _, test in self):
            raise ValueError(say("Give at least one of gt, gte, lt, lte and ne."))
        return self


Where = Annotated[dict[Name, Comparison | Values | Value], Field(fail_fast=True)]


class Window(Document):
    """Some steps. Both ends are inclusive, and an end given as a date covers that day."""

    start: Moment | None = None
    end: Moment | None = None


class When(Document):
    """Rows by their local time. Each part is tested as a column is in `where`."""

    weekday: Comparison | Values | Value | None = Field(None, description="mon to sun.")
    hour: Comparison | Values | Value | None = Field(None, description="0 to 23.")
    day: Comparison | Values | Value | None = Field(None, description="Of the month, 1 to 31.")
    month: Comparison | Values | Value | None = Field(None, description="1 to 12.")


class Scope(Document):
    """Some of a table's rows."""

    where: Where | None = None
    window: Window | None = None
