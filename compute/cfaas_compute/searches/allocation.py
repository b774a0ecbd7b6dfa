"""Share a budget between channels whose effects add up, by dynamic programming (Bellman, 1957).

    best[j][b] = max over a <= b of gain[j][a] + best[j - 1][b - a]

A descent can stop at a local optimum of S-shaped or convex curves. This cannot, on its grid, and
one pass gives the best shares of every budget.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator

from cfaas_compute.arrays import Floats, Ints

CELLS = 600
"""Of the money to be shared. A descent then refines the shares."""


@dataclass(frozen=True, eq=False)
class Allocation:
    low: Floats
    cell: float
    choices: list[Ints]
    """For each channel [budget]: its cells, when it and those before it share that many."""

    @classmethod
    def of(cls, nodes: Floats, gains: Floats, most: float) -> "Allocation":
        """Each channel's `gains` [channel, node] at its ascending `nodes`, up to `most` in all."""
        low, high = nodes[:, 0], nodes[:, -1]
        cell = max(min(most, high.sum()) - low.sum(), 1e-300) / CELLS
        budgets, best, choices = np.arange(CELLS + 1), np.zeros(CELLS + 1), []
        for its, gain in zip(nodes, gains, strict=True):
            cells = budgets[its[0] + cell * budgets <= its[-1]]
            curve = (
                PchipInterpolator(its, gain)(its[0] + cell * cells) if len(cells) > 1 else gain[:1]
            )
            left = budgets[:, None] - cells
            options = np.where(left >= 0, best[left] + curve, -np.inf)
            choices.append(options.argmax(axis=1))
            best = options.max(axis=1)
        return cls(low, cell, choices)

    def shares(self, budget: float) -> Floats:
        """[channel]. They add up to at most the `budget`, if the channels' least amounts do."""
        left, cells = int(np.clip((budget - self.low.sum()) / self.cell, 0, CELLS)), []
        for choice in reversed(self.choices):
            cells.append(choice[left])
            left -= choice[left]
        return np.asarray(self.low + self.cell * np.array(cells[::-1]))
