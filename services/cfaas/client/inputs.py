"""What the client's methods take: tables in any form, and a question's fields."""

import io
import os
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypedDict

from cfaas.errors import InvalidInput

if TYPE_CHECKING:
    import polars as pl


class PandasFrame(Protocol):
    """pandas is not a dependency, so its frame is known by its shape."""

    @property
    def index(self) -> Any: ...

    def reset_index(self) -> Any: ...

    def items(self) -> Any: ...


File: TypeAlias = str | os.PathLike[str]
Table: TypeAlias = "File | bytes | pl.DataFrame | PandasFrame"
Moment: TypeAlias = int | str | date


class Fields(TypedDict, total=False):
    """The structured fields of a question or a search."""

    outcome: str
    intervention: Mapping[str, Any]
    versus: Mapping[str, Any]
    where: Mapping[str, Any]
    window: Mapping[str, Moment]
    horizon: int | str
    when: Mapping[str, Any]
    assume: "Mapping[str, Any] | Sequence[Mapping[str, Any]] | pl.DataFrame | PandasFrame"
    outlook: Literal["usual", "last", "last_year"]
    also: Sequence[str]
    without: Sequence[str]
    ignore: Sequence[str]
    aggregate: Literal["mean", "sum", "max", "min"] | Mapping[str, float]
    within: float | str
    negligible: float
    group_by: str | Sequence[str]
    every: str
    method: Literal["auto", "jacobian", "exact"]
    deadline_ms: float
    output_format: Literal["delta", "full"]
    language: Literal["en", "zh"]


def table_bytes(table: Table) -> bytes:
    """A file as it is, or a frame as Parquet, which keeps its columns' types."""
    if isinstance(table, bytes):
        return table
    if isinstance(table, str | os.PathLike):
        return Path(table).read_bytes()
    import polars as pl

    frame = table if isinstance(table, pl.DataFrame) else _from_pandas(table)
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def planned(assume: Any) -> Any:
    """A frame of planned values as its rows, and any other `assume` as it is."""
    frame = _from_pandas(assume) if hasattr(assume, "iloc") else assume
    return frame.to_dicts() if hasattr(frame, "to_dicts") else assume


def _from_pandas(frame: PandasFrame) -> "pl.DataFrame":
    """A named index becomes columns. Polars' own conversion would need PyArrow."""
    import polars as pl

    if not hasattr(frame, "iloc"):
        raise InvalidInput("A table is a file's path, its bytes, or a Polars or pandas DataFrame.")
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index()
    columns = [
        pl.Series(str(name), cells.astype(object).where(cells.notna(), None).tolist(), strict=False)
        for name, cells in frame.items()
    ]
    return pl.DataFrame(columns)
