"""What the sandbox does with a table. It reads no store, and imports no JAX."""

from dataclasses import dataclass

import polars as pl

from cfaas.errors import InvalidInput
from cfaas.memory.drift import Alarm, Inspection, inspect
from cfaas.messages import say
from cfaas.runtime.storage import encode_table
from cfaas.schemas.report import Conventions, Report
from cfaas.schemas.spec import Spec
from cfaas.tables import append_rows, check_scale, conform, read_table
from cfaas.tables.limits import check_quota
from cfaas_tenants import NewTable


@dataclass(frozen=True, slots=True)
class Prepared:
    table: NewTable
    report: Report
    inspection: Inspection


@dataclass(frozen=True, slots=True)
class Preparation:
    """From an upload, the context's next table. `stored` is its present one, as Parquet."""

    spec: Spec
    stored: bytes | None
    alarms: list[Alarm]
    redefined: list[str]
    conventions: Conventions
    append: bool
    accept_drift: bool
    max_rows: int

    def __call__(self, data: bytes) -> Prepared:
        spec = self.spec
        earlier = pl.read_parquet(self.stored) if self.stored else None
        if earlier is None or not self.append:
            upload = read_table(data, spec, max_rows=self.max_rows)
            table = upload.table
        else:
            earlier = _conformed_for_append(earlier, spec)
            upload = read_table(
                data, spec, like=earlier.schema, earlier=self.conventions, max_rows=self.max_rows
            )
            table = append_rows(earlier, upload.table, spec)
            check_quota(table.height, self.max_rows)
        found = Inspection(table.height, [])
        if earlier is not None:
            if not self.accept_drift:
                check_scale(earlier, table, spec, exempt=self.redefined)
            found = inspect(earlier, table, spec, self.alarms)
        return Prepared(NewTable(encode_table(table), table.height), upload.report, found)


def lacking(spec: Spec, stored: bytes) -> list[str]:
    """The spec's columns that the table lacks. If it has all, it must suit the spec."""
    table = pl.read_parquet(stored)
    if not (lacks := [name for name in spec.columns if name not in table.columns]):
        conform(table, spec)
    return lacks


def _conformed_for_append(table: pl.DataFrame, spec: Spec) -> pl.DataFrame:
    for name in spec.columns:
        if name not in table.columns:
            raise InvalidInput(
                say(
                    "The stored rows have no column '{name}'. Replace the whole table, with PUT.",
                    name=name,
                ),
                code="missing_column",
            )
    return conform(table, spec)
