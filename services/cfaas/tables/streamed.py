"""Streamed rows: read without the stored table, and joined to it later."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True)
class BatchReader:
    """`sample` has a stored row for each level, so that new rows are written as those are."""

    spec: Spec
    sample: pl.DataFrame
    conventions: Conventions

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
        return cls(spec, conform(sample, spec)[spec.table_columns], conventions)

    def read(self, data: bytes) -> pl.DataFrame:
        """A refusal has the `line` of the first bad row, where one row is at fault."""
        lines: list[int] = []
        try:
            lines = [at for at, record in enumerate(json_records(data), 1) if record]
            if not lines:
                raise unreadable(say("The body has no rows. Send one JSON object a line."))
            return self._read(re.sub(rb"(?m)^\s*(\{\s*\}\s*)?\n", b"", data), len(lines))
        except InvalidInput as refusal:
            if row := refusal.extra.get("row"):
                refusal.extra["line"] = lines[row - 1] if row <= len(lines) else row
            raise

    def _read(self, data: bytes, count: int) -> pl.DataFrame:
        spec, like = self.spec, self.sample.schema
        new = read_table(data, spec, like=like, earlier=self.conventions).table
        if new.height != count:
            raise unreadable(say("A row is empty, or is a total. Send only records."))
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
