"""Past forecasts made again, each with only the anchors that could be detected at the time.

With hindsight every anchor looks right, so a gate trained on today's anchors would keep them all.
The cut-off histories become the columns of one panel, which is searched and fitted in one pass.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.events import Effects, EventSpec, Shape, detect_events, fit_effects
from cfaas_compute.events.noise import FITTED_STEPS, NO_SEASON, robust_sigma
from cfaas_compute.gate.traits import (
    ANCHOR_TRAITS,
    anchor_traits,
    question_traits,
    static_relevance,
)
from cfaas_compute.timeseries import fit_seasons, fit_smoother

TRIALS = 800
WINDOW = 120
FEWEST_STEPS = 24
HORIZONS = (2, 6, 12)
# Each trial weighs its latest anchors. Older ones keep their static relevance.
SLOTS = 4


@dataclass(frozen=True, eq=False)
class Trials:
    """A forecast's errors are `misses - relevance @ moves`, in sigmas of its series."""

    origins: Ints  # [trials]: the first step forecast
    questions: Floats  # [trials, horizons, traits]
    anchors: Floats  # [trials, SLOTS, traits]
    rule_weights: Floats  # [trials, SLOTS]
    moves: Floats  # [trials, SLOTS, leads]
    misses: Floats  # [trials, leads]
    counted: Floats  # [trials, horizons, leads]: each lead's share of each question's error


def replay(
    history: Floats, periods: tuple[float, ...], claims: Sequence[EventSpec], rule_weights: Floats
) -> Trials:
    """Forecasts from soon after the detected `claims`, which is when memory changes them."""
    leads = max(HORIZONS)
    adjusted = history - fit_seasons(history[-FITTED_STEPS:], periods).pattern(history)
    origins, series = _origins(claims, len(history))
    padded = np.pad(adjusted, ((WINDOW, leads), (0, 0)), constant_values=np.nan)
    past, future = np.split(padded[origins + np.arange(WINDOW + leads)[:, None], series], [WINDOW])
    found = detect_events(past, NO_SEASON)[::-1]
    effects = fit_effects(past, NO_SEASON, [EventSpec.of([one], TRIALS) for one in found])

    anchors, weights = np.zeros((TRIALS, SLOTS, ANCHOR_TRAITS)), np.ones((TRIALS, SLOTS))
    taken, slots, static = np.zeros(TRIALS, dtype=int), np.zeros(len(found)), np.zeros(len(found))
    starts = np.array([claim.start for claim in claims])
    for index, (one, effect) in enumerate(zip(found, effects.each, strict=True)):
        trial, shape = one.series, _moved(effect.shape, origins[one.series] - WINDOW)
        near = np.flatnonzero(np.abs(starts - shape.start) <= 1).tolist()
        known = next((each for each in near if claims[each].touched[series[trial]]), None)
        alone = EventSpec(shape.start, np.arange(history.shape[1]) == series[trial])
        claim = alone if known is None else claims[known]
        traits = anchor_traits([claim], [replace(effect, shape=shape)], origins[trial], periods)
        slots[index], static[index] = taken[trial], static_relevance(traits)[0]
        if taken[trial] < SLOTS:
            anchors[trial, taken[trial]] = traits[0]
            weights[trial, taken[trial]] = 1.0 if known is None else rule_weights[known]
        taken[trial] += 1

    misses, moves = _responses(past, future, effects, slots, static)
    asked = (np.arange(leads) < np.array(HORIZONS)[:, None]) & ~np.isnan(misses)[:, None]
    questions = [[question_traits(at, horizon, periods) for horizon in HORIZONS] for at in origins]
    counted = asked / np.maximum(asked.sum(axis=-1, keepdims=True), 1)
    return Trials(
        origins, np.array(questions), anchors, weights, moves, np.nan_to_num(misses), counted
    )


def _origins(claims: Sequence[EventSpec], steps: int) -> tuple[Ints, Ints]:
    """Each trial's first forecast step, and its series."""
    rng = np.random.default_rng(0)
    detected = [claim for claim in claims if claim.detected]
    cells = [(one.start, series) for one in detected for series in np.flatnonzero(one.touched)]
    starts, series = np.resize(rng.permutation(np.array(cells)), (TRIALS, 2)).T
    ages = np.exp(rng.uniform(0, np.log(2 * max(HORIZONS)), TRIALS)).astype(int)
    return np.minimum(np.maximum(starts + ages, FEWEST_STEPS), steps), series


def _moved(shape: Shape, by: int) -> Shape:
    return replace(shape, start=shape.start + by, end=None if shape.end is None else shape.end + by)


def _responses(
    past: Floats, future: Floats, effects: Effects, slots: Floats, static: Floats
) -> tuple[Floats, Floats]:
    """The errors with no slot's anchor, and how each slot moves the forecast, which is linear."""
    calm = past - effects.total(WINDOW, weights=static)
    smoother, gaps = fit_smoother(calm, NO_SEASON), 0 * past

    def move(weights: Floats) -> Floats:
        added = effects.total(WINDOW + len(future), weights=weights)
        return added[WINDOW:] - smoother.forecast(added[:WINDOW] + gaps, len(future))

    sigma = robust_sigma(np.diff(past, axis=0))
    sigma = np.where(sigma > 0, sigma, np.inf)
    misses = future - smoother.forecast(past, len(future)) - move(static * (slots >= SLOTS))
    moves = np.array([move(1.0 * (slots == slot)) for slot in range(SLOTS)])
    return (misses / sigma).T, (moves / sigma).transpose(2, 0, 1)
