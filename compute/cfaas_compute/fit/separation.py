"""A two-valued input that switches an outcome off altogether, as a closed shop sells nothing.

This is complete separation (Albert and Anderson, 1984): the coefficient runs to infinity, and its
variance with it. What switching on gives is nonetheless known, as well as the model knows any row.
"""

import numpy as np

from cfaas_compute.arrays import DRAWS, Floats, Ints
from cfaas_compute.fit.contrasts import probe_values
from cfaas_compute.fit.design import Input
from cfaas_compute.fit.problem import CrossValidator, RegressionProblem


def is_switch(item: Input, problem: RegressionProblem, floor: float) -> bool:
    is_off = problem.target.values[problem.rows] <= floor
    if item.only_modifies or not 0 < is_off.mean() < 1:
        return False
    seen = item.values[problem.rows]
    other = seen != seen[is_off.argmin()]
    return bool(other.any() and is_off[other].all() and not np.ptp(seen[other]))


def with_switches(
    draws: Floats, columns: Ints, validator: CrossValidator, predictor: Floats
) -> Floats:
    """`draws` [column, draw], in which such an input's error is the other rows' relative one."""
    problem, link, basis = validator.problem, validator.link, validator.basis
    values, mean = problem.target.values[problem.rows], link.mean(predictor[problem.rows])
    is_off = values <= link.origin
    if link.curve not in ("log", "softplus"):
        return draws
    draws = draws.copy()
    for at, item in enumerate(problem.inputs):
        if not is_switch(item, problem, link.origin):
            continue
        seen = item.values[problem.rows]
        on = seen == seen[is_off.argmin()]
        reads = np.isin(columns, 1 + np.flatnonzero(basis.sources[1:] == at)).any(axis=1)
        ends = probe_values(validator)[:, [0, 0]]
        ends[at] = seen[~on][0], seen[on][0]
        step = np.diff(basis.features(ends))[columns[:, 0], 0] * (reads & (columns[:, 1] == 0))
        error = np.sqrt(np.mean((values - mean)[on] ** 2)) / np.mean(mean[on] - link.origin)
        draws[reads] = step[reads, None] / (step @ step + 1e-300) * error / np.sqrt(DRAWS)
    return draws
