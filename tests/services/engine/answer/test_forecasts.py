from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from benchmarks.asking import ask, fit
from tests.support.models import CARRY, KEPT, media

DAYS = 40


@pytest.fixture(scope="module")
def plant():
    rng, hour = np.random.default_rng(0), np.arange(24 * DAYS)
    clouds = np.repeat(rng.uniform(0.7, 1, DAYS), 24)
    sun, clean = np.maximum(np.sin(2 * np.pi * (hour - 6) / 24), 0) * clouds, rng.random(len(hour))
    variables = {"sun": "condition", "clean": "lever", "power": "outcome"}
    table = pl.DataFrame({
        "at": [datetime(2024, 5, 1) + timedelta(hours=int(number)) for number in hour],
        "sun": sun.round(3),
        "clean": clean,
        "power": 100 * sun.round(3) * (0.8 + 0.2 * clean) * rng.normal(1, 0.01, len(hour)),
    })  # fmt: skip
    return fit({"time": "at", "variables": {n: {"role": r} for n, r in variables.items()}}, table)


def test_the_next_24_hours_have_a_day_and_a_night(plant):
    found = ask(plant, horizon="24h", assume={"clean": 1}, output_format="full")
    power = np.array([step.baseline for step in found.series])
    assert np.r_[power[:6], power[19:]] == pytest.approx(0, abs=1)
    assert power[12] == pytest.approx(85, abs=15)
    low, high = found.baseline_interval
    assert low < 85 * np.sin(np.pi * np.arange(12) / 12).sum() / 24 < high


def test_an_intervention_applies_on_top_of_what_is_assumed(plant):
    assumed = {"sun": [0.5, 0.6, 0.7], "clean": 0}
    found = ask(plant, horizon=3, assume=assumed, intervention={"clean": 1})
    assert (found.baseline, found.delta) == pytest.approx((48, 12), rel=0.08)


def test_a_change_carries_over_within_the_horizon():
    found = ask(media(), horizon=2, intervention={"spend": {"shift": 1}}, where={"city": "a"})
    assert found.delta == pytest.approx(CARRY[0] * (2 + KEPT) + CARRY[1], rel=0.05)
