"""Hold a lever's effect to a known direction, by the nearest coefficients that obey it.

    minimise (β - b)' H (β - b)    subject to    A β >= 0

b is the free estimate and H its precision. Each row of A is one step of the lever on one probe row.
It is Lawson and Hanson's (1974) least distance problem, which nonnegative least squares solves.
"""

from dataclasses import replace

import numpy as np
from scipy import linalg
from scipy.optimize import nnls

from cfaas_compute.arrays import Floats
from cfaas_compute.fit.contrasts import probe_values
from cfaas_compute.fit.irls import factor
from cfaas_compute.fit.problem import CrossValidator, FamilyFit
from cfaas_compute.scm.basis import GroupSlopes, Response

PROBED_ROWS = 48
STEPS = 16


def directed(validator: CrossValidator, fit: FamilyFit) -> tuple[FamilyFit, float]:
    """And how far the table pulls the other way, in standard errors."""
    steps = [
        item.direction * _steps(validator, fit, at)
        for at, item in enumerate(validator.problem.inputs)
        if item.direction
    ]
    regression = fit.regression
    if (
        not steps
        or ((margins := np.vstack(steps)) @ regression.coefficients[: fit.size] >= 0).all()
    ):
        return fit, 0.0
    margins = np.pad(margins, ((0, 0), (0, len(regression.coefficients) - fit.size)))
    root = factor(regression.equations.absorbed()[0], regression.penalty)[0]
    whitened = linalg.solve_triangular(root, margins.T, lower=True) * np.sqrt(regression.variance)
    system = np.vstack([whitened, -margins @ regression.coefficients])
    system /= np.linalg.norm(whitened, axis=0) + 1e-300
    wanted = np.eye(len(system))[-1]
    gaps = system @ nnls(system, wanted, maxiter=50 * len(system))[0] - wanted
    move = -gaps[:-1] / gaps[-1]
    moved = linalg.solve_triangular(root.T, move) * np.sqrt(regression.variance)
    regression = replace(regression, coefficients=regression.coefficients + moved)
    return replace(fit, regression=regression), float(np.linalg.norm(move))


def _steps(validator: CrossValidator, fit: FamilyFit, at: int) -> Floats:
    """[step, column]: the columns' change between neighbouring values of one input."""
    probes, seen = probe_values(validator), validator.problem.inputs[at].values
    extremes = np.r_[probes.argmin(axis=1), probes.argmax(axis=1)][: 2 * PROBED_ROWS]
    probes = np.hstack([probes[:, :: -(-probes.shape[1] // PROBED_ROWS)], probes[:, extremes]])
    grid = (
        np.unique(seen)
        if len(np.unique(seen)) <= STEPS
        else np.linspace(seen.min(), seen.max(), STEPS)
    )
    values = np.repeat(probes, len(grid), axis=1)
    values[at] = np.tile(grid, probes.shape[1])
    design = fit.family.design(validator.basis.features(values)).T
    steps = np.diff(design.reshape(probes.shape[1], len(grid), -1), axis=1).reshape(-1, fit.size)
    return np.asarray(np.unique(steps.round(10), axis=0))


def directed_slopes(validator: CrossValidator, common: Response, own: GroupSlopes) -> GroupSlopes:
    """No group's own slope may take away more than the common slope gives."""
    slopes, probes = own.slopes.copy(), probe_values(validator)
    for place, feature in enumerate(own.features):
        at = int(validator.basis.sources[feature])
        if direction := validator.problem.inputs[at].direction:
            moved = probes.copy()
            moved[at] += probes[at].std() / 10
            run = np.diff(
                [validator.basis.axes(its, np)[feature] for its in (probes, moved)], axis=0
            )
            shared = common.difference(moved, probes).sum() / (run.sum() + 1e-300)
            slopes[0, place] = direction * np.maximum(
                direction * slopes[0, place], -direction * shared
            )
    return own._replace(slopes=slopes)
