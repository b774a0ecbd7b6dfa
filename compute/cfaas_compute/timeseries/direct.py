"""Forecasts from a series' own history: many simple ones, weighed by their record.

A member is a seasonal profile times a level and a trend. Each is run from past origins (Tashman,
2000), on only the steps before them, and its errors there set its weight at each lead (Bates and
Granger, 1969). The histories cut off at the origins are columns of one array, so they run at once.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from cfaas_compute.arrays import Floats, Ints, evenly
from cfaas_compute.timeseries.profiles import Profile, candidate_profiles, decompose

ORIGINS = 8, 32
"""The fewest and the most."""
REPLAYED_CELLS = 250_000
"""The origins' histories may take this many cells, unless that leaves the fewest."""
SCORING = 250
"""Scoring the members at an origin takes as long as this many of its cells."""
WINDOWS = 1000, 40_000
"""The fewest and most steps that a forecast reads. Between them, six of the longest cycles."""
HALF_LIVES = np.array([0.15, 1, 2.5, 6, 15, 40, 120, 500])
"""Of a level, in steps: from the last value to nearly the mean."""
DRIFTS = (0.0, 0.5, 1.0)
"""Shares of the whole history's slope. A half is the theta method's."""
LOCAL_TRENDS = (1, 2, 3, 4)
"""The half-lives that also give a slope of their own, which fades by DAMPING at each step."""
DAMPING = 0.92
LEAD_GROWTH = 3
"""Leads share weights in bands, each of which ends this many times further out."""
SCORED_LEADS = 11
"""In each band."""
SHARPNESS = 20.0
"""Weights go as the loss to the minus this power."""
PRIOR_TESTS = 8
"""A band with this many tests that do not overlap trusts them as much as the band before."""
WEIGHED_SERIES = 64
"""More series than this share one set of weights, from a sample of them."""
LEAST_WEIGHT = 0.05
"""Among so many series, a profile that never has more is not worth its cost."""
POOLED = 0.25
"""The share of a series' loss that is the mean of all series, which is much less noisy."""


@dataclass(frozen=True, eq=False)
class Replay:
    """Where a history is cut off to test forecasts, and how far ahead they go."""

    origins: Ints
    """Ascending: the first step that each one forecasts."""
    leads: int
    window: int

    @classmethod
    def of(cls, shape: tuple[int, ...], periods: tuple[float, ...], horizon: int) -> "Replay":
        """Origins are whole short cycles before the end, so that a lead has the same hour."""
        steps, series = shape
        window = min(steps, int(np.clip(6 * max(periods, default=0), *WINDOWS)))
        span = min(steps - max(steps // 3, 1), max(2 * window, 2 * horizon))
        leads = max(min(horizon, span * 3 // 5), 1)
        count = int(np.clip(REPLAYED_CELLS // (series * (window + leads + SCORING)), *ORIGINS))
        cycle = int(periods[0]) if periods and span >= 12 * periods[0] else 1
        back = cycle * np.unique(np.linspace(1, max(span // cycle, 1), count).round().astype(int))
        return cls(steps - back[::-1], leads, window)

    def before(self, history: Floats) -> Floats:
        """[window, origin × series]."""
        return self._cut(history, np.arange(-self.window, 0)).reshape(self.window, -1)

    def after(self, history: Floats) -> Floats:
        """[lead, origin, series], with NaN past the end."""
        return self._cut(history, np.arange(self.leads))

    def _cut(self, history: Floats, offsets: Ints) -> Floats:
        steps = offsets[:, None] + self.origins
        inside = (steps >= 0) & (steps < len(history))
        return np.where(inside[..., None], history[steps.clip(0, len(history) - 1)], np.nan)


@dataclass(frozen=True, eq=False)
class Combination:
    periods: tuple[float, ...]
    window: int
    weights: Floats  # [band, profile, level, series or 1]

    def forecast(self, history: Floats, horizon: int) -> Floats:
        """[horizon, series], with NaN for a series that has nothing recorded."""
        return self._from(history[-self.window :], horizon)[:, 0]

    def replayed(self, history: Floats, replay: Replay) -> Floats:
        """Its forecasts from the past origins [lead, origin, series]."""
        size = max(WEIGHED_SERIES, REPLAYED_CELLS // (replay.window * len(replay.origins)))
        parts = (history[:, at : at + size] for at in range(0, history.shape[1], size))
        found = [self._from(replay.before(its), replay.leads, its.shape[1]) for its in parts]
        return np.concatenate(found, axis=2)

    def _from(self, histories: Floats, horizon: int, series: int = 0) -> Floats:
        members = _Members(histories, self.periods, horizon)
        return members.combined(self.weights, series or histories.shape[1])


def fit_combination(
    history: Floats, periods: tuple[float, ...], replay: Replay
) -> tuple[Combination, Callable[[], Floats]]:
    """And what gives its forecasts from the past origins, for those who need them."""
    sample = history[:, evenly(history.shape[1], WEIGHED_SERIES)]
    members = _Members(replay.before(sample), periods, replay.leads)
    actual, count = replay.after(sample), len(members.profiles)
    losses = [
        relative_loss(members.at(leads).reshape(-1, *actual[leads].shape), actual[leads])
        for leads in scored_leads(replay.leads)
    ]
    weights = weigh(np.array(losses), replay).reshape(len(losses), count, -1, sample.shape[1])
    if sample.shape == history.shape:
        found = Combination(periods, replay.window, weights.astype(np.float32))
        return found, partial(members.combined, weights, sample.shape[1])
    weights = weights.mean(axis=3, keepdims=True)
    weights *= weights.sum(axis=2, keepdims=True).max(axis=0) > min(LEAST_WEIGHT, 0.5 / count)
    found = Combination(periods, replay.window, weights / weights.sum((1, 2), keepdims=True))
    return found, partial(found.replayed, history, replay)


def bands(leads: int) -> Ints:
    """The band of each lead: 1 step ahead, 2 to 3, 4 to 9, and so on."""
    return np.searchsorted(LEAD_GROWTH ** np.arange(12), np.arange(1, leads + 1))


def scored_leads(leads: int) -> list[Ints]:
    band = bands(leads)
    each = (np.flatnonzero(band == one) for one in range(band[-1] + 1))
    return [its[evenly(len(its), SCORED_LEADS)] for its in each]


def relative_loss(forecasts: Floats, actual: Floats) -> Floats:
    """[member, series]: the log of the root mean square error, from [member, lead, origin, series].

    Absolute errors would favour medians, which for rare events are 0 and do not add up to a total.
    """
    errors = forecasts - actual
    squares = np.fmax(np.square(errors, out=errors), 0, out=errors).sum(axis=1)  # NaN counts as 0.
    total = (squares * recency(actual.shape[1])[:, None]).sum(axis=1)
    return np.asarray(np.log(total / (total.mean(axis=0) + 1e-300) + 1e-18) / 2)


def recency(origins: int) -> Floats:
    """Their weights. The oldest counts about a third as much as the latest."""
    return 0.5 ** np.linspace(1.5, 0, origins)


def weigh(losses: Floats, replay: Replay) -> Floats:
    """From losses [band, member, series].

    Forecasts far ahead overlap and say little, so each band leans on the one before it.
    """
    losses = losses - losses.min(axis=1, keepdims=True)
    span = np.ptp(replay.origins) + 1
    for band in range(1, len(losses)):
        apart = span / LEAD_GROWTH**band
        losses[band] += (losses[band - 1] - losses[band]) * PRIOR_TESTS / (PRIOR_TESTS + apart)
    losses = (1 - POOLED) * losses + POOLED * np.minimum(losses, 1).mean(axis=2, keepdims=True)
    weights = np.exp(-SHARPNESS * losses)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def band_shares(leads: int, count: int) -> Floats:
    """[lead, band]: a lead lies between two bands' middles, so that a forecast has no jumps."""
    place = np.log(np.arange(1, leads + 1)) / np.log(LEAD_GROWTH)
    middles = np.maximum(np.arange(count) - 0.4, 0)
    return np.column_stack([np.interp(place, middles, one) for one in np.eye(count)])


@dataclass(frozen=True, eq=False)
class _Members:
    """A forecast is scale · (a + b · lead + c · damped lead) + offset."""

    history: Floats  # [steps, column]
    periods: tuple[float, ...]
    horizon: int
    _parts: dict[Profile, tuple[Floats, Floats, Floats]] = field(default_factory=dict)

    @cached_property
    def profiles(self) -> list[Profile]:
        return candidate_profiles(self.periods)

    def part(self, profile: Profile) -> tuple[Floats, Floats, Floats]:
        """Scale and offset [lead, column], and (a, b, c) [level, 3, column]."""
        if profile not in self._parts:
            self._parts[profile] = self._part(profile)
        return self._parts[profile]

    def at(self, leads: Ints) -> Floats:
        """[profile, level, lead, column]."""
        terms, parts = self._terms[leads], map(self.part, self.profiles)
        return np.array([s[leads] * (terms @ abc) + o[leads] for s, o, abc in parts])

    def combined(self, weights: Floats, series: int) -> Floats:
        """[lead, origin, series]."""
        shares = band_shares(self.horizon, len(weights))
        terms = (shares[:, :, None] * self._terms[:, None]).reshape(self.horizon, -1)
        total = np.zeros((self.horizon, self.history.shape[1] // series, series))
        # Rounded for storage, they would no longer forecast a constant exactly.
        weights = weights / weights.sum(axis=(1, 2), keepdims=True, dtype=float)
        for profile, its in zip(self.profiles, weights.swapaxes(0, 1), strict=True):
            if its.any():
                scale, offset, abc = self.part(profile)
                mixed = np.einsum("bks,kjos->bjos", its, abc.reshape(len(abc), 3, -1, series))
                total += (scale * (terms @ mixed.reshape(terms.shape[1], -1))).reshape(total.shape)
                total += offset.reshape(total.shape) * (shares @ its.sum(axis=1))[:, None]
        return total

    @cached_property
    def _terms(self) -> Floats:
        lead = np.arange(1.0, self.horizon + 1)
        return np.column_stack([np.ones(self.horizon), lead, np.cumsum(DAMPING**lead)])

    @cached_property
    def _moments(self) -> Floats:
        """[power of time, half-life, step]. The last half-life is endless."""
        time = np.arange(1.0 - len(self.history), 1)
        # The small second term gives a series that has been silent its last level.
        weights = 0.5 ** (-time / np.r_[HALF_LIVES, np.inf][:, None]) + 1e-12 / (1 - time) ** 4
        return np.array([weights, weights * time, weights * time**2])

    def _part(self, profile: Profile) -> tuple[Floats, Floats, Floats]:
        """Levels and slopes by discounted least squares (Brown, 1963)."""
        steps, seen = len(self.history), ~np.isnan(self.history)
        scale, offset = decompose(self.history, profile, self.horizon)
        mass, time, square = self._moments @ (scale[:steps] * seen)
        total, moment = self._moments[:2] @ np.where(seen, self.history - offset[:steps], 0.0)
        mass = np.where(seen.any(axis=0), mass + 1e-300, np.nan)
        mean, centre = total / mass, time / mass
        # The added variance of time leaves the slope of only a few steps near 0.
        slope = (moment / mass - mean * centre) / (square / mass - centre**2 + 0.25)
        mean, centre, none = mean[:-1], centre[:-1], 0 * mean[:-1]
        drifts = (share * slope[-1] + none for share in DRIFTS)
        abc = [np.stack([mean - its * centre, its, none], axis=1) for its in drifts]
        for at in LOCAL_TRENDS:
            local = np.stack([mean - slope[at] * centre, none, slope[at] + none], axis=1)
            abc.append(local[: at + 1])
        return scale[steps:].copy(), offset[steps:].copy(), np.concatenate(abc)
