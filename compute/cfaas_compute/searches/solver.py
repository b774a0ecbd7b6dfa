"""Minimise a loss under constraints: a survey, SLSQP from several starts, and an exact finish.

SLSQP is sequential least-squares quadratic programming (Kraft, 1988), as SciPy has it.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from cfaas_compute.arrays import Floats
from cfaas_compute.searches.space import Space

SURVEYED = 24
"""Points for each free number, under each combination of levels."""
STARTS = 4
FINALISTS = 3
"""A smooth mechanism has few local optima, and the series rank them nearly as it does."""
ITERATIONS = 40
STEPS_OF_A_DESCENT = 30
"""The most and the usual cost of one descent, by which the steps are shared out."""
MATERIAL = 1e-5
"""A smaller gain, as a share of the loss's spread, does not keep a search going."""
_BROKE_DOWN = range(2, 8)
"""SLSQP's exit modes for a subproblem that it could not solve."""


class Function(NamedTuple):
    """A loss, and then margins that must not be negative."""

    values: Callable[[Floats], Floats]  # from [point, lever] to [point, 1 + margin]
    jacobian: Callable[[Floats], Floats]  # from [lever] to [1 + margin, free lever]


@dataclass(frozen=True, eq=False)
class Solution:
    """The best point that was evaluated exactly, or the one that broke the constraints least."""

    point: Floats
    margins: Floats
    converged: bool
    steps: int
    """The points tried. A gradient is part of its point's step."""

    @property
    def feasible(self) -> bool:
        return bool((self.margins >= 0).all())


class _Spent(Exception):
    """No steps or no time are left."""


class _Trail:
    """The points tried under one way of evaluating, with their figures."""

    def __init__(self, function: Function, space: Space, limit: int, hurry: Callable[[], bool]):
        self._function, self.space, self.limit, self._hurry = function, space, limit, hurry
        self._tried: dict[tuple[float, ...], Floats] = {}
        self.scales: Floats = np.ones(1)

    @property
    def steps(self) -> int:
        return len(self._tried)

    def figures(self, points: Floats) -> Floats:
        keys = [tuple(point) for point in points.tolist()]
        if new := [key for key in dict.fromkeys(keys) if key not in self._tried]:
            if self._tried and (self.steps == self.limit or self._hurry()):
                raise _Spent
            afforded = new[: self.limit - self.steps]
            self._tried.update(zip(afforded, self._defined(np.array(afforded)), strict=True))
            if len(afforded) < len(new):
                raise _Spent
        return np.array([self._tried[key] for key in keys])

    def _defined(self, points: Floats) -> Floats:
        """A point whose loss has no value breaks one more constraint."""
        figures = self._function.values(points)
        defined = np.isfinite(figures[:, :1])
        return np.hstack([np.where(np.isfinite(figures), figures, 0.0), 2.0 * defined - 1])

    def calibrate(self) -> None:
        """Measure each figure in units of its spread over the points so far."""
        figures = np.array(list(self._tried.values()))
        spread, size = np.ptp(figures, axis=0), np.abs(figures).max(axis=0)
        self.scales = np.where(spread > 1e-9 * size, spread, np.where(size > 0, size, 1.0))

    def merit(self, point: Floats) -> tuple[float, float]:
        """How far the point breaks the constraints, then its loss."""
        figures = self.figures(point[None])[0] / self.scales
        return float(-np.minimum(figures[1:], 0).sum()), float(figures[0])

    def ranked(self) -> Floats:
        points, figures = np.array(list(self._tried)), np.array(list(self._tried.values()))
        broken = -np.minimum(figures / self.scales, 0)[:, 1:].sum(axis=1)
        return points[np.lexsort([self.space.distance(points), figures[:, 0], broken])]

    def leaders(self) -> Floats:
        """The best point of each combination of levels, best first."""
        ranked = self.ranked()
        levels = np.where(self.space.discrete, ranked, 0)
        return ranked[np.sort(np.unique(levels, axis=0, return_index=True)[1])]

    def descend(self, start: Floats) -> bool:
        """Move the numbers of `start` downhill. False if the solver broke down."""
        if not self.space.free.any():
            return True
        end, sound = self._slsqp(start, 0.0)
        # The solver may stop a hair outside a limit, and constraints are hard.
        short = np.maximum(-self.figures(end[None])[0, 1:] / self.scales[1:], 0)
        if 0 < short.max() < 1e-4:
            self._slsqp(end, np.where(short > 0, 2 * short + 1e-11, 0))
        return sound

    def _slsqp(self, start: Floats, cushion: Floats | float) -> tuple[Floats, bool]:
        space = self.space
        origin = space.to_unit(start)

        def place(unit: Floats) -> Floats:
            return start if (unit == origin).all() else space.from_unit(start, unit[None])[0]

        def figures(unit: Floats) -> Floats:
            return np.asarray(self.figures(place(unit)[None])[0] / self.scales)

        @cache
        def slopes(*unit: float) -> Floats:
            """[figure, free number], on the unit scale. Whether the loss has a value is flat."""
            found = self._function.jacobian(place(np.array(unit))) * space.width
            return np.asarray(np.pad(found, ((0, 1), (0, 0))) / self.scales[:, None])

        if ((figures(origin) < 0) & ~slopes(*origin).any(axis=1))[1:].any():
            return start, True  # No number can mend what is broken here.

        def stop_if_wandering(_: Floats) -> None:
            # Where no point is feasible, every line search fails, at ten steps each.
            if self.steps - first > 2 * STEPS_OF_A_DESCENT:
                raise StopIteration

        first = self.steps
        result = minimize(
            lambda unit: figures(unit)[0],
            origin,
            jac=lambda unit: slopes(*unit)[0].copy(),
            method="SLSQP",
            bounds=[(0, 1)] * len(origin),
            constraints={
                "type": "ineq",
                "fun": lambda unit: figures(unit)[1:] - cushion,
                "jac": lambda unit: slopes(*unit)[1:].copy(),
            },
            callback=stop_if_wandering,
            options={"maxiter": ITERATIONS, "ftol": 1e-12},
        )
        return place(result.x), result.status not in _BROKE_DOWN

    def settle(self) -> bool:
        """Go on from the best point until neither its neighbours nor a descent improve on it."""
        while True:
            best = self.ranked()[0]
            self.figures(self.space.neighbours(best))
            sound = self.descend(self.ranked()[0])
            (was_broken, was), (broken, loss) = self.merit(best), self.merit(self.ranked()[0])
            mended = was_broken and (not broken or broken < was_broken - MATERIAL)
            if not mended and (broken or loss > was - MATERIAL):
                return sound or bool(broken)


def solve(
    rough: Function,
    exact: Function,
    space: Space,
    steps: int,
    hurry: Callable[[], bool] = lambda: False,
    known: Floats | None = None,
) -> Solution:
    """Search with `rough` and finish with `exact`, in at most `steps` and until `hurry` is true.

    The result is no worse than the point `known`.
    """
    given = np.array([space.home] if known is None else [known, space.home])
    scout = _Trail(rough, space, steps - steps // 4, hurry)
    searched = converged = False
    with suppress(_Spent):
        _scout(scout, given)
        searched = True
    final = _Trail(exact, space, steps - scout.steps, hurry)
    final.scales = scout.scales
    with suppress(_Spent):
        finalists = scout.leaders()[:FINALISTS]
        final.figures(np.vstack([finalists, given]))
        for finalist in finalists:
            final.descend(finalist)
        converged = final.settle() and searched
    best = _homeward(final)
    return Solution(best, final.figures(best[None])[0, 1:-1], converged, scout.steps + final.steps)


def refine(
    exact: Function, space: Space, start: Floats, steps: int, hurry: Callable[[], bool]
) -> Solution:
    """One descent from a `start` that is near the best. The result is no worse than home."""
    trail, converged = _Trail(exact, space, steps, hurry), False
    with suppress(_Spent):
        trail.figures(np.vstack([start, space.home, space.low, space.high]))
        trail.calibrate()
        converged = trail.descend(start)
    best = trail.ranked()[0]
    return Solution(best, trail.figures(best[None])[0, 1:-1], converged, trail.steps)


def _scout(trail: _Trail, given: Floats) -> None:
    space, numbers = trail.space, int(trail.space.free.sum())
    most = trail.limit // 3 if numbers else trail.limit * 2 // 3
    trail.figures(np.vstack([given, space.survey(most, SURVEYED * numbers)]))
    trail.calibrate()
    surveyed = trail.ranked()
    for leader in trail.leaders()[: max(most // STEPS_OF_A_DESCENT, 1)]:
        trail.descend(leader)
    for leader in trail.leaders()[:FINALISTS]:
        alike = surveyed[(surveyed == leader)[:, space.discrete].all(axis=1)]
        for start in _far_apart(space, alike)[1:]:
            if trail.limit - trail.steps > 3 * STEPS_OF_A_DESCENT:
                trail.descend(start)
    if space.discrete.any():
        trail.settle()


def _far_apart(space: Space, ranked: Floats) -> list[Floats]:
    """The best points that are not on one another's slope."""
    starts = [ranked[0]]
    for point in ranked[1:]:
        gaps = np.abs(space.to_unit(np.array(starts)) - space.to_unit(point))
        if len(starts) < STARTS and (gaps > 0.2).any(axis=1).all():
            starts.append(point)
    return starts


def _homeward(trail: _Trail) -> Floats:
    """The best point, with each lever that makes no difference left alone."""
    best: Floats = trail.ranked()[0]
    with suppress(_Spent):
        for lever, home in enumerate(trail.space.home):
            point = np.where(np.arange(len(best)) == lever, home, best)
            if trail.merit(point) <= trail.merit(best):
                best = point
    return best
