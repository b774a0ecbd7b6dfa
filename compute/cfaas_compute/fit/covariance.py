"""The sampling covariance of a regression's coefficients, held as a square root.

    covariance = B (Σ_c g[c] g[c]' + variance · (Σ_rows absorbed · x x' + diag(penalty))) B
    B          = inv(X'WX + diag(penalty))

x is a row of the weighted design, and g[c] sums x times the residual over cluster c. The first term
alone gives the cluster-robust sandwich estimator (Liang and Zeger, 1986). The second restores the
noise that the fit absorbed, and the third allows for the bias of shrinkage.

On a small table the fit bends towards each cluster, so its residuals are taken from a fit without
it: the jackknife, or CR3 (Bell and McCaffrey, 2002).
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from cfaas_compute.arrays import DRAWS, Floats, Ints
from cfaas_compute.fit.irls import Regression, RegressionTarget, factor
from cfaas_compute.scm.links import Link
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.terms import CHUNK_ROWS

BUCKETS = 256
"""Independent rows or clusters are summed, with random signs, into at most this many."""
# With fewer, a cluster-robust variance is too noisy to use.
MIN_CLUSTERS = 8
# Noise that lingers has mostly faded over this many steps.
SHORTEST_RUN = 6
# The draws spent on main effects. The rest of DRAWS sketch all other directions.
EXACT_DIRECTIONS = 12
JACKKNIFE_TERMS = 4
"""Of the series for inv(I - H), which has no sum where one cluster alone shows an effect."""


@dataclass(frozen=True, eq=False)
class Clustering:
    """An assignment of rows to clusters, within which residuals may be correlated."""

    bucket: Ints
    sign: Floats
    clusters: int
    name: str = ""
    declared: bool = False

    @classmethod
    def of(
        cls, cluster: Ints, clusters: int, name: str = "", declared: bool = False
    ) -> "Clustering":
        rng = np.random.default_rng(clusters)
        bucket, sign = rng.permutation(clusters) % BUCKETS, rng.choice([-1.0, 1.0], clusters)
        return cls(bucket[cluster], sign[cluster], clusters, name, declared)

    def sums(self, columns: Floats, weights: Floats, rows: Ints) -> Floats:
        """[column, BUCKETS]: the signed sums of `columns` [column, rows] times `weights` [rows]."""
        parts = (weights * self.sign[rows], self.bucket[rows], np.arange(len(rows) + 1))
        return np.asarray(sparse.csc_array(parts, (BUCKETS, len(rows))) @ columns.T).T


def candidate_clusterings(panel: Panel, rows: Ints) -> list[Clustering]:
    """Rows on their own, by blocks of time, by each unit's blocks, and by unit."""
    found = [Clustering.of(np.arange(len(panel.step)), len(panel.step))]
    steps = int(panel.step[rows[-1]] - panel.step[rows[0]]) + 1
    if steps >= 2 * MIN_CLUSTERS:
        blocks = int(np.clip(2 * np.sqrt(steps), 2 * MIN_CLUSTERS, 64))
        block = (panel.step.astype(np.int64) - panel.step[rows[0]]) * blocks // steps
        found.append(Clustering.of(np.clip(block, 0, blocks - 1), blocks, "runs of steps"))
    if panel.units > 1 and steps >= 2 * SHORTEST_RUN:
        # There are many of these, so their variance is steady where the others' is not.
        run = panel.step // max(SHORTEST_RUN, round(np.sqrt(steps)))
        runs = run.astype(np.int64) * panel.units + panel.unit
        found.append(Clustering.of(runs, int(runs.max()) + 1, "runs of an entity's steps"))
    if MIN_CLUSTERS <= panel.units < len(rows):
        found.append(Clustering.of(panel.unit, panel.units, "entity"))
    return found


class SandwichCovariance:
    """Accumulates one regression's sums g[c], chunk by chunk, under each clustering."""

    def __init__(self, regression: Regression, link: Link, clusterings: list[Clustering]) -> None:
        self.regression, self.link, self.clusterings = regression, link, clusterings
        equations = regression.equations
        self._factor = factor(equations.absorbed()[0], regression.penalty)
        self._means = equations.unit_cross * equations.unit_share[:, None]
        self._sums = np.zeros((len(clusterings) + 1, len(regression.coefficients), BUCKETS))
        self._small = equations.rows <= CHUNK_ROWS

    def add(
        self, design: Floats, target: RegressionTarget, rows: Ints, controlled: Floats | float = 0.0
    ) -> None:
        """`design` [column, rows] and `target` are of the table's `rows`: all, if it is small.

        `controlled` is the noise that control functions took out, on the linear predictor's scale.
        They were estimated, so it counts, as in two-stage least squares.
        """
        regression = self.regression
        predictor = regression.coefficients @ design + regression.unit_effects[target.unit]
        root, residual = target.linearised(self.link, predictor)
        residual = residual + root * controlled
        centred = (design - self._means[target.unit].T) * root
        for sums, clustering in zip(self._sums, self.clusterings, strict=False):
            sums += self._scores(clustering, centred, residual, rows)
        # A residual's variance is only 1 - leverage of the noise's. This adds the rest.
        absorbed = root**2 * regression.equations.unit_share[target.unit]
        if self._small:
            leverage = (linalg.solve_triangular(self._factor[0], centred, lower=True) ** 2).sum(0)
            absorbed += leverage**JACKKNIFE_TERMS
        else:
            absorbed += (centred**2).sum(axis=0) / np.trace(regression.equations.gram) * len(design)
        absorbed_sd = np.sqrt(np.minimum(absorbed, 1) * regression.variance)
        self._sums[-1] += self.clusterings[0].sums(centred, absorbed_sd * _signs(rows), rows)

    def _scores(
        self, clustering: Clustering, design: Floats, residual: Floats, rows: Ints
    ) -> Floats:
        """g [column, BUCKETS]. The jackknife's residuals are (I + H + H² + …) e, with H = x'B x."""
        terms = [clustering.sums(design, residual, rows)]
        if not self._small:
            # A lever and an intercept take two degrees of freedom from the clusters' sums.
            return np.asarray(terms[0] * np.sqrt(1 + 2 / max(clustering.clusters - 2, 1)))
        for _ in range(JACKKNIFE_TERMS - 1):
            pull = linalg.cho_solve(self._factor, terms[-1])[:, clustering.bucket[rows]]
            fitted = clustering.sign[rows] * np.einsum("cr,cr->r", design, pull)
            terms.append(clustering.sums(design, fitted, rows))
        return np.asarray(np.sum(terms, axis=0))

    def deviations(self, seed: int) -> Floats:
        """[clustering, coefficient, direction]: for each clustering, D with covariance D D'.

        The directions are three blocks of BUCKETS: the clusters, the leverage term, and shrinkage.
        """
        regression = self.regression
        prior = np.random.default_rng(seed).standard_normal(self._sums[0].shape) / np.sqrt(BUCKETS)
        prior *= np.sqrt(regression.penalty * regression.variance)[:, None]
        solved = [linalg.cho_solve(self._factor, sums) for sums in (*self._sums, prior)]
        return np.array([np.hstack([part, *solved[-2:]]) for part in solved[:-2]])


def _signs(rows: Ints) -> Floats:
    return np.random.default_rng(int(rows[0])).choice([-1.0, 1.0], len(rows))


def widest(deviations: Floats, contrasts: Floats, clusterings: list[Clustering]) -> int:
    """The clustering that gives the `contrasts` the largest variance, if that is beyond chance.

    Where some were declared, it is one of those.
    """
    variances = ((contrasts @ deviations) ** 2).sum(axis=2) + 1e-300
    ratios = (variances / variances[0]).mean(axis=1) if len(contrasts) else np.ones(len(variances))
    margins = [1.0] + [1 + np.sqrt(1 / one.clusters) for one in clusterings[1:]]
    declared = [at for at, one in enumerate(clusterings) if one.declared]
    return max(declared or range(len(clusterings)), key=lambda at: ratios[at] / margins[at])


def degrees_of_freedom(deviations: Floats, contrasts: Floats, clusters: int) -> float:
    """Satterthwaite's 2 V² / var(V) of the median contrast, from its clusters' own spread.

    It is small where a few rows or clusters carry the variance V (Pan and Wall, 2002).
    """
    squares = (contrasts @ deviations) ** 2
    own = squares[:, :BUCKETS]
    spread = (own**2).sum(axis=1) - own.sum(axis=1) ** 2 / min(clusters, BUCKETS)
    found = 2 * squares.sum(axis=1)[spread > 0] ** 2 / spread[spread > 0]
    return float(min(clusters - 2, np.median(found) if len(found) else np.inf))


def compress(deviations: Floats, contrasts: Floats, seed: int) -> Floats:
    """[coefficient, DRAWS] with the same covariance: exactly for the contrasts, else on average.

    `deviations` is [coefficient, direction], and `contrasts` is [contrast, coefficient].
    """
    rng = np.random.default_rng(seed)
    main = np.linalg.qr((contrasts[:EXACT_DIRECTIONS] @ deviations).T)[0]
    mixes = rng.standard_normal((deviations.shape[1], DRAWS - main.shape[1]))
    mixes = (mixes - main @ (main.T @ mixes)) / np.sqrt(mixes.shape[1])
    # Rotated at random, so that the draws of different outcomes are unrelated.
    rotation = np.linalg.qr(rng.standard_normal((DRAWS, DRAWS)))[0]
    return np.asarray(deviations @ np.hstack([main, mixes]) @ rotation)
