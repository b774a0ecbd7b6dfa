from datetime import date, datetime, timedelta
from functools import partial
from importlib.resources import files

import numpy as np
import polars as pl
import pytest

from benchmarks.asking import ask, fit
from cfaas.errors import InvalidInput
from cfaas.examples import shelf
from cfaas.schemas.parsing import load_json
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


def sales(rain, ads, price):
    return 200 - 60 * (1 - np.exp(-rain)) + 2 * ads - 10 * price


@pytest.fixture(scope="module")
def shops():
    """Rain comes on 30% of days. Prices rose a week ago, ads paused, and shop c has closed."""
    rng, (day, shop) = np.random.default_rng(0), np.indices((400, 3))
    rain = (rng.random(day.shape) < 0.3) * rng.uniform(2, 6, day.shape)
    ads = rng.uniform(0, 10, day.shape) * (day < 399)
    price = np.where(day >= 393, 7.0, 5 + (day // 50 + shop) % 3)
    columns = {
        "day": np.datetime64("2023-01-02") + day,
        "shop": np.array(["a", "b", "c"])[shop],
        "rain": rain,
        "ads": ads,
        "price": price,
        "sales": sales(rain, ads, price) + rng.normal(0, 1, day.shape),
    }
    table = pl.DataFrame({name: its[(shop < 2) | (day < 300)] for name, its in columns.items()})
    variables = {
        "rain": {"role": "condition"},
        "ads": {"role": "lever", "aggregate": "sum"},
        "price": {"role": "lever"},
        "sales": {"role": "outcome"},
        "spent": {"role": "outcome", "formula": "2 * ads", "aggregate": "sum"},
    }
    fitted = fit({"time": "day", "entity": "shop", "variables": variables}, table)
    return partial(ask, fitted, outcome="sales"), table


def test_the_baseline_averages_over_showers_and_a_dry_day_counts_that_once(shops):
    asked, showers = shops[0], np.linspace(2, 6, 100)
    usual = 0.7 * sales(0, 5, 7) + 0.3 * sales(showers, 5, 7).mean()
    found = asked(horizon=28)
    assert found.baseline == pytest.approx(usual, abs=5)
    assert sales(1.2, 5, 7) < found.baseline_interval[0] < usual < found.baseline_interval[1]
    dry = asked(horizon=28, assume={"rain": 0, "ads": 5})
    assert dry.baseline == pytest.approx(sales(0, 5, 7), abs=1.5)
    assert np.ptp(dry.baseline_interval) < np.ptp(found.baseline_interval) / 3
    for method in ("jacobian", "exact"):
        cleared = asked(horizon=28, intervention={"rain": 0}, method=method)
        assert cleared.delta == pytest.approx(sales(0, 5, 7) - usual, abs=5)


def test_an_answer_says_what_it_assumed_and_who_has_ended(shops):
    found = shops[0](horizon=10)
    sources = {name: its.source for name, its in found.assumed.items()}
    assert sources == {"ads": "usual", "price": "last", "rain": "forecast"}
    assert found.assumed["ads"].sum == pytest.approx(5 * 20, rel=0.2)
    assert (found.rows, found.assumed["price"].mean) == (20, 7)
    assert "price as in the last row" in found.summary and "leaves out c," in found.summary
    assert not shops[0](horizon=10, where={"shop": "a"}).warnings
    with pytest.raises(InvalidInput, match="have ended"):
        shops[0](horizon=10, where={"shop": "c"})


def test_an_outlook_takes_the_levers_from_the_last_row_or_a_year_before(shops):
    asked, table = shops
    last = asked(horizon=7, outlook="last", assume={"rain": 0})
    assert last.baseline == pytest.approx(sales(0, 0, 7), abs=1.5)
    then = table.filter(pl.col("day").is_between(date(2023, 2, 7), date(2023, 2, 13)))
    ads, price = (then.filter(pl.col("shop") != "c")[name].mean() for name in ("ads", "price"))
    found = asked(horizon=7, outlook="last_year", assume={"rain": 0})
    assert found.assumed["ads"].mean == pytest.approx(ads)
    assert found.baseline == pytest.approx(sales(0, ads, price), abs=1.5)


def test_a_table_of_plans_sets_only_its_own_cells(shops):
    plans = [
        {"rain": 0, "ads": 4},
        {"shop": "b", "day": "2024-02-07", "price": 5},
        {"shop": "a", "day": "2024-02-08", "price": 6},
    ]
    found = shops[0](horizon=3, assume=plans, group_by=["shop", "day"])
    expected = sales(0, 4, np.array([7, 7, 6, 7, 5, 7]))
    assert [group.baseline for group in found.groups] == pytest.approx(expected, abs=1.5)
    assert shops[0](**found.interpreted).baseline == found.baseline
    for wrong in ({"ads": 1}, {"day": "2024-01-01", "price": 5}, {"shop": "c", "price": 5}):
        with pytest.raises(InvalidInput) as refusal:
            shops[0](horizon=3, assume=[*plans, wrong])
        assert "/assume/3" in str(vars(refusal.value))


def test_a_window_may_lie_in_the_future_or_span_the_end(shops):
    asked, table = shops
    total = partial(asked, aggregate="sum", intervention={"ads": {"shift": 1}})
    early, late = total(horizon=4), total(window={"start": "2024-02-10", "end": "2024-02-15"})
    assert early.baseline + late.baseline == pytest.approx(total(horizon=10).baseline)
    spanning = total(window={"start": "2024-02-01", "end": "2024-02-09"})
    recorded = table.filter(pl.col("day") >= date(2024, 2, 1))["sales"].sum()
    assert spanning.baseline == pytest.approx(recorded + early.baseline)
    assert spanning.delta == pytest.approx(2 * 18, rel=0.05)
    assert np.ptp(spanning.baseline_interval) == pytest.approx(np.ptp(early.baseline_interval))
    with pytest.raises(InvalidInput, match="Forecasts here reach"):
        total(window={"end": "2099"})


def test_when_chooses_rows_by_the_calendar_and_also_adds_outcomes(shops):
    asked, table = shops
    weekends = table.filter(pl.col("day").dt.weekday() > 5, pl.col("day").dt.month() >= 11)
    change = {"ads": {"shift": 1, "when": {"weekday": "sun"}}}
    when = {"weekday": ["sat", "sun"], "month": {"gte": 11}}
    found = asked(when=when, intervention=change, also=["spent"])
    assert (found.rows, found.baseline) == (len(weekends), pytest.approx(weekends["sales"].mean()))
    sundays = (weekends["day"].dt.weekday() == 7).sum()
    assert (found.also["spent"].delta, found.also["spent"].verdict) == (
        pytest.approx(2 * sundays),
        "increase",
    )
    assert asked(when=when, intervention=change).interval == found.interval
    assert asked(**found.interpreted).also == found.also
    for wrong in ({"weekday": "funday"}, {"hour": 3}, {"month": 13}):
        with pytest.raises(InvalidInput):
            asked(when=wrong)


def test_a_formula_allows_for_a_price_that_moves_with_the_units():
    table, cost = shelf.generate(), shelf.demand()[0]
    fitted = fit(load_json((files(shelf) / "spec.json").read_bytes()), table)
    prices = cost * np.linspace(1.15, 2, 1001)[:, None]
    profits = 13 * (shelf.expected_units(prices) * (prices - cost)).sum(axis=1)
    steady = {"price": {"formula": "cost * 1.575"}}
    found = ask(fitted, horizon=13, intervention=steady, group_by=["product"])
    assert found.baseline == pytest.approx(profits.mean(), rel=0.03)
    assert found.intervention == pytest.approx(profits[500], rel=0.03)
    assert found.delta > 0
    assert sum(one.baseline for one in found.groups) == pytest.approx(found.baseline)
