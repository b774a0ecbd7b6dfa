"""The settings that a search may choose from. A point holds one for each lever."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import qmc

from cfaas_compute.arrays import Flags, Floats


@dataclass(frozen=True, eq=False)
class Space:
    """A discrete lever takes the whole numbers from 0 to its `high`."""

    low: Floats
    high: Floats
    discrete: Flags
    home: Floats
    """The point that is nearest to changing nothing."""

    @cached_property
    def free(self) -> Flags:
        """The numbers that have room to move."""
        return np.asarray(~self.discrete & (self.high > self.low))

    @cached_property
    def width(self) -> Floats:
        return (self.high - self.low)[self.free]

    @cached_property
    def combinations(self) -> int:
        """Of the discrete levers' levels."""
        return math.prod(int(high) + 1 for high in self.high[self.discrete])

    def to_unit(self, points: Floats) -> Floats:
        return (points[..., self.free] - self.low[self.free]) / self.width

    def from_unit(self, point: Floats, units: Floats) -> Floats:
        """`point`, with its free numbers at each of `units`."""
        points, units = np.tile(point, (len(units), 1)), np.clip(units, 0, 1)
        points[:, self.free] = (1 - units) * self.low[self.free] + units * self.high[self.free]
        return np.clip(points, self.low, self.high)

    def distance(self, points: Floats) -> Floats:
        """From home, squared. A whole range, or another level, counts as 1."""
        moves = self.to_unit(points) - self.to_unit(self.home)
        return np.asarray((moves**2).sum(axis=1) + (points != self.home)[:, self.discrete].sum(1))

    def distance_slopes(self, point: Floats) -> Floats:
        """The derivative of `distance` in each free number."""
        return 2 * (self.to_unit(point) - self.to_unit(self.home)) / self.width

    def survey(self, most: int, each: int) -> Floats:
        """Up to `each` spread settings of the numbers, under as many combinations as fit."""
        levels = self.high[self.discrete].astype(int) + 1
        if self.combinations <= most:
            chosen = np.indices(levels).reshape(len(levels), self.combinations).T
        else:
            chosen = np.unique((_even(len(levels), most) * levels).astype(int), axis=0)
        count = int(np.clip(most // len(chosen), 1, each if len(self.width) else 1))
        points = np.tile(self.from_unit(self.home, _even(len(self.width), count)), (len(chosen), 1))
        points[:, self.discrete] = np.repeat(chosen, count, axis=0)
        return points

    def neighbours(self, point: Floats) -> Floats:
        """With one number moved, near and far, or one discrete lever at another level."""
        strides = np.outer([1, -1], [1, 0.3, 0.1, 0.03, 0.01, 0.002]).ravel()
        moves = np.kron(np.eye(len(self.width)), strides[:, None])
        found = [self.from_unit(point, self.to_unit(point) + moves)]
        for lever in np.flatnonzero(self.discrete):
            found.append(np.tile(point, (int(self.high[lever]) + 1, 1)))
            found[-1][:, lever] = np.arange(len(found[-1]))
        return np.unique(np.vstack(found), axis=0)


def _even(dimensions: int, count: int) -> Floats:
    if not dimensions:
        return np.zeros((count, 0))
    return np.asarray(qmc.Halton(dimensions, rng=0).random(count))
