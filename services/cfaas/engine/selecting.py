"""`where`, `window`, `horizon`, `group_by` and `every`, as rows and groups of rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from cfaas.engine.calendar import Calendar
from cfaas.engine.frame import Frame
from cfaas.engine.when import ORDERS, steps_when
from cfaas.errors import InvalidInput, json_pointer, suggest
from cfaas.messages import say
from cfaas.schemas.common import Comparison, When, Where, Window
from cfaas_compute.arrays import Floats
from cfaas_compute.effects.grouping import MOST_GROUPS, Grouping, GroupKey, TooManyGroups
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.resident import STEP
from cfaas_compute.scm.selection import Filter, Selection, just_above


@dataclass(frozen=True, eq=False)
class Groups:
    grouping: Grouping
    key: Callable[[int], dict[str, Any]]
    """A group's columns and their values, from its code."""


@dataclass(frozen=True, eq=False)
class Selector:
    frame: Frame
    grid: Panel
    values: dict[str, Floats]
    _missing: dict[str, Filter] = field(default_factory=dict, init=False)
    _undefined: dict[str, Filter | None] = field(default_factory=dict, init=False)

    def calendar(self, pointer: str) -> Calendar:
        if self.frame.calendar is None:
            asked = pointer.rpartition("/")[2]
            raise InvalidInput(
                say("'{asked}' needs the spec to name a 'time' column.", asked=asked),
                pointer=pointer,
            )
        return self.frame.calendar

    def window(
        self, window: Window | None, pointer: str = "/window", future: bool = False
    ) -> slice:
        stop = len(self.grid.step) if future else self.frame.rows
        if window is None:
            return slice(0, stop)
        calendar = self.calendar(pointer)
        first, last = 0, len(calendar.times)
        if window.start is not None:
            first = calendar.steps_of(window.start, f"{pointer}/start")[0]
        if window.end is not None:
            last = calendar.steps_of(window.end, f"{pointer}/end")[1]
        span = self.grid.between(first, last)
        return slice(min(span.start, stop), min(span.stop, stop))

    def span(self, window: Window | None) -> slice:
        """A question's window. With no end, it stops where history does."""
        frame, past = self.frame, self.window(window)
        if window is None or window.end is None:
            return past
        calendar = self.calendar("/window")
        if calendar.steps_of(window.end)[1] < calendar.past:
            return past
        if past.stop > past.start and not len(frame.continuing):
            return past
        self._require_future("/window")
        if calendar.ends_before(window.end):
            raise InvalidInput(
                say(
                    "Forecasts here reach {last}, and the window ends later. End it by then, or"
                    " leave out its 'end' to stop at the last row.",
                    last=calendar.label(calendar.times[-1]),
                ),
                pointer="/window/end",
            )
        return self.window(window, future=True)

    def when(self, when: When | None, pointer: str = "/when") -> tuple[Filter, ...]:
        if when is None:
            return ()
        passed = steps_when(self.calendar(pointer), when, pointer)
        return (Filter.of_flags(STEP, self.grid.step, passed),)

    def horizon(self, horizon: int | str) -> slice:
        calendar = self.calendar("/horizon")
        self._require_future("/horizon")
        steps, most = calendar.steps_ahead(horizon), len(calendar.times) - calendar.past
        if not 1 <= steps <= most:
            raise InvalidInput(
                say(
                    "A horizon here holds 1 to {most} steps of {step}, and {horizon!r} does not.",
                    most=most,
                    step=calendar.step,
                    horizon=horizon,
                ),
                pointer="/horizon",
            )
        return slice(self.frame.rows, self.frame.rows + steps * len(self.frame.continuing))

    def _require_future(self, pointer: str) -> None:
        if self.frame.lifetime:
            detail = say("These entities end, so only a question with a 'horizon' looks ahead.")
            raise InvalidInput(detail, pointer=pointer)
        if self.frame.spec.transactions:
            raise InvalidInput(
                say(
                    "A table of 'transactions' cannot be forecast, as the number of rows to come"
                    " is unknown. Sum it to one row for each entity and time, in another context."
                ),
                pointer=pointer,
            )
        if self.calendar(pointer).past < 2:
            raise InvalidInput(say("A forecast needs rows at two times or more."), pointer=pointer)
        if not len(self.frame.continuing):
            raise InvalidInput(
                say(
                    "The entities lack a row at most of their steps, so the number of rows to come"
                    " is unknown. Sum the table by time or by larger entities, or add rows of 0."
                ),
                pointer=pointer,
            )

    def select(
        self, span: slice, where: Where | None, pointer: str = "/where", when: When | None = None
    ) -> Selection:
        tests = (where or {}).items()
        filters = (
            one for n, test in tests for one in self._filters(n, test, pointer + json_pointer(n))
        )
        return Selection(span, (*filters, *self.when(when)))

    def known(self, selection: Selection, names: list[str]) -> Selection:
        """The rows of `selection` on which all of `names` were recorded."""
        filters = [found for name in names for found in self._recorded(name)]
        return Selection(selection.span, (*selection.filters, *filters)) if filters else selection

    def defined(self, selection: Selection, names: list[str]) -> Selection:
        """The rows of `selection` on which all of `names` were recorded or can be estimated."""
        found = filter(None, map(self.undefined, names))
        filters = [replace(one, edges=np.arange(2.0)) for one in found]
        return Selection(selection.span, (*selection.filters, *filters)) if filters else selection

    def undefined(self, name: str) -> Filter | None:
        """The rows on which a formula has no value, as when it divides by zero."""
        if name in self.frame.missing and name not in self._undefined:
            flags = np.isnan(self.values[name])
            found = Filter(("undefined", name), flags, np.array([1.0, 2.0]))
            self._undefined[name] = found if flags.any() else None
        return self._undefined.get(name)

    def missing(self, name: str) -> Filter | None:
        """The rows on which a column is empty, or a formula's forecast has no value."""
        if name in self.frame.missing and name not in self._missing:
            flags = np.r_[self.frame.missing[name], np.isnan(self.values[name][self.frame.rows :])]
            self._missing[name] = Filter(("missing", name), flags, np.array([1.0, 2.0]))
        return self._missing.get(name)

    def _recorded(self, name: str) -> list[Filter]:
        return [replace(found, edges=np.arange(2.0))] if (found := self.missing(name)) else []

    def _column(self, name: str, pointer: str) -> Floats:
        known = [*self.frame.columns, *self.frame.spec.named("outcome")]
        if name not in known:
            detail = say("'{name}' is not a column. {hint}", name=name, hint=suggest(name, known))
            raise InvalidInput(detail, code="unknown_variable", pointer=pointer)
        return self.values[name]

    def _filters(self, name: str, test: Any, pointer: str) -> list[Filter]:
        tests = {"eq": test}
        if isinstance(test, Comparison):
            tests = {kind: value for kind, value in test if value is not None}
        if name == self.frame.spec.time_column:
            return [self._time_filter(tests, pointer)]
        values, filters = self._column(name, pointer), []
        for kind, value in tests.items():
            if kind in ORDERS:
                filters.append(self._ordered(name, kind, value, pointer))
            else:
                listed = value if isinstance(value, list) else [value]
                codes = np.array([self.frame.code(name, one, pointer) for one in listed], float)
                found = Filter.among(name, values, codes)
                filters.append(found.negated() if kind == "ne" else found)
        return filters + self._recorded(name)

    def _ordered(self, name: str, kind: str, bound: Any, pointer: str) -> Filter:
        if not (levels := self.frame.columns[name].levels):
            edge = self.frame.code(name, bound, pointer)
            edge = just_above(edge) if kind in ("gt", "lte") else edge
            edges = [edge, np.inf] if kind in ("gt", "gte") else [-np.inf, edge]
            return Filter(name, self.values[name], np.array(edges))
        if isinstance(levels[0], str) != isinstance(bound, str):
            held = say("words") if isinstance(levels[0], str) else say("numbers")
            detail = say(
                "'{name}' holds {held}, which have no order with {bound!r}.",
                name=name,
                held=held,
                bound=bound,
            )
            raise InvalidInput(detail, pointer=pointer)
        return Filter.of_flags(name, self.values[name], ORDERS[kind](np.array(levels), bound))

    def _time_filter(self, tests: dict[str, Any], pointer: str) -> Filter:
        calendar = self.calendar(pointer)
        step = np.arange(len(calendar.times))
        passed = np.ones(len(step), bool)
        for kind, value in tests.items():
            moments = dict.fromkeys(value if isinstance(value, list) else [value])
            spans = [calendar.steps_of(moment, pointer) for moment in moments]
            if kind in ORDERS:
                passed &= ORDERS[kind](step, spans[0][kind in ("gt", "lte")])
            else:
                inside = np.zeros(len(step), bool)
                for first, last in spans:
                    inside[first : last + 1] = True
                passed &= inside == (kind == "eq")
        return Filter.of_flags(STEP, self.grid.step, passed)

    def groups(self, rows: Selection, names: list[str], every: str | None) -> Groups:
        """In the order of the columns' values, then of time."""
        time = self.frame.spec.time_column
        columns = [name for name in dict.fromkeys(names) if name != time]
        keys = [self._group_key(name) for name in columns]
        if timed := bool(every or time in names):
            calendar, (first, last) = self.calendar("/every"), self.grid.step[[*rows.ends]].tolist()
            starts = (
                calendar.buckets(first, last, every) if every else calendar.times[first : last + 1]
            )
            edges = first + np.flatnonzero(np.r_[True, starts[1:] != starts[:-1]])
            keys.append(GroupKey(STEP, self.grid.step, edges=edges.astype(float)))
        try:
            grouping = Grouping.of(keys, rows)
        except TooManyGroups:
            raise InvalidInput(
                say(
                    "That makes more than the {most_groups:,} groups that an answer holds. Group"
                    " by fewer columns or longer buckets, or narrow the rows.",
                    most_groups=MOST_GROUPS,
                ),
                code="too_many_groups",
                pointer="/group_by" if names else "/every",
            ) from None

        @cache
        def bucket(step: float) -> int | str:
            return _bucket_label(calendar, starts[int(step) - first], every)

        def key(code: int) -> dict[str, Any]:
            labels = grouping.labels(code)
            found = {
                name: None if value is None else self.frame.level(name, value)
                for name, value in zip(columns, labels, strict=False)
            }
            return found | {str(time): bucket(labels[-1])} if timed else found

        return Groups(grouping, key)

    def _group_key(self, name: str) -> GroupKey:
        values = self._column(name, "/group_by")
        # The forecast of a yes-or-no outcome is a chance, and is grouped by its whole part.
        return GroupKey(
            name, values, len(self.frame.columns[name].levels), None, self.missing(name)
        )

    def steps(self, rows: Selection, most: int) -> Groups:
        """Single steps, or runs of them where there would be more than `most`."""
        calendar, (first, last) = self.calendar("/output_format"), self.grid.step[[*rows.ends]]
        edges = np.arange(first, last + 1, -(-int(last - first + 1) // most))
        grouping = Grouping.of([GroupKey(STEP, self.grid.step, edges=edges.astype(float))], rows)
        return Groups(grouping, lambda code: {"time": calendar.label(calendar.times[edges[code]])})


def _bucket_label(calendar: Calendar, start: int, every: str | None) -> int | str:
    label = calendar.label(start)
    return str(label)[:10] if every and every[-1] in "dwoqy" else label
