"""An event's specification, and its estimated effect."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import sparse, special

from cfaas_compute.arrays import DRAWS, Flags, Floats, Ints
from cfaas_compute.events.detect.candidates import Candidate
from cfaas_compute.events.shapes import HALF_LIVES, Kind, Shape

# The method behind an effect: an interrupted time series, a synthetic control, the pooled effect of
# its type's other events, or no evidence at all, which gives an effect of 0.
Basis = Literal["own course", "controls", "type", "none"]


@dataclass(frozen=True, eq=False)
class EventSpec:
    """An event from step `start` to step `end`, both included. What is None is estimated."""

    start: int
    touched: Flags  # [series]
    end: int | None = None
    kind: Kind | None = None
    type: str | None = None  # declared events of one type pool their evidence
    detected: bool = False
    half_life: float | None = None
    lends: bool = True  # whether the declared events of its type may use it as evidence

    @staticmethod
    def of(group: Sequence[Candidate], series: int) -> "EventSpec":
        """One outcome's candidates for one event, the surest first, among `series` series."""
        shape, touched = group[0].shape, np.zeros(series, dtype=bool)
        touched[[one.series for one in group]] = True
        return EventSpec(shape.start, touched, shape.end, shape.kind, None, True, shape.half_life)

    @property
    def shapes(self) -> tuple[Shape, ...]:
        """The shapes that it may have, the likeliest first."""
        open_kinds: tuple[Kind, ...] = ("spike", "decay", "ramp")
        if self.end is None:
            open_kinds = ("shift", *open_kinds)
        half_lives = (self.half_life,) if self.half_life else HALF_LIVES
        return tuple(
            Shape(kind, self.start, self.end, half_life)
            for kind in ((self.kind,) if self.kind else open_kinds)
            for half_life in (half_lives if kind == "decay" else half_lives[:1])
        )


@dataclass(frozen=True, eq=False)
class EventEffect:
    """An event's effect on each touched series, and draws of its error.

        effect[t, s]       = sizes[s] shape(t) + residual_gaps[t, s]
        deviation[d, t, s] = errors[d, s] shape(t), or paths[d, t] loadings[d, s] where paths reach

    Only an effect measured against a synthetic control has residual gaps, paths and loadings.
    """

    shape: Shape
    basis: Basis
    series: Ints  # [touched], ascending
    sizes: Floats  # [touched]: the effect on the first step; a ramp adds as much again each step
    errors: Floats  # [DRAWS, touched]
    degrees_of_freedom: int
    # [steps from the start, touched]. Its last row holds for the rest of the shape's steps.
    residual_gaps: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    paths: Floats = field(default_factory=lambda: np.zeros((DRAWS, 0)))  # [DRAWS, steps]
    loadings: Floats = field(default_factory=lambda: np.zeros((DRAWS, 0)))  # [DRAWS, touched]

    @property
    def size(self) -> float:
        """The mean size over the touched series."""
        return float(self.sizes.mean()) if len(self.series) else 0.0

    @property
    def confidence(self) -> float:
        """One less the two-sided p-value of a t test that the summed size is 0."""
        error = root_mean_square(self.errors.sum(axis=1))
        ratio = abs(self.sizes.sum()) / (error + 1e-300)
        return float(2 * special.stdtr(self.degrees_of_freedom, ratio) - 1)

    def at(self, step: Ints, series: Ints) -> Floats:
        """What the event added to each cell. `step` and `series` broadcast together."""
        step, column, live = self._locate(step, series)
        added = np.zeros(live.shape)
        step, column = step[live], column[live]
        added[live] = self.sizes[column] * self.shape.at(step)
        if len(self.residual_gaps):
            added[live] += self.residual_gaps[self._age(step, len(self.residual_gaps)), column]
        return added

    def by_step(self, steps: range, weights: Floats) -> Floats:
        """What it added on each of its active `steps`, with `weights` [steps, touched]."""
        step = np.arange(steps.start, steps.stop)
        added: Floats = self.shape.at(step) * (weights @ self.sizes)
        if len(self.residual_gaps):
            gaps = self.residual_gaps[self._age(step, len(self.residual_gaps))]
            added += np.vecdot(gaps, weights)
        return added

    def deviations(self, step: Ints, series: Ints) -> Floats:
        """[DRAWS, *cells]: errors that `at` may have made, drawn jointly over all cells."""
        step, column, live = self._locate(step, series)
        drawn = np.zeros((DRAWS, *live.shape))
        drawn[:, live] = self._drawn(step[live], column[live])
        return drawn

    def summed_deviations(self, step: Ints, series: Ints, weights: Floats | float = 1) -> Floats:
        """[DRAWS]: the deviations of a weighted sum over the cells."""
        step, column, live = self._locate(step, series)
        step, column, weights = step[live], column[live], np.broadcast_to(weights, live.shape)[live]
        followed = step - self.shape.start < self.paths.shape[1]
        shaped = weights * self.shape.at(step) * ~followed
        summed: Floats = self.errors @ np.bincount(column, shaped, len(self.series))
        if followed.any():
            cells = (step[followed] - self.shape.start, column[followed])
            grid = sparse.coo_array(
                (weights[followed], cells), (self.paths.shape[1], len(self.series))
            )
            summed += ((self.paths @ grid) * self.loadings).sum(axis=1)
        return summed

    def _drawn(self, step: Ints, column: Ints) -> Floats:
        drawn: Floats = self.errors[:, column] * self.shape.at(step)
        age = step - self.shape.start
        followed = age < self.paths.shape[1]
        drawn[:, followed] = self.paths[:, age[followed]] * self.loadings[:, column[followed]]
        return drawn

    def _age(self, step: Ints, rows: int) -> Ints:
        return np.minimum(step - self.shape.start, rows - 1)

    def _locate(self, step: Ints, series: Ints) -> tuple[Ints, Ints, Flags]:
        """Each cell's step, its column among the touched series, and whether it is affected."""
        column = np.searchsorted(self.series, series)
        live = (np.append(self.series, -1)[column] == series) & self.shape.covers(step)
        return np.broadcast_to(step, live.shape), np.broadcast_to(column, live.shape), live


@dataclass(frozen=True, eq=False)
class Effects:
    each: tuple[EventEffect, ...]  # in the order of the events
    series: int

    def total(self, stop: int, first: int = 0, weights: Floats | None = None) -> Floats:
        """[stop - first, series]: what all events added, each times its weight."""
        total = np.zeros((stop - first, self.series))
        for index, effect in enumerate(self.each):
            weight = 1.0 if weights is None else weights[index]
            active = effect.shape.within(first, stop)
            if weight and active:
                added = effect.at(np.arange(active.start, active.stop)[:, None], effect.series)
                total[active.start - first : active.stop - first, effect.series] += weight * added
        return total


def root_mean_square(values: Floats) -> Floats:
    """Down the first axis. Of an event's draws, this is the standard error.

    Each draw here is a whole error. Elsewhere in the package the standard error is the root of the
    draws' summed squares, so divide these by sqrt(DRAWS) before mixing the two.
    """
    size: Floats = np.sqrt(np.mean(values**2, axis=0))
    return size
