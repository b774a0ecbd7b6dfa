"""A placebo test: a lever moved to the wrong rows should explain nothing."""

import numpy as np

from cfaas_compute.arrays import Floats, Ints


def placebo_rate(residuals: Floats, lever: Floats, cluster: Ints, shifts: int = 20) -> float:
    """The share of circular shifts of `lever` that seem to explain the `residuals`.

    All arrays are [rows]. Each shift gets a cluster-robust score test at about 5%: with g[c] the
    sum of the centred lever times the centred residuals in cluster c, it rejects if |sum(g)| > 2
    |g|.
    """
    rejections, clusters = 0, int(cluster.max()) + 1
    for shift in range(shifts):
        placebo = np.roll(lever - lever.mean(), len(lever) * (shift + 2) // (shifts + 3))
        parts = np.bincount(cluster, placebo * (residuals - residuals.mean()), clusters)
        rejections += abs(parts.sum()) > 2 * np.linalg.norm(parts)
    return rejections / shifts
