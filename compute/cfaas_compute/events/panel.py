"""Declared claims on part of a panel, measured against the rest of it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cfaas_compute.arrays import DRAWS, Floats
from cfaas_compute.events import controls, shaping
from cfaas_compute.events.claims import Effect, Effects, EventSpec, root_mean_square
from cfaas_compute.events.noise import NO_SEASON
from cfaas_compute.events.own_course import Fit, fit_own_courses
from cfaas_compute.timeseries.gaps import interpolate, mean_seen

WIDE_SHARE = 0.25
MOST_COMPARED = 500
"""The claims with the most cells get controls. Each takes some 40 ms in a large panel."""


def against_controls(
    fit: Fit, claims: Sequence[EventSpec], effects: list[Effect], rng: np.random.Generator
) -> list[Effect]:
    """Let each declared claim on part of a panel follow its gap, shortest first.

    The gap is taken with the other events removed, from the donors too. Detected ramps and wide
    events stay in: they are the common course, which controls follow better than a shape does.
    """
    steps, count = fit.adjusted.shape
    partial = [
        index
        for index, claim in enumerate(claims)
        if not claim.detected and not claim.touched.all() and fit.measured[index].any()
    ]
    if not partial:
        return effects
    reach = {
        at: len(effects[at].shape.within(0, steps)) * len(effects[at].series) for at in partial
    }
    partial = sorted(sorted(partial, key=lambda at: -reach[at])[:MOST_COMPARED])
    effects, removed = list(effects), np.array([not _is_common(claim) for claim in claims])
    calm = fit.adjusted - Effects(tuple(effects), count).total(steps, weights=1.0 * removed)
    taken = own = [effects[index] for index in partial]
    if len(partial) > 1:
        struck = calm + Effects(tuple(own), count).total(steps)
        taken = _without_common_course(struck, calm, [claims[index] for index in partial], own)
        calm = struck - Effects(tuple(taken), count).total(steps)
    lives = [max((one.within(0, steps) for one in claims[at].shapes), key=len) for at in partial]
    for life, index, effect in sorted(
        zip(lives, partial, taken, strict=True), key=lambda one: len(one[0])
    ):
        step = np.arange(life.start, life.stop)[:, None]
        calm[step, effect.series] += effect.at(step, effect.series)
        comparison = controls.compare(calm, effect.series, life, rng)
        if comparison:
            effects[index] = _following(claims[index], effects[index], comparison)
        calm[step, effect.series] -= effects[index].at(step, effect.series)
    return effects


def _is_common(claim: EventSpec) -> bool:
    wide = claim.touched.sum() > max(WIDE_SHARE * len(claim.touched), 1)
    return claim.detected and bool(claim.kind == "ramp" or wide)


def _without_common_course(
    struck: Floats, calm: Floats, claims: Sequence[EventSpec], effects: Sequence[Effect]
) -> list[Effect]:
    """The effects again, with what each series shares with the rest taken out.

    Otherwise the first gap to be followed would inherit the other claims' much larger errors.
    """
    changes = np.diff(interpolate(calm), axis=0, prepend=np.nan)
    changes = np.nan_to_num(changes - mean_seen(changes))
    scaled = changes / (root_mean_square(changes) + 1e-150)
    others = scaled.sum(axis=1, keepdims=True) - scaled
    gains = (changes * others).sum(axis=0) / ((others**2).sum(axis=0) + 1e-9)
    fit = fit_own_courses(struck - gains * others.cumsum(axis=0), NO_SEASON, claims)
    return [
        replace(effect, shape=shape, sizes=sizes[effect.series])
        for effect, shape, sizes in zip(effects, fit.shapes, fit.equations.sizes, strict=True)
    ]


def _following(claim: EventSpec, effect: Effect, comparison: controls.Comparison) -> Effect:
    """The effect that follows the gaps. A series too young to compare keeps its own course's."""
    columns = comparison.columns
    shape = shaping.closest_shape(claim.shapes, comparison.gaps) if columns.all() else effect.shape
    life = shape.within(0, shape.start + len(comparison.gaps))
    regressor = shape.regressor(life.stop, life.start)
    gaps, paths = comparison.gaps[: len(life)], comparison.paths[:, : len(life)]
    sizes, errors = effect.sizes.copy(), effect.errors.copy()
    fitting = regressor / (regressor @ regressor)
    sizes[columns], errors[:, columns] = (
        fitting @ gaps,
        (paths @ fitting)[:, None] * comparison.loadings,
    )
    loadings = np.tile(
        root_mean_square(errors) / (root_mean_square(paths @ fitting) + 1e-300), (DRAWS, 1)
    )
    loadings[:, columns] = comparison.loadings
    detour = np.zeros((len(life) + 1, len(sizes)))
    detour[:-1, columns] = gaps - np.outer(regressor, sizes[columns])
    if shape.kind != "decay":
        detour[-1, columns] = comparison.latest(detour[:-1, columns])
    return Effect(
        shape, "controls", effect.series, sizes, errors, comparison.freedom, detour, paths, loadings
    )
