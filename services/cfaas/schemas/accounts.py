"""Tenants, their plans, keys and usage."""

import re
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import (
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    Field,
    StringConstraints,
    field_validator,
)

from cfaas.messages import say
from cfaas.schemas.common import Document, NotBlank
from cfaas_budget import Plan

KeyRole = Literal["viewer", "editor", "admin"]
Label = Annotated[
    str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$"), NotBlank
]
Count = Annotated[int, Field(ge=0, le=10**15)]


def _day_at(time: str, given: Any) -> Any:
    is_day = isinstance(given, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", given)
    return f"{given}T{time}Z" if is_day else given


# A time with its zone, or a date, which stands for that whole day in UTC.
Start = Annotated[AwareDatetime, BeforeValidator(partial(_day_at, "00:00:00"))]
End = Annotated[AwareDatetime, BeforeValidator(partial(_day_at, "23:59:59.999999"))]


class PlanChange(Document):
    """Parts of a plan. The rest keep their values."""

    credits: Count | None = Field(None, description="The size of the bucket.")
    refill_per_second: Annotated[float, Field(ge=0, le=1e15)] | None = None
    question_credits: Count | None = Field(None, description="The most that a question may cost.")
    dimension_credits: Count | None = None
    max_anchors: Count | None = None
    max_scenarios: Count | None = None
    deadline_ms: Annotated[float, Field(gt=0, le=3_600_000)] | None = None
    max_contexts: Count | None = None
    max_rows: Count | None = Field(None, description="For each table.")
    max_bytes: Count | None = Field(None, description="For all tables together, as stored.")
    max_audit_bytes: Count | None = Field(None, description="For the trail and stored answers.")
    max_saved_scenarios: Count | None = None
    max_saved_bytes: Count | None = Field(None, description="For saved scenarios' results.")
    max_fit_seconds: Annotated[float, Field(gt=0, le=1e7)] | None = None

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class NewTenant(Document):
    name: Label
    plan: PlanChange | None = None


class TenantChange(Document):
    name: Label | None = None
    plan: PlanChange | None = None


class TenantInfo(BaseModel):
    id: str
    name: str
    plan: Plan
    revision: int
    created_at: datetime


class CreatedTenant(TenantInfo):
    api_key: str = Field(description="Has the `admin` role. It is shown only here.")


class NewKey(Document):
    name: Label
    role: KeyRole
    expires_at: End | None = Field(
        None, description="A time with its zone, or the last day in UTC. Left out, it never does."
    )

    @field_validator("expires_at")
    @classmethod
    def _lies_ahead(cls, moment: datetime | None) -> datetime | None:
        if moment and not timedelta() < moment - datetime.now(UTC) <= timedelta(days=36_525):
            raise ValueError(say("Give a time in the next 100 years, or leave it out."))
        return moment


class KeyInfo(BaseModel):
    id: str
    name: str
    role: KeyRole
    created_at: datetime
    expires_at: datetime | None
    expired: bool


class CreatedKey(KeyInfo):
    api_key: str = Field(description="It is shown only here.")


class Usage(BaseModel):
    tenant: str
    name: str
    role: KeyRole = Field(description="The role of the key that asked.")
    person: str = Field(description="The name of the person or key that asked.")
    session: bool = Field(description="Whether that was a session of single sign-on.")
    balance: int
    plan: Plan
    spent: int = Field(description="All credits ever charged.")
    answers: int = Field(description="All answers ever recorded.")
    audit_bytes: int = Field(description="What the audit trail and stored answers take.")
    unrecorded_refusals: int = Field(description="Refusals past the trail's daily allowance.")


class Quotation(BaseModel):
    """What a question would cost. Nothing was run or charged."""

    kind: str = Field("counterfactual", description="The kind of request.")
    interpreted: dict[str, Any]
    understood: str | None = Field(None, description="The request, said back in a sentence.")
    cost: int = Field(description="The most that can be charged.")
    dimensions: int
    fits: bool = Field(description="Whether the plan allows it.")
    narrower: dict[str, Any] | None = Field(None, description="If not, a question that fits.")
