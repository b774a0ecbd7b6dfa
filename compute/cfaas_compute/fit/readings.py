"""Other readings of a spec, which only its author can rule out.

A label may be a confounder, and a condition whose role was guessed may not be one. Where a reading
moves a lever's effect by d, beyond chance by Hausman's (1978) test, the draws get one more
direction, long enough for the interval to hold that reading's own: (|d| + 1.96 se) / 1.96.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from cfaas_compute.arrays import Flags, Floats
from cfaas_compute.fit.contrasts import main_contrasts
from cfaas_compute.fit.groups import Groups, with_means, with_random_effects
from cfaas_compute.fit.irls import Regression, factor
from cfaas_compute.fit.problem import CrossValidator, FamilyFit

CRITICAL = 6.6
"""Chi-squared with one degree of freedom passes this one time in a hundred."""
LEAST_VARIANCE_GAP = 0.25
"""As a share of the variance. Readings much closer than a standard error are the same."""


@dataclass(frozen=True, eq=False)
class Reading:
    name: str
    """The label or the condition in doubt."""
    inputs: set[str]
    """Those whose effects it moves."""
    deviation: Floats
    """Of the family's coefficients."""


def rival_readings(
    validator: CrossValidator, fit: FamilyFit, labels: list[Groups]
) -> list[Reading]:
    inputs = validator.problem.inputs
    if not any(item.is_lever for item in inputs):
        return []
    found, rivals = [], list(_rivals(validator, fit, labels))
    if not rivals:
        return []
    names, contrasts = main_contrasts(validator, fit.family.columns)
    own, own_variances = _solve(fit.regression, None, contrasts)
    for name, regression, kept in rivals:
        other, variances = _solve(regression, kept, contrasts)
        gaps = np.abs(contrasts @ (other - own))
        chance = np.maximum(np.abs(variances - own_variances), LEAST_VARIANCE_GAP * own_variances)
        if (differs := gaps**2 > CRITICAL * chance).any():
            reach = np.max(1 / 1.96 + np.sqrt(variances[differs]) / gaps[differs])
            moved = {names[at] for at in np.flatnonzero(differs)}
            found.append(Reading(name, moved, reach * (other - own)))
    return found


def _rivals(
    validator: CrossValidator, fit: FamilyFit, labels: list[Groups]
) -> Iterator[tuple[str, Regression, Flags | None]]:
    """Each one's name, its regression, and the columns of that which it keeps."""
    problem = validator.problem
    for label in (one for one in labels if one.kind == "label"):
        wider = with_means(problem, label, [i for i in problem.inputs if not i.only_modifies])
        if wider is not problem:
            wider = with_random_effects(wider, label)
            other = CrossValidator(wider, validator.rows, validator.basis, validator.link)
            start = fit.regression.linear_predictor
            yield label.name, other.fit(fit.family, start).regression, None
    sources = np.r_[-1, validator.basis.sources[1:]][fit.family.columns]
    for at, item in enumerate(problem.inputs):
        if item.guessed:
            nuisance = np.ones(len(validator.nuisance_columns), bool)
            yield item.name, fit.regression, np.r_[(sources != at).all(axis=1), nuisance]


def _solve(regression: Regression, kept: Flags | None, contrasts: Floats) -> tuple[Floats, Floats]:
    """The family's coefficients [column], and the variance of each contrast."""
    gram, moment, square = regression.equations.absorbed()
    if kept is not None:
        regression = replace(regression, penalty=np.where(kept, regression.penalty, 1e30))
    factored, size = factor(gram, regression.penalty), contrasts.shape[1]
    coefficients = linalg.cho_solve(factored, moment)
    # A column that is left out leaves its part of the outcome to the noise.
    before, after = (
        square - 2 * its @ moment + its @ gram @ its
        for its in (regression.coefficients, coefficients)
    )
    variance = regression.variance * max(after / max(before, 1e-300), 1)
    padded = np.pad(contrasts, ((0, 0), (0, len(moment) - size)))
    return coefficients[:size], variance * np.vecdot(padded, linalg.cho_solve(factored, padded.T).T)
