"""Combine a grid of smoothers (Bates and Granger, 1969) by their recent forecast errors."""

from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

from cfaas_compute.arrays import Flags, Floats
from cfaas_compute.timeseries.exponential import AdjustedSeries, ExponentialSmoother
from cfaas_compute.timeseries.gaps import fold, mean_seen
from cfaas_compute.timeseries.seasons import Seasons, fit_seasons, is_table
from cfaas_compute.timeseries.smoother import Smoother, predictable, recent_stretch

# A fit reads six of the longest cycles, within these bounds on its evidence and its cost.
SHORTEST_WINDOW = 1500
LONGEST_WINDOW = 40_000
# Members are scored on the latest steps alone, since a series' behaviour changes.
SCORED_STEPS = 600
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
# A phase counts as constant after this many equal values, which noise seldom gives.
STILL_CYCLES = 7

# Simple smoothing with no, half and full drift; damped trends; and autoregressions.
PLAIN = (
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
# A smaller grid, since each is tried with every period and every one of SEASON_RATES.
UNDER_SEASON = (
    *(ExponentialSmoother(level) for level in (1.0, 0.6, 0.3, 0.1, 0.0)),
    *(ExponentialSmoother(0.0, ar_coefficient=ar_coefficient) for ar_coefficient in (0.6, 0.9)),
    *(ExponentialSmoother(1.0, slope, 0.9) for slope in (0.2, 0.7)),
)
SEASON_RATES = (0.12, 0.35, 0.8)


def fit_smoother(history: Floats, periods: tuple[float, ...] = ()) -> Smoother:
    """Fit every column of `history`. `periods` are candidate season lengths, in steps."""
    usable = [period for period in periods if 2 * period <= LONGEST_WINDOW]
    window = int(np.clip(6 * max(usable, default=0), SHORTEST_WINDOW, LONGEST_WINDOW))
    if not len(history):
        history = np.full((1, history.shape[1]), np.nan)
    recent = recent_stretch(history, window)
    seasons = fit_seasons(recent, periods)
    tables = [int(period) for period in seasons.periods if is_table(period)]
    adjusted = (recent - seasons.pattern(recent))[-max(SCORED_STEPS, 6 * max(tables, default=0)) :]
    members, weights = _combine(adjusted, _candidates(tables))
    still = _still_phases(history, min(tables, default=1))
    unset = np.zeros(history.shape[1])
    smoother = Smoother(seasons, members, weights, still, unset, unset, window)
    errors = smoother.errors(recent)
    widening = _widening(errors[-SCORED_STEPS:], smoother.impulse(max(LEADS)))
    return replace(smoother, noise=_error_sd(errors, recent, seasons), widening=widening)


def _candidates(periods: list[int]) -> tuple[ExponentialSmoother, ...]:
    return PLAIN + tuple(
        replace(member, season=rate, period=period)
        for period in periods
        for rate in SEASON_RATES
        for member in UNDER_SEASON
    )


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
    prepared, scored = AdjustedSeries.of(adjusted), predictable(adjusted)
    count = scored.sum(axis=0)
    recency = _recency(scored, np.maximum(count / 2, 10))
    # Errors below rounding are ties, which go to the simpler member.
    floor = 1e-9 * np.abs(prepared.values).max(axis=0) + 1e-300
    cycle = min((member.period for member in members if member.season), default=1)
    longest = max(1, len(adjusted) // 4)
    leads = [lead for lead in sorted({*LEADS, max(cycle + 1, *LEADS)}) if lead <= longest]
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


def _error_sd(errors: Floats, recent: Floats, seasons: Seasons) -> Floats:
    """[series]: recent root mean square error, widened as in Akaike's final prediction error."""
    scored = ~np.isnan(errors)
    count = scored.sum(axis=0)
    variance = (_recency(scored, np.maximum(count / 6, 10)) * np.nan_to_num(errors) ** 2).sum(0)
    sizes = np.array([period if is_table(period) else 12 for period in seasons.periods])
    share = np.minimum((3 + sizes @ seasons.strength) / np.maximum(count, 1), 0.5)
    fallback = 2 * mean_seen((recent - mean_seen(recent)) ** 2)
    noise: Floats = np.sqrt(np.where(count > 0, variance * (1 + share) / (1 - share), fallback))
    return noise


def _widening(errors: Floats, impulse: Floats) -> Floats:
    """Widen distant steps where past errors ran in streaks, and where the history is short."""
    scored = ~np.isnan(errors)
    count = scored.sum(axis=0)
    recency, errors = _recency(scored, np.maximum(count / 3, 10)), np.nan_to_num(errors)
    lead_errors = np.zeros(errors.shape)
    for lag, weight in enumerate(impulse[: len(errors)]):
        lead_errors[lag:] += weight * errors[: len(errors) - lag]
    expected = (impulse**2).sum(axis=0) * (recency * errors**2).sum(axis=0)
    excess = np.sqrt((recency * lead_errors**2).sum(axis=0) / (expected + 1e-300)) - 1
    widening: Floats = 2 * np.clip(excess, 0, 1) / len(impulse) + 2 / (count + 5)
    return widening


def _still_phases(history: Floats, period: int) -> Flags:
    """Phases whose value has not moved in the last cycles."""
    steps = STILL_CYCLES * period
    if period == 1 or len(history) < steps:
        return np.zeros((1, history.shape[1]), dtype=bool)
    still: Flags = np.ptp(fold(history[-steps:], period), axis=0) == 0
    return np.roll(still, len(history) % period, axis=0)
