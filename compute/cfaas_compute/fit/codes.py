"""Whole numbers that name things, and categories that confound a lever."""

from dataclasses import replace

import numpy as np
from numpy.polynomial import Chebyshev

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.design import MAX_LEVELS, Input
from cfaas_compute.fit.groups import Groups, predicts_a_lever, series_of
from cfaas_compute.fit.problem import RegressionProblem
from cfaas_compute.fit.screening import group_means, recurring_variance, standardised_within

CRITICAL = 3.0
"""Standard errors. Dummies make a change to a true amount slow to answer."""
SMALLEST_SHARE = 0.05
"""Of the variance, that the levels must explain beyond a smooth curve."""


def possible_codes(item: Input, rows: Ints) -> Ints | None:
    """[all rows]: the places of its values, if those are whole numbers that each recur."""
    if item.is_category or not item.flexible or (item.values[rows] % 1).any():
        return None
    distinct = np.unique(item.values[rows])
    if not 3 < len(distinct) <= min(MAX_LEVELS, len(rows) // 3):
        return None
    return np.asarray(np.minimum(distinct.searchsorted(item.values), len(distinct) - 1))


def classify(item: Input, problem: RegressionProblem, rows: Ints, residuals: Floats) -> Input:
    """`residuals` are those of a fit to `rows` that gave each number a smooth curve."""
    if item.is_category:
        is_condition = not (item.is_lever or item.only_modifies)
        levels = Groups(item.name, item.values.astype(int), "label")
        confounds = is_condition and predicts_a_lever(levels, problem)
        return replace(item, confounds=confounds)
    if (codes := possible_codes(item, problem.rows)) is None:
        return item
    levers = [] if item.is_lever else [one for one in problem.inputs if one.is_lever]
    unit, fold = problem.target.unit[rows], problem.target.fold[rows]
    confounds = any(
        _is_jagged(standardised_within(series[rows], unit), codes[rows], fold)
        for lever in levers
        for series in series_of(lever)
    )
    is_code = confounds or _is_jagged(residuals, codes[rows], fold)
    return replace(item, is_code=is_code, confounds=confounds)


def _is_jagged(values: Floats, codes: Ints, fold: Ints) -> bool:
    """Whether the levels' means differ, mostly in a way that no smooth curve follows."""
    counts, means = np.bincount(codes), group_means(values, codes)
    degree = min(5, int(np.count_nonzero(counts)) // 3)
    levels = np.arange(len(counts))
    smooth = Chebyshev.fit(levels, means, degree, w=np.sqrt(counts))(levels)
    if counts @ (means - smooth) ** 2 < counts @ (means - values.mean()) ** 2 / 2:
        return False
    variance, z = recurring_variance(values - smooth[codes], codes, fold)
    return bool(variance > SMALLEST_SHARE * values.var() and z > CRITICAL)
