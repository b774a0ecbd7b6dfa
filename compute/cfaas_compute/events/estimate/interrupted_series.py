"""Interrupted time series (Box and Tiao, 1975): events measured within each series alone.

y[t] = season[t] + sum over events of size * shape(t) + unobserved components[t]
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cfaas_compute.arrays import Flags, Floats
from cfaas_compute.events.estimate import gls, shape_selection
from cfaas_compute.events.estimate.components import choose_components
from cfaas_compute.events.shapes import Shape
from cfaas_compute.events.specs import EventSpec
from cfaas_compute.timeseries import Seasons, fit_seasons
from cfaas_compute.timeseries.robust import quantile_seen
from cfaas_compute.timeseries.seasons import FITTED_STEPS, HARMONICS, is_table

# The first round sees the baseline with short events masked, the second with all subtracted.
ROUNDS = 2


@dataclass(frozen=True, eq=False)
class InterruptedFit:
    adjusted: Floats  # the history without seasons
    cycle: int
    shapes: list[Shape]
    measured: Flags  # [events, series]
    equations: gls.GlsEquations
    tail_ratios: Floats  # [series]: how much heavier its tails are than normal ones; 1 to 2


def fit_interrupted_series(
    history: Floats, periods: tuple[float, ...], specs: Sequence[EventSpec]
) -> InterruptedFit:
    """Backfit `history` [steps, series]: the baseline and the events, each without the other."""
    steps, touched = len(history), np.array([spec.touched for spec in specs])
    shapes = [spec.shapes[0] for spec in specs]
    sizes: Floats = np.zeros(touched.shape)
    # A walk cut into ramps looks less noisy than it is, so detected ramps stay in the baseline.
    trusted = np.array([[not (spec.detected and spec.kind == "ramp")] for spec in specs])
    baseline = _masked(history, specs)
    for _ in range(ROUNDS):
        seasons = fit_seasons(baseline[-FITTED_STEPS:], periods)
        pattern = seasons.pattern(baseline)
        adjusted = history - pattern
        components = choose_components(np.where(touched.any(axis=0), baseline - pattern, np.nan))
        residuals = adjusted - gls.total_effect(shapes, sizes, steps)
        shapes = shape_selection.choose_shapes(residuals, components, specs, shapes, sizes)
        measured = gls.measurable(~np.isnan(history), shapes, touched)
        equations = gls.normal_equations(
            adjusted, components, shapes, measured, _seasonal_parameters(seasons)
        )
        sizes = equations.sizes
        baseline = history - gls.total_effect(shapes, sizes * trusted, steps)
    cycle = min((int(period) for period in seasons.periods if is_table(period)), default=1)
    return InterruptedFit(
        adjusted, cycle, shapes, measured, equations, _tail_ratios(equations.scores, history)
    )


def _masked(history: Floats, specs: Sequence[EventSpec]) -> Floats:
    """The history with gaps where short events struck, unless little would be left of it."""
    baseline = history.copy()
    for spec in specs:
        if spec.kind in (None, "spike", "decay"):
            core = replace(spec.shapes[0], kind="spike").within(0, len(history))
            baseline[core.start : core.stop, spec.touched] = np.nan
    enough = 2 * (~np.isnan(baseline)).sum(axis=0) >= (~np.isnan(history)).sum(axis=0)
    return np.where(enough, baseline, history)


def _tail_ratios(scores: Floats, history: Floats) -> Floats:
    """[series]: the 99th over the 70th percentile of the absolute errors, over a normal's."""
    errors = np.where(np.isnan(history), np.nan, np.abs(np.diff(scores, axis=0, append=0)))
    # For normal errors these quantiles are 2.576 and 1.036 sigmas.
    ratio = quantile_seen(errors, 0.99) / (quantile_seen(errors, 0.7) + 1e-300) * 1.036 / 2.576
    return np.clip(ratio, 1, 2)


def _seasonal_parameters(seasons: Seasons) -> Floats:
    """[series]: the parameters that the seasons took."""
    sizes = [period - 1 if is_table(period) else 2 * HARMONICS for period in seasons.periods]
    count: Floats = np.array(sizes) @ seasons.strength
    return count
