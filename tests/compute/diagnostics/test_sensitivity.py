import numpy as np
import pytest

from cfaas_compute.diagnostics.sensitivity import robustness_value


def test_a_confounder_as_strong_as_the_robustness_value_explains_the_whole_effect():
    share, rng = 0.3, np.random.default_rng(0)
    confounder, lever_noise, outcome_noise = rng.normal(size=(3, 200_000))
    # The confounder explains `share` of the lever, and of the outcome given the lever.
    lever = 5 * (np.sqrt(share) * confounder + np.sqrt(1 - share) * lever_noise)
    outcome = 2 * (np.sqrt(share) / (1 - share) * confounder + outcome_noise)
    spurious = np.polyfit(lever, outcome, 1)[0]

    value = robustness_value(spurious, lever.std(), (outcome - spurious * lever).std())

    assert value == pytest.approx(share, abs=0.005)
