"""A model's recorded rows and the streamed ones, as arrays in the model's own codes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from cfaas.engine.calendar import Calendar, instants_of, read_calendar
from cfaas.engine.events.locating import Locator
from cfaas.engine.fitted import Fitted
from cfaas.engine.frame import FUTURE_STEPS
from cfaas.engine.selecting import Selector
from cfaas.engine.targeting.new_rows import coded
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.scm.panel import Panel


@dataclass(frozen=True, eq=False)
class Rows:
    """Ordered by step, then unit. NaN is an empty cell, or a level that the model lacks."""

    panel: Panel
    values: dict[str, Floats]

    def __len__(self) -> int:
        return len(self.panel.step)

    def take(self, at: Ints | Flags | slice) -> "Rows":
        panel = replace(self.panel, step=self.panel.step[at], unit=self.panel.unit[at])
        return Rows(panel, {name: values[at] for name, values in self.values.items()})

    def between(self, first: int, last: int, units: Ints | None = None) -> "Rows":
        span = self.panel.between(first, last)
        if units is None:
            return self.take(span)
        return self.take(span.start + np.flatnonzero(np.isin(self.panel.unit[span], units)))

    def with_values(self, values: dict[str, Floats]) -> "Rows":
        return Rows(self.panel, self.values | values)

    def joined(self, later: "Rows", *, replaces: bool) -> "Rows":
        """With `replaces`, a later row takes the place of one of its step and unit."""
        if not len(later):
            return self
        start = self.panel.between(int(later.panel.step.min()), 0).start
        tail = _stacked([self.take(slice(start, None)), later])
        keys = tail.panel.step.astype(np.int64) * self.panel.units + tail.panel.unit
        order = np.argsort(keys, kind="stable")
        if replaces:
            order = order[np.r_[keys[order][1:] != keys[order][:-1], True]]
        return _stacked([self.take(slice(start)), tail.take(order)])


def _stacked(parts: Sequence[Rows]) -> Rows:
    step, unit = (np.concatenate([getattr(p.panel, n) for p in parts]) for n in ("step", "unit"))
    values = {name: np.concatenate([p.values[name] for p in parts]) for name in parts[0].values}
    return Rows(Panel(step, unit, parts[0].panel.units), values)


@dataclass(frozen=True, eq=False)
class Coder:
    """For a model that has a time column."""

    fitted: Fitted

    @cached_property
    def names(self) -> list[str]:
        spec = self.fitted.spec
        return [name for name in spec.table_columns if name != spec.time_column]

    @cached_property
    def calendar(self) -> Calendar:
        """The model's, but it runs further, for a large panel has few future steps."""
        frame, step = self.fitted.frame, self.fitted.factual.panel.step
        assert frame.calendar is not None
        recorded = frame.calendar.column(np.unique(step[: frame.rows]))
        return read_calendar(recorded, FUTURE_STEPS)[0]

    @cached_property
    def recorded(self) -> Rows:
        frame, factual = self.fitted.frame, self.fitted.factual
        rows = Rows(factual.panel, {name: factual.values[name] for name in self.names})
        rows, blank = rows.take(slice(frame.rows)), frame.missing.keys() & self.names
        return rows.with_values(
            {n: np.where(frame.known(n), rows.values[n], np.nan) for n in blank}
        )

    @cached_property
    def locator(self) -> Locator:
        """On the longer calendar."""
        frame, factual = replace(self.fitted.frame, calendar=self.calendar), self.fitted.factual
        return Locator(Selector(frame, factual.panel, factual.values))

    def reaches(self, table: pl.DataFrame) -> bool:
        return bool(self._instants(table).max() <= self.calendar.times[-1])

    def rows_of(self, table: pl.DataFrame) -> Rows:
        """Those that the model can place. A time between two steps goes to the nearer."""
        frame, times = self.fitted.frame, self.calendar.times
        values = {name: coded(frame, name, table[name].alias("")) for name in self.names}
        instants = self._instants(table)
        after = times.searchsorted(instants).clip(1, len(times) - 1)
        step = after - (instants - times[after - 1] < times[after] - instants)
        unit = np.zeros(table.height, np.int32)
        if entities := frame.spec.entities:
            keys = zip(*(values[name].tolist() for name in entities), strict=True)
            unit = np.array([self._units.get(key, -1) for key in keys], np.int32)
        placed = np.flatnonzero((unit >= 0) & (instants >= times[0]) & (instants <= times[-1]))
        rows = Rows(Panel(step.astype(np.int32), unit, self.recorded.panel.units), values)
        return rows.take(placed[np.lexsort((unit[placed], step[placed]))])

    def _instants(self, table: pl.DataFrame) -> Ints:
        return instants_of(table[str(self.fitted.spec.time_column)])

    @cached_property
    def _units(self) -> dict[tuple[float, ...], int]:
        units, firsts = np.unique(self.recorded.panel.unit, return_index=True)
        columns = (self.recorded.values[n][firsts].tolist() for n in self.fitted.spec.entities)
        return dict(zip(zip(*columns, strict=True), units.tolist(), strict=True))
