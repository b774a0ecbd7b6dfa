import numpy as np
import pytest
from scipy.special import expit

from cfaas_compute.diagnostics.propensity import fit_propensity
from cfaas_compute.fit.design import Input

ROWS = np.arange(3000)
HEAT = np.random.default_rng(0).normal(size=len(ROWS))
HOTTEST = np.array([HEAT.argmax()] * 2)


def fit(lever, levels):
    return fit_propensity(lever, levels, [Input("heat", HEAT)], 0 * ROWS, 1, ROWS)


def test_a_binary_levers_propensity_score_is_recovered():
    truth = expit(2 * HEAT)

    model = fit(1.0 * (np.random.default_rng(1).random(len(ROWS)) < truth), 2)

    assert np.abs(model.expected[1] - truth).mean() < 0.02
    assert model.is_unusual(HOTTEST, np.array([0.0, 1.0])).tolist() == [True, False]


def test_a_common_value_lacks_overlap_where_the_confounder_rules_it_out():
    model = fit(10 + 3 * HEAT + np.random.default_rng(1).normal(0, 0.5, len(ROWS)), 0)

    assert model.residual_sd == pytest.approx(0.5, rel=0.05)
    assert model.is_unusual(HOTTEST, np.array([10, 10 + 3 * HEAT.max()])).tolist() == [True, False]
