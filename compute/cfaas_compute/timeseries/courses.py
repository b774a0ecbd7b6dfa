"""The course that a lever or condition is expected to take, and the paths that it may take."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.scm.model import Domain
from cfaas_compute.timeseries.direct import Replay
from cfaas_compute.timeseries.profiles import phases
from cfaas_compute.timeseries.recurring import Cycles
from cfaas_compute.timeseries.robust import quantile_seen
from cfaas_compute.timeseries.series import fit_series

Source = Literal["calendar", "last", "usual"]
SELDOM = 0.1
"""A lever that changes at a smaller share of the steps is a setting."""
AWAY = 0.2
"""A setting that leaves one value for no more of the steps, as in closures, goes back to it."""
PATHS = 6
ANALOGUES = 48
"""Paths are quantiles of the values at the same place in this many of the latest cycles."""
LEVEL_CELLS = 2_000_000
MOST_LEVELS = 60
"""Each level's chance is a series to forecast. Rarer levels are not expected to come again."""
MASS_AT_ZERO = 0.1


@dataclass(frozen=True, eq=False)
class Paths:
    """What a variable may be on each future row, and how likely that is. Both are [path, rows]."""

    values: Floats
    chances: Floats


def seldom_changes(history: Floats) -> bool:
    changes = np.diff(history, axis=0)
    return bool((np.abs(changes) > 0).sum() <= SELDOM * (~np.isnan(changes)).sum())


def resting_values(history: Floats, last: Floats) -> Floats:
    """Each setting's last value, unless that is a departure of a kind that has always ended."""
    usual = quantile_seen(history, 0.5)
    away = ~np.isnan(history) & (history != usual)
    returns = (away[:-1] & (history[1:] == usual)).sum(axis=0)
    is_passing = (away.sum(axis=0) <= AWAY * (~np.isnan(history)).sum(axis=0)) & (returns > 1)
    return np.where(is_passing, usual, last)


def level_paths(history: Floats, last: Floats, cycles: Cycles, replay: Replay) -> Paths:
    """Of a discrete variable: its likeliest levels first, with their forecast chances."""
    codes, counts = np.unique(history[~np.isnan(history)], return_counts=True)
    codes = codes[np.argsort(-counts, kind="stable")]
    codes = codes[: int(np.clip(LEVEL_CELLS // history.size, 2, MOST_LEVELS))]
    flags = np.where(np.isnan(history[..., None]), np.nan, history[..., None] == codes[1:])
    others = fit_series(flags.reshape(len(history), -1), cycles, replay)[0].forecast()
    others = np.nan_to_num(others).clip(0, 1).reshape(-1, len(codes) - 1).T
    chances = np.vstack([np.maximum(1 - others.sum(axis=0), 0), others])
    likeliest = np.argsort(-chances, axis=0, kind="stable")[: 2 * PATHS]
    chances = np.take_along_axis(chances, likeliest, axis=0)
    # A unit that has only ever had one level keeps it, however rare it is.
    is_fixed = np.resize(~(np.abs(history - last) > 0).any(axis=0), chances.shape[1])
    values = np.where(is_fixed, np.resize(last, len(is_fixed)), codes[likeliest])
    return Paths(values, chances / chances.sum(axis=0))


def number_paths(history: Floats, mean: Floats, cycles: Cycles, domain: Domain) -> Paths:
    """Of a number whose forecast is `mean` [horizon, series]. They average to that.

    One that is often 0, as rain is, keeps the sizes that it has had and changes how often it comes.
    """
    period = cycles.shortest
    count = min(ANALOGUES, len(history) // period)
    recent = history[-count * period :].reshape(count, period, -1)
    is_mixed = np.nanmin(history) == 0 and (history == 0).sum() > MASS_AT_ZERO * history.size
    recent = np.sort(np.where(recent > 0, recent, np.nan) if is_mixed else recent, axis=0)
    places = (np.arange(PATHS)[:, None, None] + 0.5) / PATHS * (~np.isnan(recent)).sum(axis=0)
    values = np.take_along_axis(recent, places.astype(int), axis=0)
    values = values[:, phases(np.arange(len(mean)), period)].reshape(PATHS, -1)
    mean = mean.ravel()
    values, even = np.where(np.isnan(values), mean, values), np.full(values.shape, 1 / PATHS)
    if not is_mixed:
        least = max(domain.low, 0 if np.nanmin(history) >= 0 else -np.inf)
        return Paths(_around(mean, values - values.mean(axis=0), least, domain.high), even)
    often = mean / (values.mean(axis=0) + 1e-300)
    chances = np.vstack([even * np.minimum(often, 1), np.maximum(1 - often, 0)])
    return Paths(np.vstack([values * np.maximum(often, 1), 0 * mean]), chances)


def _around(mean: Floats, departures: Floats, low: float, high: float) -> Floats:
    """The departures are scaled down to fit the bounds, since clipping would move their mean."""
    room = np.where(departures > 0, high - mean, mean - low)
    sizes = np.abs(departures) + 1e-300
    return np.asarray(mean + departures * (np.clip(room, 0, sizes) / sizes).min(axis=0))
