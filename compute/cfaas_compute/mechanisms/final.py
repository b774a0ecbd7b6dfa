"""Solve the chosen stack on all rows, and write it as one response with its draws."""

from dataclasses import replace
from functools import partial

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.grid import Grid
from cfaas_compute.mechanisms.basis import Basis, response_of
from cfaas_compute.mechanisms.draws import Influence, clusterings, compress, widest
from cfaas_compute.mechanisms.families import values_of
from cfaas_compute.mechanisms.regression import Equations, refit
from cfaas_compute.mechanisms.stacking import Stack
from cfaas_compute.mechanisms.study import Bench, Candidate, chunks, echo_scale
from cfaas_compute.model import Mechanism

MAX_ROWS = 1_000_000
MAX_UNITS = 50_000
MAX_FREEDOM = 60.0


def finish(stack: Stack, grid: Grid, proportional: bool, seed: int) -> Mechanism:
    bench, study = stack.bench, stack.bench.study
    candidates, rows = stack.candidates, np.sort(bench.rows)
    if len(rows) < len(study.rows):
        rows = _most_rows(bench)
        candidates = list(study.spread(partial(_refit, bench, rows), candidates))
    guesses = clusterings(grid, rows)
    counted = [index for index, weight in enumerate(stack.weights) if weight]
    influences = [Influence(candidates[i].regression, bench.link, guesses) for i in counted]
    target = study.target_on(rows)
    for at in chunks(np.arange(len(rows))):
        designs = _designs(bench, [candidates[i] for i in counted], rows[at])
        for influence, design in zip(influences, designs, strict=True):
            influence.add(design, target.take(at), rows[at])

    # From here on, weights are laid out on all families' columns, then the earlier steps.
    columns = np.unique(np.vstack([c.family.columns for c in candidates]), axis=0)
    places = [_places(columns, candidate, len(study.earlier)) for candidate in candidates]
    each = np.zeros((len(columns) + len(study.earlier), len(candidates)))
    for index, (candidate, place) in enumerate(zip(candidates, places, strict=True)):
        np.add.at(each[:, index], place, candidate.regression.weights[: len(place)])
    point = each @ stack.weights
    parts = [influence.deviations(seed) for influence in influences]
    sampling = np.zeros((len(guesses), len(point), parts[0].shape[2]))
    for index, part in zip(counted, parts, strict=True):
        place = places[index]
        for summed, found in zip(sampling, part, strict=True):
            np.add.at(summed, place, stack.weights[index] * found[: len(place)])
    contrasts = _contrasts(bench, columns)
    guess = widest(sampling, contrasts, guesses)
    disagreement = (each - point[:, None]) * np.sqrt(stack.doubts)
    draws = compress(np.hstack([sampling[guess], disagreement]), contrasts, seed)

    explained, score = scores(bench, [candidates[i] for i in counted], stack.weights[counted])
    own, gain = len(columns), _echo_gain(bench, score[rows])
    persistence = point[own:] * gain
    return Mechanism(
        inputs=tuple(item.name for item in study.inputs),
        link=bench.link,
        point=response_of(bench.basis, columns, point[:own, None]),
        draws=response_of(bench.basis, columns, draws[:own]),
        freedom=float(np.clip(min(guesses[guess].clusters, len(rows) // 2) - 1, 1, MAX_FREEDOM)),
        persistence=_stable(persistence),
        persistence_draws=draws[own:] * gain,
        proportional=proportional,
        explained=explained,
        score=score,
    )


def scores(bench: Bench, candidates: list[Candidate], weights: Floats) -> tuple[Floats, Floats]:
    """On every row of the table: what the inputs explain, and the whole score."""
    study, link = bench.study, bench.link
    pairs = list(zip(candidates, weights, strict=True))
    response = response_of(
        bench.basis,
        np.vstack([candidate.family.columns for candidate in candidates]),
        np.concatenate([w * c.regression.weights[: c.own] for c, w in pairs])[:, None],
    )
    around = sum(w * c.regression.weights[c.own :] for c, w in pairs)
    everything = list(chunks(np.arange(len(study.target.values))))
    explained = np.concatenate([response(values_of(study.inputs, at))[:, 0] for at in everything])
    score = explained + np.concatenate([around @ study.surroundings(link, at) for at in everything])

    target, known = study.target.take(study.rows), score[study.rows]
    seen = np.bincount(target.unit, minlength=target.units) > 0
    usual = sum(w * np.median(c.regression.unit_effects) for c, w in pairs)
    effects = np.full(target.units, usual, float)
    for _ in range(1 if link.curve == "identity" else 12):
        root, miss = target.linearised(link, known + effects[target.unit])
        pull, weight = (np.bincount(target.unit, x, target.units) for x in (root * miss, root**2))
        step = pull / (weight + 1e-12)
        effects += step if link.curve == "identity" else np.clip(step, -1, 1)
        if np.abs(step).max() < 1e-3:
            break
    effects[~seen] = np.median(effects[seen])
    return explained, score + effects[study.target.unit]


def _most_rows(bench: Bench) -> Ints:
    study, rng = bench.study, np.random.default_rng(0)
    share = min(MAX_ROWS / len(study.rows), MAX_UNITS / study.target.units)
    if study.target.units > 100:
        return study.rows[(rng.random(study.target.units) < share)[study.target.unit[study.rows]]]
    return study.rows[rng.random(len(study.rows)) < share]


def _designs(bench: Bench, candidates: list[Candidate], rows: Ints) -> list[Floats]:
    features = bench.basis.features(values_of(bench.study.inputs, rows))
    around = bench.study.surroundings(bench.link, rows)
    return [np.vstack([candidate.family.design(features), around]) for candidate in candidates]


def _refit(bench: Bench, rows: Ints, candidate: Candidate) -> Candidate:
    """One Gauss-Newton step from the sample's fit is as good as convergence."""
    target, straight = bench.study.target_on(rows), bench.link.curve == "identity"
    start = np.zeros(len(rows)) if straight else scores(bench, [candidate], np.ones(1))[1][rows]
    total = None
    for at in chunks(np.arange(len(rows))):
        (design,) = _designs(bench, [candidate], rows[at])
        part = Equations.of(design, target.take(at), bench.link, start[at])
        total = total.plus(part) if total else part
    assert total is not None
    return replace(candidate, regression=refit(candidate.regression, total))


def _places(columns: Ints, candidate: Candidate, lags: int) -> Ints:
    index = {tuple(column): place for place, column in enumerate(columns.tolist())}
    own = [index[tuple(column)] for column in candidate.family.columns.tolist()]
    return np.array([*own, *range(len(columns), len(columns) + lags)], int)


def _contrasts(bench: Bench, columns: Ints) -> Floats:
    """[contrast, weight]: the average effects that most questions ask for, levers first."""
    study = bench.study
    values = values_of(study.inputs, bench.rows[:: -(-len(bench.rows) // 500)])

    def mean_columns(basis: Basis, index: int, moved: Floats | float) -> Floats:
        changed = values.copy()
        changed[index] = moved
        features = basis.features(changed)
        means = (features[columns[:, 0]] * features[columns[:, 1]]).mean(axis=1)
        return np.pad(means, (0, len(study.earlier)))

    wanted = [(index, item) for index, item in enumerate(study.inputs) if item.is_lever]
    wanted = wanted or [(i, item) for i, item in enumerate(study.inputs) if not item.only_modifies]
    found = list(np.eye(len(columns) + len(study.earlier))[len(columns) :][:1])
    for index, item in wanted[:12]:
        moves = np.unique(values[index])[:4] if item.is_category else [values[index]]
        if not item.is_category:
            moves = [
                values[index] - values[index].std() / 2,
                values[index] + values[index].std() / 2,
            ]
        first, *rest = (mean_columns(bench.basis, index, move) for move in moves)
        found += [other - first for other in rest]
    return np.reshape(found, (len(found), len(columns) + len(study.earlier)))


def _echo_gain(bench: Bench, score: Floats) -> float:
    """How far a change in the score moves the value that later steps read."""
    link = bench.link
    if link.curve != "log":
        return float(link.slope(score).mean() / link.scale)
    values = bench.target.values
    moved = echo_scale(link, link.origin + (values - link.origin) * 1.01) - echo_scale(link, values)
    return float(moved.mean() / np.log(1.01))


def _stable(persistence: Floats) -> Floats:
    """A change may last for ever, but never grow without end."""
    rate = np.abs(np.roots(np.r_[1, -persistence])).max(initial=1.0)
    return np.asarray(persistence / rate ** np.arange(1, len(persistence) + 1))
