"""Whether some groups of rows differ in a variable, by a one-way analysis of variance."""

import numpy as np
from scipy import special

from cfaas_compute.arrays import Floats, Ints

SIGNIFICANCE = 0.01
"""An adjustment that is not needed costs a little precision, and a missing one gives a bias."""
CONSTANT = 1e-4
"""A variable with less of its variance within groups is taken to be set for whole groups."""


def group_means(values: Floats, codes: Ints, groups: int = 0) -> Floats:
    """[group], from `values` and `codes` [rows]. 0 for a group with no rows."""
    counts = np.bincount(codes, minlength=groups)
    return np.asarray(np.bincount(codes, values, groups) / np.maximum(counts, 1))


def within(values: Floats, codes: Ints) -> Floats:
    return np.asarray(values - group_means(values, codes)[codes])


def is_constant_within(values: Floats, codes: Ints) -> bool:
    return bool(np.mean(within(values, codes) ** 2) <= CONSTANT * values.var())


def groups_differ(values: Floats, codes: Ints) -> bool:
    """F = (between squares / (groups - 1)) / (within squares / (rows - groups))."""
    groups, total = np.count_nonzero(np.bincount(codes)), len(values) * values.var()
    if not 1 < groups < len(values) or not total:
        return False
    inside = float(np.sum(within(values, codes) ** 2)) + 1e-12 * total
    ratio = max(total - inside, 0) / (groups - 1) / (inside / (len(values) - groups))
    return bool(special.fdtrc(groups - 1, len(values) - groups, ratio) < SIGNIFICANCE)


def recurring_variance(values: Floats, codes: Ints, fold: Ints) -> tuple[float, float]:
    """The variance of the groups' means, as it recurs across folds, and its z statistic.

    With S[g, f] the sum of the centred values in group g and fold f,

        z = Σ_g Σ_{f≠f'} S[g, f] · S[g, f'] / √(2 Σ_g Σ_{f≠f'} S[g, f]² · S[g, f']²)

    Noise that is unequal, or lingers within a fold, misleads the F test and not this one.
    """
    groups, folds = int(codes.max()) + 1, int(fold.max()) + 1

    def across_folds(weights: Floats | None, power: int = 1) -> float:
        sums = np.bincount(codes * folds + fold, weights, groups * folds).astype(float) ** power
        return float(np.sum(sums.reshape(groups, folds).sum(axis=1) ** 2) - sums @ sums)

    products, squares = across_folds(values), max(across_folds(values, 2), 1e-300)
    return products / max(across_folds(None), 1), products / float(np.sqrt(2 * squares))


def standardised_within(values: Floats, unit: Ints) -> Floats:
    """Less each unit's mean and over its spread, so that no large unit decides a test alone."""
    centred = within(values, unit)
    variances = group_means(centred**2, unit)
    # A unit of a few rows shows little of its own spread.
    shares = 5 / np.maximum(np.bincount(unit), 1)
    floor = 1e-18 * np.mean(values**2) + 1e-300
    return np.asarray(centred / np.sqrt(variances + shares * np.median(variances) + floor)[unit])


def quantile_codes(values: Floats, bins: int = 8) -> Ints:
    edges = np.unique(np.quantile(values, np.arange(1, bins) / bins))
    return np.asarray(edges.searchsorted(values))
