"""The online detector, against noise of known distribution."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.alerts import false_alerts, noise
from cfaas_compute.events.detect.online import calibrate, scan


@pytest.mark.parametrize("degrees", [3, 1000])
def test_normal_scores_are_normal_in_the_tails(degrees):
    (found,) = calibrate(noise(degrees, 0, (6000, 1)), 0, (1.0,), 0)
    rare = stats.t.isf(0.001, degrees) / np.median(found.sigma)
    assert found.normal_scores(np.array([-rare, rare])) == pytest.approx([-3.09, 3.09], abs=0.35)


def test_heavy_tails_seldom_raise_an_alert():
    assert false_alerts(noise(4, 0.5, (750, 40)), 600) < 2


def test_a_shift_is_found_at_its_start_in_a_season():
    steps = np.arange(503)
    values = noise(1000, 0, (503, 20)) + 10 * np.sin(2 * np.pi * steps / 7)[:, None]
    calibrations = calibrate(values[:480], 0, (7.0,), 23)
    values[500:] -= 5
    found = scan(values[300:], np.ones((203, 20)), 300, 502, calibrations)
    assert {one.series for one in found if one.shape.start == 500} == set(range(20))
    assert np.mean([one.effect for one in found]) == pytest.approx(-5, abs=0.5)
