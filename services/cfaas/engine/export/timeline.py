"""The steps for which an export answers, with their seasons and places in the calendar."""

from dataclasses import dataclass, replace

import numpy as np

from cfaas.engine.calendar import Calendar, read_calendar
from cfaas.engine.export.refusals import unexportable
from cfaas.engine.fit.learner import Learner
from cfaas.engine.fitted import Fitted
from cfaas.messages import say
from cfaas.schemas.exports import ExportedTime
from cfaas_compute.arrays import Ints
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.terms import Observations

MOST_AHEAD = 17_544
"""Two years of hours. Each step takes four bytes for each learned outcome."""


@dataclass(frozen=True, eq=False)
class Timeline:
    calendar: Calendar | None
    history: Observations
    """The table's rows, under that calendar."""

    @classmethod
    def of(cls, fitted: Fitted) -> "Timeline":
        frame, history = fitted.frame, fitted.factual.take(np.arange(fitted.frame.rows))
        if calendar := frame.calendar:
            longer = read_calendar(calendar.column(np.unique(history.panel.step)), MOST_AHEAD)[0]
            if np.array_equal(longer.times[: len(calendar.times)], calendar.times):
                calendar = longer
            _check_steady(fitted, calendar)
        # The fit found its seasons in the table as it was read, before blanks were estimated.
        read = {n: its for n, its in frame.columns.items() if n in fitted.spec.table_columns}
        values = {name: history.values[name] for name in read}
        for name in read.keys() & frame.missing.keys():
            seen = values[name][frame.known(name)]
            usual = np.bincount(seen.astype(int)).argmax() if read[name].levels else seen.mean()
            values[name] = np.where(frame.missing[name], usual, values[name])
        as_read = Learner(replace(frame, calendar=calendar, columns=read), history.panel, values)
        return cls(calendar, replace(as_read.observations, values=history.values))

    @property
    def steps(self) -> Ints:
        return np.arange(len(self.calendar.times) if self.calendar else 1)

    def at(self, steps: Ints) -> Observations:
        """A row for each of the steps."""
        return replace(self.history, panel=Panel(steps, 0 * steps, 1), values={}, missing={})

    def described(self) -> ExportedTime | None:
        if (calendar := self.calendar) is None:
            return None
        first, until, last = map(calendar.label, calendar.times[[0, calendar.past - 1, -1]])
        gaps = np.unique(np.diff(calendar.times)) / (1 if calendar.unit == "whole" else 10**6)
        return ExportedTime(
            first=first,
            fitted_until=until,
            last=last,
            timezone=calendar.zone,
            stride=gaps[0] if len(gaps) == 1 else None,
            times=None if len(gaps) == 1 else list(map(calendar.label, calendar.times)),
        )


def _check_steady(fitted: Fitted, calendar: Calendar) -> None:
    """Steps that follow no grid are the very moments of the table's rows."""
    spec, times = fitted.spec, calendar.times
    if not (spec.transactions or spec.privacy) or str(calendar.step).endswith(("mo", "y")):
        return
    past, ahead = np.diff(times[: calendar.past]), np.diff(times[calendar.past - 1 :])
    if len(past) and np.ptp(ahead) == 0 and (past != ahead[0]).any():
        cause = say(
            "Its times come at no steady rate, so the file would have to list them. Round them,"
            " to the hour or the day."
        )
        raise unexportable(str(spec.time_column), cause)
