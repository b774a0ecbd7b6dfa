"""What is ordinary for each entity: a forecasting filter, its errors and their robust sigma."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, special

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.timeseries import Member, fit_seasons
from cfaas_compute.timeseries.exponential import Course
from cfaas_compute.timeseries.gaps import fold, interpolate, mean_seen, span
from cfaas_compute.timeseries.seasons import is_table

# Every level adapts, so that the errors after a shift die out.
FILTERS = (
    *(Member(level, drift=1.0) for level in (0.08, 0.2, 0.4, 0.7, 1.0)),
    *(Member(0.08, echo=echo, drift=1.0) for echo in (0.3, 0.55, 0.8)),
    *(Member(1.0, slope, 0.9, drift=1.0) for slope in (0.3, 0.8)),
)
SEASON_RATE = 0.3
FITTED_STEPS = 30_000
LOCAL_STEPS = 31
LOCAL_ALLOWANCE = 1.35
LOCAL_CAUTION = 3.0
PHASE_ALLOWANCE = 1.6
TAIL = 0.95
FOUND_CYCLES = 8
NO_SEASON = (1.0,)
# In a series without noise, errors below this share of its spread are the filter's own.
FINEST_SHARE = 0.002
WILD_SIGMAS = 5.0
SKEW_ALLOWANCE = 0.15
SKEW_WEIGHT = 0.75


@dataclass(frozen=True, eq=False)
class Noise:
    """Arrays are [steps, entities], with NaN where nothing was recorded."""

    adjusted: Floats  # the values without their fixed seasons
    errors: Floats
    sigma: Floats
    filters: tuple[Member, ...]


def fit_noise(recorded: Floats, periods: tuple[float, ...], known: Floats | None = None) -> Noise:
    """`known` is the course of events that are not to count as ordinary. The errors keep them."""
    values = recorded if known is None else recorded - known
    periods = periods or _frequent_season(values[-FITTED_STEPS:])
    calm = _without_outliers(values, periods)
    seasons = fit_seasons(calm[-FITTED_STEPS:], periods)
    adjusted = values - seasons.pattern(calm)
    cycle = min((int(period) for period in seasons.periods if is_table(period)), default=1)
    members: tuple[Member, ...] = FILTERS
    if cycle > 1:
        members += tuple(replace(one, season=SEASON_RATE, period=cycle) for one in FILTERS[::2])
    finest = FINEST_SHARE * np.sqrt(mean_seen((calm - mean_seen(calm)) ** 2))
    choice = _choose(adjusted[-FITTED_STEPS:], members, finest)
    course, errors = Course.of(adjusted), np.zeros(values.shape)
    for index in np.unique(choice):
        errors[:, choice == index] = members[index].errors(course.only(choice == index))
    errors[np.isnan(values)] = np.nan
    errors -= quantile_seen(errors, 0.5)
    rounding = 1e-6 * np.abs(np.nan_to_num(values)).max(axis=0) + 1e-150
    sigma = np.maximum(_sigma(errors, cycle), np.maximum(rounding, finest))
    filters = tuple(members[index] for index in choice)
    if known is None:
        return Noise(adjusted, errors, sigma, filters)
    traces = np.hstack([one.whiten(known[:, [column]]) for column, one in enumerate(filters)])
    return Noise(adjusted + known, errors + traces, sigma, filters)


def quantile_seen(values: Floats, share: float) -> Floats:
    """A quantile down the first axis of what was recorded, and 0 where nothing was."""
    position = share * np.maximum((~np.isnan(values)).sum(axis=0, keepdims=True) - 1, 0)
    ordered, below = np.sort(values, axis=0), position.astype(int)
    low = np.take_along_axis(ordered, below, axis=0)
    high = np.take_along_axis(ordered, np.ceil(position).astype(int), axis=0)
    quantile: Floats = np.nan_to_num(low + (position - below) * (high - low))[0]
    return quantile


def robust_sigma(errors: Floats) -> Floats:
    """The standard deviation down the first axis, with outliers clipped."""
    size = np.abs(errors)
    # The upper quantile serves sparse counts, whose median error is 0.
    few = (~np.isnan(errors)).sum(axis=0) < 60
    upper = np.where(few, quantile_seen(size, 0.8), quantile_seen(size, TAIL))
    rough = upper / special.ndtri(np.where(few, 0.9, (1 + TAIL) / 2))
    sigma: Floats = np.sqrt(mean_seen(np.minimum(size, 2.5 * rough) ** 2)) / 0.9887
    return sigma


def _frequent_season(values: Floats) -> tuple[float, ...]:
    """A season found in the data. Over few cycles, events themselves can pass for one."""
    found = fit_seasons(values, ()).periods
    return tuple(one for one in found if len(values) >= FOUND_CYCLES * one) or NO_SEASON


def _without_outliers(values: Floats, periods: tuple[float, ...]) -> Floats:
    """Gaps in place of the wildest values, which would echo in every cycle of a fitted season."""
    adjusted = values - fit_seasons(values[-FITTED_STEPS:], periods).pattern(values)
    size = np.abs(adjusted - ndimage.median_filter(interpolate(adjusted), (7, 1), mode="mirror"))
    bar = np.maximum(WILD_SIGMAS * robust_sigma(size), np.nan_to_num(size).max(axis=0) / 4)
    return np.where(size > bar, np.nan, values)


def _choose(adjusted: Floats, members: tuple[Member, ...], finest: Floats) -> Ints:
    course, missing = Course.of(adjusted), np.where(np.isnan(adjusted), np.nan, 0.0)
    sigmas = [robust_sigma(one.errors(course) + missing) for one in members]
    choice: Ints = np.argmin(np.maximum(sigmas, finest), axis=0)
    return choice


def _sigma(errors: Floats, cycle: int) -> Floats:
    """Each entity's sigma, raised in the phases and stretches that are clearly rougher."""
    sigma = np.tile(robust_sigma(errors), (len(errors), 1))
    if cycle > 1:
        by_phase = robust_sigma(fold(errors, cycle))
        uneven = by_phase.max(axis=0) > PHASE_ALLOWANCE**2 * quantile_seen(by_phase, 0.25)
        rough = by_phase[np.arange(len(errors)) % cycle]
        sigma = np.where(uneven, np.maximum(sigma, rough), sigma)
    size = np.nan_to_num(np.abs(errors) / (sigma + 1e-150), nan=0.7)
    for entity, column in enumerate(size.T):
        local = ndimage.percentile_filter(column, 68, LOCAL_STEPS)
        excess = np.maximum(1, local / LOCAL_ALLOWANCE)
        sigma[:, entity] *= excess * np.minimum(excess, LOCAL_CAUTION)
    # Sparse counts have a long tail on one side, where a large error means less.
    high, low = quantile_seen(errors, TAIL), quantile_seen(errors, 1 - TAIL)
    skew = (high + low) / (high - low + 1e-150) * np.sign(np.nan_to_num(errors))
    # Frequent events skew the tails alone, and must stay in sight.
    skew *= np.abs(quantile_seen(errors, 0.85) + quantile_seen(errors, 0.15)) > 0.1 * (high + low)
    sigma *= 1 + SKEW_WEIGHT * np.maximum(skew - SKEW_ALLOWANCE, 0)
    first, _ = span(~np.isnan(errors))
    # The filter is still finding its level on an entity's first steps.
    age = np.maximum(np.arange(len(errors))[:, None] - first, 0)
    settled: Floats = sigma * (1 + 0.5**age)
    return settled
