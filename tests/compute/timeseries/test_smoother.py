import numpy as np
import pytest

from cfaas_compute.timeseries import ExponentialSmoother, fit_seasons
from cfaas_compute.timeseries.exponential import AdjustedSeries

WEEK = np.array([3.0, 1, 0, -1, 2, -2, -3])


def ragged_panel(rng, steps=200, series=5):
    step = np.arange(steps)[:, None]
    history = 50 + 0.1 * step + 2 * WEEK[step % 7] + rng.normal(size=(steps, series))
    history[rng.random(history.shape) < 0.1] = np.nan
    history[:60, 1] = history[-20:, 2] = np.nan
    return history


def test_a_member_matches_the_textbook_damped_trend_recursion():
    values = np.random.default_rng(0).normal(0.3, 1, 80).cumsum()
    level = np.average(values[:64], weights=0.4 ** np.arange(64))
    slope, errors = 0.0, []
    for value in values:
        errors.append(value - level - 0.9 * slope)
        level, slope = level + 0.9 * slope + 0.6 * errors[-1], 0.9 * slope + 0.2 * errors[-1]
    member, adjusted = ExponentialSmoother(0.6, 0.2, 0.9), AdjustedSeries.of(values[:, None])

    np.testing.assert_allclose(member.errors(adjusted)[:, 0], errors, atol=1e-9)


@pytest.mark.parametrize("periods", [(7, 365.25), ()])
def test_the_week_is_found_through_gaps_late_starts_and_early_ends(periods):
    history = ragged_panel(np.random.default_rng(2))
    pattern = fit_seasons(history, periods).pattern(history)
    assert np.abs(pattern - 2 * WEEK[np.arange(200) % 7, None]).mean() < 0.3
