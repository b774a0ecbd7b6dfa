from itertools import permutations

import numpy as np
import pytest

from cfaas_compute.attribution.pairing import couple
from cfaas_compute.attribution.responses import input_parts
from cfaas_compute.attribution.segments import find_segments
from cfaas_compute.attribution.shapley import shapley_slopes, shapley_values
from cfaas_compute.scm.basis import Axes, Basis, GroupSlopes, Levels, Network, Response, SplineBasis
from cfaas_compute.scm.panel import Panel


def by_every_order(function, after, before):
    """Shapley's definition, with no short cut."""
    gains, orders = [0.0] * len(after), list(permutations(range(len(after))))
    for order in orders:
        now = before.copy()
        for player in order:
            was = function(now)
            now[player] = after[player]
            gains[player] += (function(now) - was) / len(orders)
    return np.array(gains)


def test_a_formulas_slopes_give_its_shapley_values_even_across_a_jump():
    after, before = np.random.default_rng(0).uniform(1, 2, (2, 4, 50))

    def formula(x):
        return x[0] * x[1] * x[2] + 5 * (x[3] > 1.5)

    slopes = shapley_slopes(formula, after, before, np.zeros(4, bool))
    assert slopes * (after - before) == pytest.approx(by_every_order(formula, after, before))
    still = shapley_slopes(formula, after, after, np.zeros(4, bool))
    assert still[0] == pytest.approx(after[1] * after[2], rel=1e-6)


def test_many_players_are_exact_where_they_interact_in_twos():
    links = np.random.default_rng(1).normal(size=(20, 20))
    found = shapley_values(lambda some: links[np.ix_([*some], [*some])].sum(), 20)
    assert found == pytest.approx((links.sum(0) + links.sum(1)) / 2)


@pytest.mark.parametrize("hidden", [0, 4])
def test_a_responses_parts_are_its_shapley_values(hidden):
    rng, ones = np.random.default_rng(2), np.ones(3)
    axes = Axes(0 * ones, ones, ones, ones < 0, 0 * ones, ones)
    splines = SplineBasis(np.array([1, 2]), *rng.uniform(0.2, 1, (4, 2)))
    layers = rng.normal(0, 0.4, (5, 3)), rng.normal(0, 0.4, (hidden, 5)), np.zeros(hidden)
    networks = (Network(np.array([1, 2, 9]), *layers),) if hidden else ()
    basis = Basis(axes, splines, Levels(np.array([2]), np.ones(1), np.zeros(1)), networks)
    slopes = GroupSlopes(
        np.array([2]), np.array([1]), *(rng.normal(size=s) for s in [(1, 3), (2, 1, 3)])
    )
    products = np.array([1, 7, 2]), np.array([2, 9, 5]), rng.normal(size=(2, 3))
    response = Response(basis, rng.normal(size=(2, basis.size)), *products, (slopes,))
    after, before = rng.normal(size=(2, 3, 40))
    after[2], before[2] = rng.integers(0, 3, (2, 40))

    parts = np.array(list(input_parts(response, after, before)))
    assert parts.sum(axis=0) == pytest.approx((response(after) - response(before)).T)
    exact = by_every_order(lambda inputs: response(inputs).T, after, before)
    assert np.abs(parts - exact).mean() <= (0.02 if hidden else 1e-12) * np.abs(exact).mean()


def test_coupled_rows_keep_their_weights_and_their_entities_where_they_can():
    step, unit = np.indices((30, 5)).reshape(2, -1)
    after, before = (
        np.flatnonzero((step < 7) & (unit < 3)),
        np.flatnonzero((step >= 7) & (unit > 0)),
    )
    pairs = couple(Panel(step, unit, 5), after, before, (1 / len(after), 1 / len(before)))
    assert np.bincount(pairs.after, pairs.weights)[after] == pytest.approx(1 / len(after))
    assert np.bincount(pairs.before, pairs.weights)[before] == pytest.approx(1 / len(before))
    assert pairs.weights @ (unit[pairs.after] == unit[pairs.before]) == pytest.approx(2 / 4)


def test_segments_are_as_narrow_as_the_gap_and_none_if_it_is_everywhere():
    rng = np.random.default_rng(3)
    columns = {name: rng.integers(0, 4, 4000) for name in "abcdef"}
    hit, noise, sizes = (
        (columns["b"] == 1) & (columns["e"] == 2),
        rng.normal(size=4000),
        np.ones(4000),
    )
    (found,) = find_segments(columns, noise - 10 * hit, sizes, lambda _: True)
    assert found.where == {"b": 1, "e": 2}
    assert find_segments(columns, noise - 10, sizes, lambda _: True) == []
    (wider,) = find_segments(columns, noise - 10 * hit, sizes, lambda rows: rows.sum() > 500)
    assert len(wider.where) == 1
