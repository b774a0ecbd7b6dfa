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


def groups_differ(values: Floats, codes: Ints, significance: float = SIGNIFICANCE) -> bool:
    """F = (between squares / (groups - 1)) / (within squares / (rows - groups))."""
    groups, total = np.count_nonzero(np.bincount(codes)), len(values) * values.var()
    if not 1 < groups < len(values) or not total:
        return False
    inside = float(np.sum(within(values, codes) ** 2)) + 1e-12 * total
    ratio = max(total - inside, 0) / (groups - 1) / (inside / (len(values) - groups))
    return bool(special.fdtrc(groups - 1, len(values) - groups, ratio) < significance)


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
