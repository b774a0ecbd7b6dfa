import numpy as np
import pytest

from cfaas_compute.searches.solver import Function, solve
from cfaas_compute.searches.space import Space

SPACE = Space(
    np.array([-2.0, -2, 0]), np.array([2.0, 2, 2]), np.array([False, False, True]), np.zeros(3)
)


def on_a_disc(radius):
    """Minimise x + 2y + (level - 1)² on a disc: at level 1, opposite the gradient."""

    def values(points):
        x, y, level = points.T
        return np.column_stack([x + 2 * y + (level - 1) ** 2, radius - x**2 - y**2])

    return Function(values, lambda point: np.array([[1, 2], -2 * point[:2]]))


def test_it_finds_the_closed_form_optimum_on_a_constraint():
    found = solve(on_a_disc(1.1), on_a_disc(1), SPACE, steps=1000)
    assert (found.converged, found.feasible) == (True, True)
    assert found.point == pytest.approx([-(5**-0.5), -2 * 5**-0.5, 1], abs=1e-4)


def test_it_says_when_nothing_is_feasible_or_the_steps_run_out():
    assert not solve(on_a_disc(-1), on_a_disc(-1), SPACE, steps=1000).feasible
    short = solve(on_a_disc(1), on_a_disc(1), SPACE, steps=12)
    assert (short.converged, short.steps <= 12) == (False, True)
