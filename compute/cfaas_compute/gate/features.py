"""What the gate is told about a detected event. No feature depends on units or on a table."""

from collections import defaultdict
from collections.abc import Sequence
from typing import get_args

import numpy as np
from scipy import special

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.events import EventEffect, Kind
from cfaas_compute.events.specs import root_mean_square
from cfaas_compute.timeseries import fit_seasons
from cfaas_compute.timeseries.gaps import interpolate
from cfaas_compute.timeseries.robust import robust_sigma
from cfaas_compute.timeseries.seasons import FITTED_STEPS, NO_SEASON

KINDS: tuple[Kind, ...] = get_args(Kind)
FEATURES = 1 + len(KINDS) + 24
# The steps from which a series' habits are read, and those that give the level before an event.
HABIT_STEPS, LEVEL_STEPS = 200, 6

# With no gate: the relevance of a large, fresh, detected event of each kind.
STATIC = {"spike": 0.9, "decay": 0.6, "shift": 0.7, "ramp": 0.1}
# A fresh event of this many standard errors, just significant, gets half of that.
HALF_TRUSTED = 2.0


def event_features(
    history: Floats, periods: tuple[float, ...], effects: Sequence[EventEffect]
) -> Floats:
    """[events, FEATURES], for the events detected in `history` [steps, series]."""
    found = np.zeros((len(effects), FEATURES))
    if not effects:
        return found
    seasons = fit_seasons(history[-FITTED_STEPS:], periods or NO_SEASON).pattern(history)
    adjusted = np.where(np.isnan(history).cumprod(axis=0), np.nan, interpolate(history - seasons))
    scopes, starts = defaultdict(list), defaultdict(list)
    for at, effect in enumerate(effects):
        scopes[effect.series.tobytes()].append(at)
        starts[int(effect.series[0])].append(effect.shape.start)
    for members in scopes.values():
        series = effects[members[0]].series
        course = _Course(adjusted[:, series], seasons[-HABIT_STEPS:, series])
        for at in members:
            found[at] = _features(effects[at], course, np.array(starts[int(series[0])]))
    return found


def static_relevance(features: Floats) -> Floats:
    """[events]: relevance by kind, size and age alone. It stands in for a gate that has failed."""
    relevance: Floats = special.expit(features[..., 0])
    return relevance


def kinds_of(features: Floats) -> Ints:
    """[events]: each one's place in KINDS."""
    return np.asarray(features[..., 1 : 1 + len(KINDS)].argmax(axis=-1))


class _Course:
    """The mean of some series without their seasons, in sigmas of its change from step to step."""

    def __init__(self, adjusted: Floats, seasons: Floats) -> None:
        self.first = min(int((~np.isnan(adjusted)).any(axis=1).argmax()), len(adjusted) - 2)
        values = interpolate(adjusted).mean(axis=1)
        changes = np.diff(values[self.first :][-HABIT_STEPS:])
        drift = float(np.median(changes))
        self.sigma = float(robust_sigma((changes - drift)[:, None])[0])
        self.sigma = max(self.sigma, 1e-3 * float(changes.std())) or 1.0
        self.values, self.drift = values / self.sigma, drift / self.sigma
        tame = np.clip((changes - drift) / self.sigma, -3, 3)
        walk = np.r_[0, tame.cumsum()]
        lag = min(8, len(tame))
        # The first two tell noise about a level from a random walk (Lo and MacKinlay, 1988).
        self.habits = [
            2 * tame[1:] @ tame[:-1] / (tame @ tame + 1e-9),
            np.log(np.var(walk[lag:] - walk[:-lag]) / lag / (tame.var() + 1e-9) + 0.02) / 2,
            np.log1p(seasons.mean(axis=1).std() / self.sigma),
            np.log(len(changes) / HABIT_STEPS) + 0.5,
        ]


def _features(effect: EventEffect, course: _Course, starts: Ints) -> Floats:
    shape, values, now = effect.shape, course.values, len(course.values) - 1
    start, last = min(max(shape.start, 1), now), shape.last
    age, in_force = now - start, last is None or last >= now
    # A shift that has ended is a long spike.
    kind = "spike" if shape.kind == "shift" and not in_force else shape.kind
    z = min(abs(float(np.mean(effect.sizes / (root_mean_square(effect.errors) + 1e-300)))), 100)
    # Each later step shows whether a spike or a shift was what it seemed.
    uncertainty = 1 / (1 + age) ** 2 if kind in ("spike", "shift") else 1.0
    static = (1 - uncertainty * (1 - STATIC[kind])) * z**2
    static /= z**2 + uncertainty * HALF_TRUSTED**2 + 1e-9
    sign = np.sign(effect.size)
    size = max(abs(effect.size) / course.sigma * (age + 1 if kind == "ramp" else 1), 0.1)
    earlier = values[max(min(course.first, start - 1), start - HABIT_STEPS) : start]
    before = earlier[-LEVEL_STEPS:].mean()
    # How far the series lies from its level before, as shares of the event's size.
    borne_out = [values[-1], values[max(start, now - 2) :].mean(), values[start:][:30].mean()]
    context = [*borne_out, earlier[-1], earlier[-5 * LEVEL_STEPS :].mean(), earlier.mean()]
    return np.array(
        [
            special.logit(min(max(static, 0.01), 0.99)),
            *(kind == one for one in KINDS),
            np.log1p(age) / 2 - 1,
            0.5 ** (age / 2),
            in_force,
            np.log1p(0 if last is None else max(now - last, 0)) / 2,
            sign,
            np.log1p(z) - 1.5,
            np.log1p(size) - 1.5,
            np.log(len(shape.core)),
            min(size / (abs(before) + 1e-9), 2),
            *np.clip((np.array(context) - before) * sign / size, -2, 3),
            np.tanh(2 * course.drift * sign),
            np.tanh((values[-1] - np.median(earlier)) * sign / (3 * earlier.std() + 1)),
            np.log1p(np.count_nonzero(starts > shape.start)),
            np.log1p(np.count_nonzero((starts < shape.start) & (starts > shape.start - 12))),
            np.log1p(np.count_nonzero(starts > now - HABIT_STEPS)) - 1,
            *course.habits,
        ]
    )
