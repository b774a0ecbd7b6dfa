"""Look for carry-over that the spec does not declare.

Each probe is the sum of a lever's last 1, 2, 4, … steps. Its score against the pilot's residuals
is t = Σ probe · residual / sd, with the largest of the clustered standard deviations, since both
are usually autocorrelated. The number of lags is then chosen by AIC (Akaike, 1974).
"""

from dataclasses import replace

import numpy as np
from scipy import special

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.adstock import Lagged, unrestricted_lags
from cfaas_compute.fit.covariance import Clustering
from cfaas_compute.fit.groups import series_of
from cfaas_compute.fit.pilot import Pilot

SIGNIFICANCE = 0.002
"""For each probe. They overlap, so about one table in a hundred gets lags by chance."""
LONGEST = 60
"""Steps: over a year of weeks, or two months of days. Longer lags must be declared."""
ROWS_FOR_A_LAG = 12
MOST_LEVELS = 8
"""A category needs lags for each level, so one with more is not searched."""


def longest_searched(steps: int, rows: int) -> int:
    return min(LONGEST, steps - 1, rows // ROWS_FOR_A_LAG)


def find_lags(
    candidates: list[Lagged], pilot: Pilot, rows: Ints, clusterings: list[Clustering]
) -> list[Lagged]:
    """Those of the `candidates` that carry over, each with its number of `distinct` lags."""
    significance = SIGNIFICANCE / max(len(candidates), 1)
    return [
        replace(cause, distinct=_length(cause, pilot, rows))
        for cause in candidates
        if not cause.source.is_category or cause.source.values.max() < MOST_LEVELS
        if _least_p_value(_probes(cause, pilot, rows), pilot, rows, clusterings) < significance
    ]


def _probes(cause: Lagged, pilot: Pilot, rows: Ints) -> Floats:
    lengths = np.unique(np.minimum(2 ** np.arange(cause.lags.bit_length() + 1), cause.lags))
    sums = [
        cause.tracks.convolve(np.r_[0, np.ones(length)], series - series.mean())[rows]
        for series in series_of(cause.source)
        for length in lengths
    ]
    return pilot.partial(np.reshape(sums, (-1, len(rows))))


def _least_p_value(
    probes: Floats, pilot: Pilot, rows: Ints, clusterings: list[Clustering]
) -> float:
    slopes = probes @ pilot.residuals / (np.vecdot(probes, probes) + 1e-300)
    p_values = np.zeros(len(probes))
    for at, (probe, slope) in enumerate(zip(probes, slopes, strict=True)):
        left, score = pilot.residuals - slope * probe, abs(probe @ pilot.residuals)
        for clustering in clusterings:
            sd = np.linalg.norm(clustering.sums(probe[None], left, rows)) + 1e-300
            freedom = min(clustering.clusters, len(rows)) - 1
            p_values[at] = max(p_values[at], 2 * special.stdtr(freedom, -score / sd))
    return float(p_values.min(initial=1))


def _length(cause: Lagged, pilot: Pilot, rows: Ints) -> int:
    lags = unrestricted_lags(replace(cause, acts_at_once=False))
    columns = pilot.partial(np.array([item.values[rows] for item in lags.inputs]))
    gains = (np.linalg.qr(columns.T)[0].T @ pilot.residuals) ** 2
    squares = np.maximum(pilot.residuals @ pilot.residuals - np.cumsum(gains), 1e-300)
    best = int(np.argmin(len(rows) * np.log(squares) + 2 * np.arange(len(squares))))
    return lags.lag_nodes[lags.inputs[best].name].max_lag
