"""`where`, `window`, `horizon`, `group_by` and `every`, as rows and groups of rows."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cfaas.engine.calendar import Calendar
from cfaas.engine.frame import Frame, joint_codes
from cfaas.errors import InvalidInput, json_pointer, suggest
from cfaas.schemas.common import Comparison, Where, Window
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.effects.estimate import Grouping
from cfaas_compute.scm.interventions import Selection
from cfaas_compute.scm.panel import Panel

MAX_GROUPS = 10_000
ORDERS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


@dataclass(frozen=True, eq=False)
class Groups:
    grouping: Grouping
    keys: list[dict[str, Any]]


@dataclass(frozen=True, eq=False)
class Selector:
    frame: Frame
    grid: Panel
    values: dict[str, Floats]

    def calendar(self, pointer: str) -> Calendar:
        if self.frame.calendar is None:
            field = pointer.rpartition("/")[2]
            raise InvalidInput(
                f"'{field}' needs the spec to name a 'time' column.", pointer=pointer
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

    def horizon(self, horizon: int | str) -> slice:
        calendar = self.calendar("/horizon")
        steps, most = calendar.steps_ahead(horizon), len(calendar.times) - calendar.past
        if not 1 <= steps <= most:
            raise InvalidInput(
                f"A horizon here holds 1 to {most} steps of {calendar.step}, and {horizon!r} does"
                " not.",
                pointer="/horizon",
            )
        return slice(self.frame.rows, self.frame.rows + steps * self.grid.units)

    def select(self, span: slice, where: Where | None, pointer: str = "/where") -> Selection:
        mask = None
        for name, test in (where or {}).items():
            passed = self._test(name, test, span, pointer + json_pointer(name))
            mask = passed if mask is None else mask & passed
        return Selection(span, mask)

    def known(self, selection: Selection, names: list[str]) -> Selection:
        """The rows of `selection` on which all of `names` were recorded."""
        for name in names:
            if name in self.frame.missing:
                known = ~self._missing(name, selection.span)
                selection = Selection(
                    selection.span, known if selection.mask is None else known & selection.mask
                )
        return selection

    def _missing(self, name: str, span: slice) -> Flags:
        recorded = self.frame.missing[name][span]
        return np.concatenate([recorded, np.isnan(self.values[name][span][len(recorded) :])])

    def _column(self, name: str, pointer: str) -> Floats:
        known = [*self.frame.columns, *self.frame.spec.named("outcome")]
        if name not in known:
            detail = f"'{name}' is not a column. {suggest(name, known)}"
            raise InvalidInput(detail, code="unknown_variable", pointer=pointer)
        return self.values[name]

    def _test(self, name: str, test: Any, span: slice, pointer: str) -> Flags:
        tests = {"eq": test}
        if isinstance(test, Comparison):
            tests = {kind: value for kind, value in test if value is not None}
        if name == self.frame.spec.time_column:
            return self._test_time(tests, span, pointer)
        values = self._column(name, pointer)[span]
        passed = np.ones(len(values), bool)
        for kind, value in tests.items():
            if kind in ORDERS:
                passed &= self._ordered(name, values, kind, value, pointer)
            else:
                listed = value if isinstance(value, list) else [value]
                codes = [self.frame.code(name, one, pointer) for one in listed]
                passed &= np.isin(values, codes, invert=kind == "ne")
        return passed & ~self._missing(name, span) if name in self.frame.missing else passed

    def _ordered(self, name: str, values: Floats, kind: str, bound: Any, pointer: str) -> Flags:
        if not (levels := self.frame.columns[name].levels):
            return np.asarray(ORDERS[kind](values, self.frame.code(name, bound, pointer)))
        if isinstance(levels[0], str) != isinstance(bound, str):
            held = "words" if isinstance(levels[0], str) else "numbers"
            detail = f"'{name}' holds {held}, which have no order with {bound!r}."
            raise InvalidInput(detail, pointer=pointer)
        return np.asarray(ORDERS[kind](np.array(levels), bound)[values.astype(int)])

    def _test_time(self, tests: dict[str, Any], span: slice, pointer: str) -> Flags:
        calendar = self.calendar(pointer)
        step = np.arange(len(calendar.times))
        passed = np.ones(len(step), bool)
        for kind, value in tests.items():
            spans = [
                calendar.steps_of(v, pointer)
                for v in (value if isinstance(value, list) else [value])
            ]
            if kind in ORDERS:
                passed &= ORDERS[kind](step, spans[0][kind in ("gt", "lte")])
            else:
                inside = np.zeros(len(step), bool)
                for first, last in spans:
                    inside[first : last + 1] = True
                passed &= inside == (kind == "eq")
        return passed[self.grid.step[span]]

    def groups(self, rows: Ints, names: list[str], every: str | None) -> Groups:
        """In the order of the columns' values, then of time."""
        time, parts = self.frame.spec.time_column, {}
        for name in names:
            if name != time:
                parts[name] = self._column(name, "/group_by")[rows]
                if name in self.frame.missing:
                    empty = self._missing(name, slice(0, int(rows[-1]) + 1))[rows]
                    parts[name] = np.where(empty, np.nan, parts[name])
        starts = None
        if every or time in names:
            calendar, step = self.calendar("/every"), self.grid.step[rows]
            starts = calendar.times[step[0] : step[-1] + 1]
            if every:
                starts = calendar.buckets(int(step[0]), int(step[-1]), every)
            starts = starts[step - step[0]]
        times = [] if starts is None else [starts]
        codes = joint_codes([*parts.values(), *times], len(rows))
        if (size := int(codes.max()) + 1) > MAX_GROUPS:
            raise InvalidInput(
                f"That makes {size:,} groups, and an answer holds {MAX_GROUPS:,}. Group by fewer"
                " columns or longer buckets, or narrow the rows.",
                code="too_many_groups",
                pointer="/group_by" if names else "/every",
            )
        example = np.empty(size, int)
        example[codes] = np.arange(len(rows))
        shown: dict[str, list[Any]] = {
            name: [
                None if np.isnan(v) else self.frame.level(name, v) for v in values[example].tolist()
            ]
            for name, values in parts.items()
        }
        if starts is not None:
            shown[str(time)] = [_bucket_label(calendar, start, every) for start in starts[example]]
        keys = [dict(zip(shown, key, strict=True)) for key in zip(*shown.values(), strict=True)]
        return Groups(Grouping(codes, size), keys)

    def steps(self, rows: Ints, most: int) -> Groups:
        """Single steps, or runs of them where there would be more than `most`."""
        calendar, step = self.calendar("/output_format"), self.grid.step[rows]
        stride = -(-int(step[-1] - step[0] + 1) // most)
        starts, codes = np.unique((step - step[0]) // stride, return_inverse=True)
        times = calendar.times[step[0] + starts * stride]
        return Groups(Grouping(codes, len(starts)), [{"time": calendar.label(t)} for t in times])


def _bucket_label(calendar: Calendar, start: int, every: str | None) -> int | str:
    label = calendar.label(start)
    return str(label)[:10] if every and every[-1] in "dwoqy" else label
