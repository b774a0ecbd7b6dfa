"""Doubly robust scores (Robins, Rotnitzky and Zhao, 1994), and means of them with their errors.

    Γ[a] = μ_a(x) + 1[A = a] / e_a(x) · (y - μ_a(x))

A row's score for option a has the mean E[Y(a) | x] if the outcome's model μ is right, or if the
propensity e is. The mean of the scores that a rule picks is its value (Athey and Wager, 2021).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, stdtrit

from cfaas_compute.arrays import Flags, Floats, Ints

RAREST = 0.02
"""A smaller propensity counts as this one, so that no single row carries a score."""


def least_chances(taken: Flags) -> Floats:
    """[option, 1]. An option that is rare on all rows alike has a lower floor."""
    return np.asarray(np.minimum(RAREST, taken.mean(axis=1, keepdims=True) / 2))


def doubly_robust(means: Floats, taken: Flags, chances: Floats, outcome: Floats) -> Floats:
    """Each is [option, rows], but for the `outcome` [rows]."""
    return np.asarray(means + taken * (outcome - means) / np.maximum(chances, least_chances(taken)))


class Estimate(NamedTuple):
    delta: float
    half_width: float
    """Of the 95% interval."""

    @property
    def interval(self) -> tuple[float, float]:
        return self.delta - self.half_width, self.delta + self.half_width

    def times(self, factor: float) -> "Estimate":
        return Estimate(self.delta * factor, self.half_width * abs(factor))


@dataclass(frozen=True, eq=False)
class Sample:
    """Some rows' weights, and the clusters within which their errors may be shared."""

    weights: Floats
    clusters: Ints

    def take(self, rows: Flags) -> "Sample":
        return Sample(self.weights[rows], self.clusters[rows])

    def stratified(self, rows: Flags, strata: Ints) -> "Sample":
        """Those `rows`, with weights that give each stratum its share of all the rows."""
        whole, taken = (np.bincount(strata, self.weights * its)[strata[rows]] for its in (1, rows))
        return Sample(self.weights[rows] * whole / np.where(taken, taken, 1), self.clusters[rows])

    def halved(self) -> Flags:
        """Half of the clusters, at random but always the same."""
        distinct, place = np.unique(self.clusters, return_inverse=True)
        return np.asarray(np.random.default_rng(0).permutation(len(distinct))[place] % 2 == 0)

    def mean(self, scores: Floats) -> Estimate:
        shares = self.weights / self.weights.sum()
        mean, place = float(shares @ scores), np.unique(self.clusters, return_inverse=True)[1]
        sums = np.bincount(place, shares * (scores - mean))
        if (count := len(sums)) < 2:
            return Estimate(mean, np.inf)
        error = np.sqrt(sums @ sums * count / (count - 1))
        return Estimate(mean, float(stdtrit(count - 1, 0.975) * error))

    def chance_of_differences(self, scores: Floats, groups: Flags) -> float:
        """Wald's p-value for all `groups` [group, rows] having the same mean of each score."""
        shares, place = groups * self.weights, np.unique(self.clusters, return_inverse=True)[1]
        shares = shares / shares.sum(axis=1, keepdims=True)
        means = scores @ shares.T  # [score, group]
        parts = (scores[:, None] - means[..., None]) * shares
        gaps = (means[:, 1:] - means[:, :1]).ravel()
        parts = (parts[:, 1:] - parts[:, :1]).reshape(len(gaps), -1)
        sums = np.array([np.bincount(place, its) for its in parts])
        # Under the null the clusters' sums have the mean 0, which bounds the statistic where few.
        covariance = sums @ sums.T + np.outer(gaps, gaps) / sums.shape[1]
        return float(chdtrc(len(gaps), gaps @ np.linalg.pinv(covariance) @ gaps))
