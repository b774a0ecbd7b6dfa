"""Many numbers under constraints: L-BFGS-B on an augmented Lagrangian (Hestenes, 1969).

    L = loss + Σ max(multiplier - firmness · margin, 0)² / (2 · firmness)

After each descent the multipliers take the values in the brackets.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import Bounds, minimize

from cfaas_compute.arrays import Floats
from cfaas_compute.searches.adjoint import Traced
from cfaas_compute.searches.trials import ONE, Trial, Trials

ROUNDS = 20
FIRMEST = 1e9
SLACK = 1e-6
"""The descent aims this far inside each constraint, in the units of its margin."""
SPARE = 1e-3
"""A constraint that pulls may have this much room left."""
NUDGE = 0.02
"""The share of each range over which curvature is measured."""
_OPTIONS = {"ftol": 1e-10, "gtol": 1e-6, "maxiter": 200}


@dataclass(eq=False)
class Descent:
    """Each setting is measured in units of its own curvature, so that all settle together."""

    trials: Trials
    point: Floats
    low: Floats
    high: Floats
    _multipliers: list[Floats] = field(default_factory=list, init=False)
    _firmness: float = field(default=10.0, init=False)

    def run(self) -> tuple[Floats, bool]:
        """The point, and whether it settled. It has, if no firmness mends a broken constraint."""
        self._free = free = (self.high > self.low) & self.trials.is_number
        if not free.any():
            return self.point, True
        self._calibrate()
        bounds = Bounds(*((end - self.point)[free] / self._unit for end in (self.low, self.high)))
        units, worst = np.zeros(free.sum()), np.inf
        for _ in range(ROUNDS):
            units = minimize(
                self._lagrangian,
                units,
                jac=True,
                method="L-BFGS-B",
                bounds=bounds,
                options=_OPTIONS,
            ).x
            trial = self._at(units)
            pairs = zip(self._rooms(trial), self._multipliers, strict=True)
            gaps = np.hstack(
                [np.zeros(1), *(np.minimum(room, its / self._firmness) for room, its in pairs)]
            )
            if gaps.min() > -SLACK and gaps.max() < SPARE:
                return trial.point, True
            self._multipliers, miss = self._pulls(trial), np.abs(gaps).max()
            self._firmness, worst = self._firmness * (10 if miss > worst / 4 else 1), miss
            if self._firmness > FIRMEST:
                break
        return trial.point, self.trials.merit(self.trials.best or trial)[0] > 0

    def _calibrate(self) -> None:
        trials, point, free = self.trials, self.point, self._free
        width = (self.high - self.low) * free
        start = trials.at(point)
        near = trials.at(
            point + NUDGE * width * np.where(point - self.low < self.high - point, 1, -1)
        )
        first, second = (trials.slopes(its, [(its.loss, ONE)]) * width for its in (start, near))
        curvature = (np.abs(second - first) / NUDGE + np.abs(first))[free]
        self._origin, self._size = float(start.loss.value), float(curvature.mean()) or 1.0
        self._unit = width[free] / np.sqrt(curvature / self._size + 1e-3)

        def scale(margin: Traced, moved: Traced) -> float:
            """How far a step of one unit moves it."""
            if not margin.value.ndim:
                return float(
                    np.linalg.norm(trials.slopes(start, [(margin, ONE)])[free] * self._unit)
                )
            moves = np.nan_to_num(moved.value - margin.value)[trials.chosen] / NUDGE
            return float(np.sqrt(moves @ moves / free.shape[1]))

        self._scales = [its or 1.0 for its in map(scale, start.margins, near.margins)]
        self._multipliers = [np.zeros(its.value.shape) for its in start.margins]

    def _at(self, units: Floats) -> Trial:
        point = self.point.copy()
        point[self._free] += units * self._unit
        return self.trials.at(point.clip(self.low, self.high))

    def _rooms(self, trial: Trial) -> list[Floats]:
        each = (
            its.value / scale - SLACK
            for its, scale in zip(trial.margins, self._scales, strict=True)
        )
        return [
            np.nan_to_num(np.where(self.trials.chosen, its, 1) if its.ndim else its, nan=1)
            for its in each
        ]

    def _pulls(self, trial: Trial) -> list[Floats]:
        pairs = zip(self._multipliers, self._rooms(trial), strict=True)
        return [np.maximum(its - self._firmness * room, 0) for its, room in pairs]

    def _lagrangian(self, units: Floats) -> tuple[float, Floats]:
        pulls = self._pulls(trial := self._at(units))
        value = (trial.loss.value - self._origin) / self._size
        value += sum(np.sum(its**2) for its in pulls) / (2 * self._firmness)
        seeds = (-pull / scale for pull, scale in zip(pulls, self._scales, strict=True))
        seeded = [(trial.loss, ONE / self._size), *zip(trial.margins, seeds, strict=True)]
        return float(value), self.trials.slopes(trial, seeded)[self._free] * self._unit
