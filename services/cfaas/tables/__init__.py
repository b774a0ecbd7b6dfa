"""Tables as people save them, read into the columns that a spec names."""

import polars as pl
from pydantic import BaseModel

from cfaas.errors import InvalidInput
from cfaas.schemas.spec import Spec

MAX_BYTES = 2**30


class Report(BaseModel):
    rows: int


class Upload:
    def __init__(self, table: pl.DataFrame) -> None:
        self.table = table
        self.report = Report(rows=table.height)


def read_table(
    data: bytes, spec: Spec, content_type: str | None = None, *, like: pl.Schema | None = None
) -> Upload:
    """Read a file. `like` is the schema of the stored table that its rows will join."""
    try:
        table = pl.read_csv(data, try_parse_dates=True, infer_schema_length=None)
    except pl.exceptions.PolarsError as error:
        raise InvalidInput(f"The file is not a table: {error}", code="unreadable_table") from None
    return Upload(conform(table, spec))


def conform(table: pl.DataFrame, spec: Spec) -> pl.DataFrame:
    """A stored table under a changed spec."""
    for name in spec.columns:
        if name not in table.columns:
            raise InvalidInput(f"The table has no column '{name}'.", code="missing_column")
    numbers = [
        name
        for name in spec.named("lever", "condition", "outcome")
        if name in spec.columns
        and name not in (spec.time, *spec.entities)
        and spec.variables[name].kind in (None, "number")
        and table[name].dtype.is_numeric()
    ]
    return table.select(spec.columns).with_columns(pl.col(numbers).cast(pl.Float64))


def append_rows(old: pl.DataFrame, new: pl.DataFrame, spec: Spec) -> pl.DataFrame:
    """Both tables' rows. A new row replaces an old one of the same entity and time."""
    both = pl.concat([old, new], how="vertical_relaxed")
    if spec.time is None:
        return both
    return both.unique([*spec.entities, spec.time], keep="last", maintain_order=True)
