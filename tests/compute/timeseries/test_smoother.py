import numpy as np
import pytest

from cfaas_compute.timeseries import ExponentialSmoother, fit_smoother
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
    expected = level + slope * np.cumsum(0.9 ** np.arange(1, 11))
    np.testing.assert_allclose(member.forecast(adjusted, 10)[:, 0], expected)


def test_forecasts_and_errors_are_linear_in_the_history():
    rng = np.random.default_rng(1)
    history = ragged_panel(rng, steps=800)
    other = np.where(np.isnan(history), np.nan, rng.normal(size=history.shape))
    smoother = fit_smoother(history, (7, 365.25))

    for apply in (lambda values: smoother.forecast(values, 20), smoother.errors):
        expected = apply(history) - 3 * apply(other)
        np.testing.assert_allclose(apply(history - 3 * other), expected, atol=1e-6)


@pytest.mark.parametrize("periods", [(7, 365.25), ()])
def test_trend_and_week_continue_through_gaps_late_starts_and_early_ends(periods):
    history = ragged_panel(np.random.default_rng(2))
    step = np.arange(200, 214)[:, None]

    forecast = fit_smoother(history, periods).forecast(history, 14)

    assert np.abs(forecast - (50 + 0.1 * step + 2 * WEEK[step % 7])).mean(axis=0).max() < 1


def test_a_long_season_is_followed_half_a_year_ahead():
    truth = 10 * np.sin(2 * np.pi * np.arange(1280) / 365.25)[:, None]
    history = truth[:1100] + np.random.default_rng(3).normal(size=(1100, 1))

    forecast = fit_smoother(history, (7, 365.25)).forecast(history, 180)

    assert np.abs(forecast - truth[1100:]).max() < 1


@pytest.mark.parametrize("origin", [960, 972])
def test_nights_stay_dark_whatever_the_weather(origin):
    hour = np.arange(origin + 24)
    sun = np.maximum(0, -np.cos(2 * np.pi * hour / 24) - 0.1)
    light = (900 * sun * np.random.default_rng(4).uniform(0.3, 1, 42)[hour // 24])[:, None]

    forecast = fit_smoother(light[:origin], (24, 168)).forecast(light[:origin], 24)[:, 0]

    assert (forecast[sun[origin:] == 0] == 0).all()
    assert forecast.max() > 250


@pytest.mark.parametrize("memory", [0.0, 0.7, 1.0])
def test_intervals_cover_about_95_percent(memory):
    paths = np.random.default_rng(5).normal(size=(162, 400))
    for step in range(1, len(paths)):
        paths[step] += memory * paths[step - 1]
    smoother = fit_smoother(paths[:150], (7,))

    spread = smoother.noise * np.sqrt(np.cumsum(smoother.impulse(12) ** 2, axis=0))
    covered = np.abs(smoother.forecast(paths[:150], 12) - paths[150:]) < 1.96 * spread

    np.testing.assert_allclose(smoother.impulse(1), 1)
    assert 0.91 < covered.mean() < 0.98


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("steps", [1, 2, 3, 15, 2000])
@pytest.mark.parametrize("periods", [(), (7, 52.18)])
def test_constant_lone_and_empty_series_stay_where_they_are(steps, periods):
    history = np.full((steps, 4), [4.1, 0, np.nan, np.nan])
    history[0, 3] = 7
    smoother = fit_smoother(history, periods)

    np.testing.assert_allclose(smoother.forecast(history, 3), [[4.1, 0, 0, 7]] * 3, atol=1e-6)
    np.testing.assert_allclose(smoother.noise, 0, atol=1e-6)
