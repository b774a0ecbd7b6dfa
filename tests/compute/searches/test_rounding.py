"""Rounding to whole steps keeps a budget that the unrounded settings kept."""

import numpy as np
import pytest

from cfaas_compute.searches.rounding import on_steps
from cfaas_compute.searches.space import Space


@pytest.mark.parametrize("levers", [3, 10, 40])
def test_levers_rounded_up_to_their_lower_bounds_are_paid_for_by_another(levers):
    low = np.full(levers, 10_000.1)
    space, budget = Space(low, 2 * low, np.zeros(levers, bool), low), 10_000 * levers + 5_000
    point = np.r_[budget - low[1:].sum(), low[1:]]

    def figures(points):
        return np.column_stack([-points[:, 0], budget - points.sum(axis=1)])

    rest = [10_001] * (levers - 1)
    assert on_steps(figures, space, np.ones(levers), point).tolist() == [budget - sum(rest), *rest]
