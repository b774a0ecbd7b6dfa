"""An answer is to the question that was asked, or it is declined."""

from functools import cache

import numpy as np
import polars as pl
import pytest

from benchmarks import traps
from benchmarks.asking import ask, fit, search
from cfaas.errors import InvalidInput
from cfaas.schemas.searches import Optimization

RNG, ROWS = np.random.default_rng(0), 800
PRICE, ADS = RNG.uniform(8, 11.5, ROWS), RNG.uniform(5, 400, ROWS)
COST = RNG.normal(4, 0.2, ROWS)
UNITS = 200 - 10 * PRICE + 0.05 * ADS + RNG.normal(size=ROWS)
VARIABLES = {
    "price": {"role": "lever", "max": 12},
    "ads": {"role": "lever"},
    "sign": {"role": "lever"},
    "cost": {"role": "condition"},
    "units": {"role": "outcome", "aggregate": "sum", "parents": ["price", "ads", "sign"]},
    "profit": {"role": "outcome", "aggregate": "sum", "formula": "(price - cost) * units"},
    "yield": {"role": "outcome", "formula": "100 * (price * units - ads) / ads"},
}


@cache
def shop():
    table = {"price": PRICE, "ads": ADS, "units": UNITS, "sign": np.arange(ROWS) % 2}
    table["cost"] = np.where(np.arange(ROWS) % 5, COST, np.nan)
    return fit({"variables": VARIABLES}, pl.DataFrame(table).fill_nan(None))


def units(**fields):
    return ask(shop(), outcome="units", **fields)


def test_a_total_estimates_its_blank_rows_and_a_mean_says_that_it_leaves_them_out():
    total, mean = (ask(shop(), outcome="profit", aggregate=how) for how in ("sum", "mean"))
    assert total.baseline == pytest.approx((PRICE - COST) @ UNITS, rel=0.002)
    assert (total.rows, mean.rows) == (800, 640)
    assert [found.warnings[0].code for found in (total, mean)] == ["missing_values"] * 2


def test_a_ratio_is_one_of_sums_unless_a_mean_is_asked_for():
    gained = 100 * (PRICE * UNITS - ADS)
    assert ask(shop(), outcome="yield").baseline == pytest.approx(gained.sum() / ADS.sum())
    by_row = ask(shop(), outcome="yield", aggregate="mean")
    assert by_row.baseline == pytest.approx(np.mean(gained / ADS))
    cheaper = ask(shop(), outcome="yield", intervention={"price": {"shift": -0.2}})
    truth = 100 * ((PRICE - 0.2) @ (UNITS + 2) - PRICE @ UNITS) / ADS.sum()
    assert cheaper.delta == pytest.approx(truth, rel=0.15)


@pytest.mark.parametrize(
    ("lever", "change", "truth"),
    [
        ("price", {"scale": 1.5}, -10 * (12 - PRICE).sum()),
        ("ads", {"shift": -200}, -0.05 * np.minimum(ADS, 200).sum()),
    ],
)
def test_bounds_take_much_of_a_change_only_by_leave(lever, change, truth):
    with pytest.raises(InvalidInput, match="clip: true"):
        units(intervention={lever: change})
    found = units(intervention={lever: change | {"clip": True}})
    assert found.delta == pytest.approx(truth, rel=0.05)
    assert "clipped" in [warning.code for warning in found.warnings]


def test_a_change_that_bounds_barely_touch_is_answered():
    assert units(intervention={"ads": {"shift": -20}}).verdict == "decrease"


def test_a_change_with_an_idle_part_has_no_verdict_and_no_interval():
    found = units(intervention={"price": 9, "cost": {"shift": 1}})
    assert (found.verdict, found.interval) == ("cannot_tell", None)


def test_no_effect_needs_the_users_own_negligible():
    assert units(intervention={"sign": 1}).verdict == "cannot_tell"
    assert units(intervention={"sign": 1}, negligible=500).verdict == "no_effect"


def test_an_interval_widens_with_the_distance_from_the_data():
    def relative_width(ads):
        found = units(intervention={"ads": ads})
        return (found.interval[1] - found.interval[0]) / found.delta

    assert relative_width(400) < 0.1 < 0.3 < relative_width(800) < 2 < relative_width(2000)


def test_an_outcome_that_was_never_negative_can_be():
    found = units(intervention={"price": 12, "units": {"shift": -500}})
    assert found.intervention < 0


def test_a_search_stays_where_there_are_data():
    def best(**fields):
        asked = {"outcome": "units", "levers": ["ads"], "goal": "max"} | fields
        return search(shop(), Optimization, **asked)["settings"]["ads"]

    assert best(constraints=["ads <= 5000"]) == pytest.approx(ADS.max(), abs=0.1)
    assert best(constraints=["ads <= 5000"], extrapolate=True) == 5000
    assert np.mean(best(vary="scale") * ADS > ADS.max()) == pytest.approx(0.05, abs=0.005)


def test_carry_over_past_the_window_is_stated_and_counted_by_a_search():
    world = traps.pull_forward(np.random.default_rng(0), 600, 1.0)
    fitted, day = fit(world.spec, world.table), {"start": "1990-06-01", "end": "1990-06-01"}
    asked = {"window": day, "aggregate": "sum", "versus": {"x": 0}}
    found = ask(fitted, intervention={"x": 1}, **asked)
    assert (found.delta, found.afterwards.delta) == pytest.approx((50, -75), abs=6)
    best = search(fitted, Optimization, levers=["x"], goal="max", **asked)
    assert best["settings"] == {"x": 0}
