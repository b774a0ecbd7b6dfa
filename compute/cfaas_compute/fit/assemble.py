"""Solve the chosen stack on all rows, and write it as one response with its draws."""

from dataclasses import replace
from functools import partial

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.covariance import SandwichCovariance, clusterings, compress, widest
from cfaas_compute.fit.design import values_of
from cfaas_compute.fit.irls import Equations, refit
from cfaas_compute.fit.problem import Candidate, CrossValidator, chunks
from cfaas_compute.fit.stacking import Stack
from cfaas_compute.scm.basis import Basis, response_of
from cfaas_compute.scm.model import MOST_DEGREES_OF_FREEDOM, Mechanism
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.terms import Nuisance, ar_scale

MAX_ROWS = 1_000_000
MAX_UNITS = 50_000


def finish(stack: Stack, grid: Panel, proportional: bool, seed: int) -> Mechanism:
    validator, problem = stack.validator, stack.validator.problem
    candidates, rows = stack.candidates, np.sort(validator.rows)
    if len(rows) < len(problem.rows):
        rows = _most_rows(validator)
        candidates = list(problem.parallel(partial(_refit, validator, rows), candidates))
    guesses = clusterings(grid, rows)
    counted = [index for index, weight in enumerate(stack.weights) if weight]
    covariances = [
        SandwichCovariance(candidates[i].regression, validator.link, guesses) for i in counted
    ]
    target = problem.target_on(rows)
    for at in chunks(np.arange(len(rows))):
        designs = _designs(validator, [candidates[i] for i in counted], rows[at])
        for covariance, design in zip(covariances, designs, strict=True):
            covariance.add(design, target.take(at), rows[at])

    # From here on, weights are laid out on all families' columns, then the earlier steps.
    columns = np.unique(np.vstack([c.family.columns for c in candidates]), axis=0)
    places = [_places(columns, candidate, len(problem.earlier)) for candidate in candidates]
    each = np.zeros((len(columns) + len(problem.earlier), len(candidates)))
    for index, (candidate, place) in enumerate(zip(candidates, places, strict=True)):
        np.add.at(each[:, index], place, candidate.regression.weights[: len(place)])
    point = each @ stack.weights
    parts = [covariance.deviations(seed) for covariance in covariances]
    sampling = np.zeros((len(guesses), len(point), parts[0].shape[2]))
    for index, part in zip(counted, parts, strict=True):
        place = places[index]
        for summed, found in zip(sampling, part, strict=True):
            np.add.at(summed, place, stack.weights[index] * found[: len(place)])
    contrasts = _contrasts(validator, columns)
    guess = widest(sampling, contrasts, guesses)
    disagreement = (each - point[:, None]) * np.sqrt(stack.doubts)
    draws = compress(np.hstack([sampling[guess], disagreement]), contrasts, seed)

    weighed = [candidates[i] for i in counted]
    score, nuisance = fit_nuisance(validator, weighed, stack.weights[counted], grid)
    clusters = min(guesses[guess].clusters, len(rows) // 2)
    own, gain = len(columns), _ar_gain(validator, score[rows])
    ar_coefficients = point[own:] * gain
    return Mechanism(
        inputs=tuple(item.name for item in problem.inputs),
        link=validator.link,
        response=response_of(validator.basis, columns, point[:own, None]),
        draws=response_of(validator.basis, columns, draws[:own]),
        nuisance=nuisance,
        degrees_of_freedom=float(np.clip(clusters - 1, 1, MOST_DEGREES_OF_FREEDOM)),
        ar_coefficients=_stable(ar_coefficients),
        ar_draws=draws[own:] * gain,
        proportional=proportional,
    )


def linear_predictor(validator: CrossValidator, candidate: Candidate) -> Floats:
    """One candidate's, on every row of the table."""
    return _on_all_rows(validator, [candidate], np.ones(1))[0]


def fit_nuisance(
    validator: CrossValidator, candidates: list[Candidate], weights: Floats, panel: Panel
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
    validator: CrossValidator, candidates: list[Candidate], weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """The linear predictor [rows], the nuisance columns' coefficients, and the entity effects."""
    problem, link = validator.problem, validator.link
    pairs = list(zip(candidates, weights, strict=True))
    response = response_of(
        validator.basis,
        np.vstack([candidate.family.columns for candidate in candidates]),
        np.concatenate([w * c.regression.weights[: c.own] for c, w in pairs])[:, None],
    )
    around = sum(w * c.regression.weights[c.own :] for c, w in pairs)
    everything = list(chunks(np.arange(len(problem.target.values))))
    explained = np.concatenate([response(values_of(problem.inputs, at))[:, 0] for at in everything])
    score = explained + np.concatenate(
        [around @ problem.nuisance_columns(link, at) for at in everything]
    )

    target, known = problem.target.take(problem.rows), score[problem.rows]
    seen = np.bincount(target.unit, minlength=target.units) > 0
    usual = sum(w * np.median(c.regression.unit_effects) for c, w in pairs)
    effects = np.full(target.units, usual, float)
    for _ in range(1 if link.curve == "identity" else 12):
        root, residual = target.linearised(link, known + effects[target.unit])
        pull, weight = (
            np.bincount(target.unit, x, target.units) for x in (root * residual, root**2)
        )
        step = pull / (weight + 1e-12)
        effects += step if link.curve == "identity" else np.clip(step, -1, 1)
        if np.abs(step).max() < 1e-3:
            break
    effects[~seen] = np.median(effects[seen])
    return score + effects[problem.target.unit], np.asarray(around), effects


def _most_rows(validator: CrossValidator) -> Ints:
    problem, rng = validator.problem, np.random.default_rng(0)
    share = min(MAX_ROWS / len(problem.rows), MAX_UNITS / problem.target.units)
    if problem.target.units > 100:
        return problem.rows[
            (rng.random(problem.target.units) < share)[problem.target.unit[problem.rows]]
        ]
    return problem.rows[rng.random(len(problem.rows)) < share]


def _designs(validator: CrossValidator, candidates: list[Candidate], rows: Ints) -> list[Floats]:
    features = validator.basis.features(values_of(validator.problem.inputs, rows))
    around = validator.problem.nuisance_columns(validator.link, rows)
    return [np.vstack([candidate.family.design(features), around]) for candidate in candidates]


def _refit(validator: CrossValidator, rows: Ints, candidate: Candidate) -> Candidate:
    """One Gauss-Newton step from the sample's fit is as good as convergence."""
    target, straight = validator.problem.target_on(rows), validator.link.curve == "identity"
    start = np.zeros(len(rows)) if straight else linear_predictor(validator, candidate)[rows]
    total = None
    for at in chunks(np.arange(len(rows))):
        (design,) = _designs(validator, [candidate], rows[at])
        part = Equations.of(design, target.take(at), validator.link, start[at])
        total = total.plus(part) if total else part
    assert total is not None
    return replace(candidate, regression=refit(candidate.regression, total))


def _places(columns: Ints, candidate: Candidate, lags: int) -> Ints:
    index = {tuple(column): place for place, column in enumerate(columns.tolist())}
    own = [index[tuple(column)] for column in candidate.family.columns.tolist()]
    return np.array([*own, *range(len(columns), len(columns) + lags)], int)


def _contrasts(validator: CrossValidator, columns: Ints) -> Floats:
    """[contrast, weight]: the average effects that most questions ask for, levers first."""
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


def _ar_gain(validator: CrossValidator, score: Floats) -> float:
    """How far a change in the score moves the value that later steps read."""
    link = validator.link
    if link.curve != "log":
        return float(link.slope(score).mean() / link.scale)
    values = validator.target.values
    moved = ar_scale(link, link.origin + (values - link.origin) * 1.01) - ar_scale(link, values)
    return float(moved.mean() / np.log(1.01))


def _stable(ar_coefficients: Floats) -> Floats:
    """A change may last for ever, but never grow without end."""
    rate = np.abs(np.roots(np.r_[1, -ar_coefficients])).max(initial=1.0)
    return np.asarray(ar_coefficients / rate ** np.arange(1, len(ar_coefficients) + 1))
