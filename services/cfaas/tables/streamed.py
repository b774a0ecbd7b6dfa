"""Streamed rows: read without the stored table, and joined to it later."""

import re
from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import polars as pl

from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.report import Conventions
from cfaas.schemas.spec import Spec
from cfaas.tables.cells import shorten
from cfaas.tables.columns import has_keys, keys_of
from cfaas.tables.levels import as_text
from cfaas.tables.limits import MAX_LEVELS
from cfaas.tables.reader import read_table
from cfaas.tables.records import json_records
from cfaas.tables.sheets import unreadable, values_of
from cfaas.tables.stored import conform, joined_column

_PLACE = " " * 201
"""No column has so long a name."""
FARTHEST = 10
"""In lengths of the history. Beyond it, the times are too sparse to lie on one calendar."""


@dataclass(frozen=True)
class BatchReader:
    """`sample` has a stored row for each level, so that new rows are written as those are."""

    spec: Spec
    sample: pl.DataFrame
    conventions: Conventions
    period: tuple[int, int] | None
    """The first and the last stored time, in Unix seconds. None unless they are dates."""

    @classmethod
    def of(cls, table: pl.DataFrame, spec: Spec, conventions: Conventions) -> "BatchReader":
        rows = {0}
        for name in spec.columns:
            values = values_of(table, name)
            rows.add(values.arg_min() or 0)  # A 0 shows that an empty cell does not mean none.
            has_levels = not values.dtype.is_float() and name != spec.time_column
            if len(firsts := values.arg_unique()) <= (MAX_LEVELS if has_levels else 3):
                rows.update(firsts)
        # Among so few rows, a stray empty cell would look like a habit.
        sample = table[sorted(rows)].fill_null(strategy="forward").fill_null(strategy="backward")
        plain = spec.read.model_copy(
            update={"wide": False, "variable_column": None, "sheet": None, "header_row": None}
        )
        spec = spec.model_copy(update={"read": plain.model_copy(update={"encoding": "utf-8"})})
        sample, period = conform(sample, spec)[spec.table_columns], None
        if (time := spec.time_column) in table.columns and table.schema[time].is_temporal():
            seconds = values_of(table, time).dt.epoch("s")
            period = seconds[seconds.arg_min() or 0], seconds[seconds.arg_max() or 0]
        return cls(spec, sample, conventions, period)

    def read(self, data: bytes) -> pl.DataFrame:
        """A refusal has the `line` of the first bad row, where one row is at fault."""
        data, lines = data.removeprefix(BOM_UTF8), list[int]()
        try:
            records = {at: record for at, record in enumerate(json_records(data), 1) if record}
            if not (lines := list(records)):
                raise unreadable(say("The body has no rows. Send one JSON object a line."))
            return self._read(re.sub(rb"(?m)^\s*(\{\s*\}\s*)?\n", b"", data), [*records.values()])
        except InvalidInput as refusal:
            if row := refusal.extra.get("row"):
                refusal.extra["line"] = lines[row - 1] if row <= len(lines) else row
            raise

    def _read(self, data: bytes, records: Sequence[Mapping[str, object]]) -> pl.DataFrame:
        spec, like, count = self.spec, self.sample.schema, len(records)
        upload = read_table(data, spec, like=like, earlier=self.conventions, streamed=True)
        _check_complete(records, [column.header for column in upload.report.columns])
        if (new := upload.table).height != count:
            raise unreadable(say("A row is empty, or is a total. Send only records."))
        self._check_times(new)
        both = pl.DataFrame(
            joined_column(name, values_of(self.sample, name), values_of(new, name), spec).alias(
                name
            )
            for name in spec.columns
        )
        self._check_entities(new, both.tail(count))
        both = both.with_columns((pl.int_range(pl.len()) - self.sample.height).alias(_PLACE))
        if has_keys(spec):
            names = [*spec.entities, *(spec.time_parts or [str(spec.time_column)])]
            keys = pl.DataFrame(values_of(both, n).alias(str(at)) for at, n in enumerate(names))
            both = both.filter(keys.to_struct().is_last_distinct() | (both[_PLACE] >= 0))
        both = conform(both, spec)
        return both.filter(both[_PLACE] >= 0)[spec.table_columns]

    def _check_times(self, new: pl.DataFrame) -> None:
        """One mistyped year would move the calendar's end, and every forecast with it."""
        if self.period is None or self.period[0] == self.period[1]:
            return
        (first, last), name = self.period, str(self.spec.time_column)
        reach, times = FARTHEST * (last - first), values_of(new, name)
        # However long a stream has paused, it may resume at the present time in any zone.
        latest = max(last + reach, (datetime.now(UTC) + timedelta(days=1)).timestamp())
        for time in times.filter(~times.dt.epoch("s").is_between(first - reach, latest)).head(1):
            detail = say(
                "The time {time} is far from those of the stored rows. If it is right, append the"
                " row in a file.",
                time=str(time),
            )
            raise InvalidInput(detail, code="bad_cell", column=name)

    def _check_entities(self, written: pl.DataFrame, stored: pl.DataFrame) -> None:
        """A row under another spelling may be someone else's, and must not replace a stored one."""
        for name in self.spec.entities if has_keys(self.spec) else ():
            ours, theirs = (as_text(values_of(its, name)) for its in (written, stored))
            for place in (ours != theirs).arg_true().head(written.schema[name] == pl.String):
                detail = say(
                    "The stored rows spell {name} '{written}' as '{stored}'. Spell it as they do.",
                    name=name,
                    written=shorten(ours[place]),
                    stored=shorten(theirs[place]),
                )
                raise InvalidInput(detail, code="ambiguous_table", column=name)


def _check_complete(records: Sequence[Mapping[str, object]], names: list[str]) -> None:
    """A field that is left out or misspelled would otherwise empty a stored row's cell."""
    for row, record in enumerate(records, 1):
        fields = {field.strip() for field in record}
        for name in (name for name in names if name.strip() not in fields):
            detail = say(
                "Row {row} has no '{name}'. Give every row each column, with null for no value.",
                row=row,
                name=name,
            )
            raise InvalidInput(detail, code="missing_column", column=name, row=row)


def with_streamed(table: pl.DataFrame, batches: Sequence[pl.DataFrame], spec: Spec) -> pl.DataFrame:
    """The latest row of an entity and time is kept. Nothing is refused, for all were accepted.

    Columns that the spec no longer names keep their values, even on a row that is replaced.
    """
    new = pl.concat(batches, how="diagonal_relaxed")
    nulls = pl.repeat(None, new.height, eager=True)
    both = pl.DataFrame(
        joined_column(
            name, values_of(table, name), values_of(new, name) if name in new else nulls, spec
        ).alias(name)
        for name in table.columns
    )
    if not has_keys(spec):
        return both
    keys = keys_of(both, spec)
    rows = keys.with_row_index().group_by(keys.columns)
    ends = rows.agg(first=pl.min("index"), last=pl.max("index")).sort(keys.columns)
    return pl.DataFrame(its.gather(ends["last" if its.name in new else "first"]) for its in both)
