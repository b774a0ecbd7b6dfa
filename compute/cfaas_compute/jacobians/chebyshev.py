"""The values that a driver may move to, and interpolation between a few of them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev

from cfaas_compute.arrays import Floats


@dataclass(frozen=True, eq=False)
class Axis:
    """Chebyshev nodes from `low` to `high`, closer together within `knee` of `centre`.

    A discrete axis has one node for each level, and is exact.
    """

    low: float
    high: float
    terms: int
    centre: float = 0.0
    knee: float = np.inf
    discrete: bool = False

    @classmethod
    def of_levels(cls, levels: int) -> "Axis":
        return cls(0, levels - 1, levels, discrete=True)

    def with_terms(self, terms: int) -> "Axis":
        return self if self.discrete else replace(self, terms=terms)

    @cached_property
    def nodes(self) -> Floats:
        if self.discrete:
            return np.arange(self.terms, dtype=float)
        middle, half = self._span
        warped = middle + half * chebyshev.chebpts1(self.terms)
        return self.centre + (warped if self.knee == np.inf else self.knee * np.sinh(warped))

    def fit(self, at_nodes: Floats, axis: int = 0) -> Floats:
        """The series whose values at the nodes are `at_nodes`, along `axis`."""
        if self.discrete:
            return at_nodes
        inverse = np.linalg.inv(self(self.nodes).T)
        return np.moveaxis(np.tensordot(inverse, at_nodes, (1, axis)), 0, axis)

    def __call__(self, values: Floats, terms: int | None = None) -> Floats:
        """Each term [term, rows] at `values`. Past the ends, a series keeps its last value."""
        if self.discrete:
            return np.equal(self.nodes[:, None], np.rint(values)).astype(float)
        table = np.empty((terms or self.terms, len(values)))
        table[0] = 1
        if len(table) > 1:
            middle, half = self._span
            np.clip((self._warp(values) - middle) / half, -1, 1, out=table[1])
            if len(values) < 200:
                return np.asarray(np.cos(np.arange(len(table))[:, None] * np.arccos(table[1])))
            twice = 2 * table[1]
            for order in range(2, len(table)):
                np.subtract(twice * table[order - 1], table[order - 2], out=table[order])
        return table

    def at(self, value: float) -> Floats:
        """Each term at one value."""
        if self.discrete:
            return np.equal(self.nodes, round(value)).astype(float)
        middle, half = self._span
        offset = value - self.centre
        warped = offset if self.knee == np.inf else math.asinh(offset / self.knee)
        angle = math.acos(min(max((warped - middle) / half, -1.0), 1.0))
        return np.asarray(np.cos(self._orders * angle))

    @cached_property
    def _orders(self) -> Floats:
        return np.arange(self.terms, dtype=float)

    def distance(self, move: Floats) -> Floats:
        """What a slope is multiplied by."""
        return (move != 0) * 1.0 if self.discrete else move

    def _warp(self, values: Floats) -> Floats:
        offset = values - self.centre
        return offset if self.knee == np.inf else np.arcsinh(offset / self.knee)

    @cached_property
    def _span(self) -> tuple[float, float]:
        low, high = self._warp(np.array([self.low, self.high]))
        return float(low + high) / 2, float(high - low) / 2
