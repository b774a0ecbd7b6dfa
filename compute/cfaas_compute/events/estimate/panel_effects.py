"""Declared events on part of a panel, each measured against a synthetic control in turn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cfaas_compute.arrays import DRAWS, Floats
from cfaas_compute.events.estimate import shape_selection
from cfaas_compute.events.estimate.interrupted_series import InterruptedFit, fit_interrupted_series
from cfaas_compute.events.estimate.synthetic_control import SyntheticControl, fit_synthetic_control
from cfaas_compute.events.specs import Effects, EventEffect, EventSpec, root_mean_square
from cfaas_compute.timeseries.gaps import interpolate, mean_seen
from cfaas_compute.timeseries.seasons import NO_SEASON

# A detected event on more than this share of the series counts as part of their common trend.
WIDE_SHARE = 0.25
# The events with the most cells get controls. Each takes some 40 ms in a large panel.
MOST_COMPARED = 500


def against_controls(
    fit: InterruptedFit,
    specs: Sequence[EventSpec],
    effects: list[EventEffect],
    rng: np.random.Generator,
) -> list[EventEffect]:
    """Let each declared event on part of a panel follow its gap, shortest first.

    The gap is taken with the other events removed, from the donors too. Detected ramps and wide
    events stay in: they are the common trend, which controls follow better than a shape does.
    """
    steps, count = fit.adjusted.shape
    partial = [
        index
        for index, spec in enumerate(specs)
        if not spec.detected and not spec.touched.all() and fit.measured[index].any()
    ]
    if not partial:
        return effects
    cells = {
        at: len(effects[at].shape.within(0, steps)) * len(effects[at].series) for at in partial
    }
    partial = sorted(sorted(partial, key=lambda at: -cells[at])[:MOST_COMPARED])
    effects, removed = list(effects), np.array([not _is_common(spec) for spec in specs])
    baseline = fit.adjusted - Effects(tuple(effects), count).total(steps, weights=1.0 * removed)
    taken = own = [effects[index] for index in partial]
    if len(partial) > 1:
        treated = baseline + Effects(tuple(own), count).total(steps)
        taken = _without_common_factor(treated, baseline, [specs[index] for index in partial], own)
        baseline = treated - Effects(tuple(taken), count).total(steps)
    spans = [max((one.within(0, steps) for one in specs[at].shapes), key=len) for at in partial]
    for active, index, effect in sorted(
        zip(spans, partial, taken, strict=True), key=lambda one: len(one[0])
    ):
        step = np.arange(active.start, active.stop)[:, None]
        baseline[step, effect.series] += effect.at(step, effect.series)
        control = fit_synthetic_control(baseline, effect.series, active, rng)
        if control:
            effects[index] = _from_gaps(specs[index], effects[index], control)
        baseline[step, effect.series] -= effects[index].at(step, effect.series)
    return effects


def _is_common(spec: EventSpec) -> bool:
    wide = spec.touched.sum() > max(WIDE_SHARE * len(spec.touched), 1)
    return spec.detected and bool(spec.kind == "ramp" or wide)


def _without_common_factor(
    treated: Floats, baseline: Floats, specs: Sequence[EventSpec], effects: Sequence[EventEffect]
) -> list[EventEffect]:
    """The effects again, with what each series shares with the rest taken out.

    Otherwise the first gap to be followed would inherit the other events' much larger errors.
    """
    changes = np.diff(interpolate(baseline), axis=0, prepend=np.nan)
    changes = np.nan_to_num(changes - mean_seen(changes))
    scaled = changes / (root_mean_square(changes) + 1e-150)
    others = scaled.sum(axis=1, keepdims=True) - scaled
    loadings = (changes * others).sum(axis=0) / ((others**2).sum(axis=0) + 1e-9)
    fit = fit_interrupted_series(treated - loadings * others.cumsum(axis=0), NO_SEASON, specs)
    return [
        replace(effect, shape=shape, sizes=sizes[effect.series])
        for effect, shape, sizes in zip(effects, fit.shapes, fit.equations.sizes, strict=True)
    ]


def _from_gaps(spec: EventSpec, effect: EventEffect, control: SyntheticControl) -> EventEffect:
    """The gaps as a least-squares size of the closest shape, plus residual gaps.

    A series too young to have a control keeps its interrupted time series estimate.
    """
    columns = control.columns
    shape = (
        shape_selection.closest_shape(spec.shapes, control.gaps) if columns.all() else effect.shape
    )
    active = shape.within(0, shape.start + len(control.gaps))
    regressor = shape.regressor(active.stop, active.start)
    gaps, paths = control.gaps[: len(active)], control.paths[:, : len(active)]
    sizes, errors = effect.sizes.copy(), effect.errors.copy()
    projection = regressor / (regressor @ regressor)
    sizes[columns] = projection @ gaps
    errors[:, columns] = (paths @ projection)[:, None] * control.loadings
    loadings = np.tile(
        root_mean_square(errors) / (root_mean_square(paths @ projection) + 1e-300), (DRAWS, 1)
    )
    loadings[:, columns] = control.loadings
    residual_gaps = np.zeros((len(active) + 1, len(sizes)))
    residual_gaps[:-1, columns] = gaps - np.outer(regressor, sizes[columns])
    if shape.kind != "decay":
        residual_gaps[-1, columns] = control.latest(residual_gaps[:-1, columns])
    return EventEffect(
        shape,
        "controls",
        effect.series,
        sizes,
        errors,
        control.degrees_of_freedom,
        residual_gaps,
        paths,
        loadings,
    )
