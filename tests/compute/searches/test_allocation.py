from itertools import product

import numpy as np
import pytest

from cfaas_compute.searches.allocation import Allocation


@pytest.mark.parametrize("budget", [0.6, 1.2, 2.0, 5.0])
def test_shares_are_the_best_of_a_grid_even_where_a_curve_is_s_shaped(budget):
    def gains(spend):
        a, b, c = spend
        return np.array([np.sqrt(a), 2 * b**4 / (b**4 + 0.1), c - c**2])

    nodes = np.tile(np.linspace(0, 1, 41), (3, 1))
    shares = Allocation.of(nodes, gains(nodes), 5).shares(budget)
    grid = np.array([*product(*nodes)]).T
    assert shares.sum() <= budget + 1e-12
    assert gains(shares).sum() > 0.995 * gains(grid[:, grid.sum(0) <= budget]).sum(0).max()
