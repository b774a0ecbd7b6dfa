"""Look for carry-over that the spec does not declare.

Each probe is the mean of a lever's last 1, 2, 4, … steps. Its score against the pilot's residuals
is t = Σ probe · residual / sd, with the largest of the clustered standard deviations, since both
are usually autocorrelated. The number of lags is then chosen by AIC (Akaike, 1974).
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import special

from cfaas_compute.arrays import Ints
from cfaas_compute.fit.adstock import Lagged, unrestricted_lags
from cfaas_compute.fit.contrasts import probe_values
from cfaas_compute.fit.covariance import Clustering
from cfaas_compute.fit.groups import series_of
from cfaas_compute.fit.pilot import Pilot

SIGNIFICANCE = 0.002
"""For each probe. They overlap, so about one table in a hundred gets lags by chance."""
SMALLEST_SHARE = 0.1
"""Of the effect within the step. With little noise, any error of form passes for a tiny lag."""
LONGEST = 60
"""Steps: over a year of weeks, or two months of days. Longer lags must be declared."""
ROWS_FOR_A_LAG = 12
MOST_LEVELS = 8
"""A category needs lags for each level, so one with more is not searched."""


def longest_searched(steps: int, rows: int) -> int:
    return min(LONGEST, steps - 1, rows // ROWS_FOR_A_LAG)


def find_lags(
    candidates: list[Lagged], pilot: Pilot, clusterings: list[Clustering]
) -> list[Lagged]:
    """Those of the `candidates` that carry over, each with its number of `distinct` lags."""
    significance = SIGNIFICANCE / len(candidates)
    return [
        replace(cause, distinct=_length(cause, pilot, pilot.validator.rows))
        for cause in candidates
        if not cause.source.is_category or cause.source.values.max() < MOST_LEVELS
        if any(
            p_value < significance and abs(carried) > SMALLEST_SHARE * _at_once(cause, pilot)
            for carried, p_value in _probes(cause, pilot, clusterings)
        )
    ]


def _probes(
    cause: Lagged, pilot: Pilot, clusterings: list[Clustering]
) -> Iterator[tuple[float, float]]:
    """For each: what it would carry over of one standard deviation, and its p-value."""
    rows, residuals = pilot.validator.rows, pilot.residuals
    lengths = np.unique(np.minimum(2 ** np.arange(cause.lags.bit_length() + 1), cause.lags))
    for series in series_of(cause.source):
        centred = (series - series.mean()) / (series.std() or 1.0)
        means = [cause.tracks.convolve(np.r_[0, np.ones(n) / n], centred)[rows] for n in lengths]
        for probe in pilot.partial(np.array(means)):
            score, p_value = probe @ residuals, 0.0
            slope = score / (probe @ probe + 1e-300)
            for one in clusterings:
                sd = np.linalg.norm(one.sums(probe[None], residuals - slope * probe, rows)) + 1e-300
                p_value = max(p_value, 2 * special.stdtr(one.clusters - 1, -abs(score) / sd))
            yield slope, p_value


def _at_once(cause: Lagged, pilot: Pilot) -> float:
    """The root mean square of what one standard deviation does within the step."""
    validator, fit = pilot.validator, pilot.fit
    at = [item.name for item in validator.problem.inputs].index(cause.source.name)
    before = probe_values(validator)
    after = before.copy()
    after[at] = np.random.default_rng(0).permutation(before[at])
    columns = [fit.family.design(validator.basis.features(its)) for its in (after, before)]
    moves = fit.regression.coefficients[: fit.size] @ (columns[0] - columns[1])
    return float(np.sqrt(np.mean(moves**2) / 2))


def _length(cause: Lagged, pilot: Pilot, rows: Ints) -> int:
    lags = unrestricted_lags(replace(cause, acts_at_once=False))
    columns = pilot.partial(np.array([item.values[rows] for item in lags.inputs]))
    gains = (np.linalg.qr(columns.T)[0].T @ pilot.residuals) ** 2
    squares = np.maximum(pilot.residuals @ pilot.residuals - np.cumsum(gains), 1e-300)
    best = int(np.argmin(len(rows) * np.log(squares) + 2 * np.arange(len(squares))))
    return lags.lag_nodes[lags.inputs[best].name].max_lag
