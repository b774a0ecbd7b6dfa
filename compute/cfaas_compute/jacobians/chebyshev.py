"""Chebyshev interpolation over the values that a driver may move to.

See Trefethen, Approximation Theory and Approximation Practice, 2013, chapters 2 to 4.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev

from cfaas_compute.arrays import Floats


@dataclass(frozen=True, eq=False)
class Axis:
    """Term k is T_k(z), where z runs from -1 at `low` to 1 at `high`.

    z is linear in asinh((x - centre) / knee), so nodes lie closer within `knee` of `centre`. A
    discrete axis has one indicator for each level, and is exact.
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
        if self.discrete or not self.terms:
            return np.arange(self.terms, dtype=float)
        middle, half = self.span
        warped = middle + half * chebyshev.chebpts1(self.terms)
        return self.centre + (warped if self.knee == np.inf else self.knee * np.sinh(warped))

    @cached_property
    def interpolation(self) -> Floats:
        """[term, node]: takes a function's values at the nodes to its coefficients."""
        if self.discrete or not self.terms:
            return np.eye(self.terms)
        return np.linalg.inv(chebyshev.chebvander(chebyshev.chebpts1(self.terms), self.terms - 1))

    def at(self, value: float) -> Floats:
        """Each term at one value. Past the ends, a series keeps its last value."""
        if self.discrete:
            return np.equal(self.nodes, round(value)).astype(float)
        middle, half = self.span
        angle = math.acos(min(max((self._warp(value) - middle) / half, -1.0), 1.0))
        return np.asarray(np.cos(np.arange(self.terms) * angle))

    @cached_property
    def span(self) -> tuple[float, float]:
        """The middle and half the width of the warped range."""
        low, high = self._warp(self.low), self._warp(self.high)
        return (low + high) / 2, (high - low) / 2

    def _warp(self, value: float) -> float:
        offset = value - self.centre
        return offset if self.knee == np.inf else math.asinh(offset / self.knee)
