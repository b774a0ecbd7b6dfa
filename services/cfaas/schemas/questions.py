"""The reply to a sentence of any kind."""

from typing import Any

from pydantic import BaseModel, Field

from cfaas.schemas.question import Question
from cfaas.schemas.searches import Kind


class Worded(Question):
    """A `query` of any kind. Fields beside it win over its words."""


class Routed(BaseModel):
    kind: Kind = Field(description="The kind of request that the words called for.")
    result: dict[str, Any] = Field(description="The reply of that kind's route.")
