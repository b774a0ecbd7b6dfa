import numpy as np
import pytest

from cfaas_compute.events import EventSpec, fit_effects
from cfaas_compute.events.seasonal import are_seasonal
from cfaas_compute.timeseries.baseline import fit_baseline
from cfaas_compute.timeseries.courses import resting_values, seldom_changes
from cfaas_compute.timeseries.direct import Replay
from cfaas_compute.timeseries.errors import PastErrors
from cfaas_compute.timeseries.recurring import Cycles
from cfaas_compute.timeseries.series import fit_series


def cycles_of(steps, periods=(), year=None, holidays=None):
    return Cycles(periods, year, np.zeros((steps, 0)) if holidays is None else holidays)


def fitted(history, horizon, **calendar):
    cycles = cycles_of(len(history) + horizon, **calendar)
    replay = Replay.of(history.shape, cycles.periods, horizon)
    return *fit_series(history, cycles, replay), replay


def test_a_sharp_yearly_peak_returns_at_the_level_of_its_year():
    week = np.arange(208)[:, None]
    truth = (100 + 0.3 * week) * np.where(week % 52 == 50, 2.5, 1)
    history = truth[:182] + np.random.default_rng(0).normal(0, 2, (182, 1))
    forecaster, *_ = fitted(history, 26, periods=(52.0,), year=52.0)
    np.testing.assert_allclose(forecaster.forecast(), truth[182:], rtol=0.05)


@pytest.mark.parametrize("series", [3, 80])
def test_a_forecast_from_a_past_origin_reads_nothing_after_it(series):
    history = 50 + np.random.default_rng(1).normal(size=(90, series)).cumsum(axis=0)
    forecaster, errors, replay = fitted(history, 5, periods=(7.0,))
    for place in (0, 4):
        at = replay.origins[place]
        alone = history[at : at + 5] - forecaster.combination.forecast(history[:at], 5)
        np.testing.assert_allclose(errors()[: len(alone), place], alone, atol=1e-4)


def test_gaps_constants_and_empty_series_are_forecast():
    history = np.tile([4.1, 0, np.nan, -7], (30, 1))
    history[5:28, 3] = np.nan
    forecast = fitted(history, 3, periods=(7.0,))[0].forecast()
    np.testing.assert_allclose(forecast, [[4.1, 0, np.nan, -7]] * 3, atol=1e-6)


@pytest.mark.parametrize("memory", [0, 0.7, 1])
def test_intervals_of_totals_hold(memory):
    """Noise, an autoregression and a random walk."""
    paths = np.random.default_rng(2).normal(size=(160, 300))
    for step in range(1, 160):
        paths[step] += memory * paths[step - 1]
    forecaster, errors, replay = fitted(paths[:150], 10)
    past = PastErrors(replay.origins, 1, *[errors()] * 2, None)
    halves = [past.half_width(np.arange(10), np.full(10, at), 0, 0) for at in range(300)]
    missed = (paths[150:] - forecaster.forecast()).sum(axis=0)
    assert 0.9 <= np.mean(np.abs(missed) <= halves) <= 0.98


def test_a_moving_holiday_is_forecast_on_its_next_date():
    day, holidays = np.arange(1200), np.zeros((1200, 1))
    holidays[[95, 449, 829, 1186]] = 1
    truth = (100 * np.where(day % 7 > 4, 0.8, 1) * (1 - 0.4 * holidays[:, 0]))[:, None]
    history = truth[:1170] + np.random.default_rng(3).normal(0, 1, (1170, 1))
    forecaster, *_ = fitted(history, 30, periods=(7.0,), holidays=holidays)
    np.testing.assert_allclose(forecaster.forecast(), truth[1170:], rtol=0.04)


def test_a_poor_mechanism_gives_way_and_a_changed_setting_counts_once():
    rng, cycles, replay = np.random.default_rng(4), cycles_of(130), Replay.of((120, 1), (), 10)
    history = 100 + rng.normal(size=(120, 1))
    wild = 100 * np.exp(0.2 * rng.normal(size=(120, 1)).cumsum(axis=0))
    baseline, *_ = fit_baseline(history, wild, wild, True, True, cycles, replay)
    assert baseline.forecast(0 * history) == pytest.approx(100, abs=1)

    for changed_at in (60, 118):
        output = 100 + 20.0 * (np.arange(120)[:, None] >= changed_at)
        moved, held = history + output - 100, np.full((120, 1), 120.0)
        baseline, *_ = fit_baseline(moved, output, held, False, False, cycles, replay)
        assert baseline.forecast(0 * history) == pytest.approx(120, abs=1)


def test_a_peak_that_other_years_have_too_belongs_to_the_season():
    history = 100 + np.random.default_rng(5).normal(size=(156, 1))
    history[[50, 102, 154, 80]] += 40
    events = [EventSpec(at, np.ones(1, bool), at, "spike") for at in (102, 80)]
    effects = fit_effects(history, (), events).each
    assert are_seasonal(history, effects, cycles_of(156, (52.0,), 52.0)).tolist() == [True, False]


def test_a_closure_passes_and_a_new_price_stays():
    opened, price = np.ones(100), np.repeat([5.0, 6, 5, 7], 25)
    opened[[20, 21, 60, 98, 99]] = 0
    history = np.column_stack([opened, price])
    assert seldom_changes(history)
    assert resting_values(history, history[-1]).tolist() == [1, 7]


def test_rare_counts_are_forecast_at_their_mean():
    counts = np.random.default_rng(6).poisson(0.3, (60, 40)) * 1.0
    assert np.sqrt(np.mean((fitted(counts, 3)[0].forecast() - 0.3) ** 2)) < 0.15
