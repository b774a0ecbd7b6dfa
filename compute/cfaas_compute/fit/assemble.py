"""Solve the chosen ensemble on all rows, and write it as one mechanism with its draws."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.between import BetweenRegression, between_inputs
from cfaas_compute.fit.contrasts import main_contrasts
from cfaas_compute.fit.covariance import (
    Clustering,
    SandwichCovariance,
    candidate_clusterings,
    compress,
    degrees_of_freedom,
    widest,
)
from cfaas_compute.fit.design import values_of
from cfaas_compute.fit.direction import directed, directed_slopes
from cfaas_compute.fit.groups import Groups
from cfaas_compute.fit.irls import NormalEquations, refit, total
from cfaas_compute.fit.problem import CrossValidator, FamilyFit, RegressionProblem, chunks
from cfaas_compute.fit.screening import group_means
from cfaas_compute.fit.separation import with_switches
from cfaas_compute.fit.slopes import own_slopes
from cfaas_compute.fit.stacking import Ensemble
from cfaas_compute.fit.tails import tails_of
from cfaas_compute.scm.basis import Response, response_of
from cfaas_compute.scm.model import MOST_DEGREES_OF_FREEDOM, Mechanism
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.terms import Nuisance, ar_scale

# These two bound the final solve's time and memory. A larger table is sampled.
MAX_ROWS = 1_000_000
MAX_UNITS = 50_000


def assemble_mechanism(
    ensemble: Ensemble,
    panel: Panel,
    labels: list[Groups],
    rivals: list[tuple[Ints, Floats]],
    proportional: bool,
    seed: int,
) -> "Assembled":
    """The ensemble's coefficients β = Σ w[k] β[k] with draws of their error.

        covariance = sandwich covariance of β + Σ disagreement_weights[k] (β[k] - β) (β[k] - β)'

    The second term is the uncertainty about which family is right. Each of the `rivals`, some
    columns and a deviation of their coefficients, adds one more direction.
    """
    validator, problem = ensemble.validator, ensemble.validator.problem
    candidates, rows = ensemble.candidates, np.sort(validator.rows)
    if len(rows) < len(problem.rows):
        rows = _most_rows(validator)
        candidates = list(problem.parallel(partial(_refit, validator, rows), candidates))
    clusterings = candidate_clusterings(panel, rows) + [
        Clustering.of(one.codes, int(one.codes.max()) + 1, one.name, one.kind == "declared")
        for one in labels
    ]
    counted = np.flatnonzero(ensemble.weights).tolist()
    parts = _deviations(validator, [candidates[i] for i in counted], clusterings, rows, seed)
    freedom: float = min(len(rows) // 2 - 1, MOST_DEGREES_OF_FREEDOM)
    if between := [problem.inputs.index(item) for item in between_inputs(problem)]:
        stages = [BetweenRegression.of(one, validator.basis, between) for one in candidates]
        candidates = [stage.solved(one) for stage, one in zip(stages, candidates, strict=True)]
        parts = [
            stages[i].deviations(candidates[i], p) for i, p in zip(counted, parts, strict=True)
        ]
        freedom = min(freedom, stages[0].degrees_of_freedom)

    held = [directed(validator, one) for one in candidates]
    candidates = [one for one, _ in held]
    everything = [*(one.family.columns for one in candidates), *(its for its, _ in rivals)]
    columns, lags = np.unique(np.vstack(everything), axis=0), len(problem.earlier)
    lay_out = partial(_laid_out, columns, lags)
    each = np.column_stack(
        [lay_out(c.family.columns, c.regression.coefficients) for c in candidates]
    )
    point = each @ ensemble.weights
    sampling = np.sum(
        [
            ensemble.weights[i] * lay_out(candidates[i].family.columns, part.swapaxes(0, 1))
            for i, part in zip(counted, parts, strict=True)
        ],
        axis=0,
    ).swapaxes(0, 1)
    contrasts = np.pad(main_contrasts(validator, columns)[1], ((0, 0), (0, lags)))
    contrasts = np.vstack([np.eye(min(lags, 1), len(point), len(columns)), contrasts])
    chosen = widest(sampling, contrasts, clusterings)
    shown = degrees_of_freedom(sampling[chosen], contrasts, clusterings[chosen].clusters)
    disagreement = (each - point[:, None]) * np.sqrt(ensemble.disagreement_weights)
    readings = [lay_out(its, deviation[:, None]) for its, deviation in rivals]
    draws = compress(np.hstack([sampling[chosen], disagreement, *readings]), contrasts, seed)

    weighed = [candidates[i] for i in counted]
    predictor, nuisance = fit_nuisance(validator, weighed, ensemble.weights[counted], panel)
    own, gain = len(columns), _ar_gain(validator, predictor[rows])
    draws[:own] = with_switches(draws[:own], columns, validator, predictor)
    response = response_of(validator.basis, columns, point[:own, None])
    slopes = [
        directed_slopes(validator, response, its) for its in own_slopes(validator, predictor, seed)
    ]
    response = response._replace(added=tuple(s._replace(slopes=s.slopes[:1]) for s in slopes))
    drawn = response_of(validator.basis, columns, np.column_stack([point, draws])[:own])
    mechanism = Mechanism(
        inputs=tuple(item.name for item in problem.inputs),
        link=validator.link,
        response=response,
        draws=drawn._replace(added=(*slopes, *tails_of(drawn, validator, seed))),
        nuisance=_recentred(nuisance, response, problem, panel),
        degrees_of_freedom=max(min(shown, freedom), 1.0),
        ar_coefficients=_stable(point[own:] * gain),
        ar_draws=draws[own:] * gain,
        proportional=proportional,
    )
    against = float(ensemble.weights @ [pull for _, pull in held])
    return Assembled(mechanism, clusterings[chosen].name, len(rows), against)


class Assembled(NamedTuple):
    mechanism: Mechanism
    clustered_by: str
    solved_rows: int
    against: float
    """How far the table pulls against declared directions, in standard errors."""


def _deviations(
    validator: CrossValidator,
    candidates: list[FamilyFit],
    clusterings: list[Clustering],
    rows: Ints,
    seed: int,
) -> list[Floats]:
    """For each candidate, [clustering, coefficient, direction]."""
    found = [SandwichCovariance(one.regression, validator.link, clusterings) for one in candidates]
    target = validator.problem.target_on(rows)
    for at in chunks(np.arange(len(rows))):
        designs = _designs(validator, candidates, rows[at])
        for covariance, one, design in zip(found, candidates, designs, strict=True):
            covariance.add(design, target.take(at), rows[at], _controlled(validator, one, rows[at]))
    return [covariance.deviations(seed) for covariance in found]


def _controlled(validator: CrossValidator, candidate: FamilyFit, rows: Ints) -> Floats | float:
    found: Floats | float = 0.0
    for at, item in enumerate(validator.problem.inputs):
        if (residuals := validator.problem.first_stages.get(item.name)) is not None:
            is_its = (candidate.family.columns == (1 + at, 0)).all(axis=1)
            coefficient = candidate.regression.coefficients[: candidate.size] @ is_its
            found = found + coefficient * residuals[rows] / validator.basis.axes.spread[at]
    return found


def _recentred(
    nuisance: Nuisance, response: Response, problem: RegressionProblem, panel: Panel
) -> Nuisance:
    """Own slopes are centred in their groups. This takes what they add to an entity's mean."""
    if not response.added or len(nuisance.entity_effects) == 1:
        return nuisance
    added = []
    for rows in chunks(problem.rows):
        values = values_of(problem.inputs, rows)
        axes = response.basis.axes(values, np)
        added.append(np.sum([part(values, axes, np)[0] for part in response.added], axis=0))
    means = group_means(np.concatenate(added), panel.unit[problem.rows], panel.units + 1)
    return nuisance._replace(entity_effects=nuisance.entity_effects - means)


def linear_predictor(validator: CrossValidator, candidate: FamilyFit) -> Floats:
    """One candidate's, on every row of the table."""
    return _on_all_rows(validator, [candidate], np.ones(1))[0]


def fit_nuisance(
    validator: CrossValidator, candidates: list[FamilyFit], weights: Floats, panel: Panel
) -> tuple[Floats, Nuisance]:
    """The weighted candidates' linear predictor on every row, and their nuisance terms."""
    problem = validator.problem
    predictor, coefficients, effects = _on_all_rows(validator, candidates, weights)
    sizes = [len(problem.earlier), *(term.size for term in problem.nuisance.terms)]
    own_lags, *others = np.split(coefficients, np.cumsum(sizes)[:-1])
    of_units = np.full(1 + panel.units * (len(effects) > 1), np.median(effects))
    if len(effects) > 1:
        of_units[panel.unit] = effects[problem.target.unit]
    entity_sizes = np.ones(1)
    if (of_entities := problem.sizes_under(validator.link)) is not None:
        entity_sizes = np.ones(1 + panel.units)
        entity_sizes[panel.unit] = of_entities[problem.target.unit]
    terms, fill = problem.nuisance.terms, problem.lag_fill
    return predictor, Nuisance(terms, tuple(others), of_units, own_lags, fill, entity_sizes)


def _on_all_rows(
    validator: CrossValidator, candidates: list[FamilyFit], weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """The linear predictor [rows], the nuisance columns' coefficients, and the entity effects."""
    problem, link = validator.problem, validator.link
    pairs = list(zip(candidates, weights, strict=True))
    response = response_of(
        validator.basis,
        np.vstack([candidate.family.columns for candidate in candidates]),
        np.concatenate([w * c.regression.coefficients[: c.size] for c, w in pairs])[:, None],
    )
    nuisance = sum(w * c.regression.coefficients[c.size :] for c, w in pairs)
    everything = list(chunks(np.arange(len(problem.target.values))))
    explained = np.concatenate([response(values_of(problem.inputs, at))[:, 0] for at in everything])
    predictor = explained + np.concatenate(
        [nuisance @ problem.nuisance_columns(link, at) for at in everything]
    )

    target, known = problem.target.take(problem.rows), predictor[problem.rows]
    seen = np.bincount(target.unit, minlength=target.units) > 0
    typical = sum(w * np.median(c.regression.unit_effects) for c, w in pairs)
    effects = np.full(target.units, typical, float)
    for _ in range(1 if link.curve == "identity" else 12):
        root, residual = target.linearised(link, known + effects[target.unit])
        gradient, weight = (
            np.bincount(target.unit, x, target.units) for x in (root * residual, root**2)
        )
        step = gradient / (weight + 1e-12)
        effects += step if link.curve == "identity" else np.clip(step, -1, 1)
        if np.abs(step).max() < 1e-3:
            break
    effects[~seen] = np.median(effects[seen])
    return predictor + effects[problem.target.unit], np.asarray(nuisance), effects


def _most_rows(validator: CrossValidator) -> Ints:
    problem, rng = validator.problem, np.random.default_rng(0)
    share = min(MAX_ROWS / len(problem.rows), MAX_UNITS / problem.target.units)
    if problem.target.units > 100:
        return problem.rows[
            (rng.random(problem.target.units) < share)[problem.target.unit[problem.rows]]
        ]
    return problem.rows[rng.random(len(problem.rows)) < share]


def _designs(validator: CrossValidator, candidates: list[FamilyFit], rows: Ints) -> list[Floats]:
    features = validator.basis.features(values_of(validator.problem.inputs, rows))
    nuisance = validator.problem.nuisance_columns(validator.link, rows)
    return [np.vstack([candidate.family.design(features), nuisance]) for candidate in candidates]


def _refit(validator: CrossValidator, rows: Ints, candidate: FamilyFit) -> FamilyFit:
    """Le Cam's one-step estimator: a single scoring step on `rows` from the sample's fit."""
    target, straight = validator.problem.target_on(rows), validator.link.curve == "identity"
    start = np.zeros(len(rows)) if straight else linear_predictor(validator, candidate)[rows]

    def equations(at: Ints) -> NormalEquations:
        (design,) = _designs(validator, [candidate], rows[at])
        return NormalEquations.of(design, target.take(at), validator.link, start[at])

    summed = total(map(equations, chunks(np.arange(len(rows)))))
    return replace(candidate, regression=refit(candidate.regression, summed))


def _laid_out(columns: Ints, lags: int, some: Ints, values: Floats) -> Floats:
    """`values` of `some` columns and any earlier steps, on all the `columns` and those steps."""
    index = {tuple(column): place for place, column in enumerate(columns.tolist())}
    places = [index[tuple(column)] for column in some.tolist()]
    places = [*places, *range(len(columns), len(columns) + lags)][: len(values)]
    found = np.zeros((len(columns) + lags, *values.shape[1:]))
    np.add.at(found, np.array(places, int), values[: len(places)])
    return found


def _ar_gain(validator: CrossValidator, predictor: Floats) -> float:
    """How far a change in the linear predictor moves the value that later steps read."""
    link = validator.link
    if link.curve != "log":
        return float(link.slope(predictor).mean() / link.scale)
    values = validator.target.values
    moved = ar_scale(link, link.origin + (values - link.origin) * 1.01) - ar_scale(link, values)
    return float(moved.mean() / np.log(1.01))


def _stable(ar_coefficients: Floats) -> Floats:
    """Scale the AR polynomial's roots into the unit disc, so that a change cannot explode."""
    rate = np.abs(np.roots(np.r_[1, -ar_coefficients])).max(initial=1.0)
    return np.asarray(ar_coefficients / rate ** np.arange(1, len(ar_coefficients) + 1))
