"""Tenants, their plans, keys and usage."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints

from cfaas.schemas.common import Document, NotBlank
from cfaas_budget import Plan

KeyRole = Literal["viewer", "editor", "admin"]
Label = Annotated[
    str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$"), NotBlank
]
Count = Annotated[int, Field(ge=0, le=10**15)]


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


class KeyInfo(BaseModel):
    id: str
    name: str
    role: KeyRole
    created_at: datetime


class CreatedKey(KeyInfo):
    api_key: str = Field(description="It is shown only here.")


class Usage(BaseModel):
    tenant: str
    name: str
    role: KeyRole = Field(description="The role of the key that asked.")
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
