"""A linear forecaster of series with no season, for the gate to learn each event's part from.

It combines a grid of smoothers (Bates and Granger, 1969) by their recent forecast errors.
"""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from cfaas_compute.arrays import Flags, Floats
from cfaas_compute.timeseries.exponential import AdjustedSeries, ExponentialSmoother

# One-step errors alone would favour members that forecast badly further ahead.
LEADS = (1, 3, 8)
# Each series keeps only its best members, to bound the cost of a forecast.
KEPT_MEMBERS = 8
# Scales the softmax: larger values tend to the best member alone.
SHARPNESS = 1.0
# The norm of the errors: between absolute and squared, so that outliers count for less.
POWER = 1.5
# With more series than this, a sample of them shortlists the members.
SAMPLED_SERIES = 48
SHORTLIST = 12

# Simple smoothing with no, half and full drift; damped trends; and autoregressions.
MEMBERS = (
    *(ExponentialSmoother(level) for level in (1.0, 0.7, 0.45, 0.25, 0.12, 0.04, 0.0)),
    *(ExponentialSmoother(level, drift=0.5) for level in (1.0, 0.5, 0.2)),
    *(ExponentialSmoother(level, drift=1.0) for level in (1.0, 0.5, 0.2, 0.04)),
    *(
        ExponentialSmoother(1.0, slope, damping)
        for slope in (0.1, 0.4, 0.9)
        for damping in (0.8, 0.97)
    ),
    *(ExponentialSmoother(level, level / 10, 0.97) for level in (0.6, 0.25)),
    ExponentialSmoother(1.0, 0.5, 0.5),
    ExponentialSmoother(1.0, 0.5, 1.0),
    *(
        ExponentialSmoother(level, ar_coefficient=ar_coefficient)
        for level in (0.0, 0.08)
        for ar_coefficient in (0.4, 0.7, 0.9)
    ),
)


@dataclass(frozen=True, eq=False)
class Smoother:
    """Parameters only. A forecast is linear in the history, given its pattern of gaps."""

    members: tuple[ExponentialSmoother, ...]
    weights: Floats  # [member, series]; each column sums to 1

    def forecast(self, history: Floats, horizon: int) -> Floats:
        """The next `horizon` steps [horizon, series]; 0 for a series with nothing recorded."""
        total, prepared = np.zeros((horizon, history.shape[1])), AdjustedSeries.of(history)
        for member, weight in zip(self.members, self.weights, strict=True):
            used = weight > 0
            total[:, used] += weight[used] * member.forecast(prepared.only(used), horizon)
        return total


def fit_smoother(history: Floats) -> Smoother:
    """Fit every column of `history`."""
    return Smoother(*_combine(history, MEMBERS))


def _combine(
    adjusted: Floats, members: tuple[ExponentialSmoother, ...]
) -> tuple[tuple[ExponentialSmoother, ...], Floats]:
    if adjusted.shape[1] > SAMPLED_SERIES:
        sample = adjusted[:, :: -(-adjusted.shape[1] // SAMPLED_SERIES)]
        favourites = np.argsort(-_weights(sample, members).sum(axis=1), kind="stable")
        members = tuple(members[index] for index in sorted({0, *favourites[:SHORTLIST]}))
    weights = _weights(adjusted, members)
    used = np.flatnonzero(weights.any(axis=1))
    return tuple(members[index] for index in used), weights[used]


def _weights(adjusted: Floats, members: tuple[ExponentialSmoother, ...]) -> Floats:
    """[member, series]: proportional to exp(-SHARPNESS sqrt(n + 1) loss), for n scored steps.

    The loss has a penalty like AIC's for a fitted drift or slope.
    """
    prepared, seen = AdjustedSeries.of(adjusted), ~np.isnan(adjusted)
    scored = seen & np.vstack([np.zeros_like(seen[:1]), seen[:-1]])
    count = scored.sum(axis=0)
    recency = _recency(scored, np.maximum(count / 2, 10))
    # Errors below rounding are ties, which go to the simpler member.
    floor = 1e-9 * np.abs(prepared.values).max(axis=0) + 1e-300
    longest = max(1, len(adjusted) // 4)
    leads = [lead for lead in LEADS if lead <= longest]
    loss = np.stack([_loss(member, prepared, leads, recency, floor) for member in members])
    fitted = np.array([member.drift + (member.slope > 0) / 2 for member in members])
    loss += 2 * fitted[:, None] / np.maximum(count, 1)
    loss[np.ix_(fitted > 0, count < 3)] = np.inf
    weights = np.exp(-SHARPNESS * np.sqrt(count + 1) * (loss - loss.min(axis=0)))
    np.put_along_axis(weights, np.argsort(loss, axis=0, kind="stable")[KEPT_MEMBERS:], 0, axis=0)
    shares: Floats = weights / weights.sum(axis=0)
    return shares


def _loss(
    member: ExponentialSmoother,
    prepared: AdjustedSeries,
    leads: list[int],
    recency: Floats,
    floor: Floats,
) -> Floats:
    """[series]: the mean over `leads` of the log of the errors' recency-weighted POWER-norm."""
    errors = member.errors(prepared)
    impulse = member.respond(np.eye(max(leads), 1))[:, 0]
    # The error `lead` steps ahead is the last `lead` one-step errors, weighted by the impulse.
    lead_errors = (lfilter(impulse[:lead], [1, 0], errors, axis=0) for lead in leads)
    sizes = [(recency * np.abs(error) ** POWER).sum(axis=0) ** (1 / POWER) for error in lead_errors]
    loss: Floats = np.log(np.array(sizes) + floor).mean(axis=0)
    return loss


def _recency(scored: Flags, half_life: Floats) -> Floats:
    """Weights that sum to 1 over each series' scored steps and halve every `half_life` of them."""
    age = np.cumsum(scored[::-1], axis=0)[::-1]
    weight = scored * 0.5 ** (age / half_life)
    shares: Floats = weight / np.maximum(weight.sum(axis=0), 1e-300)
    return shares
