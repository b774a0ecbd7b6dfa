"""Each pair of rivals' own cross effect, pooled partially about the common one.

For member i, the common model's residuals are regressed on every member's lever in the same place
and step, with a ridge. One prior variance for each lever is chosen by the marginal likelihood of
all the members, so a pair that the table says little about keeps the common effect.
"""

from dataclasses import dataclass

import numpy as np

from cfaas_compute.arrays import DRAWS, Floats, Ints
from cfaas_compute.fit.screening import group_means
from cfaas_compute.scm.panel import Panel

PRIORS = np.geomspace(1e-3, 100, 48)
"""Of a pair's effect, in units of the standard error that it would have alone."""
FREEDOM = 2
"""A few pairs are close substitutes, and a normal prior would pull them in with all the rest."""
ROUNDS = 6
RUN = 4
"""Rows within this many steps may share their errors."""


@dataclass(frozen=True, eq=False)
class _Member:
    """Its design is u · diag(sizes) · v, in units of its own noise."""

    residuals: Floats
    u: Floats
    sizes: Floats
    v: Floats
    runs: Ints

    @property
    def scores(self) -> Floats:
        return np.asarray(self.u.T @ self.residuals)

    def posterior(self, prior: float, noise: float, rng: np.random.Generator) -> Floats:
        """[1 + draw, rival] under Student's prior, as a normal one whose variances V are learned.

        mean = V A' inv(A V A' + I) y,    V <- (ν prior² + E δ²) / (ν + 1)
        """
        design, scores = self.sizes[:, None] * self.v / np.sqrt(noise), self.scores / np.sqrt(noise)
        variances = np.full(design.shape[1], prior**2)
        for _ in range(ROUNDS):
            used = variances
            gain = np.linalg.solve(
                (design * used) @ design.T + np.eye(len(design)), design * used
            ).T
            mean, left = gain @ scores, used * (1 - np.sum(gain * design.T, axis=1))
            variances = (FREEDOM * prior**2 + mean**2 + left) / (FREEDOM + 1)
        signs = rng.choice([-1, 1], (DRAWS, len(used))) * np.sqrt(used)
        draws = signs - (signs @ design.T + rng.choice([-1, 1], (DRAWS, len(design)))) @ gain.T
        return np.vstack([mean, draws / np.sqrt(DRAWS)])

    def inflation(self, prior: float) -> Floats:
        """The variance of its scores when they are summed in runs of steps, and when not."""
        shares = self.sizes**2 / (self.sizes**2 + prior**-2)
        parts = self.u * self.sizes * (self.residuals - self.u @ (shares * self.scores))[:, None]
        summed = np.add.reduceat(parts, np.flatnonzero(np.diff(self.runs, prepend=-1)))
        return np.array([np.sum(summed**2), np.sum(parts**2)])


def cross_effects(
    laid: Floats,
    cell: Ints,
    member: Ints,
    panel: Panel,
    residuals: Floats,
    root: Floats,
    rows: Ints,
) -> Floats:
    """[1 + draw, member, rival], for a lever `laid` out as [cell, rival].

    `residuals` are on the scale of the linear predictor, and `root` is that of each one's weight.
    """
    count, members = laid.shape[1], {}
    for at in np.unique(member[rows]):
        own = rows[member[rows] == at]
        unit = np.unique(panel.unit[own], return_inverse=True)[1]
        design, target = laid[cell[own]], residuals[own] - group_means(residuals[own], unit)[unit]
        sums = np.zeros((unit.max() + 1, count))
        np.add.at(sums, unit, design)
        design = design - (sums / np.bincount(unit)[:, None])[unit]
        weights = root[own] / (np.sqrt(np.mean((root[own] * target) ** 2)) + 1e-300)
        parts = np.linalg.svd(design * weights[:, None], full_matrices=False)
        members[at] = _Member(target * weights, *parts, panel.step[own] // RUN)
    usual = np.sqrt(np.median([np.sum(its.sizes**2) for its in members.values()]) / count) + 1e-300
    prior, noises = _likeliest(list(members.values()), PRIORS / usual, 1.0)
    clustered, plain = np.sum([its.inflation(prior) for its in members.values()], axis=0)
    inflation = max(clustered / (plain + 1e-300), 1.0)
    prior, noises = _likeliest(list(members.values()), PRIORS / usual, inflation)

    rng = np.random.default_rng(0)
    found = np.zeros((1 + DRAWS, count, count), np.float32)
    found[1:] = prior * rng.choice([-1, 1], (DRAWS, count, count)) / np.sqrt(DRAWS)
    for (at, its), noise in zip(members.items(), noises, strict=True):
        found[:, at] = its.posterior(prior, noise, rng)
    return found


def _likeliest(members: list[_Member], priors: Floats, inflation: float) -> tuple[float, Floats]:
    """The prior deviation, and each member's noise variance under it."""
    likelihoods, noises = np.zeros(len(priors)), []
    for its in members:
        rows, scores = len(its.residuals), its.scores
        rest = max(float(its.residuals @ its.residuals - scores @ scores), 0)
        noise, signal = np.ones((len(priors), 1)), np.outer(priors**2, its.sizes**2)
        for _ in range(4):
            kept = noise * inflation / (noise * inflation + signal)
            left = rows - len(scores) + kept.sum(axis=1, keepdims=True)
            noise = (rest + (kept**2 * scores**2).sum(axis=1, keepdims=True)) / left + 1e-6
        variances = noise * inflation + signal
        likelihoods -= (np.log(variances) + scores**2 / variances).sum(axis=1)
        likelihoods -= (rows - len(scores)) * np.log(noise[:, 0]) + rest / noise[:, 0]
        noises.append(noise[:, 0] * inflation)
    # The largest prior that the table does not rule out, so that its uncertainty is kept.
    best = int(np.flatnonzero(likelihoods >= likelihoods.max() - 1)[-1])
    return float(priors[best]), np.array(noises)[:, best]
