"""Solve the chosen ensemble on all rows, and write it as one mechanism with its draws."""

from dataclasses import replace
from functools import partial

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.covariance import SandwichCovariance, candidate_clusterings, compress, widest
from cfaas_compute.fit.design import values_of
from cfaas_compute.fit.irls import NormalEquations, refit
from cfaas_compute.fit.problem import CrossValidator, FamilyFit, chunks
from cfaas_compute.fit.stacking import Ensemble
from cfaas_compute.scm.basis import Basis, response_of
from cfaas_compute.scm.model import MOST_DEGREES_OF_FREEDOM, Mechanism
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.terms import Nuisance, ar_scale

# These two bound the final solve's time and memory. A larger table is sampled.
MAX_ROWS = 1_000_000
MAX_UNITS = 50_000


def assemble_mechanism(
    ensemble: Ensemble, panel: Panel, proportional: bool, seed: int
) -> Mechanism:
    """The ensemble's coefficients β = Σ w[k] β[k], and draws of their error.

        covariance = sandwich covariance of β + Σ disagreement_weights[k] (β[k] - β) (β[k] - β)'

    The second term is the uncertainty about which family is right.
    """
    validator, problem = ensemble.validator, ensemble.validator.problem
    candidates, rows = ensemble.candidates, np.sort(validator.rows)
    if len(rows) < len(problem.rows):
        rows = _most_rows(validator)
        candidates = list(problem.parallel(partial(_refit, validator, rows), candidates))
    clusterings = candidate_clusterings(panel, rows)
    counted = [index for index, weight in enumerate(ensemble.weights) if weight]
    covariances = [
        SandwichCovariance(candidates[i].regression, validator.link, clusterings) for i in counted
    ]
    target = problem.target_on(rows)
    for at in chunks(np.arange(len(rows))):
        designs = _designs(validator, [candidates[i] for i in counted], rows[at])
        for covariance, design in zip(covariances, designs, strict=True):
            covariance.add(design, target.take(at), rows[at])

    # From here on, coefficients are laid out on all families' columns, then the earlier steps.
    columns = np.unique(np.vstack([c.family.columns for c in candidates]), axis=0)
    places = [_places(columns, candidate, len(problem.earlier)) for candidate in candidates]
    each = np.zeros((len(columns) + len(problem.earlier), len(candidates)))
    for index, (candidate, place) in enumerate(zip(candidates, places, strict=True)):
        np.add.at(each[:, index], place, candidate.regression.coefficients[: len(place)])
    point = each @ ensemble.weights
    parts = [covariance.deviations(seed) for covariance in covariances]
    sampling = np.zeros((len(clusterings), len(point), parts[0].shape[2]))
    for index, part in zip(counted, parts, strict=True):
        place = places[index]
        for summed, found in zip(sampling, part, strict=True):
            np.add.at(summed, place, ensemble.weights[index] * found[: len(place)])
    contrasts = _contrasts(validator, columns)
    chosen = widest(sampling, contrasts, clusterings)
    disagreement = (each - point[:, None]) * np.sqrt(ensemble.disagreement_weights)
    draws = compress(np.hstack([sampling[chosen], disagreement]), contrasts, seed)

    weighed = [candidates[i] for i in counted]
    predictor, nuisance = fit_nuisance(validator, weighed, ensemble.weights[counted], panel)
    clusters = min(clusterings[chosen].clusters, len(rows) // 2)
    own, gain = len(columns), _ar_gain(validator, predictor[rows])
    ar_coefficients = point[own:] * gain
    return Mechanism(
        inputs=tuple(item.name for item in problem.inputs),
        link=validator.link,
        response=response_of(validator.basis, columns, point[:own, None]),
        draws=response_of(validator.basis, columns, np.column_stack([point, draws])[:own]),
        nuisance=nuisance,
        degrees_of_freedom=float(np.clip(clusters - 1, 1, MOST_DEGREES_OF_FREEDOM)),
        ar_coefficients=_stable(ar_coefficients),
        ar_draws=draws[own:] * gain,
        proportional=proportional,
    )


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
    terms = problem.nuisance.terms
    return predictor, Nuisance(terms, tuple(others), of_units, own_lags, problem.lag_fill)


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
    total = None
    for at in chunks(np.arange(len(rows))):
        (design,) = _designs(validator, [candidate], rows[at])
        part = NormalEquations.of(design, target.take(at), validator.link, start[at])
        total = total.plus(part) if total else part
    assert total is not None
    return replace(candidate, regression=refit(candidate.regression, total))


def _places(columns: Ints, candidate: FamilyFit, lags: int) -> Ints:
    index = {tuple(column): place for place, column in enumerate(columns.tolist())}
    own = [index[tuple(column)] for column in candidate.family.columns.tolist()]
    return np.array([*own, *range(len(columns), len(columns) + lags)], int)


def _contrasts(validator: CrossValidator, columns: Ints) -> Floats:
    """[contrast, coefficient]: the average effects that most questions ask for, levers first."""
    problem = validator.problem
    values = values_of(problem.inputs, validator.rows[:: -(-len(validator.rows) // 500)])

    def mean_columns(basis: Basis, index: int, moved: Floats | float) -> Floats:
        changed = values.copy()
        changed[index] = moved
        features = basis.features(changed)
        means = (features[columns[:, 0]] * features[columns[:, 1]]).mean(axis=1)
        return np.pad(means, (0, len(problem.earlier)))

    wanted = [(index, item) for index, item in enumerate(problem.inputs) if item.is_lever]
    wanted = wanted or [
        (i, item) for i, item in enumerate(problem.inputs) if not item.only_modifies
    ]
    found = list(np.eye(len(columns) + len(problem.earlier))[len(columns) :][:1])
    for index, item in wanted[:12]:
        moves = np.unique(values[index])[:4] if item.is_category else [values[index]]
        if not item.is_category:
            moves = [
                values[index] - values[index].std() / 2,
                values[index] + values[index].std() / 2,
            ]
        first, *rest = (mean_columns(validator.basis, index, move) for move in moves)
        found += [other - first for other in rest]
    return np.reshape(found, (len(found), len(columns) + len(problem.earlier)))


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
