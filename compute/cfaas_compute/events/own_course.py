"""Claims measured against the course that each series would have kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cfaas_compute.arrays import Flags, Floats
from cfaas_compute.events import joint, shaping
from cfaas_compute.events.background import choose_backgrounds
from cfaas_compute.events.claims import EventSpec
from cfaas_compute.events.noise import FITTED_STEPS, quantile_seen
from cfaas_compute.events.shapes import Shape
from cfaas_compute.timeseries import Seasons, fit_seasons
from cfaas_compute.timeseries.seasons import HARMONICS, is_table

ROUNDS = 2


@dataclass(frozen=True, eq=False)
class Fit:
    adjusted: Floats  # the history without seasons
    cycle: int
    shapes: list[Shape]
    measured: Flags  # [claims, series]
    equations: joint.Equations
    tails: Floats  # [series]: how much further its rare errors reach than normal ones; at least 1


def fit_own_courses(
    history: Floats, periods: tuple[float, ...], claims: Sequence[EventSpec]
) -> Fit:
    """Alternate between the background and the events, each fitted without the other."""
    steps, touched = len(history), np.array([claim.touched for claim in claims])
    shapes = [claim.shapes[0] for claim in claims]
    sizes: Floats = np.zeros(touched.shape)
    # A walk cut into ramps looks calmer than it is, so detected ramps stay in the background.
    trusted = np.array([[not (claim.detected and claim.kind == "ramp")] for claim in claims])
    calm = _blanked(history, claims)
    for _ in range(ROUNDS):
        seasons = fit_seasons(calm[-FITTED_STEPS:], periods)
        pattern = seasons.pattern(calm)
        adjusted = history - pattern
        backgrounds = choose_backgrounds(np.where(touched.any(axis=0), calm - pattern, np.nan))
        rest = adjusted - joint.combined(shapes, sizes, steps)
        shapes = shaping.choose_shapes(rest, backgrounds, claims, shapes, sizes)
        measured = joint.measurable(~np.isnan(history), shapes, touched)
        equations = joint.normal_equations(adjusted, backgrounds, shapes, measured, _count(seasons))
        sizes = equations.sizes
        calm = history - joint.combined(shapes, sizes * trusted, steps)
    cycle = min((int(period) for period in seasons.periods if is_table(period)), default=1)
    return Fit(adjusted, cycle, shapes, measured, equations, _tails(equations.scores, history))


def _blanked(history: Floats, claims: Sequence[EventSpec]) -> Floats:
    """The history with gaps where short events struck, unless little would be left of it."""
    calm = history.copy()
    for claim in claims:
        if claim.kind in (None, "spike", "decay"):
            core = replace(claim.shapes[0], kind="spike").within(0, len(history))
            calm[core.start : core.stop, claim.touched] = np.nan
    enough = 2 * (~np.isnan(calm)).sum(axis=0) >= (~np.isnan(history)).sum(axis=0)
    return np.where(enough, calm, history)


def _tails(scores: Floats, history: Floats) -> Floats:
    left = np.where(np.isnan(history), np.nan, np.abs(np.diff(scores, axis=0, append=0)))
    # For normal errors these quantiles are 2.576 and 1.036 sigmas.
    ratio = quantile_seen(left, 0.99) / (quantile_seen(left, 0.7) + 1e-300) * 1.036 / 2.576
    return np.clip(ratio, 1, 2)


def _count(seasons: Seasons) -> Floats:
    """[series]: the parameters that the seasons took."""
    sizes = [period - 1 if is_table(period) else 2 * HARMONICS for period in seasons.periods]
    count: Floats = np.array(sizes) @ seasons.strength
    return count
