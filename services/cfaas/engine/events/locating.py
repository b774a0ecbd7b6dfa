"""From an event's times and `where` to steps and entities, and from entities back to a `where`."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cfaas.engine.ports import Event, Place
from cfaas.engine.selecting import Selector
from cfaas.errors import InvalidInput, json_pointer, suggest
from cfaas.messages import say
from cfaas.schemas.common import Where
from cfaas_compute.arrays import Ints
from cfaas_compute.scm.panel import Panel


@dataclass(frozen=True, eq=False)
class Locator:
    selector: Selector

    def locate(self, event: Event) -> Place:
        spec = self.selector.frame.spec
        if event.outcome is not None:
            learned = spec.learned_outcomes()
            if event.outcome not in learned:
                detail = say(
                    "'{outcome}' is not an outcome that is learned from the table.",
                    outcome=event.outcome,
                )
                detail += f" {suggest(event.outcome, learned)}"
                raise InvalidInput(detail, code="unknown_variable", pointer="/outcome")
        first, last = self._steps(event.start, "/start")[0], None
        if event.end is not None and (last := self._steps(event.end, "/end")[1]) < first:
            raise InvalidInput(say("The event ends before it starts."), pointer="/end")
        return Place(first, last, self._units(event.where) if event.where else None)

    def where_of(self, units: Ints) -> Where:
        """By the label that they alone share, or else by their own names."""
        frame, values = self.selector.frame, self._entities.values
        for name in frame.spec.named("label") if len(units) > 1 else ():
            if name in self._fixed and frame.columns[name].levels and name not in frame.missing:
                code = values[name][units[0]]
                if np.array_equal(np.flatnonzero(values[name] == code), units):
                    return {name: frame.level(name, code)}
        where: Where = {}
        for name in frame.spec.entities:
            levels = [frame.level(name, code) for code in np.unique(values[name][units])]
            where[name] = [*levels] if len(levels) > 1 else levels[0]
        return where

    def rows(self, first: int, last: int | None, units: Ints | None) -> Ints:
        """The recorded rows of these steps and entities."""
        grid, past = self.selector.grid, self.selector.frame.rows
        span = grid.between(first, int(grid.step[-1]) if last is None else last)
        rows = np.arange(span.start, min(span.stop, past))
        return rows if units is None else rows[np.isin(grid.unit[rows], units)]

    def _steps(self, moment: int | str, pointer: str) -> tuple[int, int]:
        """A time between two steps belongs to the one that it falls within."""
        if (calendar := self.selector.frame.calendar) is None:
            raise InvalidInput(
                say("Anchors need the spec to name a 'time' column."), pointer=pointer
            )
        first, last = calendar.steps_of(moment, pointer)
        if first <= last:
            return first, last
        time, times = calendar.span(moment)[0], calendar.times
        if last < 0:
            first = max((time - int(times[0])) // self._stride, -calendar.past)
        elif time - times[last] < 1.1 * self._stride:
            first = last
        return first, first

    @cached_property
    def _stride(self) -> int:
        assert self.selector.frame.calendar is not None
        return int(np.median(np.diff(self.selector.frame.calendar.times)))

    def _units(self, where: Where) -> Ints | None:
        frame = self.selector.frame
        for name in where:
            if name == frame.spec.time_column or (
                name in frame.columns and name not in self._fixed
            ):
                raise InvalidInput(
                    say(
                        "An anchor's 'where' chooses whole entities, and '{name}' changes within"
                        " one. Give its times in 'start' and 'end'.",
                        name=name,
                    ),
                    pointer=json_pointer("where", name),
                )
        chosen = self._entities.select(slice(0, self.selector.grid.units), where)
        if not chosen.count:
            raise InvalidInput(say("No entity matches 'where'."), code="no_rows", pointer="/where")
        return None if chosen.count == self.selector.grid.units else chosen.indices

    @cached_property
    def _entities(self) -> Selector:
        """A table with each entity's first row."""
        frame, grid = self.selector.frame, self.selector.grid
        units, rows = np.unique(grid.unit[: frame.rows], return_index=True)
        missing = {name: flags[rows] for name, flags in frame.missing.items()}
        return Selector(
            replace(frame, rows=len(rows), missing=missing),
            Panel(0 * units, units, grid.units),
            {name: values[rows] for name, values in self.selector.values.items()},
        )

    @cached_property
    def _fixed(self) -> set[str]:
        """The columns that never change within an entity."""
        frame, values = self.selector.frame, self.selector.values
        unit, firsts = self.selector.grid.unit[: frame.rows], self._entities.values
        return {
            name
            for name in frame.columns
            if name in values and np.array_equal(values[name][: frame.rows], firsts[name][unit])
        }
