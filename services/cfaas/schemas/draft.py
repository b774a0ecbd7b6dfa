"""A drafted spec, with what a person needs in order to check it."""

from pydantic import BaseModel, Field

from cfaas.schemas.common import Name
from cfaas.schemas.problem import Fault
from cfaas.schemas.spec import ReadSettings, Spec
from cfaas.schemas.worded import Worded


class DraftHints(ReadSettings):
    """What a person already knows of a file. The `read` settings go into the draft."""

    outcome: Name | None = Field(None, description="The column that you want to explain.")


class Grounds(BaseModel):
    reasons: dict[str, Worded] = Field(description="For each column, why it has its role.")
    notes: list[Worded] = Field(description="What to check or settle before you upload the table.")
    sheets: list[str] = Field([], description="A workbook's sheets.")


class SpecCheck(BaseModel):
    errors: list[Fault] = Field(description="Empty if the spec is valid.")


class Draft(Spec):
    """A spec, and one read-only field. It can be put as it is."""

    draft: Grounds

    @property
    def spec(self) -> Spec:
        fields = self.model_fields_set - {"draft"}
        return Spec.model_validate({name: getattr(self, name) for name in fields})
