"""Forecasts from past origins (Tashman, 2000), each with only the events detectable at the time.

With hindsight every event looks right, so a gate trained on today's events would keep them all.
The cut-off histories become the columns of one panel, which is searched and forecast in one pass.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from cfaas_compute.arrays import Flags, Floats, Ints, evenly
from cfaas_compute.events import Effects, EventSpec, detect_events, fit_effects
from cfaas_compute.events.seasonal import are_seasonal
from cfaas_compute.gate.features import FEATURES, event_features
from cfaas_compute.timeseries import fit_seasons
from cfaas_compute.timeseries.direct import ORIGINS, Replay, fit_combination
from cfaas_compute.timeseries.gaps import mean_seen
from cfaas_compute.timeseries.recurring import Cycles
from cfaas_compute.timeseries.robust import robust_sigma
from cfaas_compute.timeseries.seasons import FITTED_STEPS, MIN_CYCLES, NO_SEASON

# The fewest and most steps that a replay reads. Between them, three of the longest short cycles.
WINDOWS = 160, 520
# The earliest origin: twice the history that detection needs.
FEWEST_STEPS = 24
# Lead k counts for 1 / (k + NEAR_LEADS), since every horizon holds the near ones.
LEADS, NEAR_LEADS = 24, 6
# Each replay weighs its latest events, and leaves older ones in its history.
SLOTS = 6
# The default `min_confidence`.
BELIEVED = 0.6


@dataclass(frozen=True, eq=False)
class Replays:
    """A forecast's errors are `residuals - relevance @ responses`. Bare ones average 1."""

    origins: Ints  # [replays]: the first step forecast
    series: Ints  # [replays]
    starts: Ints  # [replays, SLOTS]: of the events, or -1 in an empty slot
    features: Floats  # [replays, SLOTS, FEATURES]
    responses: Floats  # [replays, SLOTS, LEADS]
    residuals: Floats  # [replays, LEADS]
    counted: Floats  # [replays, LEADS]: each lead's share of the replay's error

    def errors(self, relevance: Floats) -> Floats:
        """[..., replays]: mean absolute errors, given `relevance` [..., replays, SLOTS]."""
        moves = (relevance[..., None] * self.responses).sum(axis=-2)
        errors: Floats = (self.counted * abs(self.residuals - moves)).sum(axis=-1)
        return errors


def run_replays(history: Floats, cycles: Cycles, count: int) -> Replays | None:
    """At most `count` on `history` [steps, series]. None if it has no room for one."""
    skipped, history = max(len(history) - FITTED_STEPS, 0), history[-FITTED_STEPS:]
    window = min(int(np.clip(3 * (cycles.short or 0), *WINDOWS)), len(history))
    periods = tuple(one for one in cycles.periods if MIN_CYCLES * one <= window)
    changes = np.diff(history - fit_seasons(history, periods or NO_SEASON).pattern(history), axis=0)
    sigma = robust_sigma(changes - mean_seen(changes))
    sigma = np.where(sigma > 1e-9 * np.abs(np.nan_to_num(history)).max(axis=0), sigma, np.inf)
    origins, series = _origins((changes - mean_seen(changes)) / sigma, np.isfinite(sigma), count)
    if not len(origins):
        return None
    padded = np.pad(history, ((window, LEADS), (0, 0)), constant_values=np.nan)
    past, future = np.split(padded[origins + np.arange(window + LEADS)[:, None], series], [window])
    effects = _events_in(past, periods, cycles.year if cycles.year in periods else None)
    features = event_features(past, periods, effects.each)

    starts, by_slot = np.full((len(origins), SLOTS), -1), np.zeros((len(origins), SLOTS, FEATURES))
    added, taken = np.zeros((SLOTS, window + LEADS, len(origins))), np.zeros(len(origins), int)
    for effect, its in zip(effects.each[::-1], features[::-1], strict=True):
        run = effect.series[0]
        if (slot := taken[run]) < SLOTS:
            taken[run] += 1
            starts[run, slot] = effect.shape.start + origins[run] - window + skipped
            by_slot[run, slot] = its
            added[slot, :, run] = effect.size * effect.shape.regressor(window + LEADS)
            if effect.shape.kind == "shift":  # As in a forecast, it restates the steps before it.
                added[slot, :, run] -= effect.size

    bare, responses = _forecasts(past, periods, added[: taken.max()])
    residuals = np.nan_to_num((future - bare) / sigma[series]).T
    counted = ~np.isnan(future - bare).T / (np.arange(LEADS) + 1.0 + NEAR_LEADS)
    counted /= counted.sum(axis=1, keepdims=True) + 1e-300
    scale = (counted * abs(residuals)).sum(axis=1).mean() + 1e-300
    responses = np.nan_to_num(responses / sigma[series] / scale).transpose(2, 0, 1)
    return Replays(
        origins + skipped, series, starts, by_slot, responses, residuals / scale, counted
    )


def _origins(changes: Floats, varies: Flags, count: int) -> tuple[Ints, Ints]:
    """Drawn mostly from just after surprises, when memory matters, and never by what came next."""
    seen = ~np.isnan(changes)
    recent = lfilter([1], [1, -0.7], np.clip(np.nan_to_num(changes) ** 2 - 4, 0, 12), axis=0)
    # Change t ends on step t + 1, so a forecast that has seen it starts on step t + 2.
    allowed = (seen.cumsum(axis=0) >= FEWEST_STEPS)[:-1] & seen[1:] & varies
    chances = ((1 + recent[:-1]) * allowed).ravel()
    if not (count := min(count, int(np.count_nonzero(chances)) // 2)):
        return np.zeros(0, int), np.zeros(0, int)
    drawn = np.random.default_rng(0).choice(len(chances), count, False, chances / chances.sum())
    steps, series = np.divmod(np.sort(drawn), changes.shape[1])
    return steps + 2, series


def _events_in(past: Floats, periods: tuple[float, ...], year: float | None) -> Effects:
    """Those that a fit would believe, and would not leave to the season, in order of time."""
    found, count = detect_events(past, periods or NO_SEASON), past.shape[1]
    each = fit_effects(past, periods or NO_SEASON, [EventSpec.of([one], count) for one in found])
    seasonal = are_seasonal(past, each.each, Cycles(periods, year, np.zeros((len(past), 0))))
    kept = (
        effect
        for one, effect, returns in zip(found, each.each, seasonal, strict=True)
        if min(one.confidence, effect.confidence) >= BELIEVED and not returns
    )
    return Effects(tuple(kept), count)


def _forecasts(past: Floats, periods: tuple[float, ...], added: Floats) -> tuple[Floats, Floats]:
    """With no memory [LEADS, replays], and how each slot's event moves that [SLOTS, ...]."""
    tests = Replay.of((len(past), 1), periods, LEADS)
    tests = replace(tests, origins=tests.origins[evenly(len(tests.origins), ORIGINS[0])])
    combination, _ = fit_combination(past, periods, tests)
    bare, responses = combination.forecast(past, LEADS), np.zeros((SLOTS, LEADS, past.shape[1]))
    least = np.where((past < 0).any(axis=0), -np.inf, 0)
    for slot, (before, ahead) in enumerate(np.split(one, [len(past)]) for one in added):
        calm = np.maximum(past - before, least)
        responses[slot] = combination.forecast(calm, LEADS) + ahead - bare
    return bare, responses
