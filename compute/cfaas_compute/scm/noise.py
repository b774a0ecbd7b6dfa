"""The whole distribution of an outcome about its mean, given its causes.

    y = centre(x) + spread(x) · e,    logit P(e <= c | x) = z(c) + shape(z(c) | x)

z(c) is the logit of the share of all rows whose e is under c. The log of the spread is linear in
some features, and so is the shape at each of a few knots: a distribution regression (Chernozhukov,
Fernández-Val and Melly, 2013). An outcome that often rests on its floor has a chance of that too.

A row's rank is held as log P(Y > y), which is precise in both tails. Arrays are [path or 1, rows].
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.scm.basis import Basis

MOST_LOG_ODDS = 7.0
"""Of resting on the floor. Beyond it the mean of the other rows would be mostly rounding."""
LEAST_GAP = 0.05
"""Between the logits at two knots, so that the distribution function rises."""


class NoiseFeatures(NamedTuple):
    """Standardised columns: some of a basis' features, and two of the mean."""

    reads: tuple[str, ...]
    basis: Basis
    columns: Ints
    acting: Ints
    """The places among `columns` of the levers' plain terms. Only these can change the shape."""
    origin: float
    """Below every mean, or NaN for an outcome with no floor."""
    ends: Floats
    """The least and the greatest mean."""
    centres: Floats
    scales: Floats

    def of_inputs(self, inputs: Sequence[Floats], rows: int, xp: Any = np) -> Floats:
        """[path or 1, column, rows]."""
        paths = max((len(values) for values in inputs), default=1)
        flat = xp.asarray([xp.broadcast_to(values, (paths, rows)) for values in inputs])
        found = self.basis.features(flat.reshape(-1, paths * rows), xp)[self.columns]
        scaled: Floats = (found - self.centres[2:, None]) / self.scales[2:, None]
        return scaled.reshape(-1, paths, rows).swapaxes(0, 1)

    def of_mean(self, mean: Floats, xp: Any = np) -> Floats:
        """[path or 1, 2, rows]: the mean within its recorded range, and its logarithm."""
        above = xp.maximum(mean - self.origin, (self.ends[0] - self.origin) / 2)
        found = xp.stack([mean.clip(*self.ends), xp.nan_to_num(xp.log(above))], axis=1)
        scaled: Floats = (found - self.centres[:2, None]) / self.scales[:2, None]
        return scaled


class Coefficients(NamedTuple):
    """Each is [draw, equation, feature], with the estimate as the first draw.

    The features are a constant, the mean's two, and then those of the inputs.
    """

    spread: Floats
    floor: Floats
    """It has no equation unless the outcome rests on its floor."""
    shape: Floats
    """An equation for each knot. Its last feature is the log of the spread."""


@dataclass(frozen=True, eq=False)
class Noise:
    features: NoiseFeatures
    coefficients: Coefficients
    offsets: Floats
    """[rows]: what a row's entity, place in the calendar and weight add to the log spread."""
    log_size: float
    """The usual log spread."""
    knots: Floats
    pooled: Floats
    """[2, point]: c and z(c)."""
    low: float
    is_whole: bool
    at_least: Floats
    """[rows of history]: a censored row's bound, and NaN on the others. Empty with no cap."""
    growth: tuple[float, float] = (1.0, 0.0)
    """(a, b): a forecast's errors have a + b · lead times the variance of the residuals."""

    @cached_property
    def deviation(self) -> float:
        """The standard deviation of e."""
        logits = logit((np.arange(1000) + 0.5) / 1000)
        return float(np.interp(logits, *self.pooled[::-1]).std())

    def given(
        self,
        inputs: Sequence[Floats],
        mean: Floats,
        rows: Ints,
        coefficients: Coefficients,
        xp: Any = np,
    ) -> "Distribution":
        """`coefficients` are one set, or one for each path."""
        features = self.features
        of_mean, of_inputs = features.of_mean(mean, xp), features.of_inputs(inputs, len(rows), xp)
        acting = of_inputs[:, features.acting]
        log_spread = combined(coefficients.spread, of_mean, of_inputs) + self.offsets[rows]
        shape = combined(coefficients.shape, of_mean, acting, log_spread)
        logits = [self.knots[0] + shape[:, 0]]
        for at in range(1, len(self.knots)):
            logits.append(xp.maximum(self.knots[at] + shape[:, at], logits[-1] + LEAST_GAP))
        above: Floats = np.zeros((1, 1))
        centre = mean
        if coefficients.floor.shape[1]:
            above = log_above(combined(coefficients.floor, of_mean, acting)[:, 0], xp)
            centre = self.low + (mean - self.low) * xp.exp(-above)
        spread = xp.exp(log_spread[:, 0].clip(-20, 20) + self.log_size)
        return Distribution(self, centre, spread, logits, above, xp)


def combined(coefficients: Floats, *blocks: Floats) -> Floats:
    """[path or 1, equation, rows], from blocks of features that each have their own paths."""
    found, start = coefficients[..., :1], 1
    for block in blocks:
        found = found + coefficients[..., start : (start := start + block.shape[1])] @ block
    return found


def log_above(log_odds: Floats, xp: Any = np) -> Floats:
    """log P(off the floor), from the log odds of being on it."""
    found: Floats = -xp.logaddexp(0, xp.minimum(log_odds, MOST_LOG_ODDS))
    return found


class Distribution(NamedTuple):
    noise: Noise
    centre: Floats
    spread: Floats
    logits: list[Floats]
    """Of the chance that e is under each knot."""
    above: Floats
    """log P(off the floor)."""
    xp: Any = np

    def rank(self, values: Floats) -> Floats:
        xp = self.xp
        z = xp.interp((values - self.centre) / self.spread, *self.noise.pooled)
        found: Floats = self.above - xp.logaddexp(0, _mapped(z, self.noise.knots, self.logits, xp))
        return found

    def quantile(self, rank: Floats) -> Floats:
        """The value that has this rank."""
        xp, within = self.xp, (self.above - rank).clip(1e-300, 700)
        z = _mapped(xp.log(xp.expm1(within)), self.logits, self.noise.knots, xp)
        values: Floats = self.centre + self.spread * xp.interp(z, *self.noise.pooled[::-1])
        if self.noise.coefficients.floor.shape[1]:
            least = self.noise.low + (0.51 if self.noise.is_whole else 1e-9 * self.spread)
            values = xp.where(rank >= self.above, self.noise.low, xp.maximum(values, least))
        return values


Points = Sequence[Floats] | Floats


def _mapped(x: Floats, xs: Points, ys: Points, xp: Any) -> Floats:
    """`interpolated`, with a slope of 1 outside the points."""
    inside = interpolated(x, xs, ys, xp)
    found: Floats = inside + xp.minimum(x - xs[0], 0) + xp.maximum(x - xs[-1], 0)
    return found


def interpolated(x: Floats, xs: Points, ys: Points, xp: Any = np) -> Floats:
    """As `np.interp`, where each row may have its own points."""
    found: Floats = xp.asarray(ys[0])
    for (left, right), (bottom, top) in zip(pairwise(xs), pairwise(ys), strict=True):
        run = right - left
        found = found + xp.minimum(xp.maximum(x - left, 0), run) * ((top - bottom) / run)
    return found
