"""A table as arrays, in an order that does not depend on how the file was laid out."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from cfaas.engine.calendar import Calendar, read_calendar
from cfaas.engine.time_parts import parts_at
from cfaas.errors import InvalidInput, suggest
from cfaas.messages import say
from cfaas.schemas.catalog import Column
from cfaas.schemas.levels import (
    NOTHING,
    OFF,
    ON,
    Level,
    find_level,
    level_key,
    needs_positive,
    positive_level,
    spelling,
)
from cfaas.schemas.spec import Kind, Spec, Variable
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.scm.panel import Panel
from cfaas_compute.simulation.stochastic import Durations, Lives
from cfaas_compute.timeseries.presence import continuing_units

FUTURE_ROWS = 40_000
FUTURE_STEPS = 2400
MOST_NUMERIC_LABELS = 10_000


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
    continuing: Ints
    """The entities that have a row at each future step. None, if rows come at no steady rate."""
    caps: dict[str, str | float] = field(default_factory=dict)
    """For each capped outcome, the variable or the number that caps it."""
    lifetime: Lives | Durations | None = None
    unordered_end: tuple[str, str] | None = None
    """An outcome that seems to end something, and the column that names it, in no known order."""
    shortening: tuple[str, ...] = ()
    """The levers that go with how long an entity's rows last, where no outcome ends them."""
    periods: tuple[float, ...] | None = None
    """Where the time counts whole numbers: the cycles that the fit found in it."""

    @cached_property
    def steps_in_a_year(self) -> float:
        """0 where the time is no date."""
        return (self.calendar and self.calendar.steps_in("1y")) or 0.0

    def known(self, name: str) -> Flags:
        return ~self.missing[name] if name in self.missing else np.ones(self.rows, bool)

    def code(self, name: str, value: object, pointer: str | None = None) -> float:
        """A user's value as the column's array has it."""
        if not (levels := self.columns[name].levels):
            if isinstance(value, bool) or not isinstance(value, int | float):
                raise InvalidInput(
                    say("'{name}' is a number, and {value!r} is not.", name=name, value=value),
                    pointer=pointer,
                )
            return float(value)
        if (code := self._codes[name].get(spelling(value))) is None:
            code = self._other_spellings(name).get(level_key(spelling(value)))
        if code is None:
            # Under `privacy`, a level may belong to one person alone.
            hint = say("Check its spelling.") if self.spec.privacy else suggest(value, levels)
            detail = say(
                "'{name}' has no level {value!r}. {hint}", name=name, value=value, hint=hint
            )
            raise InvalidInput(detail, code="unknown_level", pointer=pointer)
        return float(code)

    def level(self, name: str, code: float) -> Level:
        levels = self.columns[name].levels
        return levels[int(code)] if levels else code

    @cached_property
    def _codes(self) -> dict[str, dict[str, int]]:
        return {
            name: {spelling(level): code for code, level in enumerate(column.levels)}
            for name, column in self.columns.items()
        }

    @cached_property
    def _keyed(self) -> dict[str, dict[str, int | None]]:
        return {}

    def _other_spellings(self, name: str) -> dict[str, int | None]:
        """Codes by `level_key`. A key that two levels share names neither."""
        if name in self._keyed:
            return self._keyed[name]
        codes: dict[str, int | None] = {}
        for spelled, code in self._codes[name].items():
            key = level_key(spelled)
            codes[key] = None if key in codes else code
        variable = self.spec.variables.get(name, Variable(role="label"))
        if len(codes) <= 2 and codes.keys() <= ON | OFF:
            for words in (ON, OFF):
                codes |= {word: codes[key] for key in words.intersection(codes) for word in words}
        elif self.columns[name].kind == "binary" and isinstance(self.level(name, 0), str):
            codes = dict.fromkeys(OFF, 0) | dict.fromkeys(ON, 1) | codes
        for level, aliases in variable.levels.items():
            if (found := self._codes[name].get(level, codes.get(level_key(level)))) is not None:
                codes |= dict.fromkeys(map(level_key, aliases), found)
        self._keyed[name] = codes
        return codes


def read_frame(spec: Spec, table: pl.DataFrame) -> tuple[Frame, Panel, dict[str, Floats]]:
    """Missing values come filled with the column's mean, or its commonest level."""
    keys = [spec.time_column, *sorted(spec.entities)] if spec.time_column else []
    if spec.transactions or not keys:
        keys += sorted(set(table.columns).difference(keys))
    table = table.sort([table[name].alias(str(place)) for place, name in enumerate(keys)])
    columns, values, missing = {}, {}, {}
    for name in sorted(set(table.columns) - {spec.time_column}):
        columns[name], values[name] = _read_column(spec, table[name])
        if (empty := np.isnan(values[name])).any():
            missing[name], seen = empty, values[name][~empty]
            usual = np.bincount(seen.astype(int)).argmax() if columns[name].levels else seen.mean()
            values[name] = np.where(empty, usual, values[name])
    unit = joint_codes([values[name] for name in sorted(spec.entities)], table.height)
    units, continuing = int(unit.max()) + 1, unit[:0]
    calendar = None
    step: Ints = np.zeros(table.height, np.int32)
    if spec.time_column:
        calendar, step = read_calendar(table[spec.time_column], FUTURE_STEPS)
        if not spec.transactions and calendar.past > 1:
            continuing = continuing_units(Panel(step, unit, units))
        ahead = max(max(FUTURE_ROWS, table.height // 2) // max(len(continuing), 1), 3)
        calendar = replace(calendar, times=calendar.times[: calendar.past + ahead])
    scheduled = {}
    if calendar and spec.time_parts:
        parts = parts_at(calendar.future(), [table[name] for name in spec.time_parts])
        for name, future in parts.items():
            if name in spec.labels:  # A forecast may be filtered by a date that history lacks.
                both = pl.concat([table[name], future]).alias(name)
                columns[name], codes = _read_column(spec, both)
                values[name], scheduled[name] = codes[: table.height], codes[table.height :]
            else:
                scheduled[name] = _coded(future, columns[name], unseen=values[name][-1])
    frame = Frame(spec, columns, calendar, table.height, missing, scheduled, continuing)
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
    name, variable = series.name, spec.variables.get(series.name, Variable(role="label"))
    # Polars takes some names, such as `^a$`, for patterns.
    series = _with_blanks_filled(series.alias(""), variable.fill)
    if (empty := series.null_count()) == len(series):
        raise InvalidInput(
            say("The column '{name}' is empty. Fill it in, or take it out of the spec.", name=name)
        )
    kind = _kind(spec, name, series)
    if kind == "number":
        values = series.cast(pl.Float64).to_numpy().copy()
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        return Column(kind=kind, low=low, high=high, missing=empty), values
    if not series.dtype.is_numeric():
        series = series.cast(pl.String)
    found = series.drop_nulls().unique().sort().to_list()
    if kind == "binary" and (sides := _both_sides(name, found, variable)):
        found = sides
    elif kind == "binary" and variable.role == "outcome":
        raise needs_positive(name, found)
    else:
        kind = "category"  # Neither of its levels means yes.
    codes = series.replace_strict(found, range(len(found)), return_dtype=pl.Float64)
    levels = [int(v) if isinstance(v, float) and v.is_integer() else v for v in found]
    return Column(kind=kind, levels=levels, missing=empty), codes.to_numpy().copy()


def _with_blanks_filled(series: pl.Series, fill: Level | None) -> pl.Series:
    """The stored table keeps them empty, so that a changed `blank` needs no new upload."""
    if fill is None or not series.has_nulls():
        return series
    if series.dtype.is_numeric() and (not isinstance(fill, str) or level_key(fill) in NOTHING):
        return series.fill_null(0 if isinstance(fill, str) else fill + 0)  # YAML's `no` is False.
    text = series.cast(pl.String)
    levels = text.drop_nulls().unique().sort().to_list()
    word = "no" if levels == ["yes"] and level_key(spelling(fill)) in NOTHING else spelling(fill)
    return text.fill_null(find_level(fill, levels) or word)


def _both_sides(name: str, found: list[Level], variable: Variable) -> list[Level] | None:
    """A binary's levels, with the one that counts as 1 second. None if nothing says which."""
    if len(found) > 2:
        raise InvalidInput(
            say("'{name}' has {count} values, so it is not a binary.", name=name, count=len(found))
        )
    pairs: list[list[Level]] = [
        [0.0, 1.0] if isinstance(found[0], float) else [0, 1],
        ["no", "yes"],
    ]
    found = next((pair for pair in pairs if set(found) <= set(pair)), found)
    if len(found) == 1:
        is_other = variable.positive is not None and find_level(variable.positive, found) is None
        return [*found, spelling(variable.positive)] if is_other else found
    if (positive := positive_level(name, found, variable.positive)) is None:
        return None
    return sorted(found, key=lambda level: level == positive)


def _kind(spec: Spec, name: str, series: pl.Series) -> Kind:
    variable = spec.variables.get(name)
    if variable is None or name in spec.entities:
        return "category"
    distinct = series.drop_nulls().unique()
    if variable.role == "outcome" and not series.dtype.is_numeric() and len(distinct) > 2:
        raise InvalidInput(say("The outcome '{name}' must hold numbers, or two values.", name=name))
    if variable.kind or variable.positive is not None:
        return variable.kind or "binary"
    if not series.dtype.is_numeric():
        is_binary = variable.role == "outcome" or set(distinct.head(3)) <= {"no", "yes"}
        return "binary" if is_binary else "category"
    if set(distinct.head(3)) == {0, 1}:
        return "binary"
    whole = variable.role == "label" and bool((distinct == distinct.round()).all())
    return "category" if whole and len(distinct) <= MOST_NUMERIC_LABELS else "number"
