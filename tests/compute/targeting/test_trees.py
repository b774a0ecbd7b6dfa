"""Scores and trees, on worlds whose effects are known."""

import numpy as np
import pytest

from cfaas_compute.targeting.scores import Sample, doubly_robust
from cfaas_compute.targeting.trees import Feature, PolicyTree

ROWS = 4000
EVERYONE = Sample(np.ones(ROWS), np.arange(ROWS))


def tree_of(x, gains):
    half, features = EVERYONE.halved(), [Feature(its, False) for its in x]
    return PolicyTree(features, np.array([0 * gains, gains]), np.ones(ROWS), half, ~half, 3, 25)


@pytest.mark.parametrize("wrong", ["means", "chances"])
def test_scores_are_right_if_either_model_is(wrong):
    rng = np.random.default_rng(0)
    x = rng.normal(size=ROWS)
    chance = 1 / (1 + np.exp(-x))
    taken, chances = rng.random(ROWS) < chance, np.array([1 - chance, chance])
    y, means = 2 * x + taken + rng.normal(size=ROWS), np.array([2 * x, 2 * x + 1])
    given = {"means": means, "chances": chances} | {wrong: 0 * means + 0.5}
    off, on = doubly_robust(given["means"], np.array([~taken, taken]), given["chances"], y)
    low, high = EVERYONE.mean(on - off).interval
    assert 0.5 < low < 1 < high < 1.5 < y[taken].mean() - y[~taken].mean()


def test_a_band_is_found_and_cut_down_to_a_capacity():
    rng = np.random.default_rng(1)
    x = rng.integers(0, 20, (4, ROWS)) * 1.0
    x[2, :100] = np.nan
    tree = tree_of(x, np.where((x[2] >= 8) & (x[2] < 12), 1, -0.3) + rng.normal(0, 2, ROWS))
    (band,) = tree.assigned(ROWS)
    assert {at: test[:2] for at, test in band.tests.items()} == {2: (8, 12)}
    rows = np.concatenate([leaf.rows for leaf in tree.assigned(300)])
    assert 240 < len(set(rows)) == len(rows) <= 300
    assert set(rows) < set(band.rows)


def test_the_judging_rows_choose_nothing():
    rng = np.random.default_rng(2)
    x, noise = rng.normal(size=(3, ROWS)), rng.normal(size=ROWS)
    assert not tree_of(x, noise + 5 * (x[0] > 0) * ~EVERYONE.halved()).root.parts


def test_shared_errors_widen_an_interval():
    scores = np.random.default_rng(3).normal(size=100).repeat(40)
    clustered = Sample(np.ones(ROWS), np.arange(ROWS) // 40).mean(scores)
    assert clustered.half_width == pytest.approx(1.984 * scores[::40].std(ddof=1) / 10, rel=1e-3)
