"""Saved scenarios, recent questions, and the reports that are made of scenarios."""

import unicodedata
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, StrictBool, model_validator

from cfaas.messages import Language, say
from cfaas.schemas.accounts import Label
from cfaas.schemas.audit import Word
from cfaas.schemas.common import Document, Name, Text
from cfaas.schemas.pages import Paging
from cfaas.schemas.searches import Kind
from cfaas.schemas.worded import Worded

MOST_IN_REPORT = 20


def _not_blank(name: str) -> str:
    # Separators and format characters, such as a zero-width space, show nothing.
    if all(unicodedata.category(letter) in ("Zs", "Zl", "Zp", "Cc", "Cf") for letter in name):
        raise ValueError(say("A name cannot be blank."))
    return name.strip()


ScenarioName = Annotated[Label, AfterValidator(_not_blank)]


class NewScenario(Document):
    """A request to run, and to keep with its result."""

    name: ScenarioName
    note: Text | None = None
    kind: Kind | None = Field(None, description="Default: what its fields or words call for.")
    request: dict[str, Any] = Field(
        description="The body for that kind's route. It may leave out `business_context`."
    )
    watch: StrictBool = False


class ScenarioChange(Document):
    """The fields that are left out stay. A `note` of null removes it."""

    name: ScenarioName | None = None
    note: Text | None = None
    watch: StrictBool | None = None

    @model_validator(mode="after")
    def _keeps_a_name(self) -> "ScenarioChange":
        if "name" in self.model_fields_set and self.name is None:
            raise ValueError(say("A name cannot be blank."))
        return self


class Run(BaseModel):
    """A result, with what it rests on."""

    result: dict[str, Any] = Field(description="The reply of that kind's route.")
    model_version: int
    memory_version: int
    data_version: int
    at: datetime

    @property
    def versions(self) -> tuple[int, int, int]:
        return self.model_version, self.memory_version, self.data_version


class Difference(BaseModel):
    """One thing that differs between two results of a scenario."""

    kind: Literal["verdict", "question", "figure", "warning", "more"] = Field(
        description="`more` counts the figures that are not listed."
    )
    name: Worded
    before: float | Worded | None = None
    after: float | Worded | None = None
    before_interval: tuple[float, float] | None = None
    after_interval: tuple[float, float] | None = None
    detail: Worded = Field(description="The same, in a sentence.")


class ScenarioInfo(BaseModel):
    id: str
    name: str
    note: str | None
    kind: Kind
    request: dict[str, Any] = Field(description="As it was saved, ready to post.")
    watch: bool
    pinned: Run | None
    latest: Run | None
    outdated: bool = Field(
        description="Whether the model, memory or rows have changed since `latest`."
    )
    changes: list[Difference] = Field(description="From `pinned` to `latest`, verdicts first.")
    notice: Worded | None = Field(description="Why a result is null.")
    key_id: str = Field(description="The key that saved it.")
    etag: str
    created_at: datetime
    updated_at: datetime


class RecentPaging(Paging):
    limit: int = Field(20, ge=1, le=100)


class RecentQuestion(BaseModel):
    """A request that was answered. An erasure of rows takes `understood` and `summary`."""

    id: str = Field(description="The stored answer's.")
    at: datetime
    kind: Kind
    request: dict[str, Any] = Field(description="As it was sent.")
    understood: str | None
    summary: str | None
    model_version: int | None


class NewReport(Document):
    """A file of saved scenarios. Nothing is run or charged."""

    business_context: Name
    scenarios: list[Word] = Field(
        min_length=1, max_length=MOST_IN_REPORT, fail_fast=True, description="Ids, in order."
    )
    format: Literal["xlsx", "html"]
    result: Literal["latest", "pinned"] = "latest"
    title: ScenarioName | None = Field(None, description="Default: the context's name.")
    language: Language | None = Field(None, description="Default: the Accept-Language header's.")
