"""What an upload says about how its file was read."""

from typing import Literal

from pydantic import BaseModel, Field

from cfaas.schemas.answer import Caution
from cfaas.schemas.worded import Worded

ReadAs = Literal["number", "binary", "category", "date", "datetime", "step"]


class ColumnReport(BaseModel):
    name: str
    header: str = Field(description="Its name in the file.")
    read_as: ReadAs
    missing: int = Field(description="How many cells hold no value.")
    levels: int | None = Field(description="A binary's or a category's distinct values.")
    notes: list[Worded] = Field(description="What was interpreted, such as a decimal comma.")


class Conventions(BaseModel):
    """What a file's own cells proved. Added rows that fit two readings follow it."""

    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None


class Report(BaseModel):
    rows: int
    format: str
    encoding: str | None
    sheet: str | None
    columns: list[ColumnReport]
    dropped_columns: list[str] = Field(description="Those that the spec does not name.")
    dropped_rows: int = Field(description="Empty rows, totals and footnotes.")
    conventions: Conventions = Conventions()
    notes: list[Worded]


class Accepted(BaseModel):
    job: str = Field(description="The fit. Until it is done, the model before it answers.")
    report: Report
    warnings: list[Caution] = Field([], description="A `drift` for each field that has drifted.")
