"""What moves an outcome besides its parents. A what-if leaves all of it as it was."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.irls import FREE

LEVEL_KNOTS = 64
HARMONICS = 6

Columns = Callable[[Ints], Floats]
"""Gives [column, rows] for any rows, so that a large table is never held as a whole design."""


@dataclass(frozen=True, eq=False)
class Season:
    """Each step's place in a cycle, from 0 to 1, and the cycle's length in steps."""

    phase: Floats
    period: float


@dataclass(frozen=True, eq=False)
class Background:
    parts: tuple[Columns, ...] = ()
    groups: tuple[int, ...] = ()

    def plus(self, columns: Columns, count: int, free: bool = False) -> "Background":
        if not count:
            return self
        group = FREE if free else max(self.groups, default=FREE) + 1
        return replace(self, parts=(*self.parts, columns), groups=self.groups + (group,) * count)

    def plus_rows(self, values: list[Floats], free: bool = False) -> "Background":
        """More columns, each given on every row."""
        return self.plus(lambda rows: np.array([part[rows] for part in values]), len(values), free)

    def design(self, rows: Ints) -> Floats:
        return np.vstack([np.zeros((0, len(rows))), *(part(rows) for part in self.parts)])


def course_of_time(step: Ints, seasons: list[Season], rows_per_step: float) -> Background:
    """A trend, seasons, and a level that wanders as far as the data show that it does."""
    background, steps = Background(), int(step.max()) + 1
    if steps < 3:
        return background.plus_rows([step.astype(float)] if steps == 2 else [])
    background = background.plus(lambda rows: 3 * step[rows][None] / steps - 1.5, 1, steps > 8)
    for season in seasons:
        orders = np.arange(1, min(HARMONICS, int(season.period / 2)) + 1)
        for part in (orders[:2], orders[2:]):
            background = background.plus(_waves(season.phase, part, step), 2 * len(part))
    count = min(LEVEL_KNOTS, steps - 1 if rows_per_step >= 3 else steps // 4)
    knots = np.linspace(0, steps - 1, count + 1)

    # Shrinking these ramps is a random walk's prior on the level.
    def ramps(rows: Ints) -> Floats:
        rise = (step[rows] - knots[:-1, None]) / np.diff(knots)[:, None]
        return np.asarray(np.clip(rise, 0, 1) - 0.5)

    return background.plus(ramps, count)


def _waves(phase: Floats, orders: Ints, step: Ints) -> Columns:
    angle = 2 * np.pi * np.outer(orders, phase)
    table = np.vstack([np.cos(angle), np.sin(angle)])
    return lambda rows: table[:, step[rows]]
