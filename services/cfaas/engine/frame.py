"""A table as arrays, in an order that does not depend on how the file was laid out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cfaas.engine.calendar import Calendar, read_calendar
from cfaas.engine.time_parts import parts_at
from cfaas.errors import InvalidInput, suggest
from cfaas.schemas.catalog import Column, Level
from cfaas.schemas.spec import Kind, Spec
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.scm.panel import Panel

FUTURE_ROWS = 40_000
FUTURE_STEPS = 2400
MOST_NUMERIC_LABELS = 10_000
YES = {"1", "yes", "y", "true", "on", "是", "有", "开"}
NO = {"0", "no", "n", "false", "off", "否", "无", "关"}


@dataclass(frozen=True, eq=False)
class Frame:
    """What the arrays mean. A discrete column's array holds the places of its levels."""

    spec: Spec
    columns: dict[str, Column]
    calendar: Calendar | None
    rows: int
    """Of history. Future rows follow them in a model's arrays."""
    missing: dict[str, Flags]
    """Only for the columns that have an empty cell."""
    scheduled: dict[str, Floats]
    """Each part of the time, such as Hour, at each future step."""

    def known(self, name: str) -> Flags:
        return ~self.missing[name] if name in self.missing else np.ones(self.rows, bool)

    def code(self, name: str, value: object, pointer: str | None = None) -> float:
        """A user's value as the column's array has it."""
        if not (levels := self.columns[name].levels):
            if isinstance(value, bool) or not isinstance(value, int | float):
                raise InvalidInput(f"'{name}' is a number, and {value!r} is not.", pointer=pointer)
            return float(value)
        codes, spelled = self._codes[name], _spelling(value)
        if (code := codes.get(spelled, codes.get(spelled.casefold()))) is None:
            # Under `privacy`, a level may belong to one person alone.
            hint = "Check its spelling." if self.spec.privacy else suggest(value, levels)
            detail = f"'{name}' has no level {value!r}. {hint}"
            raise InvalidInput(detail, code="unknown_level", pointer=pointer)
        return float(code)

    def level(self, name: str, code: float) -> Level:
        levels = self.columns[name].levels
        return levels[int(code)] if levels else code

    @cached_property
    def _codes(self) -> dict[str, dict[str, int]]:
        return {name: self._spellings(name, column) for name, column in self.columns.items()}

    def _spellings(self, name: str, column: Column) -> dict[str, int]:
        exact = {_spelling(level): code for code, level in enumerate(column.levels)}
        loose = {spelled.casefold(): code for spelled, code in exact.items()}
        if loose and len(loose) <= 2 and set(loose) <= YES | NO:
            for words in (YES, NO):
                loose |= {word: loose[s] for s in words.intersection(loose) for word in words}
        variable = self.spec.variables.get(name)
        for level, aliases in (variable.levels if variable else {}).items():
            if (code := loose.get(level.casefold())) is not None:
                loose |= {alias.casefold(): code for alias in aliases}
        return loose | exact


def _spelling(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).lower() if isinstance(value, bool) else str(value).strip()


def read_frame(spec: Spec, table: pl.DataFrame) -> tuple[Frame, Panel, dict[str, Floats]]:
    """Missing values come filled with the column's mean, or its commonest level."""
    keys = [spec.time_column, *sorted(spec.entities)] if spec.time_column else sorted(table.columns)
    table = table.sort(keys)
    columns, values, missing = {}, {}, {}
    for name in sorted(set(table.columns) - {spec.time_column}):
        columns[name], values[name] = _read_column(spec, table[name])
        if (empty := np.isnan(values[name])).any():
            missing[name], seen = empty, values[name][~empty]
            usual = np.bincount(seen.astype(int)).argmax() if columns[name].levels else seen.mean()
            values[name] = np.where(empty, usual, values[name])
    unit = joint_codes([values[name] for name in sorted(spec.entities)], table.height)
    units = int(unit.max()) + 1
    calendar = None
    step: Ints = np.zeros(table.height, np.int32)
    if spec.time_column:
        most_ahead = np.clip(max(FUTURE_ROWS, table.height // 2) // units, 3, FUTURE_STEPS)
        calendar, step = read_calendar(table[spec.time_column], int(most_ahead))
    scheduled = {}
    if calendar and spec.time_parts:
        ahead = parts_at(calendar.future(), [table[name] for name in spec.time_parts])
        for name, future in ahead.items():
            if name in spec.labels:  # A forecast may be filtered by a date that history lacks.
                both = pl.concat([table[name], future]).alias(name)
                columns[name], codes = _read_column(spec, both)
                values[name], scheduled[name] = codes[: table.height], codes[table.height :]
            else:
                scheduled[name] = _coded(future, columns[name], unseen=values[name][-1])
    frame = Frame(spec, columns, calendar, table.height, missing, scheduled)
    return frame, Panel(step, unit, units), values


def _coded(series: pl.Series, column: Column, unseen: float) -> Floats:
    """`unseen` stands in for a level that history lacks, since nothing was learned about it."""
    if column.levels:
        levels, codes = list(map(str, column.levels)), range(len(column.levels))
        series = series.cast(pl.String).replace_strict(levels, codes, default=int(unseen))
    return series.cast(pl.Float64).to_numpy().copy()


def joint_codes(columns: list[Floats | Ints], rows: int) -> Ints:
    """One code for each combination of values, in their order."""
    codes = np.zeros(rows, np.int64)
    for values in columns:
        distinct, places = np.unique(values, return_inverse=True)
        if codes.any():
            places = np.unique(codes * len(distinct) + places, return_inverse=True)[1]
        codes = places
    return codes.astype(np.int32)


def _read_column(spec: Spec, series: pl.Series) -> tuple[Column, Floats]:
    name, empty = series.name, series.null_count()
    if empty == len(series):
        raise InvalidInput(f"The column '{name}' is empty. Fill it in, or take it out of the spec.")
    kind = _kind(spec, series)
    if kind == "number":
        values = series.cast(pl.Float64).to_numpy().copy()
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        return Column(kind=kind, low=low, high=high, missing=empty), values
    if not series.dtype.is_numeric():
        series = series.cast(pl.String)
    found = series.drop_nulls().unique().sort().to_list()
    if kind == "binary":
        found = _both_sides(name, found)
    codes = series.replace_strict(found, range(len(found)), return_dtype=pl.Float64)
    levels = [int(v) if isinstance(v, float) and v.is_integer() else v for v in found]
    return Column(kind=kind, levels=levels, missing=empty), codes.to_numpy().copy()


def _both_sides(name: str, found: list[Level]) -> list[Level]:
    if len(found) > 2:
        raise InvalidInput(f"'{name}' has {len(found)} values, so it is not a binary.")
    pairs: list[list[Level]] = [
        [0.0, 1.0] if isinstance(found[0], float) else [0, 1],
        ["no", "yes"],
    ]
    return next((pair for pair in pairs if set(found) <= set(pair)), found)


def _kind(spec: Spec, series: pl.Series) -> Kind:
    variable = spec.variables.get(series.name)
    if variable is None or series.name in spec.entities:
        return "category"
    distinct = series.drop_nulls().unique()
    if variable.role == "outcome" and not series.dtype.is_numeric() and len(distinct) > 2:
        raise InvalidInput(f"The outcome '{series.name}' must hold numbers, or two values.")
    if variable.kind:
        return variable.kind
    if not series.dtype.is_numeric():
        is_binary = variable.role == "outcome" or set(distinct.head(3)) <= {"no", "yes"}
        return "binary" if is_binary else "category"
    if set(distinct.head(3)) == {0, 1}:
        return "binary"
    whole = variable.role == "label" and bool((distinct == distinct.round()).all())
    return "category" if whole and len(distinct) <= MOST_NUMERIC_LABELS else "number"
