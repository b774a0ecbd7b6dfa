"""Fit every claimed event of one outcome together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from cfaas_compute.arrays import DRAWS, Flags, Floats
from cfaas_compute.events import pooling, sudden
from cfaas_compute.events.background import alike
from cfaas_compute.events.claims import Effect, Effects, EventSpec, root_mean_square
from cfaas_compute.events.noise import robust_sigma
from cfaas_compute.events.own_course import Fit, fit_own_courses
from cfaas_compute.events.panel import against_controls

# The share of picked false events that may pass for real, and a 95% interval's usual bar.
FALSE_SHARE = 0.02
USUAL_BAR = 1.96
# The open shapes are alike, and count as this many separate tries.
SHAPE_TRIES = 3


def fit_effects(
    history: Floats, periods: tuple[float, ...], claims: Sequence[EventSpec]
) -> Effects:
    """What each claim did to `history` [steps, series]. `periods` are candidate season lengths."""
    if not claims:
        return Effects((), history.shape[1])
    history = (
        np.array(history, dtype=float) if len(history) else np.full((1, history.shape[1]), np.nan)
    )
    rng = np.random.default_rng(0)
    fit = fit_own_courses(history, periods, claims)
    scale = robust_sigma(np.diff(fit.adjusted, axis=0, prepend=np.nan))
    scale = np.where(scale > 1e-9 * np.sqrt(fit.equations.vague), scale, scale.max() or 1.0)
    types = _Types(claims, periods, scale)
    effects = _pooled(fit, types, rng)
    effects = against_controls(fit, claims, effects, rng)
    effects = _borrowed(fit, types, effects, rng)
    pairs = zip(claims, effects, strict=True)
    return Effects(tuple(_allow_for_choice(*pair, fit) for pair in pairs), len(scale))


@dataclass(frozen=True, eq=False)
class _Types:
    claims: Sequence[EventSpec]
    periods: tuple[float, ...]
    scale: Floats  # [series]: sizes are compared between series in these units

    def expectations(
        self, effects: Sequence[Effect], measured: Flags
    ) -> Iterator[tuple[int, pooling.Expectation]]:
        """What its type expects of each declared claim, on the claim's touched series."""
        declared = {claim.type for claim in self.claims if claim.type and not claim.detected}
        measured = measured & np.array([[claim.lends] for claim in self.claims])
        keys = (
            (claim.type, effect.shape.kind == "ramp") if claim.type in declared else index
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
                if not self.claims[index].detected:
                    yield int(index), pooling.Expectation(found.known[row, place], *own)


def _pooled(fit: Fit, types: _Types, rng: np.random.Generator) -> list[Effect]:
    """Each claim on its own evidence, and then again with its type's as a prior."""
    touched = np.array([claim.touched for claim in types.claims])
    series = [np.flatnonzero(row) for row in touched]
    draws = [
        fit.equations.placebos(index, shape, series[index], fit.cycle, rng)
        for index, shape in enumerate(fit.shapes)
    ]
    expected, variance = np.zeros(touched.shape), np.tile(fit.equations.vague, (len(touched), 1))
    pulls: list[Floats] = [np.zeros(one.shape) for one in draws]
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


def _borrowed(
    fit: Fit, types: _Types, effects: list[Effect], rng: np.random.Generator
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


def _allow_for_choice(claim: EventSpec, effect: Effect, fit: Fit) -> Effect:
    """Widen the errors of an event whose date or shape was picked for looking large.

    The bar is one that the largest false event of such a search seldom reaches, and is higher in a
    series with heavy tails. Far past it the search no longer matters, and the widening fades.
    """
    stretch: Floats | float
    whole_gap = effect.basis == "controls" and effect.shape.last == claim.end
    if claim.detected:
        tail = min(1 / (2 * len(fit.adjusted)), special.ndtr(-sudden.THRESHOLD))
        stretch = fit.tails[effect.series]
    elif claim.kind is None and effect.basis != "type" and not whole_gap:
        tail, stretch = 1 / (2 * SHAPE_TRIES), 1.0
    else:
        return effect
    bar = -special.ndtri(FALSE_SHARE * tail) * stretch
    ratios = np.abs(effect.sizes) / (root_mean_square(effect.errors) + 1e-300)
    widening = 1 + (bar / USUAL_BAR - 1) * (bar / np.maximum(ratios, bar)) ** 2
    loadings = effect.loadings * widening if effect.loadings.size else effect.loadings
    return replace(effect, errors=effect.errors * widening, loadings=loadings)
