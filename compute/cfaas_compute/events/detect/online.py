"""Events in the newest steps of a series, by the filter and the matching that a fit uses.

A fit may take back a false event, and an alarm may not. So each match must also pass a test under
the series' own tails. With z = error / sigma, F the distribution of z in history (a Student's t
for each side) and x the signature of a spike or of a shift at the match's start,

    score = |sum(x · Φ⁻¹(F(z)))| / sqrt(sum(x²))

which is standard normal under noise. Under heavy tails one large error scores little, and two or
three in a row score much.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special
from scipy.signal import lfilter

from cfaas_compute.arrays import Floats
from cfaas_compute.events.detect import matching_pursuit
from cfaas_compute.events.detect.candidates import MATERIAL, Candidate
from cfaas_compute.events.detect.innovations import fit_innovations, phase_sigma, roughness
from cfaas_compute.timeseries import ExponentialSmoother
from cfaas_compute.timeseries.exponential import AdjustedSeries
from cfaas_compute.timeseries.gaps import mean_seen

FEWEST_STEPS = 24
"""A shorter history says too little of what is ordinary."""
BARS = np.array([3.5, 4.1, 4.1, 4.1, 4.1])
"""For the score on an event's first step, and on each later one, where more shapes are tried."""
LOOK_BACK = len(BARS) - 1
"""An event may need this many further steps to show."""
SETTLING_STEPS, SETTLING_CYCLES = 128, 10
"""After these, the slowest filter has forgotten where it started."""
ADAPTING = 1 / 40
"""The rate at which sigma follows the errors' size. It is then known to within a tenth."""
DEGREES = np.array([2.5, 3, 4, 5, 7, 10, 15, 30, 100])
SCALES = np.geomspace(0.5, 1.3, 11)


@dataclass(frozen=True, eq=False)
class Calibration:
    """What one series' history says is ordinary. Arrays start at step `first`."""

    first: int
    pattern: Floats
    sigma: Floats
    root: float
    """The mean of sqrt(|error| / sigma)."""
    smoother: ExponentialSmoother
    slope: float
    least: float
    """A smaller effect is too small to matter, however sure."""
    tails: Floats
    """[below or above, (degrees of freedom, scale)]."""

    @property
    def settling(self) -> int:
        return max(SETTLING_STEPS, SETTLING_CYCLES * self.smoother.period)

    def normal_scores(self, z: Floats) -> Floats:
        degrees, scale = self.tails[(z > 0) * 1].T
        tail = special.stdtr(degrees, -np.abs(z) / scale)
        return np.asarray(-np.sign(z) * special.ndtri(np.maximum(tail, 1e-300)))


def calibrate(
    history: Floats, first: int, periods: tuple[float, ...], horizon: int
) -> list[Calibration]:
    """For each series of `history` [steps from `first`, series], and `horizon` steps more."""
    found = fit_innovations(history, periods, horizon=horizon)
    by_phase = np.maximum(phase_sigma(found.errors, found.cycle), found.floor)
    sigma = by_phase[np.arange(len(history) + horizon) % found.cycle]
    roots = mean_seen(np.sqrt(np.abs(found.errors) / sigma[: len(history)]))
    z = found.errors / _sigma(found.errors, sigma[: len(history)], roots)
    slopes = AdjustedSeries.of(found.adjusted).slope
    recent = found.adjusted[-SETTLING_STEPS:]
    least = MATERIAL * np.sqrt(mean_seen((recent - mean_seen(recent)) ** 2))
    return [
        Calibration(
            first,
            found.pattern[:, at],
            sigma[:, at],
            roots[at],
            smoother,
            slopes[at],
            least[at],
            _tails(z[:, at]),
        )
        for at, smoother in enumerate(found.filters)
    ]


def scan(
    window: Floats, weights: Floats, first: int, since: int, calibrations: Sequence[Calibration]
) -> list[Candidate]:
    """The events in `window` [steps from `first`, series] that step `since` and later ones show.

    `weights` are each cell's share of its usual rows.
    """
    parts = [slice(first - its.first, first - its.first + len(window)) for its in calibrations]
    pattern, usual = (
        np.column_stack(
            [getattr(its, name)[at] for its, at in zip(calibrations, parts, strict=True)]
        )
        for name in ("pattern", "sigma")
    )
    slopes = np.array([its.slope for its in calibrations])
    prepared = replace(AdjustedSeries.of(window - pattern), slope=slopes)
    errors = np.zeros(window.shape)
    for smoother in {its.smoother for its in calibrations}:
        chosen = np.array([its.smoother == smoother for its in calibrations])
        errors[:, chosen] = smoother.errors(prepared.only(chosen))
    errors[np.isnan(window)] = np.nan
    usual = usual / np.sqrt(weights.clip(1e-3, 1))
    earliest = max(since - first - LOOK_BACK, 0)
    roots = np.array([its.root for its in calibrations])
    is_large = np.abs(errors) > matching_pursuit.CANDIDATE_SIGMAS * _adapted(errors, usual, roots)
    found = []
    for series in np.flatnonzero(is_large[earliest:].any(axis=0)).tolist():
        sigma = _sigma(errors[:, [series]], usual[:, [series]], roots[[series]])[:, 0]
        for one in _matches(series, errors[:, series], sigma, calibrations[series], earliest):
            end = None if one.shape.end is None else one.shape.end + first
            found.append(
                replace(one, shape=replace(one.shape, start=one.shape.start + first, end=end))
            )
    return found


def _matches(
    series: int, errors: Floats, sigma: Floats, calibration: Calibration, earliest: int
) -> list[Candidate]:
    smoother, found = calibration.smoother, []
    ages = np.arange(LOOK_BACK + 1)
    signatures = smoother.whiten(np.column_stack([ages == 0, ages >= 0]) * 1.0)
    scores = calibration.normal_scores(np.nan_to_num(errors / sigma))
    for shape, effect, margin in matching_pursuit.match_shapes(errors, sigma, smoother):
        if shape.start < earliest or abs(effect) < calibration.least:
            continue
        # As it stood at each step, so that a batch finds what single rows would have.
        steps = slice(shape.start, shape.start + LOOK_BACK + 1)
        weights = signatures[: len(scores[steps])] * (~np.isnan(errors) / sigma)[steps, None]
        sums = np.cumsum(weights * scores[steps, None], axis=0) * np.sign(effect)
        score = sums / np.sqrt(np.cumsum(weights**2, axis=0) + 1e-300)
        if (score >= BARS[: len(score), None]).any():
            sigmas, confidence = effect / sigma[shape.start], 1 - 0.5 * np.exp(-margin)
            found.append(Candidate(series, shape, effect, float(sigmas), 0.0, float(confidence)))
    return found


def _sigma(errors: Floats, usual: Floats, roots: Floats) -> Floats:
    adapted = _adapted(errors, usual, roots)
    return adapted * roughness(errors, adapted, causal=True)


def _adapted(errors: Floats, usual: Floats, roots: Floats) -> Floats:
    """`usual`, scaled by the earlier errors' size. Their square roots resist outliers."""
    excess = np.nan_to_num(np.sqrt(np.abs(errors) / usual) / (roots + 1e-150) - 1)
    mean, unseen = (
        lfilter([0, ADAPTING], [1, ADAPTING - 1], its, axis=0) for its in (excess, np.isnan(errors))
    )
    return np.asarray(usual * (1 + mean / np.maximum(1 - unseen, 0.25)).clip(0.3) ** 2)


def _tails(z: Floats) -> Floats:
    """By maximum likelihood on a grid. The t's density is folded, since each side has its own."""
    degrees, scales = DEGREES[:, None], SCALES[None]
    constant = special.gammaln((degrees + 1) / 2) - special.gammaln(degrees / 2)
    constant = constant - np.log(degrees) / 2 - np.log(scales)
    found = []
    for side in (-z[z < 0], z[z > 0]):
        # A few hundred quantiles stand for a long history, and keep its largest errors.
        squares, counts = np.unique(np.round(np.log1p(side), 2), return_counts=True)
        squares = np.expm1(squares) ** 2
        spread = np.log1p(squares / (degrees * scales**2)[..., None]) @ counts
        likelihood = constant * counts.sum() - (degrees + 1) / 2 * spread
        # The mean under the likelihood, since a short history leaves the tail in doubt.
        weights = np.exp(likelihood - likelihood.max())
        weights /= weights.sum()
        found.append([1 / (weights / degrees).sum(), (weights * scales).sum()])
    return np.array(found)
