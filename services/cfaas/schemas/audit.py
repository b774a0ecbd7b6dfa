"""The audit trail's entries, and erasures with their receipts."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from cfaas.schemas.accounts import End, Start
from cfaas.schemas.common import Document, Where
from cfaas.schemas.pages import Paging
from cfaas.schemas.worded import Worded

Word = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$")]


class AuditFilter(Paging):
    """An entry must meet all that are given."""

    context: Word | None = Field(None, description="A context's name.")
    context_id: Word | None = Field(None, description="It also finds a deleted context's entries.")
    person: Word | None = Field(None, description="A person's whole name, or a key's.")
    kind: Word | None = None
    key_id: Word | None = None
    trace_id: Word | None = None
    since: Start | None = Field(None, description="A time with its zone, or the first day in UTC.")
    until: End | None = Field(None, description="A time with its zone, or the last day in UTC.")
    order: Literal["newest", "oldest"] = "newest"


class AuditEntry(BaseModel):
    """An answer, a refusal or a change. An erasure may take the fields from `query` on."""

    id: str
    position: int = Field(description="Its place in the tenant's chain, from 1.")
    at: datetime
    kind: str = Field(description="A kind of question, `refusal`, or a change: `key.revoked`.")
    key_id: str = Field(description="Who: a key's or a person's id, `operator` or `system`.")
    person: str = Field(description="Their name, which a revoked key keeps.")
    context: str | None = Field(description="The context's name, while it exists.")
    context_id: str | None
    answer_id: str | None
    trace_id: str | None
    charged: int
    erased: bool = Field(description="Whether an erasure has emptied it.")
    redacted: bool = Field(description="Whether an erasure has taken a part of it.")
    query: Any = None
    question: str | None = Field(None, description="What was asked, in at most 200 characters.")
    intervention: Any = Field(None, description="As it was interpreted, or else as it was sent.")
    request: Any = Field(None, description="The body as it was sent, or what was changed.")
    result: Any = Field(None, description="The answer, or the refusal's code and detail.")
    model_version: int | None = None
    memory_version: int | None = None


class NewErasure(Document):
    where: Where = Field(min_length=1, description="The rows to erase, as in a question.")


class ErasureReceipt(BaseModel):
    """It does not repeat the filter, and holds nothing of what was erased."""

    id: str
    scope: Literal["rows", "context", "tenant", "mentions"]
    state: Literal["running", "done"]
    key_id: str = Field(description="Who asked for it.")
    context_id: str | None
    job: str | None = Field(description="It fits the rows that are left. Null if none matched.")
    rows: int | None = Field(description="Rows erased from the current table.")
    records: int = Field(
        description="Audit entries redacted or emptied, stored answers among them."
    )
    purge: Literal["rewritten", "zeroed", "vacuumed"] | None = Field(
        description="What was done about the database's free pages and log."
    )
    cause: Worded | None = Field(description="Why it cannot be finished yet.")
    requested_at: datetime
    finished_at: datetime | None
    note: Worded
