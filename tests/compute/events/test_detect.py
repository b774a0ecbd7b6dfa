import numpy as np
import pytest

from benchmarks.detection import false_share, found_share
from cfaas_compute.events import Candidate, Shape, detect_events, find_trigger, group_candidates
from cfaas_compute.events.detect.candidates import anchor_score
from cfaas_compute.events.detect.matching_pursuit import match_shapes
from cfaas_compute.timeseries import ExponentialSmoother
from cfaas_compute.timeseries.robust import robust_sigma


def noise(steps, count=1):
    return np.random.default_rng(3).normal(size=(steps, count))


def test_anchor_score_sums_fading_weights_past_three_sigmas():
    assert anchor_score(np.array([4, 2.9, -3.1, 0]), tau=2) == pytest.approx(1 + np.exp(-1))


def test_robust_sigma_ignores_outliers():
    errors = noise(5000, 2) * [1, 30]
    errors[::200] = 1e6

    np.testing.assert_allclose(robust_sigma(errors), [1, 30], rtol=0.06)


@pytest.mark.parametrize("path", ["white", "autocorrelated", "seasonal", "counts"])
def test_quiet_series_stay_quiet_and_planted_events_are_found(path):
    assert false_share(path, 40) < 0.003
    assert found_share(path, 45) >= 0.92


def test_each_series_is_judged_on_its_own_sigma():
    history = noise(100, 2) * [1, 100]
    history[50:53] += 20

    (found,) = [one for one in detect_events(history) if 45 < one.shape.start < 60]

    assert (found.series, found.shape) == (0, Shape("spike", 50, 52))
    assert found.effect == pytest.approx(20, abs=2)
    assert found.score == pytest.approx(1 + np.exp(-1 / 7) + np.exp(-2 / 7))


@pytest.mark.parametrize("sigma", [0, 1])
@pytest.mark.parametrize("weekly", [0, 8])
def test_a_huge_spike_is_not_found_again_in_other_cycles(sigma, weekly):
    step = np.arange(60)[:, None]
    history = 5 + sigma * noise(60) + weekly * (step % 7 == 0) + 200.0 * (step == 30)

    found = detect_events(history, (7,))

    assert [one.shape.start for one in found if one.confidence > 0.8] == [30]


def test_a_series_without_noise_gives_exactly_its_events():
    step = np.arange(300)[:, None]

    found = detect_events((step >= 20) + 9.0 * (step == 35), (7,))

    assert [one.shape for one in found] == [Shape("shift", 20), Shape("spike", 35, 35)]


def test_segmentation_finds_a_ramp_that_no_single_error_shows():
    history = noise(200) + 0.15 * np.maximum(np.arange(200) - 120, 0)[:, None]

    (ramp,) = [one for one in detect_events(history) if one.shape.kind == "ramp"]

    assert ramp.shape.start == pytest.approx(120, abs=8)
    assert ramp.effect == pytest.approx(0.15, rel=0.2)


@pytest.mark.parametrize("value", [0.0, 5.0, np.nan])
@pytest.mark.parametrize("steps", [0, 3, 50])
def test_flat_or_empty_series_have_no_events(steps, value):
    assert detect_events(np.full((steps, 2), value)) == []


def test_detections_join_the_surest_one_and_do_not_chain():
    def seen(start, end, confidence):
        return Candidate(0, Shape("spike", start, end), 1.0, 5.0, 1.0, confidence)

    detections = [seen(12, 15, 0.7), seen(10, 12, 0.9), seen(15, 16, 0.6), seen(2, 2, 0.8)]

    assert group_candidates(detections) == [[3], [1, 0], [2]]


def test_an_unusual_jump_is_the_trigger_and_a_weekly_switch_is_not():
    step = np.arange(100)
    drivers = np.column_stack([step % 7 < 5, 10 - 3.0 * (step >= 48)])

    trigger = find_trigger(49, drivers)

    assert (trigger.driver, trigger.step, trigger.jump) == (1, 48, -3)
    assert find_trigger(70, drivers) is None


def test_a_later_shift_does_not_make_a_decay_of_a_spike():
    spike, shift, smoother = Shape("spike", 20, 20), Shape("shift", 40), ExponentialSmoother(0.08)
    path = -9 * spike.regressor(120) + 8 * shift.regressor(120)

    found = match_shapes(smoother.whiten(path[:, None])[:, 0], np.ones(120), smoother)

    assert {shape: round(size) for shape, size, _ in found} == {spike: -9, shift: 8}


def test_a_glitch_two_steps_before_a_shift_is_not_taken_for_its_start():
    values = np.random.default_rng(0).normal(size=(200, 40))
    values[100:] += 6
    values[98] += 9
    shifts = [one.shape.start for one in detect_events(values) if one.shape.kind == "shift"]
    assert shifts.count(100) >= 36


def test_a_glitch_on_the_last_step_is_not_taken_for_the_end_of_a_shift():
    smoother, shift, spike = ExponentialSmoother(0.1), Shape("shift", 108), Shape("spike", 119, 119)
    path = 7 * shift.regressor(120) - 12 * spike.regressor(120)

    found = match_shapes(smoother.whiten(path[:, None])[:, 0], np.ones(120), smoother)

    assert {shape: round(size) for shape, size, _ in found} == {shift: 7, spike: -12}


@pytest.mark.parametrize(("step", "glitch"), [(149, -9), (151, 9)])
def test_a_glitch_beside_its_start_does_not_hide_a_shift(step, glitch):
    values = np.random.default_rng(0).normal(size=(200, 60))
    values[150:] += 7
    values[step] += glitch
    shifts = [one for one in detect_events(values) if one.shape.kind == "shift"]
    assert len({one.series for one in shifts if abs(one.shape.start - 150) <= 2}) >= 58


def test_a_glitch_on_its_start_does_not_make_a_shift_a_decay():
    values = np.random.default_rng(0).normal(size=(400, 60))
    values[385:] += 7
    values[385] += 10
    kinds = [one.shape.kind for one in detect_events(values) if abs(one.shape.start - 385) <= 1]
    assert kinds.count("shift") >= 57
    assert "decay" not in kinds
