"""Each entity's, or each level's, own slope in a lever, partially pooled by empirical Bayes.

From the residuals of the common model, group g has a slope b[g] with a sampling variance v[g]. The
variance τ² of the true slopes is DerSimonian and Laird's (1986) estimate from Cochran's Q.

    slope[g] = s[g] · b[g],    its variance = s[g] · v[g],    s[g] = τ² / (τ² + v[g])
"""

import numpy as np
from scipy import special

from cfaas_compute.arrays import DRAWS, Floats, Ints
from cfaas_compute.fit.design import FEWEST_POOLED, values_of
from cfaas_compute.fit.problem import CrossValidator
from cfaas_compute.scm.basis import Axes, GroupSlopes

SIGNIFICANCE = 0.05
"""Over all the levers."""
PRIOR_ROWS = 5
"""A group's noise is pulled towards the common one, with the weight of this many rows."""


def own_slopes(validator: CrossValidator, predictor: Floats, seed: int) -> list[GroupSlopes]:
    """With DRAWS deviations. `predictor` [all rows] is the common model's."""
    problem, rng, found = validator.problem, np.random.default_rng(seed), []
    inputs, rows = problem.inputs, problem.rows
    levers = [at for at, i in enumerate(inputs) if i.is_lever and i.flexible and not i.is_category]
    groupings = [at for at, i in enumerate(inputs) if i.is_category and not i.is_lever]
    root, residuals = problem.target.take(rows).linearised(validator.link, predictor[rows])
    for grouping in groupings:
        codes, kept = inputs[grouping].values[rows].astype(int), []
        groups = int(inputs[grouping].values.max()) + 2
        is_entity = inputs[grouping].only_modifies
        inside = problem.target.unit[rows] if is_entity else codes
        order = np.argsort(inside, kind="stable")
        for lever in levers if groups > FEWEST_POOLED else ():
            feature, along = _axis(validator, lever)
            centred = root * (along - _weighted_means(along, root**2, inside, 0)[inside])
            inflation = _inflation(centred, residuals, order) if is_entity else 1.0
            if pooled := _pool(
                centred, residuals, codes, groups, inflation, SIGNIFICANCE / len(levers)
            ):
                slopes, errors = pooled
                residuals = residuals - slopes[codes] * centred
                draws = errors * rng.choice([-1, 1], (DRAWS, groups)) / np.sqrt(DRAWS)
                centres = _weighted_means(along, root**2, codes, groups)
                kept.append((feature, centres, np.vstack([slopes, draws])))
        if kept:
            features, centres, tables = map(np.array, zip(*kept, strict=True))
            found.append(
                GroupSlopes(np.array([grouping]), features, centres, tables.swapaxes(0, 1))
            )
    return found


def _axis(validator: CrossValidator, lever: int) -> tuple[int, Floats]:
    """Its feature, and that on the problem's rows. Under a log link the slope is an elasticity."""
    inputs = validator.problem.inputs
    values = values_of([inputs[lever]], validator.problem.rows)
    is_log = validator.link.curve == "log" and values.min() > 0
    warped = is_log or inputs[lever].knee is not None
    axes = Axes._make(part[[lever]] for part in validator.basis.axes)
    return 1 + lever + warped * len(inputs), axes(values, np)[1 + warped]


def _weighted_means(values: Floats, weights: Floats, codes: Ints, groups: int) -> Floats:
    sums, total = (np.bincount(codes, part, groups) for part in (values * weights, weights))
    return np.asarray(sums / (total + 1e-300))


def _inflation(lever: Floats, residuals: Floats, order: Ints) -> float:
    """(1 + r) / (1 - r): how lingering noise inflates a slope's variance (Bartlett, 1935).

    r is the product of the two first autocorrelations, with the rows in each entity's `order`.
    """
    product = 1.0
    for series in (lever[order], residuals[order]):
        product *= float(series[1:] @ series[:-1] / (series @ series + 1e-300))
    return max((1 + product) / (1 - min(product, 0.9)), 1.0)


def _pool(
    centred: Floats,
    residuals: Floats,
    codes: Ints,
    groups: int,
    inflation: float,
    significance: float,
) -> tuple[Floats, Floats] | None:
    """The slopes [group] and their standard errors. None if they differ only by chance."""
    information, score, squares, counts = (
        np.bincount(codes, part, groups)
        for part in (centred**2, centred * residuals, residuals**2, None)
    )
    moved = information > 1e-9 * max(information.max(), 1e-9)
    left = squares - moved * score**2 / (information + 1e-300)
    spare = np.maximum(counts - 1 - moved, 0)
    if moved.sum() < FEWEST_POOLED or spare.sum() < moved.sum():
        return None
    noise = (left + PRIOR_ROWS * left.sum() / spare.sum()) / (
        spare + PRIOR_ROWS
    ) * inflation + 1e-300
    weights, weighted = moved * information / noise, moved * score / noise
    cochran = np.sum(weighted**2 / (weights + 1e-300)) - weighted.sum() ** 2 / weights.sum()
    if special.chdtrc(moved.sum() - 1, cochran) >= significance:
        return None
    variance = (cochran - moved.sum() + 1) / (weights.sum() - weights @ weights / weights.sum())
    posterior = 1 / (weights + 1 / variance)
    # The common slope leans to the groups in which the lever moved most. This undoes that.
    mean = (posterior @ weighted) / (posterior @ weights)
    return posterior * (weighted + mean / variance), np.sqrt(posterior)
