"""Levers that something unrecorded drives too, identified by instruments.

Let z̃ and x̃ be the instruments and a lever, less all that the other inputs explain of them, and π
the regression of x̃ on z̃. The model gets one more input, the control function c = x - z̃ π. With c
held, the lever moves only by z̃ π, so in a linear family its coefficient is that of two-stage least
squares, and no family can learn it from anything else (Wooldridge, 2015).
"""

from dataclasses import dataclass, replace

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.fit.control import unexplained
from cfaas_compute.fit.covariance import Clustering
from cfaas_compute.fit.design import Input
from cfaas_compute.fit.groups import series_of
from cfaas_compute.fit.problem import RegressionProblem

WEAK = 10.0
"""Under this F, two-stage least squares is biased towards the plain regression (Staiger and Stock,
1997)."""


@dataclass(frozen=True, eq=False)
class Instruments:
    inputs: list[Input]
    controls: dict[str, str]
    """For each lever that they move, a name for its control function."""
    weights: Floats | float = 1.0
    """Of the rows in the first stage. A capped outcome's own would depend on its noise."""

    def in_place_of_levers(self, problem: RegressionProblem) -> RegressionProblem:
        """Whatever confounds an instrument must be adjusted for, as for a lever."""
        others = [item for item in problem.inputs if item.name not in self.controls]
        return replace(problem, inputs=[*others, *self.inputs])


def with_controls(
    adjusted: RegressionProblem,
    levers: list[Input],
    instruments: Instruments,
    clusterings: list[Clustering],
) -> tuple[RegressionProblem, dict[str, float]]:
    """The `adjusted` problem, with its levers back in the instruments' place, and each one's F."""
    names, rows = {item.name for item in instruments.inputs}, adjusted.rows
    problem = replace(adjusted, inputs=[i for i in adjusted.inputs if i.name not in names])
    first = replace(problem, target=replace(problem.target, weights=instruments.weights))
    series = [values for item in instruments.inputs for values in series_of(item)]
    outside = np.array([unexplained(first, values, curved=False) for values in series])
    recorded = np.array([series_of(lever)[0] for lever in levers])
    moves = np.array([unexplained(first, its, curved=False) * its.std() for its in recorded])
    root = np.sqrt(first.target.take(rows).weights)
    # An instrument that the other inputs all but explain has nothing left to give.
    usable = outside[outside[:, rows].std(axis=1) > 1e-3]
    slopes = np.linalg.lstsq((usable[:, rows] * root).T, (moves[:, rows] * root).T)[0]
    fitted, inputs, residuals, strengths = slopes.T @ usable, list(problem.inputs), {}, {}
    for at, lever in enumerate(levers):
        control = instruments.controls[lever.name]
        inputs.append(replace(lever, flexible=False, is_straight=True))
        inputs.append(Input(control, recorded[at] - fitted[at], flexible=False, is_straight=True))
        residuals[control] = moves[at] - fitted[at]
        own = _beside(fitted[at, rows] * root, np.delete(fitted, at, axis=0)[:, rows] * root)
        parts = usable[:, rows] * root, residuals[control][rows] * root
        strengths[lever.name] = _strength(own, *parts, problem, clusterings)
    return replace(problem, inputs=inputs, first_stages=residuals), strengths


def _beside(own: Floats, others: Floats) -> Floats:
    """What the instruments give this lever and no other (Sanderson and Windmeijer, 2016)."""
    return np.asarray(own - others.T @ np.linalg.lstsq(others.T, own)[0]) if len(others) else own


def _strength(
    fitted: Floats,
    instruments: Floats,
    residuals: Floats,
    problem: RegressionProblem,
    clusterings: list[Clustering],
) -> float:
    """The effective F of Montiel Olea and Pflueger (2013), under the least kind clustering.

    F = |z̃ π|² / Σ_clusters |Σ q · residual|², where the columns q are orthonormal and span z̃.
    """
    if not len(instruments):
        return 0.0
    basis, rows = np.linalg.qr(instruments.T)[0].T, problem.rows
    noise = [np.sum(basis**2 * residuals**2)]
    noise += [np.sum(one.sums(basis, residuals, rows) ** 2) for one in clusterings[1:]]
    spare = max(1 - (len(problem.inputs) + len(basis) + problem.target.units) / len(rows), 0.01)
    return float(min(fitted @ fitted * spare / (max(noise) + 1e-300), 1e6))
