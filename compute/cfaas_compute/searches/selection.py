"""The price of picking the best of many: an interval that holds for all of them at once."""

import numpy as np
from scipy.special import ndtr, stdtrit

from cfaas_compute.arrays import Floats

TRIALS = 4000


def widening(deviations: Floats, freedom: float) -> float:
    """How many times wider than one 95% interval all of [candidate, draw] must be.

    It is the 95th percentile of the largest standardised error (a sup-t band). Candidates that
    err together, as the settings of one straight line do, count as one.
    """
    sizes = np.linalg.norm(deviations, axis=1)
    directions = deviations[sizes > 0] / sizes[sizes > 0, None]
    if not len(directions):
        return 1.0
    noise = np.random.default_rng(0).standard_normal((deviations.shape[1], TRIALS))
    errors = np.abs(directions @ noise)
    # Against the same trials' own single percentile, so that one candidate gives exactly 1.
    ratio = np.quantile(errors.max(axis=0), 0.95) / np.quantile(errors, 0.95)
    return max(float(stdtrit(freedom, ndtr(1.96 * ratio)) / stdtrit(freedom, ndtr(1.96))), 1.0)
