"""A what-if question."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StrictInt, model_validator

from cfaas.messages import Language, say
from cfaas.schemas.common import (
    Document,
    Name,
    Names,
    Number,
    Text,
    Value,
    Values,
    When,
    Where,
    Window,
)


class GroupChange(Document):
    """The change for the rows that have some values."""

    key: Annotated[dict[Name, Value | None], Field(min_length=1, max_length=10)]
    set: Value | None = None
    shift: Number | None = None
    scale: Number | None = None

    @model_validator(mode="after")
    def _is_one_change(self) -> "GroupChange":
        if [self.set, self.shift, self.scale].count(None) != 2:
            raise ValueError(say("An entry of 'each' has exactly one of set, shift and scale."))
        return self


class Change(Document):
    """One change to a variable. It acts on the question's rows, unless it names its own."""

    set: Value | None = None
    shift: Number | None = None
    scale: Number | None = None
    set_total: Number | None = Field(None, description="The sum over the rows acted on.")
    shift_total: Number | None = Field(None, description="Added to that sum.")
    formula: Text | None = Field(None, description="Reads values from before the intervention.")
    each: (
        Annotated[list[GroupChange], Field(min_length=1, max_length=10_000, fail_fast=True)] | None
    ) = Field(None, description="A change of one kind for each group, such as a price list.")
    every: Name | None = Field(None, description="The time bucket that the keys of `each` name.")
    where: Where | None = None
    window: Window | None = None
    when: When | None = None
    clip: bool | None = Field(None, description="Let the variable's min and max cut it short.")

    @property
    def is_total(self) -> bool:
        return self.set_total is not None or self.shift_total is not None

    @model_validator(mode="after")
    def _is_one_change(self) -> "Change":
        kinds = [self.set, self.shift, self.scale, self.set_total, self.shift_total, self.formula]
        if self.every and not self.each:
            raise ValueError(say("A change's 'every' goes with 'each'."))
        if [*kinds, self.each].count(None) != len(kinds):
            raise ValueError(
                say(
                    "A change has exactly one of set, shift, scale, set_total, shift_total,"
                    " formula and each."
                )
            )
        return self


def _long_form(changes: Any) -> Any:
    if isinstance(changes, list):
        return [
            change if isinstance(change, dict | Change) else {"set": change} for change in changes
        ]
    return _long_form([changes])


Changes = Annotated[
    list[Change],
    Field(min_length=1, max_length=50, fail_fast=True),
    BeforeValidator(_long_form, json_schema_input_type=Change | list[Change | Value] | Value),
]
Intervention = Annotated[dict[Name, Changes], Field(fail_fast=True)]
"""Each variable's changes, in order. A bare value or a single change is read as a list of one."""
Planned = Annotated[list[dict[Name, Value | None]], Field(fail_fast=True)]
"""Rows of a table. Each has some levers or conditions, and may have a time and entity columns."""


class Quantile(Document):
    """The value that this share of the rows is under."""

    quantile: Annotated[Number, Field(gt=0, lt=1)]


Aggregate = Literal["mean", "sum", "max", "min"] | Quantile


class Question(Document):
    """What would the outcome have been, or be, under this intervention?"""

    business_context: Name
    query: Text | None = Field(None, description="English or Chinese. Explicit fields win.")
    outcome: Name | None = None
    intervention: Intervention | None = None
    versus: Intervention | None = Field(None, description="The baseline, in place of history.")
    where: Where | None = None
    window: Window | None = None
    when: When | None = None
    horizon: Annotated[StrictInt, Field(ge=1)] | Name | None = Field(
        None, description="Future rows: a number of steps, or a duration such as 24h or 4w."
    )
    assume: Annotated[dict[Name, Values | Value], Field(fail_fast=True)] | Planned | None = Field(
        None, description="By variable, a value or one for each future step. Or a table of them."
    )
    outlook: Literal["usual", "last", "last_year"] | None = Field(
        None, description="The future of the levers that 'assume' leaves out. Default: usual."
    )
    also: Annotated[Names, Field(max_length=10)] | None = Field(None, description="More outcomes.")
    without: Names | None = Field(None, description="Anchors that did not happen.")
    ignore: Names | None = Field(None, description="Anchors to treat as muted.")
    aggregate: Aggregate | None = None
    within: Annotated[StrictInt | Number, Field(gt=0)] | Name | None = Field(
        None, description="Where entities end: the steps, or the duration, from each one's start."
    )
    negligible: Annotated[Number, Field(ge=0)] | None = Field(
        None, description="A delta too small to matter. Default: the outcome's, if it has one."
    )
    group_by: Annotated[
        Names | None,
        BeforeValidator(
            lambda names: [names] if isinstance(names, str) else names,
            json_schema_input_type=list[Name] | Name | None,
        ),
    ] = None
    every: Name | None = Field(None, description="A time bucket, such as 1d or 1mo.")
    method: Literal["auto", "jacobian", "exact"] = "auto"
    deadline_ms: Annotated[float, Field(gt=0, le=600_000)] | None = None
    output_format: Literal["delta", "full"] = "delta"
    language: Language | None = Field(
        None, description="Of the reply. Default: the query's, else the Accept-Language header's."
    )
