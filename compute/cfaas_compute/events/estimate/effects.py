"""Estimate all events of one outcome together.

Each is first an interrupted time series, pooled with its type. A synthetic control replaces that
where one helps, and an event with no recorded steps takes its type's effect.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from cfaas_compute.arrays import DRAWS, Flags, Floats
from cfaas_compute.events.detect import matching_pursuit
from cfaas_compute.events.estimate import pooling
from cfaas_compute.events.estimate.grouping import group_equal
from cfaas_compute.events.estimate.interrupted_series import InterruptedFit, fit_interrupted_series
from cfaas_compute.events.estimate.panel_effects import against_controls
from cfaas_compute.events.specs import Effects, EventEffect, EventSpec, root_mean_square
from cfaas_compute.timeseries.robust import robust_sigma

# The chance that the largest false event of a search passes for real.
FALSE_POSITIVE_RATE = 0.02
# The normal critical value of a 95% interval.
NOMINAL_CRITICAL = 1.96
# The open shapes are alike, and count as this many separate tries.
SHAPE_TRIES = 3


def fit_effects(history: Floats, periods: tuple[float, ...], specs: Sequence[EventSpec]) -> Effects:
    """What each event did to `history` [steps, series]. `periods` are candidate season lengths."""
    if not specs:
        return Effects((), history.shape[1])
    history = (
        np.array(history, dtype=float) if len(history) else np.full((1, history.shape[1]), np.nan)
    )
    rng = np.random.default_rng(0)
    fit = fit_interrupted_series(history, periods, specs)
    scale = robust_sigma(np.diff(fit.adjusted, axis=0, prepend=np.nan))
    scale = np.where(
        scale > 1e-9 * np.sqrt(fit.equations.vague_variance), scale, scale.max() or 1.0
    )
    types = _EventTypes(specs, periods, scale)
    effects = _pooled(fit, types, rng)
    effects = against_controls(fit, specs, effects, rng)
    effects = _borrowed(fit, types, effects, rng)
    pairs = zip(specs, effects, strict=True)
    return Effects(tuple(_adjust_for_selection(*pair, fit) for pair in pairs), len(scale))


@dataclass(frozen=True, eq=False)
class _EventTypes:
    specs: Sequence[EventSpec]
    periods: tuple[float, ...]
    scale: Floats  # [series]: sizes are compared between series in these units

    def priors(
        self, effects: Sequence[EventEffect], measured: Flags
    ) -> Iterator[tuple[int, pooling.TypePrior]]:
        """The prior that its type gives each declared event, on the event's touched series."""
        declared = {spec.type for spec in self.specs if spec.type and not spec.detected}
        measured = measured & np.array([[spec.lends] for spec in self.specs])
        keys = (
            (spec.type, effect.shape.kind == "ramp") if spec.type in declared else index
            for index, (spec, effect) in enumerate(zip(self.specs, effects, strict=True))
        )
        for group in group_equal(keys):
            if len(group) < 2 or not measured[group].any():
                continue
            series = np.unique(np.concatenate([effects[index].series for index in group]))
            places = [series.searchsorted(effects[index].series) for index in group]
            both = np.zeros((1 + DRAWS, len(group), len(series)))
            for row, (index, place) in enumerate(zip(group, places, strict=True)):
                both[:, row, place] = np.vstack([effects[index].sizes, effects[index].errors])
            both /= self.scale[series]
            starts = np.array([self.specs[index].start for index in group])
            found = pooling.type_prior(
                both[0], both[1:], measured[group][:, series], starts, self.periods
            )
            for row, (index, place) in enumerate(zip(group, places, strict=True)):
                parts = (found.sizes, found.errors, found.between_sd)
                own = (part[..., row, place] * self.scale[series[place]] for part in parts)
                if not self.specs[index].detected:
                    yield int(index), pooling.TypePrior(found.known[row, place], *own)


def _pooled(fit: InterruptedFit, types: _EventTypes, rng: np.random.Generator) -> list[EventEffect]:
    """Each event on its own evidence, and then again with its type's as a prior."""
    touched = np.array([spec.touched for spec in types.specs])
    series = [np.flatnonzero(row) for row in touched]
    draws = [
        fit.equations.placebos(index, shape, series[index], fit.cycle, rng)
        for index, shape in enumerate(fit.shapes)
    ]
    prior_mean = np.zeros(touched.shape)
    prior_variance = np.tile(fit.equations.vague_variance, (len(touched), 1))
    prior_errors: list[Floats] = [np.zeros(one.shape) for one in draws]
    recorded = (~np.isnan(fit.adjusted)).sum(axis=0) - fit.measured.sum(axis=0)

    def solved() -> list[EventEffect]:
        sizes, errors = fit.equations.solve(
            prior_mean, prior_variance, draws, prior_errors, touched
        )
        return [
            EventEffect(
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
    priors = list(types.priors(effects, fit.measured))
    for index, prior in priors:
        used = prior.known & fit.measured[index, series[index]]
        prior_mean[index, series[index][used]] = prior.sizes[used]
        variance = prior.between_sd**2 + root_mean_square(prior.errors) ** 2 + 1e-100
        prior_variance[index, series[index][used]] = variance[used]
        prior_errors[index] = prior.errors * used
    return solved() if priors else effects


def _borrowed(
    fit: InterruptedFit, types: _EventTypes, effects: list[EventEffect], rng: np.random.Generator
) -> list[EventEffect]:
    """Where nothing of an event was recorded, give it its type's effect."""
    filled = list(effects)
    for index, prior in types.priors(effects, fit.measured):
        effect = effects[index]
        lent = prior.known & ~fit.measured[index, effect.series]
        if lent.any():
            errors = prior.errors + pooling.between_event_draws(prior.between_sd, rng)
            filled[index] = replace(
                effect,
                basis="type" if effect.basis == "none" else effect.basis,
                sizes=np.where(lent, prior.sizes, effect.sizes),
                errors=np.where(lent, errors, effect.errors),
            )
    return filled


def _adjust_for_selection(spec: EventSpec, effect: EventEffect, fit: InterruptedFit) -> EventEffect:
    """Widen the errors of an event whose date or shape was picked for looking large.

        widening = 1 + (c / 1.96 - 1) (c / max(|z|, c))^2

    c is a Bonferroni critical value for the search, raised in a series with heavy tails. So a 95%
    interval excludes 0 only when |z| > c, and far past c the widening fades. This is a heuristic,
    not an exact selective interval.
    """
    stretch: Floats | float
    whole_gap = effect.basis == "controls" and effect.shape.last == spec.end
    if spec.detected:
        tail = min(1 / (2 * len(fit.adjusted)), special.ndtr(-matching_pursuit.THRESHOLD))
        stretch = fit.tail_ratios[effect.series]
    elif spec.kind is None and effect.basis != "type" and not whole_gap:
        tail, stretch = 1 / (2 * SHAPE_TRIES), 1.0
    else:
        return effect
    critical = -special.ndtri(FALSE_POSITIVE_RATE * tail) * stretch
    ratios = np.abs(effect.sizes) / (root_mean_square(effect.errors) + 1e-300)
    widening = (
        1 + (critical / NOMINAL_CRITICAL - 1) * (critical / np.maximum(ratios, critical)) ** 2
    )
    loadings = effect.loadings * widening if effect.loadings.size else effect.loadings
    return replace(effect, errors=effect.errors * widening, loadings=loadings)
