"""Events in streamed rows. The work on a batch depends on its rows, and not on the table's."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean

import numpy as np
import polars as pl

from cfaas.engine.fit.events.series import FEWEST_FOR_CHANCES, may_single_out
from cfaas.engine.fitted import Fitted
from cfaas.engine.hidden import hidden, owner
from cfaas.engine.live.residuals import GAIN, RESIDUAL, Residuals
from cfaas.engine.live.rows import Coder, Rows
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.events import Candidate
from cfaas_compute.events.detect import online
from cfaas_compute.events.detect.common_shocks import EVERY_SERIES, FEWEST_SERIES, LEVEL_STEPS
from cfaas_compute.events.outcome_effects import without_own_lags
from cfaas_compute.fit.screening import group_means
from cfaas_compute.timeseries.seasons import FITTED_STEPS

CALIBRATED_CELLS = 500_000
"""Series are calibrated when their first row comes, this many steps of them at a time."""
COMPLETE = 0.9
"""The latest step is scored once it has this share of its usual rows."""
_NEW = hidden("", "new")


@dataclass(frozen=True)
class Sighting:
    """An event of one outcome. `units` is None for all of them."""

    outcome: str
    candidate: Candidate
    units: Ints | None
    size: float
    """In the outcome's unit, on the rows that it fell on."""


@dataclass(frozen=True, eq=False)
class _Series:
    calibration: online.Calibration
    usual_rows: float


@dataclass(frozen=True, eq=False)
class Watch:
    """A model with a time column, and the rows that came after it. Adding rows gives a new one."""

    coder: Coder
    residuals: Residuals
    recorded: Rows
    streamed: Rows
    _series: dict[tuple[str, int], _Series | None] = field(default_factory=dict)

    @classmethod
    def of(cls, fitted: Fitted) -> "Watch":
        coder, residuals = Coder(fitted), Residuals(fitted)
        recorded = coder.recorded.with_values(residuals.of_recorded(coder.recorded))
        return cls(coder, residuals, recorded, recorded.take(slice(0)))

    @property
    def fitted(self) -> Fitted:
        return self.coder.fitted

    @cached_property
    def now(self) -> int:
        return int(max(self.streamed.panel.step.max(initial=0), self.recorded.panel.step[-1]))

    def between(self, first: int, last: int, units: Ints | None = None) -> Rows:
        """With `units`, at least their rows."""
        earlier, later = (
            rows.between(first, last, units) for rows in (self.recorded, self.streamed)
        )
        return earlier.joined(later, replaces=not self.fitted.spec.transactions)

    def adding(self, table: pl.DataFrame) -> tuple["Watch", Rows]:
        """And those of the rows that the model can score, with their residuals."""
        if not len(new := self.coder.rows_of(table)):
            return self, new
        replaces, (first, last) = not self.fitted.spec.transactions, new.panel.step[[0, -1]]
        units = None if self.fitted.model.spillovers else np.unique(new.panel.unit)
        around = self.between(first - self.residuals.reach, last, units)
        around = Rows(around.panel, {name: around.values[name] for name in new.values})
        marked = around.with_values({_NEW: np.zeros(len(around))}).joined(
            new.with_values({_NEW: np.ones(len(new))}), replaces=replaces
        )
        is_new = marked.values.pop(_NEW) > 0
        new = marked.with_values(self.residuals.of(marked)).take(is_new)
        return replace(self, streamed=self.streamed.joined(new, replaces=replaces)), new

    def sightings(self, new: Rows) -> list[Sighting]:
        """The events that the `new` rows, which have been added, begin or bring to light."""
        return [one for name in self.residuals.watched if len(new) for one in self._seen(name, new)]

    def _seen(self, name: str, new: Rows) -> Iterator[Sighting]:
        frame, units = self.fitted.frame, self.recorded.panel.units
        each = may_single_out(frame, owner(name))
        found = self._scan(name, np.unique(new.panel.unit), new) if each else []
        is_binary = bool(frame.columns[owner(name)].levels)
        if units >= (FEWEST_FOR_CHANCES if is_binary else FEWEST_SERIES if each else 2):
            common = self._scan(name, None, new)
            found = [one for one in common if not each or self._moves_most(name, one)] + found
        groups: list[list[Candidate]] = []
        for one in found:
            like = (
                its
                for its in groups
                if abs(its[0].shape.start - one.shape.start) <= 1 and its[0].effect * one.effect > 0
            )
            if group := next(like, None):
                group.append(one)
            else:
                groups.append([one])
        for group in groups:
            own = [one for one in group if one.series != EVERY_SERIES]
            touched = np.unique([one.series for one in own]).astype(int)
            is_common = group[0].series == EVERY_SERIES or len(touched) == units
            size = fmean(
                self._size(name, one) for one in (group[:1] if len(own) < len(group) else own)
            )
            yield Sighting(owner(name), group[0], None if is_common else touched, size)

    def _scan(self, name: str, units: Ints | None, new: Rows) -> list[Candidate]:
        known = self._calibrated(name, units)
        if not known:
            return []
        keys, calibrations = np.array([*known]), [its.calibration for its in known.values()]
        since, last = new.panel.step[[0, -1]].tolist()
        first = max(since - max(its.settling for its in calibrations), calibrations[0].first)
        if (last := min(last + online.LOOK_BACK, self.now)) < first + online.FEWEST_STEPS:
            return []
        units = None if units is None else keys
        window, counts = self._history(name, self.between(first, last, units), units, first, last)
        weights = counts / np.array([its.usual_rows for its in known.values()])
        if last == self.now:
            window[-1, weights[-1] < COMPLETE] = np.nan
        found = online.scan(window, weights, first, since, calibrations)
        return [replace(one, series=int(keys[one.series])) for one in found]

    def _calibrated(self, name: str, units: Ints | None) -> dict[int, _Series]:
        """Those of the series that have enough history."""
        keys = [EVERY_SERIES] if units is None else units.tolist()
        last = int(self.recorded.panel.step[-1])
        first = max(last + 1 - FITTED_STEPS, 0)
        wanted = np.array([key for key in keys if (name, key) not in self._series], int)
        size = max(CALIBRATED_CELLS // (last + 1 - first), 1)
        for part in (wanted[at : at + size] for at in range(0, len(wanted), size)):
            chosen = None if units is None else part
            rows = self.recorded.between(first, last, chosen)
            history, counts = self._history(name, rows, chosen, first, last)
            self._series.update(dict.fromkeys((name, key) for key in part.tolist()))
            if (long := (counts > 0).sum(axis=0) >= online.FEWEST_STEPS).any():
                training, horizon = self.fitted.training, len(self.coder.calendar.times) - last - 1
                periods = training.periods if training else ()
                found = online.calibrate(history[:, long], first, periods, horizon)
                for key, its, rows_by_step in zip(part[long], found, counts.T[long], strict=True):
                    usual = float(
                        np.median(rows_by_step[rows_by_step > 0][-online.SETTLING_STEPS :])
                    )
                    self._series[name, int(key)] = _Series(its, usual)
        return {key: known for key in keys if (known := self._series[name, key])}

    def _history(
        self, name: str, rows: Rows, units: Ints | None, first: int, last: int
    ) -> tuple[Floats, Floats]:
        """[steps, series]: the mean residual in each cell, and its rows."""
        residuals, count = rows.values[hidden(owner(name), RESIDUAL)], 1
        cell = rows.panel.step.astype(np.int64) - first
        if units is not None:
            cell, count = cell * len(units) + units.searchsorted(rows.panel.unit), len(units)
        seen, cells = ~np.isnan(residuals), (last + 1 - first) * count
        sums, counts = (
            np.bincount(cell[seen], its, cells).reshape(-1, count)
            for its in (residuals[seen], None)
        )
        lags = self.fitted.model.mechanisms[name].ar_coefficients
        return without_own_lags(sums / np.where(counts, counts, np.nan), lags), counts * 1.0

    def _moves_most(self, name: str, one: Candidate) -> bool:
        """Whether the median entity has half of an event in their mean, which a few could cause."""
        start, key = one.shape.start, hidden(owner(name), RESIDUAL)
        stop = one.shape.within(start, start + online.LOOK_BACK).stop
        levels = []
        for rows in (self.between(start - LEVEL_STEPS, start - 1), self.between(start, stop - 1)):
            rows = rows.take(~np.isnan(rows.values[key]))
            means = group_means(rows.values[key], rows.panel.unit, rows.panel.units)
            levels.append(np.where(np.isin(np.arange(len(means)), rows.panel.unit), means, np.nan))
        moves = (moves := levels[1] - levels[0])[~np.isnan(moves)]
        return len(moves) > 0 and bool((moves.mean() - np.median(moves)) / one.effect < 0.5)

    def _size(self, name: str, one: Candidate) -> float:
        units = None if one.series == EVERY_SERIES else np.array([one.series])
        rows = self.between(one.shape.start, one.shape.start, units)
        return one.effect * float(rows.values[hidden(owner(name), GAIN)].mean())
