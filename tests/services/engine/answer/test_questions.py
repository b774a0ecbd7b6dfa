"""Each part of a question, and the verdicts and warnings that come back."""

import numpy as np
import polars as pl
import pytest

from benchmarks.asking import ask, fit
from cfaas import engine
from cfaas.errors import InvalidInput
from cfaas.schemas.question import Question
from tests.support.models import codes, flat, stores, stores_table

CHEAPER = {"price": {"scale": 0.9}}


def units(**fields):
    return ask(stores(), outcome="units", **fields)


def test_the_baseline_is_the_record_of_the_chosen_rows():
    window = {"start": "2022-03-01", "end": "2022-06-06"}
    where = {"region": "north", "temp": {"gte": 12}, "display": ["shelf", "none"]}
    chosen = stores_table().filter(
        pl.col("week").is_between(pl.date(2022, 3, 1), pl.date(2022, 6, 6)),
        pl.col("temp") >= 12,
        pl.col("display") != "end_cap",
        region="north",
    )
    found = units(intervention=CHEAPER, window=window, where=where, aggregate="mean")
    assert (found.rows, found.baseline) == (len(chosen), pytest.approx(chosen["units"].mean()))
    assert found.delta_pct == pytest.approx(100 * found.delta / found.baseline)


def test_versus_is_the_difference_of_two_answers():
    low, high = (units(intervention={"price": p}, method="exact") for p in (3.5, 4.5))
    found = units(intervention={"price": 3.5}, versus={"price": 4.5}, method="exact")
    assert found.baseline == pytest.approx(high.intervention)
    assert found.delta == pytest.approx(low.delta - high.delta)


@pytest.mark.parametrize(
    ("change", "same"),
    [
        ([{"set": 4}, {"scale": 0.9}, {"shift": 0.2}], {"set": 3.8}),
        ({"formula": "price * 0.9"}, {"scale": 0.9}),
        ({"formula": "if(temp > 15, 3, price)"}, {"set": 3, "where": {"temp": {"gt": 15}}}),
    ],
)
def test_two_ways_to_say_a_change_agree(change, same):
    one, other = (units(intervention={"price": c}, method="exact") for c in (change, same))
    assert one.delta == pytest.approx(other.delta) != 0


def test_a_formula_of_aggregates_is_a_ratio_of_sums():
    margin, profit, revenue = (
        ask(stores(), outcome=name, intervention=CHEAPER, method="exact")
        for name in ("margin", "profit", "revenue")
    )
    assert margin.baseline == pytest.approx(profit.baseline / revenue.baseline)
    assert margin.intervention == pytest.approx(profit.intervention / revenue.intervention)


def test_full_output_has_series_and_shares_that_add_up():
    found = units(intervention=CHEAPER | {"display": "none"}, output_format="full")
    shares = {share.variable: share.delta for share in found.shares}
    assert shares["price"] > 0 > shares["display"]
    assert sum(shares.values()) == pytest.approx(found.delta)
    assert len(found.series) == 80
    assert sum(step.delta for step in found.series) == pytest.approx(found.delta)


def test_the_summary_agrees_with_the_figures():
    found = units(intervention=CHEAPER)
    assert (found.verdict, codes(found)) == ("increase", set())
    assert all(shown in found.summary for shown in found.display.values())
    assert units(intervention={"price": {"scale": 1.1}}).verdict == "decrease"


@pytest.mark.parametrize(
    ("change", "code"),
    [({"price": 8.5}, "extrapolation"), ({"price": {"scale": 2, "clip": True}}, "clipped")],
)
def test_a_bold_change_is_warned_about(change, code):
    assert code in codes(units(intervention=change))


def test_a_change_with_no_way_to_the_outcome_cannot_tell():
    found = units(intervention={"cost": 1.6})
    assert (found.verdict, codes(found)) == ("cannot_tell", {"no_path"})


def test_levers_that_never_moved_alone_cannot_tell():
    rng = np.random.default_rng(0)
    a, z, own, noise = rng.normal(size=(4, 400))
    led = z + 0.1 * own
    columns = {"still": np.full(400, 3.5), "a": a, "twin": 2 * a + 1, "led": led}
    fitted = fit(*flat(columns, **columns, z=z, y=3 * a + led + 0.1 * noise))
    for lever in ("still", "a", "twin"):
        found = ask(fitted, intervention={lever: {"shift": 0.2}})
        assert found.verdict == "cannot_tell"
        assert "poor_overlap" in codes(found)
        assert found.interval[0] <= 0 <= found.interval[1]
    assert "poor_overlap" in codes(ask(fitted, intervention={"led": 0}))
    red = {check["lever"] for check in fitted.checks if check["status"] == "red"}
    assert red == {"still", "a", "twin"}


def test_model_checks_pass_on_a_sound_model():
    checks = {(check["check"], check.get("lever")): check for check in stores().checks}
    assert checks["held_out_error", None]["value"] < 0.3
    assert checks["placebo", None]["status"] == "green"
    assert 1 > checks["sensitivity", "price"]["value"] > checks["sensitivity", "coupon"]["value"]


def test_in_haste_only_the_direction_is_given():
    question = Question(business_context="here", outcome="units", intervention=CHEAPER)
    plan = engine.resolve(stores(), question)
    with pytest.raises(TimeoutError):
        engine.roll_out(stores(), plan, should_stop=lambda: True)
    found = engine.direction(stores(), plan, most_cells=plan.cells)
    assert (found.method, found.verdict, found.delta) == ("direction", "increase", None)
    assert found.baseline == pytest.approx(stores_table()["units"].sum())
    unread = engine.direction(stores(), plan, most_cells=plan.cells - 1)
    assert (unread.verdict, unread.baseline) == ("cannot_tell", found.baseline)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"intervention": {"prise": 3}}, "price"),
        ({"intervention": {"display": "endcap"}}, "end_cap"),
        ({"intervention": {"display": {"scale": 2}}}, "display"),
        ({"intervention": {"price": 20}}, "9"),
        ({"intervention": {"region": "north"}}, "only names rows"),
        ({"intervention": {"price": {"formula": "__import__('os')"}}}, "not a function"),
        ({"intervention": {"price": {"formula": "abs(" * 90 + "1" + ")" * 90}}}, "deep"),
        ({"intervention": {"price": {"formula": "log(temp - 99)"}}}, "formula"),
        ({"window": {"start": "2030-01-01"}}, "no rows"),
        ({"where": {"temp": {"gt": 999}}}, "No rows"),
        ({"group_by": ["regoin"]}, "region"),
        ({"horizon": 10**6}, "horizon"),
    ],
)
def test_a_bad_question_names_its_cause(fields, named):
    with pytest.raises(InvalidInput, match=f"(?i){named}"):
        units(**fields)
