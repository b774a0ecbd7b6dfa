"""Whether a variable that a graph leaves out of a mechanism explains what the mechanism leaves.

It is the generalised covariance measure (Shah and Peters, 2020): the mean product of the two
residuals, over its cluster-robust standard error.
"""

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.screening import within


def dependence(
    residuals: Floats, candidates: Floats, given: Floats, unit: Ints, clusters: Ints
) -> tuple[Floats, Floats]:
    """Each candidate's partial correlation with the `residuals`, and its z statistic.

    `candidates` and `given` are [column, rows]. The curves of `given` are taken out too.
    """
    given = (given - given.mean(axis=1, keepdims=True)) / (
        given.std(axis=1, keepdims=True) + 1e-300
    )
    given = np.vstack([given, np.abs(given)]) if len(residuals) > 20 * len(given) else given
    parts = np.array([within(its, unit) for its in (residuals, *candidates, *given)])
    tested, given = np.split(parts, [1 + len(candidates)])
    left = tested - np.linalg.lstsq(given.T, tested.T, rcond=1e-6)[0].T @ given
    # A candidate that the others all but determine has only rounding left to test.
    left *= left.std(axis=1, keepdims=True) > 0.02 * tested.std(axis=1, keepdims=True)
    products = left[0] * left[1:]
    sums = np.array([np.bincount(clusters, its - its.mean()) for its in products])
    sizes = np.sqrt((left[0] @ left[0]) * np.sum(left[1:] ** 2, axis=1))
    spread = np.sqrt(np.maximum(np.sum(sums**2, axis=1), sizes**2 / len(residuals)))
    return products.sum(axis=1) / (sizes + 1e-300), products.sum(axis=1) / (spread + 1e-300)


def ties(columns: Floats, unit: Ints) -> Floats:
    """[column, column]: the partial correlations, where the plain ones are at least 0.3."""
    columns = np.array([within(its, unit) for its in columns])
    columns /= np.linalg.norm(columns, axis=1, keepdims=True) + 1e-300
    plain = columns @ columns.T
    inverse = np.linalg.inv(plain + 1e-6 * np.eye(len(plain)))
    partial = -inverse / np.sqrt(np.outer(np.diag(inverse), np.diag(inverse)))
    return np.asarray(partial * (np.abs(plain) >= 0.3) * (1 - np.eye(len(plain))))
