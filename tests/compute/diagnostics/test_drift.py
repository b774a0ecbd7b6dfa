import numpy as np
import pytest
from scipy import stats

from cfaas_compute.diagnostics.drift import excess_divergence, normal_divergence


def test_the_normal_divergence_matches_its_integral():
    rng = np.random.default_rng(0)
    history, new = rng.normal(5, 2, 200), rng.normal(7, 3, 50)
    before, after = (stats.norm(one.mean(), one.std()) for one in (history, new))

    expected = after.expect(lambda value: after.logpdf(value) - before.logpdf(value))

    assert normal_divergence(history, new) == pytest.approx(expected)


def test_a_change_of_unit_is_drift_and_a_season_is_not():
    values = 20 + 8 * np.sin(2 * np.pi * np.arange(1130) / 365)
    history, new = np.split(values + np.random.default_rng(0).normal(size=1130), [1100])

    assert excess_divergence(normal_divergence, history, new, 365) == 0
    assert excess_divergence(normal_divergence, history, 32 + 1.8 * new, 365) > 1
