"""Business contexts as the service holds them, and their jobs."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from cfaas.schemas.common import Document
from cfaas.schemas.review import MemoryHealth
from cfaas.schemas.spec import Spec
from cfaas.schemas.worded import Worded

Part = Literal["spec", "table"]


class ContextRollback(Document):
    """Which parts of a context go back to their previous version."""

    parts: list[Part] | None = Field(
        None, min_length=1, max_length=2, description="Left out, those of the last change."
    )


class PreviousSpec(BaseModel):
    replaced_at: datetime
    expires_at: datetime


class PreviousTable(PreviousSpec):
    version: int
    rows: int


class RollbackStatus(BaseModel):
    """What a rollback can bring back."""

    parts: list[Part] = Field(description="Those of the last change, which go back by default.")
    spec: PreviousSpec | None
    table: PreviousTable | None


class ContextStatus(BaseModel):
    """A version of 0 means that there is none yet."""

    etag: str = Field(description="For `If-Match`. It changes with the spec and the table.")
    rows: int
    table_version: int
    model_version: int
    memory_version: int
    streamed_rows: int = Field(0, description="Those that `rows` does not count yet.")
    data_version: int = Field(0, description="It counts batches of streamed rows.")
    answering_data_version: int = Field(0, description="The last batch that answers include.")
    current: bool = Field(description="Whether the model was fitted on this spec and table.")
    notice: Worded | None = Field(description="Why it was not, and what to do.")
    updated_at: datetime
    rollback: RollbackStatus | None = Field(None, description="Null if there is no way back.")


class ContextInfo(Spec):
    """A context's spec, and three read-only fields. It can be sent back as it is."""

    name: str
    job: str | None = Field(description="The fit that is queued or running.")
    status: ContextStatus


class JobInfo(BaseModel):
    id: str
    kind: str
    state: Literal["queued", "running", "done", "failed"]
    progress: float = Field(description="From 0 to 1.")
    stage: Worded | None
    error: Worded | None
    error_code: str | None
    created_at: datetime
    finished_at: datetime | None


class ContextHealth(BaseModel):
    model_version: int
    fitted_at: datetime
    rows: int
    checks: list[dict[str, Any]] = Field(description="How well the model stands up to its data.")
    memory: MemoryHealth
