"""Draws of a stack's weights: sampling noise, dependence between rows, and disagreement."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from cfaas_compute.arrays import DRAWS, Floats, Ints
from cfaas_compute.fit.irls import Regression, Target, factor
from cfaas_compute.scm.links import Link
from cfaas_compute.scm.panel import Panel

BUCKETS = 256
"""Independent rows or clusters are summed, with random signs, into at most this many."""
MIN_CLUSTERS = 8
EXACT_DIRECTIONS = 12


@dataclass(frozen=True, eq=False)
class Clustering:
    """One guess at which rows share their noise."""

    bucket: Ints
    sign: Floats
    clusters: int

    @classmethod
    def of(cls, cluster: Ints, clusters: int) -> "Clustering":
        rng = np.random.default_rng(clusters)
        bucket, sign = rng.permutation(clusters) % BUCKETS, rng.choice([-1.0, 1.0], clusters)
        return cls(bucket[cluster], sign[cluster], clusters)

    def sums(self, columns: Floats, weights: Floats, rows: Ints) -> Floats:
        parts = (weights * self.sign[rows], self.bucket[rows], np.arange(len(rows) + 1))
        return np.asarray(sparse.csc_array(parts, (BUCKETS, len(rows))) @ columns.T).T


def clusterings(grid: Panel, rows: Ints) -> list[Clustering]:
    """Rows on their own, by blocks of time, and by unit."""
    found = [Clustering.of(np.arange(len(grid.step)), len(grid.step))]
    steps = int(grid.step[rows[-1]] - grid.step[rows[0]]) + 1
    if steps >= 2 * MIN_CLUSTERS:
        blocks = int(np.clip(2 * np.sqrt(steps), 2 * MIN_CLUSTERS, 64))
        block = (grid.step.astype(np.int64) - grid.step[rows[0]]) * blocks // steps
        found.append(Clustering.of(np.clip(block, 0, blocks - 1), blocks))
    if MIN_CLUSTERS <= grid.units < len(rows):
        found.append(Clustering.of(grid.unit, grid.units))
    return found


class SandwichCovariance:
    """Gathers, chunk by chunk, how the rows' noise moves one regression's weights."""

    def __init__(self, regression: Regression, link: Link, guesses: list[Clustering]) -> None:
        self.regression, self.link, self.guesses = regression, link, guesses
        equations = regression.equations
        self._factor = factor(equations.absorbed()[0], regression.penalty)
        self._means = equations.unit_cross * equations.unit_share[:, None]
        self._sums = np.zeros((len(guesses) + 1, len(regression.weights), BUCKETS))
        self._small = equations.rows < 60 * len(regression.weights)

    def add(self, design: Floats, target: Target, rows: Ints) -> None:
        regression = self.regression
        score = regression.weights @ design + regression.unit_effects[target.unit]
        root, residual = target.linearised(self.link, score)
        centred = (design - self._means[target.unit].T) * root
        for sums, guess in zip(self._sums, self.guesses, strict=False):
            sums += guess.sums(centred, residual, rows)
        # A fit hides the noise of the rows that it leans on. This puts it back.
        leverage = root**2 * regression.equations.unit_share[target.unit]
        if self._small:
            leverage += (linalg.solve_triangular(self._factor[0], centred, lower=True) ** 2).sum(0)
        else:
            sizes = (centred**2).sum(axis=0)
            leverage += np.minimum(sizes / np.trace(regression.equations.gram) * len(design), 1)
        hidden = np.sqrt(np.minimum(leverage, 1) * regression.variance)
        self._sums[-1] += self.guesses[0].sums(centred, hidden * _signs(rows), rows)

    def deviations(self, seed: int) -> Floats:
        """[guess, weight, direction]. The last directions are doubt about what was shrunk."""
        regression = self.regression
        prior = np.random.default_rng(seed).standard_normal(self._sums[0].shape) / np.sqrt(BUCKETS)
        prior *= np.sqrt(regression.penalty * regression.variance)[:, None]
        solved = [linalg.cho_solve(self._factor, sums) for sums in (*self._sums, prior)]
        return np.array([np.hstack([part, *solved[-2:]]) for part in solved[:-2]])


def _signs(rows: Ints) -> Floats:
    return np.random.default_rng(int(rows[0])).choice([-1.0, 1.0], len(rows))


def widest(deviations: Floats, contrasts: Floats, guesses: list[Clustering]) -> int:
    """The guess under which the main effects are least sure, if that is beyond chance."""
    variances = ((contrasts @ deviations) ** 2).sum(axis=2) + 1e-300
    ratios = (variances / variances[0]).mean(axis=1) if len(contrasts) else np.ones(1)
    margins = [1.0] + [1 + np.sqrt(1 / guess.clusters) for guess in guesses[1 : len(ratios)]]
    return int(np.argmax(ratios / margins))


def compress(deviations: Floats, contrasts: Floats, seed: int) -> Floats:
    """[weight, DRAWS] with the same covariance: exactly for the contrasts, else on average."""
    rng = np.random.default_rng(seed)
    main = np.linalg.qr((contrasts[:EXACT_DIRECTIONS] @ deviations).T)[0]
    mixes = rng.standard_normal((deviations.shape[1], DRAWS - main.shape[1]))
    mixes = (mixes - main @ (main.T @ mixes)) / np.sqrt(mixes.shape[1])
    # Turned at random, so that the draws of different outcomes are unrelated.
    turn = np.linalg.qr(rng.standard_normal((DRAWS, DRAWS)))[0]
    return np.asarray(deviations @ np.hstack([main, mixes]) @ turn)
