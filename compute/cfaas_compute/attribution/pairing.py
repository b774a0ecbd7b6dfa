"""Rows paired with the rows that they are compared with."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.scm.panel import Panel


@dataclass(frozen=True, eq=False)
class Pairs:
    """Stands for Σ weights · (x[after] - x[before]), for some variable x."""

    after: Ints
    before: Ints
    period: Ints
    """Which of the reference's periods each pair looks to."""
    weights: Floats  # [pairs], or [1 + draw, pairs] with their deviations

    def __len__(self) -> int:
        return len(self.after)

    def take(self, at: Ints | slice) -> "Pairs":
        return Pairs(self.after[at], self.before[at], self.period[at], self.weights[..., at])

    def weighed(self, weights: Floats) -> "Pairs":
        return Pairs(self.after, self.before, self.period, weights)

    @staticmethod
    def joined(parts: list["Pairs"]) -> "Pairs":
        arrays = zip(*((p.after, p.before, p.period, p.weights) for p in parts), strict=True)
        return Pairs(*(np.concatenate(its, axis=-1) for its in arrays))


@dataclass(frozen=True, eq=False)
class RowFinder:
    """For a table with at most one row for each entity and step."""

    panel: Panel

    @cached_property
    def _cells(self) -> Ints:
        return self.panel.step.astype(np.int64) * self.panel.units + self.panel.unit

    def shifted(self, rows: Ints, steps: Ints | int) -> Ints:
        """The same entities' rows, `steps` later, or -1. The two broadcast together."""
        wanted = self._cells[rows] + np.asarray(steps, np.int64) * self.panel.units
        found = self._cells.searchsorted(wanted).clip(max=len(self._cells) - 1)
        return np.where(self._cells[found] == wanted, found, -1)


def couple(panel: Panel, after: Ints, before: Ints, weights: tuple[float, float]) -> Pairs:
    """Pair two sets of rows, each of whose rows has its set's weight.

    An entity is paired with itself as far as both sets have it, and then with others. What one set
    has in excess stays unpaired. Within each link the rows keep their order in time.
    """
    sets = [rows[np.argsort(panel.unit[rows], kind="stable")] for rows in (after, before)]
    counts = np.array([np.bincount(panel.unit[rows], minlength=panel.units) for rows in sets])
    masses = counts * np.array(weights)[:, None]
    own = masses.min(axis=0)
    ends, across = _north_west_corner(masses - own, 1e-9 * min(weights))
    units = np.hstack([np.tile(np.flatnonzero(own), (2, 1)), ends])
    starts, sizes = (np.take_along_axis(a, units, 1) for a in (counts.cumsum(1) - counts, counts))
    places, shares = _tile(starts, sizes, np.r_[own[own > 0], across])
    return Pairs(sets[0][places[0]], sets[1][places[1]], np.zeros(len(shares), int), shares)


def _north_west_corner(masses: Floats, least: float) -> tuple[Ints, Floats]:
    """Links [2, link] and their masses, once the larger side is scaled down to the smaller."""
    totals = masses.sum(axis=1)
    if totals.min() < least:
        return np.zeros((2, 0), int), np.zeros(0)
    running = masses.cumsum(axis=1) * (totals.min() / totals)[:, None]
    edges = np.unique(np.r_[0, running.ravel()])
    kept = np.diff(edges) > least
    middles = (edges[1:] + edges[:-1])[kept] / 2
    return np.array([its.searchsorted(middles) for its in running]), np.diff(edges)[kept]


def _tile(starts: Ints, sizes: Ints, masses: Floats) -> tuple[Ints, Floats]:
    """Cut each m by n rectangle into squares, as Euclid's algorithm does, and take the diagonals.

    Every row gets an equal weight, and pairs come in long runs at one distance, which share lags.
    """
    density, places, shares = masses / sizes.prod(axis=0), [], []
    while len(density):
        side = sizes.min(axis=0)
        length = sizes.max(axis=0) // side * side
        link = np.repeat(np.arange(len(side)), length)
        along = np.arange(len(link)) - (length.cumsum() - length)[link]
        is_long = np.array([sizes[0] >= sizes[1], sizes[0] < sizes[1]])
        places.append(starts[:, link] + np.where(is_long[:, link], along, along % side[link]))
        shares.append((density * side)[link])
        starts, sizes = starts + is_long * length, sizes - is_long * length
        left = sizes.all(axis=0)
        starts, sizes, density = starts[:, left], sizes[:, left], density[left]
    return np.hstack(places), np.concatenate(shares)
