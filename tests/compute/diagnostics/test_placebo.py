import numpy as np

from cfaas_compute.diagnostics.placebo import placebo_rate

STEP = np.arange(800)


def test_independent_residuals_reject_about_one_placebo_in_twenty():
    rng = np.random.default_rng(0)

    rates = [placebo_rate(*rng.normal(size=(2, 800)), STEP // 20) for _ in range(100)]

    assert 0.03 < np.mean(rates) < 0.06


def test_a_season_left_in_the_residuals_rejects_most_placebos():
    season = np.sin(2 * np.pi * STEP / 16)
    residuals = season + np.random.default_rng(0).normal(size=800)

    assert placebo_rate(residuals, season, STEP // 20) > 0.6
