"""The `manifest.json` of an exported model: what a device needs to know to use the graph."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from cfaas.schemas.levels import Level
from cfaas.schemas.spec import Kind

Format = Literal["onnx"]


class ExportedColumn(BaseModel):
    name: str
    role: str = Field(description="As in the spec, or `time`, `entity` or `tenure`.")
    kind: Kind
    unit: str | None = None
    levels: list[Level] = Field([], description="A value is given as its place in this list.")
    other: bool = Field(False, description="Whether -1 may be given, for any other level.")
    optional: bool = Field(False, description="Whether NaN may be given.")
    low: float | None = Field(None, description="The least value in the table.")
    high: float | None = None
    min: float | None = Field(None, description="The least value that a lever may be changed to.")
    max: float | None = None


class ExportedOutcome(BaseModel):
    name: str
    unit: str | None
    levels: list[Level] = Field(description="Of a binary. Its figure is the second one's chance.")
    aggregate: str = Field(description="How the server joins rows: `sum`, `mean` or `formula`.")
    simulated: bool = Field(description="Whether it depends on the input `uniform`.")
    interval_factor: float = Field(
        description="Half the 95% interval is this times the root of the draws' summed squares."
    )


class ExportedTime(BaseModel):
    """The graph takes a time as its step, which counts from 0 at `first`."""

    first: int | str
    fitted_until: int | str = Field(description="The last row's time, streamed rows included.")
    last: int | str = Field(description="The graph answers for no later time.")
    timezone: str | None
    stride: float | None = Field(description="Of equal steps: seconds, or the column's own unit.")
    times: list[int | str] | None = Field(description="Of unequal steps: each one's time.")


class SelfCheck(BaseModel):
    """Made-up inputs, and their outputs in float64. Null stands for NaN."""

    inputs: dict[str, Any]
    outputs: dict[str, Any]
    tolerance: dict[str, Any] = Field(description="For each output, its greatest absolute error.")


class ExportedGraph(BaseModel):
    file: str
    sha256: str
    opset: int
    inputs: dict[str, list[int | str]] = Field(description="The shape of each. All are float32.")
    outputs: dict[str, list[int | str]]
    self_check: SelfCheck


class Manifest(ExportedGraph):
    business_context: str
    model_version: int
    data_version: int = Field(0, description="The last batch of streamed rows that it includes.")
    time: ExportedTime | None
    recorded: list[ExportedColumn] = Field(description="The columns of the input `recorded`.")
    changed: list[ExportedColumn] = Field(description="The columns of the input `changed`.")
    outcomes: list[ExportedOutcome] = Field(description="The columns of the outputs.")
    weight: str | None = Field(description="The column by which the server weighs a mean.")
    constraints: list[str]
    withheld: list[str] = Field(description="The terms that `privacy` kept out of the file.")
    notes: list[str]
    gate: ExportedGraph | None
