"""Totals, contributions and budget plans, against the marketing example's own equations."""

import json
from datetime import date
from importlib.resources import files

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize

from benchmarks.asking import ask, fit, search
from cfaas.errors import InvalidInput
from cfaas.examples import marketing
from cfaas.schemas.searches import Contributions, Optimization

TABLE = marketing.generate()
CHANNELS = list(marketing.CHANNELS)
YEAR = {"start": "2023-01-01", "end": "2023-12-31"}
IN_YEAR = pl.col("week").is_between(date(2023, 1, 1), date(2023, 12, 31))
SPEND = TABLE.filter(IN_YEAR).select(CHANNELS).sum().row(0, named=True)


@pytest.fixture(scope="module")
def fitted():
    return fit(json.loads((files(marketing) / "spec.json").read_text()), TABLE)


def true_gain(**totals):
    """In sales, of these totals for the year, with all that is carried past it."""
    changes = {
        name: pl.when(IN_YEAR).then(pl.col(name) * total / SPEND[name]).otherwise(name)
        for name, total in totals.items()
    }
    return marketing.true_outcomes(TABLE, **changes)["sales"].sum() - TABLE["sales"].sum()


def in_year(fitted, outcome="sales", **intervention):
    return ask(fitted, outcome=outcome, window=YEAR, intervention=intervention, method="exact")


def plan(fitted, **fields):
    fields = {"outcome": "sales", "window": YEAR, "vary": "total"} | fields
    return search(fitted, Optimization, levers=CHANNELS, goal="max", **fields)


def test_a_total_is_spread_over_the_rows_and_the_summary_says_so(fitted):
    more = in_year(fitted, search={"shift_total": 50_000})
    total = SPEND["search"] + 50_000
    assert more.delta + more.afterwards.delta == pytest.approx(true_gain(search=total), rel=0.1)
    assert in_year(fitted, search={"set_total": total}).delta == pytest.approx(more.delta)
    assert "in total, over 52 rows" in more.summary
    assert "for each of 52 rows" in in_year(fitted, search={"shift": 500}).summary


def test_a_move_between_channels_makes_no_money(fitted):
    move = {"social": {"shift_total": -200_000}, "search": {"shift_total": 200_000}}
    sales, profit = (in_year(fitted, outcome, **move).delta for outcome in ("sales", "profit"))
    assert profit == pytest.approx(0.6 * sales)
    with pytest.raises(InvalidInput, match="no nearer than 0"):
        in_year(fitted, social={"shift_total": -SPEND["social"] - 1000})


def test_returns_count_what_is_carried_past_the_window(fitted):
    for item in search(fitted, Contributions, outcome="sales", window=YEAR)["items"]:
        name, spend = item["lever"], SPEND[item["lever"]]
        assert item["spend"] == spend
        slope = true_gain(**{name: 1.001 * spend}) / (0.001 * spend)
        assert item["marginal_roi"] == pytest.approx(slope, rel=0.2)
        roi, (low, high) = -true_gain(**{name: 0}) / spend, item["roi_interval"]
        if TABLE[name].min():  # It was never off.
            assert low < roi < high
        else:
            assert item["roi"] == pytest.approx(roi, rel=0.15)
        sales = TABLE.filter(IN_YEAR)["sales"].sum()
        assert item["elasticity"] == pytest.approx(item["marginal_roi"] * spend / sales)


def test_a_plan_keeps_its_budget_and_gets_nearly_the_best_gain(fitted):
    found, budget = plan(fitted, budget=sum(SPEND.values()), max_change=0.3), sum(SPEND.values())
    spend = np.array([*SPEND.values()])
    best = minimize(
        lambda scales: -true_gain(**dict(zip(CHANNELS, scales * spend, strict=True))) / 1e5,
        np.ones(3),
        bounds=[(0.7, 1.3)] * 3,
        constraints={"type": "ineq", "fun": lambda scales: 1 - scales @ spend / budget},
    )
    assert (found["status"], found["gain"]["sure"]) == ("optimal", True)
    assert true_gain(**found["settings"]) > 0.9 * -best.fun * 1e5
    assert 0.999 * budget < sum(found["settings"].values()) <= budget
    assert {one["lever"]: one["before"] for one in found["channels"]} == SPEND
    assert all(0.7 <= one["after"] / one["before"] <= 1.3 for one in found["channels"])
    gains = [point["delta"] for point in found["curve"]]
    assert len(gains) > 2 and gains == sorted(gains)
    assert in_year(fitted, **found["intervention"]).delta == pytest.approx(found["answer"]["delta"])


def test_a_level_that_history_never_sustained_is_not_planned_or_sure(fitted):
    highest = TABLE["tv"].max()
    held = in_year(fitted, tv=highest)
    assert "sustained_extrapolation" in [warning.code for warning in held.warnings]
    assert plan(fitted, vary="set")["settings"]["tv"] < 0.85 * highest
    past = plan(fitted, budget=8 * sum(SPEND.values()), extrapolate=True)
    assert not past["gain"]["sure"]
