"""Choose the trend and calendar terms for a table, and how each is penalised."""

from dataclasses import dataclass, replace

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.irls import FREE
from cfaas_compute.scm.terms import (
    Columns,
    GroupEffects,
    GroupMeans,
    Harmonics,
    LinearTrend,
    LocalLevel,
    Observations,
    Term,
)

LEVEL_KNOTS = 64
"""Each knot is a column of every regression, so they bound the time of a fit."""
HARMONICS = 6
"""Enough for every day of a week, and every month of a year, to have its own effect."""


@dataclass(frozen=True, eq=False)
class NuisanceDesign:
    """Terms, their columns on one table, and each column's group of shared penalty."""

    terms: tuple[Term, ...] = ()
    parts: tuple[Columns, ...] = ()
    groups: tuple[int, ...] = ()

    def plus(self, term: Term, data: Observations, free: bool = False) -> "NuisanceDesign":
        return self._plus(term, term.columns(data), free) if term.size else self

    def plus_grouped(
        self, term: GroupMeans | GroupEffects, codes: Ints, free: bool = False
    ) -> "NuisanceDesign":
        return self._plus(term, term.columns_for(codes), free)

    def _plus(self, term: Term, columns: Columns, free: bool) -> "NuisanceDesign":
        group = FREE if free else max(self.groups, default=FREE) + 1
        return replace(
            self,
            terms=(*self.terms, term),
            parts=(*self.parts, columns),
            groups=self.groups + (group,) * term.size,
        )

    def design(self, rows: Ints) -> Floats:
        """[column, rows]."""
        return np.vstack([np.zeros((0, len(rows))), *(part(rows) for part in self.parts)])


def time_terms(data: Observations) -> NuisanceDesign:
    """A trend, seasons, and a level that wanders as far as the data show that it does."""
    design, steps = NuisanceDesign(), int(data.panel.step.max()) + 1
    if steps < 3:
        return design.plus(LinearTrend(0.0, 1.0), data) if steps == 2 else design
    design = design.plus(LinearTrend(steps / 2, steps / 3), data, free=steps > 8)
    for index, season in enumerate(data.seasons):
        orders = np.arange(1, min(HARMONICS, int(season.period / 2)) + 1)
        for part in (orders[:2], orders[2:]):
            design = design.plus(Harmonics(index, part), data)
    count = min(LEVEL_KNOTS, steps - 1 if len(data.panel.step) >= 3 * steps else steps // 4)
    return design.plus(LocalLevel(np.linspace(0, steps - 1, count + 1)), data)
