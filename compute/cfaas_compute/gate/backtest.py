"""Rolling-origin backtests (Tashman, 2000), each with only the anchors detectable at the time.

With hindsight every anchor looks right, so a gate trained on today's anchors would keep them all.
The cut-off histories become the columns of one panel, which is searched and fitted in one pass.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.events import Effects, EventSpec, Shape, detect_events, fit_effects
from cfaas_compute.gate.features import (
    ANCHOR_FEATURES,
    anchor_features,
    question_features,
    static_relevance,
)
from cfaas_compute.timeseries import fit_seasons, fit_smoother
from cfaas_compute.timeseries.robust import robust_sigma
from cfaas_compute.timeseries.seasons import FITTED_STEPS, NO_SEASON

# Fixed, so that training has the same shapes in every context and compiles once.
BACKTESTS = 800
# The steps that each backtest sees before its origin, which bounds the cost of detection.
WINDOW = 120
# The earliest origin: twice the history that detection needs.
FEWEST_STEPS = 24
# Short ones, since forecasts soon after an event are those that its anchor changes.
HORIZONS = (2, 6, 12)
# Each backtest weighs its latest anchors. Older ones keep their static relevance.
SLOTS = 4


@dataclass(frozen=True, eq=False)
class Backtests:
    """A forecast's errors are `residuals - relevance @ responses`, in sigmas of its series."""

    origins: Ints  # [backtests]: the first step forecast
    questions: Floats  # [backtests, horizons, features]
    anchors: Floats  # [backtests, SLOTS, features]
    rule_weights: Floats  # [backtests, SLOTS]
    responses: Floats  # [backtests, SLOTS, leads]
    residuals: Floats  # [backtests, leads]
    counted: Floats  # [backtests, horizons, leads]: each lead's share of each question's error


def run_backtests(
    history: Floats, periods: tuple[float, ...], specs: Sequence[EventSpec], rule_weights: Floats
) -> Backtests:
    """Forecasts from soon after the detected `specs`, which is when memory changes them."""
    leads = max(HORIZONS)
    adjusted = history - fit_seasons(history[-FITTED_STEPS:], periods).pattern(history)
    origins, series = _origins(specs, len(history))
    padded = np.pad(adjusted, ((WINDOW, leads), (0, 0)), constant_values=np.nan)
    past, future = np.split(padded[origins + np.arange(WINDOW + leads)[:, None], series], [WINDOW])
    found = detect_events(past, NO_SEASON)[::-1]
    effects = fit_effects(past, NO_SEASON, [EventSpec.of([one], BACKTESTS) for one in found])

    anchors, weights = np.zeros((BACKTESTS, SLOTS, ANCHOR_FEATURES)), np.ones((BACKTESTS, SLOTS))
    taken, slots, static = (
        np.zeros(BACKTESTS, dtype=int),
        np.zeros(len(found)),
        np.zeros(len(found)),
    )
    starts = np.array([spec.start for spec in specs])
    for index, (one, effect) in enumerate(zip(found, effects.each, strict=True)):
        run, shape = one.series, _moved(effect.shape, origins[one.series] - WINDOW)
        near = np.flatnonzero(np.abs(starts - shape.start) <= 1).tolist()
        known = next((each for each in near if specs[each].touched[series[run]]), None)
        alone = EventSpec(shape.start, np.arange(history.shape[1]) == series[run])
        spec = alone if known is None else specs[known]
        features = anchor_features([spec], [replace(effect, shape=shape)], origins[run], periods)
        slots[index], static[index] = taken[run], static_relevance(features)[0]
        if taken[run] < SLOTS:
            anchors[run, taken[run]] = features[0]
            weights[run, taken[run]] = 1.0 if known is None else rule_weights[known]
        taken[run] += 1

    residuals, responses = _responses(past, future, effects, slots, static)
    asked = (np.arange(leads) < np.array(HORIZONS)[:, None]) & ~np.isnan(residuals)[:, None]
    questions = [
        [question_features(at, horizon, periods) for horizon in HORIZONS] for at in origins
    ]
    counted = asked / np.maximum(asked.sum(axis=-1, keepdims=True), 1)
    return Backtests(
        origins, np.array(questions), anchors, weights, responses, np.nan_to_num(residuals), counted
    )


def _origins(specs: Sequence[EventSpec], steps: int) -> tuple[Ints, Ints]:
    """Each backtest's first forecast step, and its series."""
    rng = np.random.default_rng(0)
    detected = [spec for spec in specs if spec.detected]
    cells = [(one.start, series) for one in detected for series in np.flatnonzero(one.touched)]
    starts, series = np.resize(rng.permutation(np.array(cells)), (BACKTESTS, 2)).T
    ages = np.exp(rng.uniform(0, np.log(2 * max(HORIZONS)), BACKTESTS)).astype(int)
    return np.minimum(np.maximum(starts + ages, FEWEST_STEPS), steps), series


def _moved(shape: Shape, by: int) -> Shape:
    return replace(shape, start=shape.start + by, end=None if shape.end is None else shape.end + by)


def _responses(
    past: Floats, future: Floats, effects: Effects, slots: Floats, static: Floats
) -> tuple[Floats, Floats]:
    """The errors with no slot's anchor, and how each slot moves the forecast, which is linear."""
    baseline = past - effects.total(WINDOW, weights=static)
    smoother, gaps = fit_smoother(baseline), 0 * past

    def move(weights: Floats) -> Floats:
        added = effects.total(WINDOW + len(future), weights=weights)
        return added[WINDOW:] - smoother.forecast(added[:WINDOW] + gaps, len(future))

    sigma = robust_sigma(np.diff(past, axis=0))
    sigma = np.where(sigma > 0, sigma, np.inf)
    residuals = future - smoother.forecast(past, len(future)) - move(static * (slots >= SLOTS))
    responses = np.array([move(1.0 * (slots == slot)) for slot in range(SLOTS)])
    return (residuals / sigma).T, (responses / sigma).transpose(2, 0, 1)
