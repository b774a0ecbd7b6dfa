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
from typing import NamedTuple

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

    def of_inputs(self, inputs: Sequence[Floats], rows: int) -> Floats:
        """[path or 1, column, rows]."""
        paths = max((len(values) for values in inputs), default=1)
        flat = np.reshape([np.broadcast_to(v, (paths, rows)) for v in inputs], (-1, paths * rows))
        found = self.basis.features(flat)[self.columns]
        found = (found - self.centres[2:, None]) / self.scales[2:, None]
        return np.asarray(found.reshape(-1, paths, rows).swapaxes(0, 1))

    def of_mean(self, mean: Floats) -> Floats:
        """[path or 1, 2, rows]: the mean within its recorded range, and its logarithm."""
        above = np.maximum(mean - self.origin, (self.ends[0] - self.origin) / 2)
        found = np.stack([mean.clip(*self.ends), np.nan_to_num(np.log(above))], axis=1)
        return np.asarray((found - self.centres[:2, None]) / self.scales[:2, None])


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
        self, inputs: Sequence[Floats], mean: Floats, rows: Ints, coefficients: Coefficients
    ) -> "Distribution":
        """`coefficients` are one set, or one for each path."""
        features = self.features
        of_mean, of_inputs = features.of_mean(mean), features.of_inputs(inputs, len(rows))
        acting = of_inputs[:, features.acting]
        log_spread = combined(coefficients.spread, of_mean, of_inputs) + self.offsets[rows]
        shape = combined(coefficients.shape, of_mean, acting, log_spread)
        logits = [self.knots[0] + shape[:, 0]]
        for at in range(1, len(self.knots)):
            logits.append(np.maximum(self.knots[at] + shape[:, at], logits[-1] + LEAST_GAP))
        above: Floats = np.zeros((1, 1))
        centre = mean
        if coefficients.floor.shape[1]:
            above = log_above(combined(coefficients.floor, of_mean, acting)[:, 0])
            centre = self.low + (mean - self.low) * np.exp(-above)
        spread = np.exp(log_spread[:, 0].clip(-20, 20) + self.log_size)
        return Distribution(self, centre, spread, logits, above)


def combined(coefficients: Floats, *blocks: Floats) -> Floats:
    """[path or 1, equation, rows], from blocks of features that each have their own paths."""
    found, start = coefficients[..., :1], 1
    for block in blocks:
        found = found + coefficients[..., start : (start := start + block.shape[1])] @ block
    return found


def log_above(log_odds: Floats) -> Floats:
    """log P(off the floor), from the log odds of being on it."""
    return np.asarray(-np.logaddexp(0, np.minimum(log_odds, MOST_LOG_ODDS)))


class Distribution(NamedTuple):
    noise: Noise
    centre: Floats
    spread: Floats
    logits: list[Floats]
    """Of the chance that e is under each knot."""
    above: Floats
    """log P(off the floor)."""

    def rank(self, values: Floats) -> Floats:
        z = np.interp((values - self.centre) / self.spread, *self.noise.pooled)
        return np.asarray(self.above - np.logaddexp(0, _mapped(z, self.noise.knots, self.logits)))

    def quantile(self, rank: Floats) -> Floats:
        """The value that has this rank."""
        within = (self.above - rank).clip(1e-300, 700)
        z = _mapped(np.log(np.expm1(within)), self.logits, self.noise.knots)
        values = self.centre + self.spread * np.interp(z, *self.noise.pooled[::-1])
        if not self.noise.coefficients.floor.shape[1]:
            return np.asarray(values)
        least = self.noise.low + (0.51 if self.noise.is_whole else 1e-9 * self.spread)
        return np.where(rank >= self.above, self.noise.low, np.maximum(values, least))


Points = Sequence[Floats] | Floats


def _mapped(x: Floats, xs: Points, ys: Points) -> Floats:
    """`interpolated`, with a slope of 1 outside the points."""
    return interpolated(x, xs, ys) + np.minimum(x - xs[0], 0) + np.maximum(x - xs[-1], 0)


def interpolated(x: Floats, xs: Points, ys: Points) -> Floats:
    """As `np.interp`, where each row may have its own points."""
    found = ys[0]
    for (left, right), (bottom, top) in zip(pairwise(xs), pairwise(ys), strict=True):
        run = right - left
        found = found + np.minimum(np.maximum(x - left, 0), run) * ((top - bottom) / run)
    return np.asarray(found)
