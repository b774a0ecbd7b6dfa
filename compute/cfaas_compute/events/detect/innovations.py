"""Each series' one-step forecast errors (innovations), and their robust standard deviation."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.timeseries import ExponentialSmoother, fit_seasons
from cfaas_compute.timeseries.exponential import AdjustedSeries
from cfaas_compute.timeseries.gaps import fold, interpolate, mean_seen, span
from cfaas_compute.timeseries.robust import quantile_seen, robust_sigma
from cfaas_compute.timeseries.seasons import FITTED_STEPS, NO_SEASON, is_table

# Every level adapts, so that the errors after a shift die out.
FILTERS = (
    *(ExponentialSmoother(level, drift=1.0) for level in (0.08, 0.2, 0.4, 0.7, 1.0)),
    *(
        ExponentialSmoother(0.08, ar_coefficient=ar_coefficient, drift=1.0)
        for ar_coefficient in (0.3, 0.55, 0.8)
    ),
    *(ExponentialSmoother(1.0, slope, 0.9, drift=1.0) for slope in (0.3, 0.8)),
)
# The seasonal smoothing rate of the filters that follow a changing season.
SEASON_RATE = 0.3
# The window of the local sigma: over twice the longest spike, so that one cannot fill it.
LOCAL_STEPS = 31
# A local sigma is noisy, so it counts only past this multiple of the series' sigma.
LOCAL_ALLOWANCE = 1.35
# Its excess is then squared, up to this factor, since rough stretches give false alarms.
LOCAL_CAUTION = 3.0
# Phases get their own sigmas when the roughest exceeds the lower quartile by this, squared.
PHASE_ALLOWANCE = 1.6
# The quantile at which the two tails are compared for skewness.
TAIL = 0.95
# A season that was not named must repeat this often, or events could pass for one.
FOUND_CYCLES = 8
# In a series without noise, errors below this share of its standard deviation are the filter's own.
SIGMA_FLOOR = 0.002
# Values this far from a running median are left out of the seasons' fit.
OUTLIER_SIGMAS = 5.0
# Quantile skewness up to this passes for sampling noise.
SKEW_ALLOWANCE = 0.15
# Beyond it, sigma on the long side grows by this share for each unit of skewness.
SKEW_WEIGHT = 0.75


@dataclass(frozen=True, eq=False)
class Innovations:
    """Arrays are [steps, series], with NaN where nothing was recorded."""

    adjusted: Floats  # the values without their fixed seasons
    errors: Floats
    sigma: Floats
    filters: tuple[ExponentialSmoother, ...]
    pattern: Floats  # the fixed seasons, which run on past the last step
    cycle: int  # the steps of the shortest one that has a value for each phase
    floor: Floats  # [series]: the least sigma


def fit_innovations(
    recorded: Floats, periods: tuple[float, ...], known: Floats | None = None, horizon: int = 0
) -> Innovations:
    """Filter each series of `recorded` [steps, series] with the smoother of least robust sigma.

    `known` [steps, series] is the effect of events already found. It is left out when the seasons,
    filter and sigma are estimated, and put back into the errors.
    """
    values = recorded if known is None else recorded - known
    periods = periods or _frequent_season(values[-FITTED_STEPS:])
    cleaned = _without_outliers(values, periods)
    seasons = fit_seasons(cleaned[-FITTED_STEPS:], periods)
    pattern = seasons.pattern(cleaned, horizon)
    adjusted = values - pattern[: len(values)]
    cycle = min((int(period) for period in seasons.periods if is_table(period)), default=1)
    smoothers: tuple[ExponentialSmoother, ...] = FILTERS
    if cycle > 1:
        smoothers += tuple(replace(one, season=SEASON_RATE, period=cycle) for one in FILTERS[::2])
    sigma_floor = SIGMA_FLOOR * np.sqrt(mean_seen((cleaned - mean_seen(cleaned)) ** 2))
    choice = _choose_filters(adjusted[-FITTED_STEPS:], smoothers, sigma_floor)
    prepared, errors = AdjustedSeries.of(adjusted), np.zeros(values.shape)
    for index in np.unique(choice):
        errors[:, choice == index] = smoothers[index].errors(prepared.only(choice == index))
    errors[np.isnan(values)] = np.nan
    errors -= quantile_seen(errors, 0.5)
    rounding = 1e-6 * np.abs(np.nan_to_num(values)).max(axis=0) + 1e-150
    floor = np.maximum(rounding, sigma_floor)
    sigma = np.maximum(_local_sigma(errors, cycle), floor)
    filters = tuple(smoothers[index] for index in choice)
    if known is not None:
        adjusted += known
        errors += np.hstack([one.whiten(known[:, [column]]) for column, one in enumerate(filters)])
    return Innovations(adjusted, errors, sigma, filters, pattern, cycle, floor)


def _frequent_season(values: Floats) -> tuple[float, ...]:
    """A season found in the data. Over few cycles, events themselves can pass for one."""
    found = fit_seasons(values, ()).periods
    return tuple(one for one in found if len(values) >= FOUND_CYCLES * one) or NO_SEASON


def _without_outliers(values: Floats, periods: tuple[float, ...]) -> Floats:
    """Gaps in place of the largest outliers, which a fitted season would repeat in every cycle."""
    adjusted = values - fit_seasons(values[-FITTED_STEPS:], periods).pattern(values)
    size = np.abs(adjusted - ndimage.median_filter(interpolate(adjusted), (7, 1), mode="mirror"))
    bar = np.maximum(OUTLIER_SIGMAS * robust_sigma(size), np.nan_to_num(size).max(axis=0) / 4)
    return np.where(size > bar, np.nan, values)


def _choose_filters(
    adjusted: Floats, smoothers: tuple[ExponentialSmoother, ...], sigma_floor: Floats
) -> Ints:
    """[series]: the index of the smoother whose errors have the smallest robust sigma."""
    prepared, missing = AdjustedSeries.of(adjusted), np.where(np.isnan(adjusted), np.nan, 0.0)
    sigmas = [robust_sigma(one.errors(prepared) + missing) for one in smoothers]
    choice: Ints = np.argmin(np.maximum(sigmas, sigma_floor), axis=0)
    return choice


def phase_sigma(errors: Floats, cycle: int) -> Floats:
    """[phase, series]: the robust sigma, raised in clearly rougher phases."""
    sigma = np.tile(robust_sigma(errors), (cycle, 1))
    if cycle == 1:
        return sigma
    by_phase = robust_sigma(fold(errors, cycle))
    uneven = by_phase.max(axis=0) > PHASE_ALLOWANCE**2 * quantile_seen(by_phase, 0.25)
    return np.where(uneven, np.maximum(sigma, by_phase), sigma)


def roughness(errors: Floats, sigma: Floats, *, causal: bool = False) -> Floats:
    """[steps, series]: what a rough stretch multiplies sigma by. `causal` reads no later step."""
    size = np.nan_to_num(np.abs(errors) / (sigma + 1e-150), nan=0.7)
    origin = LOCAL_STEPS // 2 if causal else 0
    local = [ndimage.percentile_filter(its, 68, LOCAL_STEPS, origin=origin) for its in size.T]
    excess = np.maximum(1, np.column_stack(local) / LOCAL_ALLOWANCE)
    return np.asarray(excess * np.minimum(excess, LOCAL_CAUTION))


def _local_sigma(errors: Floats, cycle: int) -> Floats:
    """[steps, series]: the robust sigma, raised in clearly rougher phases and stretches."""
    sigma = phase_sigma(errors, cycle)[np.arange(len(errors)) % cycle]
    sigma *= roughness(errors, sigma)
    # Sparse counts have a long tail on one side, where a large error means less.
    high, low = quantile_seen(errors, TAIL), quantile_seen(errors, 1 - TAIL)
    skew = (high + low) / (high - low + 1e-150) * np.sign(np.nan_to_num(errors))
    # Frequent events skew the tails alone, and must stay in sight.
    skew *= np.abs(quantile_seen(errors, 0.85) + quantile_seen(errors, 0.15)) > 0.1 * (high + low)
    sigma *= 1 + SKEW_WEIGHT * np.maximum(skew - SKEW_ALLOWANCE, 0)
    first, _ = span(~np.isnan(errors))
    # The filter is still finding its level on a series' first steps.
    age = np.maximum(np.arange(len(errors))[:, None] - first, 0)
    settled: Floats = sigma * (1 + 0.5**age)
    return settled
