"""Fit every claimed event of one outcome together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from cfaas_compute.events import controls, joint, pooling, shaping, sudden
from cfaas_compute.events.background import alike, choose_backgrounds
from cfaas_compute.events.claims import DRAWS, Claim, Effect, Effects, root_mean_square
from cfaas_compute.events.noise import FITTED_STEPS, robust_sigma
from cfaas_compute.events.shapes import Shape
from cfaas_compute.smoothing import Seasons, fit_seasons
from cfaas_compute.smoothing.gaps import Flags, Floats
from cfaas_compute.smoothing.seasons import HARMONICS, is_table

ROUNDS = 2
# The share of picked false events that may pass for real, and a 95% interval's usual bar.
FALSE_SHARE = 0.02
USUAL_BAR = 1.96
# The open shapes are alike, and count as this many separate tries.
SHAPE_TRIES = 3


@dataclass(frozen=True, eq=False)
class _Fit:
    adjusted: Floats  # the history without seasons
    cycle: int
    shapes: list[Shape]
    measured: Flags  # [claims, series]
    equations: joint.Equations


def fit_effects(history: Floats, periods: tuple[float, ...], claims: Sequence[Claim]) -> Effects:
    """What each claim did to `history` [steps, series]. `periods` are candidate season lengths."""
    if not claims:
        return Effects((), history.shape[1])
    history = (
        np.array(history, dtype=float) if len(history) else np.full((1, history.shape[1]), np.nan)
    )
    rng = np.random.default_rng(0)
    fit = _fit_own_courses(history, periods, claims)
    scale = robust_sigma(np.diff(fit.adjusted, axis=0, prepend=np.nan))
    scale = np.where(scale > 1e-9 * np.sqrt(fit.equations.vague), scale, scale.max() or 1.0)
    types = _Types(claims, periods, scale)
    effects = _pooled(fit, types, rng)
    effects = _against_controls(fit, claims, effects, rng)
    effects = _borrowed(fit, types, effects, rng)
    pairs = zip(claims, effects, strict=True)
    return Effects(tuple(_allow_for_choice(*pair, len(history)) for pair in pairs), len(scale))


def _fit_own_courses(history: Floats, periods: tuple[float, ...], claims: Sequence[Claim]) -> _Fit:
    """Alternate between the background and the events, each fitted without the other."""
    steps, touched = len(history), np.array([claim.touched for claim in claims])
    shapes, sizes = [claim.shapes[0] for claim in claims], np.zeros(touched.shape)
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
        calm = history - joint.combined(shapes, sizes, steps)
    cycle = min((int(period) for period in seasons.periods if is_table(period)), default=1)
    return _Fit(adjusted, cycle, shapes, measured, equations)


def _blanked(history: Floats, claims: Sequence[Claim]) -> Floats:
    """The history with gaps where short events struck, unless little would be left of it."""
    calm = history.copy()
    for claim in claims:
        if claim.kind in (None, "spike", "decay"):
            core = replace(claim.shapes[0], kind="spike").within(0, len(history))
            calm[core.start : core.stop, claim.touched] = np.nan
    enough = 2 * (~np.isnan(calm)).sum(axis=0) >= (~np.isnan(history)).sum(axis=0)
    return np.where(enough, calm, history)


def _count(seasons: Seasons) -> Floats:
    """[series]: the parameters that the seasons took."""
    sizes = [period - 1 if is_table(period) else 2 * HARMONICS for period in seasons.periods]
    return np.array(sizes) @ seasons.strength


@dataclass(frozen=True, eq=False)
class _Types:
    claims: Sequence[Claim]
    periods: tuple[float, ...]
    scale: Floats  # [series]: sizes are compared between series in these units

    def expectations(
        self, effects: Sequence[Effect], measured: Flags
    ) -> Iterator[tuple[int, pooling.Expectation]]:
        """What its type expects of each claim that has one, on the claim's touched series."""
        keys = (
            index if claim.detected or not claim.type else (claim.type, effect.shape.kind == "ramp")
            for index, (claim, effect) in enumerate(zip(self.claims, effects, strict=True))
        )
        for group in alike(keys):
            if len(group) < 2 or not measured[group].any():
                continue
            series = np.unique(np.concatenate([effects[index].series for index in group]))
            places = [series.searchsorted(effects[index].series) for index in group]
            both = np.zeros((1 + DRAWS, len(group), len(series)))
            for row, (index, place) in enumerate(zip(group, places, strict=True)):
                both[:, row, place] = np.vstack([effects[index].sizes, effects[index].errors])
            both /= self.scale[series]
            starts = np.array([self.claims[index].start for index in group])
            found = pooling.expect(
                both[0], both[1:], measured[group][:, series], starts, self.periods
            )
            for row, (index, place) in enumerate(zip(group, places, strict=True)):
                parts = (found.sizes, found.errors, found.spread)
                own = (part[..., row, place] * self.scale[series[place]] for part in parts)
                yield int(index), pooling.Expectation(found.known[row, place], *own)


def _pooled(fit: _Fit, types: _Types, rng: np.random.Generator) -> list[Effect]:
    """Each claim on its own evidence, and then again with its type's as a prior."""
    touched = np.array([claim.touched for claim in types.claims])
    series = [np.flatnonzero(row) for row in touched]
    draws = [
        fit.equations.placebos(index, shape, series[index], fit.cycle, rng)
        for index, shape in enumerate(fit.shapes)
    ]
    expected, variance = np.zeros(touched.shape), np.tile(fit.equations.vague, (len(touched), 1))
    pulls = [np.zeros(one.shape) for one in draws]
    recorded = (~np.isnan(fit.adjusted)).sum(axis=0) - fit.measured.sum(axis=0)

    def solved() -> list[Effect]:
        sizes, errors = fit.equations.solve(expected, variance, draws, pulls, touched)
        return [
            Effect(
                shape,
                "own course" if fit.measured[index].any() else "none",
                series[index],
                sizes[index, series[index]],
                errors[index],
                int(np.clip(recorded[series[index]].max(initial=0) // 3, 2, DRAWS - 1)),
            )
            for index, shape in enumerate(fit.shapes)
        ]

    effects = solved()
    priors = list(types.expectations(effects, fit.measured))
    for index, prior in priors:
        used = prior.known & fit.measured[index, series[index]]
        expected[index, series[index][used]] = prior.sizes[used]
        doubt = prior.spread**2 + root_mean_square(prior.errors) ** 2 + 1e-100
        variance[index, series[index][used]] = doubt[used]
        pulls[index] = prior.errors * used
    return solved() if priors else effects


def _against_controls(
    fit: _Fit, claims: Sequence[Claim], effects: list[Effect], rng: np.random.Generator
) -> list[Effect]:
    """Let each declared claim on part of a panel follow its gap, earliest first.

    The gap is taken with every other event removed, from the donors too.
    """
    steps, count = fit.adjusted.shape
    partial = [
        index
        for index, claim in enumerate(claims)
        if not claim.detected and not claim.touched.all() and fit.measured[index].any()
    ]
    if not partial:
        return effects
    effects, calm = list(effects), fit.adjusted - Effects(tuple(effects), count).total(steps)
    for index in sorted(partial, key=lambda index: claims[index].start):
        claim, effect = claims[index], effects[index]
        lives = [option.within(0, steps) for option in claim.shapes]
        life = max(lives, key=len)
        step = np.arange(life.start, life.stop)[:, None]
        calm[step, effect.series] += effect.at(step, effect.series)
        comparison = controls.compare(calm, effect.series, life, rng)
        if comparison:
            effects[index] = effect = _following(claim, effect, comparison)
        calm[step, effect.series] -= effect.at(step, effect.series)
    return effects


def _following(claim: Claim, effect: Effect, comparison: controls.Comparison) -> Effect:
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


def _borrowed(
    fit: _Fit, types: _Types, effects: list[Effect], rng: np.random.Generator
) -> list[Effect]:
    """Where nothing of an event was recorded, give it its type's effect."""
    filled = list(effects)
    for index, prior in types.expectations(effects, fit.measured):
        effect = effects[index]
        lent = prior.known & ~fit.measured[index, effect.series]
        if lent.any():
            errors = prior.errors + pooling.departures(prior.spread, rng)
            filled[index] = replace(
                effect,
                basis="type" if effect.basis == "none" else effect.basis,
                sizes=np.where(lent, prior.sizes, effect.sizes),
                errors=np.where(lent, errors, effect.errors),
            )
    return filled


def _allow_for_choice(claim: Claim, effect: Effect, steps: int) -> Effect:
    """Widen the errors of an event whose date or shape was picked for looking large.

    The bar is what the largest of the placebos would reach, had each been searched in the same
    way. Far past that bar the search no longer matters, and the widening fades.
    """
    whole_gap = effect.basis == "controls" and effect.shape.last == claim.end
    if claim.detected:
        tail = min(1 / (2 * steps), special.ndtr(-sudden.THRESHOLD))
    elif claim.kind is None and effect.basis != "type" and not whole_gap:
        tail = 1 / (2 * SHAPE_TRIES)
    else:
        return effect
    bar = -special.ndtri(FALSE_SHARE * tail)
    ratios = np.abs(effect.sizes) / (root_mean_square(effect.errors) + 1e-300)
    widening = 1 + (bar / USUAL_BAR - 1) * (bar / np.maximum(ratios, bar)) ** 2
    loadings = effect.loadings * widening if effect.loadings.size else effect.loadings
    return replace(effect, errors=effect.errors * widening, loadings=loadings)
