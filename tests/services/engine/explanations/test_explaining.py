"""Worlds whose equations are known, so that each part of a gap can be worked out by hand."""

from datetime import date, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

from benchmarks.explanations import explain, fit_history
from cfaas.errors import InvalidInput
from tests.support import models

DAYS, WET, BROKEN, CUT, SILENT = 280, 200, 240, 120, 160


def day(first, last=None):
    start, end = (str(date(2024, 1, 1) + timedelta(at)) for at in (first, last or first))
    return {"start": start, "end": end}


@cache
def funnel():
    """Rain cuts visits, which become orders two days later. Once, orders break in one store."""
    rng, shape = np.random.default_rng(0), (DAYS, 4)
    rain, ads = rng.uniform(0, 2, shape), rng.uniform(4, 6, shape)
    rain[WET], ads[CUT] = 8, 0
    pushed = 60 + 10 * np.arange(4) - 5 * rain + 4 * ads + rng.normal(0, 1, shape)
    visits = lfilter([1], [1, -0.5], pushed - 70, axis=0) + 140
    orders = (
        0.5 * np.roll(visits, 2, 0)
        + 8 * (np.arange(DAYS) % 7 > 4)[:, None]
        + rng.normal(0, 0.5, shape)
    )
    orders[BROKEN, 2] -= 50
    step, store = np.indices(shape)
    columns = {"day": np.datetime64("2024-01-01") + step, "store": np.array(list("abcd"))[store]}
    columns |= {"rain": rain, "ads": ads, "visits": visits, "orders": orders}
    variables = {
        "rain": {"role": "condition"},
        "ads": {"role": "lever"},
        "visits": {
            "role": "outcome",
            "parents": ["rain", "ads", "store"],
            "lags": {"visits": 1, "rain": 0, "ads": 0},
        },
        "orders": {"role": "outcome", "parents": ["visits"], "lags": {"visits": 2, "orders": 0}},
        "revenue": {"role": "outcome", "formula": "10 * orders", "aggregate": "sum"},
    }
    table = pl.DataFrame({name: values.ravel() for name, values in columns.items()})
    table = table.filter(pl.int_range(pl.len()) != 4 * SILENT + 3)
    return fit_history({"time": "day", "entity": "store", "variables": variables}, table)


def why(fitted, **fields):
    found = explain(fitted, **fields)
    deltas = [cause.delta for cause in found.causes]
    assert sum(deltas) == pytest.approx(found.actual - found.reference)
    assert deltas == sorted(deltas, key=abs, reverse=True)
    assert all(cause.interval[0] <= cause.delta <= cause.interval[1] for cause in found.causes)
    return found


def parts(found):
    return {cause.name: cause.delta for cause in found.causes}


@pytest.mark.parametrize(
    ("step", "name", "kind", "true"),
    [
        (WET + 2, "rain", "condition", 4 * 10 * 0.5 * -5 * 7),
        (WET + 3, "rain", "condition", 4 * 10 * 0.5 * -5 * 7 * 0.5),
        (CUT + 2, "ads", "lever", 4 * 10 * 0.5 * 4 * -5),
    ],
)
def test_a_chain_is_followed_to_a_root_before_the_window(step, name, kind, true):
    found = why(funnel(), window=day(step))
    top = found.causes[0]
    assert (top.name, top.kind, top.through) == (name, kind, ["visits", "orders"])
    assert top.delta == pytest.approx(true, rel=0.15)
    assert found.unusual
    assert (found.segments, found.declare) == ([], None)
    assert found.summary.endswith(", through visits, orders).")


def test_an_outcomes_own_fall_is_found_where_it_happened():
    found = why(funnel(), window=day(BROKEN))
    top = found.causes[0]
    assert (top.kind, top.variable) == ("event", "orders")
    assert "orders" in top.name
    assert top.delta == pytest.approx(-500, rel=0.05)
    assert [one.where for one in found.segments] == [{"store": "c"}]
    assert found.segments[0].delta == pytest.approx(-500, rel=0.15)
    # The same weekday a week later has that day among its neighbours.
    assert not why(funnel(), window=day(BROKEN + 7)).unusual


def test_a_store_that_did_not_report_is_missed():
    found = why(funnel(), window=day(SILENT))
    assert (found.causes[0].kind, found.unusual) == ("mix", True)
    week_before = explain(funnel(), window=day(SILENT - 7), where={"store": "d"})
    assert found.causes[0].delta == pytest.approx(-week_before.reference, rel=0.05)
    assert found.segments[0].where == {"store": "d"}


def test_ordinary_days_are_seldom_unusual_whatever_their_weekday():
    found = [why(funnel(), window=day(step)) for step in [*range(20, 50), *range(270, DAYS)]]
    assert np.mean([one.unusual for one in found]) <= 0.1
    assert not any(cause.kind == "calendar" for one in found for cause in one.causes)


def test_a_comparison_names_the_calendar_and_the_rows_that_one_side_lacks():
    weekends = {"when": {"weekday": ["sat", "sun"]}, "aggregate": "mean", "window": day(7, 104)}
    found = why(funnel(), **weekends, against={"when": {"weekday": {"lt": "sat"}}})
    assert (found.causes[0].kind, found.unusual) == ("calendar", True)
    assert found.causes[0].delta == pytest.approx(80, rel=0.05)

    more = why(funnel(), window=day(30, 36), against={"where": {"store": ["a", "b", "c"]}})
    alone = explain(funnel(), window=day(30, 36), where={"store": "d"}).actual
    assert parts(more) == pytest.approx({"mix": alone, "unexplained": 0}, abs=1e-6)


def test_groups_differ_by_their_levers_and_swapping_them_changes_only_the_sign():
    rng = np.random.default_rng(1)
    group, x = rng.integers(0, 2, 3000), rng.normal(size=3000)
    offer = rng.random(3000) < 0.2 + 0.6 * group
    opened = rng.random(3000) < 0.2 + 0.5 * offer
    y = 10 * opened + 2 * (x + group / 2) + rng.normal(size=3000)
    variables = {
        "group": {"role": "label"},
        "offer": {"role": "lever"},
        "x": {"role": "condition"},
        "opened": {"role": "outcome", "parents": ["offer"]},
        "y": {"role": "outcome", "parents": ["opened", "x"]},
    }
    table = pl.DataFrame(
        {"group": group, "offer": offer * 1, "x": x + group / 2, "opened": opened * 1, "y": y}
    )
    fitted = fit_history({"variables": variables}, table)
    found = why(fitted, where={"group": 1})
    assert found.gap == pytest.approx(y[group == 1].mean() - y[group == 0].mean())
    offered, other = found.causes[:2]
    assert offered.interval[0] < 0.6 * 0.5 * 10 < offered.interval[1] < offered.interval[0] + 1
    assert (offered.through, other.name, other.delta) == (
        ["opened"],
        "x",
        pytest.approx(1, abs=0.15),
    )
    swapped = why(fitted, where={"group": 0}, against={"where": {"group": 1}})
    assert {name: -delta for name, delta in parts(swapped).items()} == pytest.approx(
        parts(found), abs=1e-3
    )


def test_a_ratio_of_sums_is_split_like_any_figure():
    table = models.stores_table()
    week = pl.col("week").cast(pl.Date) == date(2022, 10, 3)
    dearer = table.with_columns(cost=pl.col("cost") + week.cast(pl.Float64))
    found = why(
        fit_history(models.STORES, dearer),
        outcome="margin",
        window={"start": "2022-10-03", "end": "2022-10-03"},
    )
    rows = dearer.filter(week)
    revenue = (rows["price"] * rows["units"]).sum()
    assert found.actual == pytest.approx(1 - (rows["cost"] * rows["units"]).sum() / revenue)
    assert (found.causes[0].name, found.unusual) == ("cost", True)
    assert found.causes[0].delta == pytest.approx(-rows["units"].sum() / revenue, rel=0.1)


def test_fewer_transactions_are_mix():
    rng = np.random.default_rng(2)
    counts = rng.poisson(40, 90)
    counts[60] = 10
    step, price = np.repeat(np.arange(90), counts), rng.uniform(4, 6, counts.sum())
    spend = 30 - 2 * price + rng.normal(size=len(step))
    table = pl.DataFrame(
        {"day": np.datetime64("2024-01-01") + step, "price": price, "spend": spend}
    )
    variables = {"price": {"role": "lever"}, "spend": {"role": "outcome", "aggregate": "sum"}}
    found = why(
        fit_history({"time": "day", "transactions": True, "variables": variables}, table),
        window=day(60),
    )
    assert (found.causes[0].kind, found.unusual) == ("mix", True)
    assert found.causes[0].interval[0] < -30 * 20 < found.causes[0].interval[1]


def test_rows_with_no_like_are_declined():
    with pytest.raises(InvalidInput, match="against") as refusal:
        explain(funnel(), where={"store": "a"})
    assert refusal.value.code == "no_reference"


def test_a_comparison_of_rows_with_themselves_is_declined():
    with pytest.raises(InvalidInput, match="same rows"):
        explain(funnel(), window=day(30), against={})


def test_guessed_conditions_are_no_sure_causes():
    variables = models.STORES["variables"] | {
        name: {"role": "condition", "guessed": True} for name in ("temp", "cost")
    }
    guessing = models.respecified(models.stores(), variables=variables)
    found = why(guessing, outcome="profit", window={"start": "2022-10-03", "end": "2022-10-03"})
    assert [one.code for one in found.warnings] == ["role_in_doubt"]
    guessed = [one.interval for one in found.causes if one.name in ("temp", "cost")]
    assert [low < 0 < high for low, high in guessed] == [True, True]


def test_a_rare_count_seldom_raises_an_alarm_and_an_old_shift_is_usual():
    rng, step = np.random.default_rng(0), np.arange(DAYS)
    columns = {"day": np.datetime64("2024-01-01") + step, "x": rng.normal(size=DAYS)}
    columns |= {"rare": rng.poisson(0.15, DAYS), "y": 20 * (step >= 200) + rng.normal(size=DAYS)}
    learned = {"role": "outcome", "parents": ["x"]}
    variables = {"x": {"role": "condition"}, "rare": learned, "y": learned}
    fitted = fit_history({"time": "day", "variables": variables}, pl.DataFrame(columns))
    found = [why(fitted, outcome="rare", window=day(at)) for at in range(1, DAYS, 4)]
    assert np.mean([one.unusual for one in found]) <= 0.1
    assert why(fitted, outcome="y", window=day(203)).unusual
    assert why(fitted, outcome="y", window=day(DAYS - 1)).reference == pytest.approx(20, abs=1)


def test_groups_that_differ_only_by_chance_are_seldom_unusual():
    """A few rows of a rare outcome are often all 0, and a village's rows move together."""
    rng, row = np.random.default_rng(0), np.arange(1200)
    columns = {"shop": row // 15, "village": row % 60, "area": row % 12, "x": rng.normal(size=1200)}
    columns["rare"] = (rng.random(1200) < 0.08) * 1
    columns["y"] = rng.normal(size=60)[row % 60] + rng.normal(size=1200) + 9 * (row < 15)
    variables = {name: {"role": "label"} for name in ("shop", "village", "area")}
    variables |= {"x": {"role": "condition"}}
    variables |= {name: {"role": "outcome", "parents": ["x"]} for name in ("rare", "y")}
    fitted = fit_history({"cluster": "village", "variables": variables}, pl.DataFrame(columns))
    for outcome, column, count in (("rare", "shop", 40), ("y", "area", 12)):
        found = [why(fitted, outcome=outcome, where={column: at}) for at in range(count)]
        assert np.mean([one.unusual for one in found]) <= 0.1
    assert why(fitted, outcome="y", where={"shop": 0}).unusual
