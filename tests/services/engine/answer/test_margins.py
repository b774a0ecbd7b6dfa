"""What an interval adds to the model's own errors: a forecast's level, and an unseen curve."""

from functools import cache

import numpy as np
import polars as pl
import pytest

from benchmarks.asking import ask, fit, search
from benchmarks.coverage import draw_world
from benchmarks.forecast_effects import SPEC, world
from cfaas.schemas.searches import Contributions, Optimization

AHEAD = {"horizon": 28, "assume": {"price": 4}}
RAISE = AHEAD | {"intervention": {"price": {"shift": 1}}}


@cache
def shop(multiplies, wander=0.04):
    return fit(SPEC, world(0, multiplies, wander)[0])


def half(interval):
    return (interval[1] - interval[0]) / 2


def share_of_doubt(found):
    return half(found.baseline_interval) / found.baseline


@pytest.mark.parametrize("outcome", ["units", "profit"])
def test_an_effect_that_multiplies_is_as_uncertain_as_the_level(outcome):
    level = ask(shop(True), outcome="units", **AHEAD, every="7d")
    found = ask(shop(True), outcome=outcome, **RAISE, every="7d")
    assert share_of_doubt(level) > 0.1
    for its, known in zip([found, *found.groups], [level, *level.groups], strict=True):
        assert half(its.interval) / abs(its.delta) == pytest.approx(share_of_doubt(known), rel=0.2)


def test_an_effect_that_adds_is_not_but_a_margin_on_each_unit_is():
    units, profit = (ask(shop(False), outcome=name, **RAISE) for name in ("units", "profit"))
    assert half(units.interval) < half(units.baseline_interval) / 10
    assert half(profit.interval) == pytest.approx(half(units.baseline_interval), rel=0.1)


def test_only_the_future_rows_of_a_window_have_that_error():
    window = {"start": "2023-01-02", "end": "2024-02-12"}
    found = ask(shop(True), outcome="units", window=window, intervention=RAISE["intervention"])
    assert half(found.interval) < 0.05 * abs(found.delta)


def test_a_level_that_may_be_anything_does_not_put_the_sign_in_doubt():
    wild = shop(True, 0.2)
    found = ask(wild, outcome="units", **RAISE | {"horizon": 120})
    assert found.baseline_interval[1] > 2 * found.baseline
    assert found.verdict == "decrease"
    assert found.interval[0] < 2 * found.delta
    best = search(wild, Optimization, levers=["price"], goal="max", **AHEAD | {"horizon": 120})
    assert best["gain"]["sure"]
    assert best["gain"]["interval"][1] > 2 * best["answer"]["delta"]


def test_an_elasticity_is_no_less_sure_for_a_doubtful_level():
    (price,) = search(shop(True), Contributions, outcome="units", **AHEAD)["items"]
    assert price["elasticity"] == pytest.approx(-0.8, rel=0.1)
    assert half(price["elasticity_interval"]) < 0.08


@pytest.fixture(scope="module")
def offers():
    """Chances rise with the reward over all its range. Orders fall with the fee, towards 0."""
    rng = np.random.default_rng(0)
    reward, fee = rng.uniform(0, 3, (2, 2000))
    taken = (rng.random(2000) < 1 / (1 + np.exp(1 - reward))) * 1
    orders = 50 - 10 * fee + rng.normal(0, 2, 2000)
    variables = {
        "reward": {"role": "lever"},
        "fee": {"role": "lever"},
        "taken": {"role": "outcome", "parents": ["reward"]},
        "orders": {"role": "outcome", "parents": ["fee"], "min": 0},
        "paid": {"role": "outcome", "formula": "2 * fee"},
    }
    table = pl.DataFrame({"reward": reward, "fee": fee, "taken": taken, "orders": orders})
    return fit({"variables": variables}, table)


@pytest.mark.parametrize(("lever", "outcome"), [("reward", "taken"), ("fee", "orders")])
def test_far_outside_the_range_a_flat_chance_or_a_bound_makes_no_answer_sure(
    offers, lever, outcome
):
    edge, near, far = (ask(offers, outcome=outcome, intervention={lever: at}) for at in (3, 8, 30))
    assert near.interval[0] < edge.delta < near.interval[1]
    assert far.interval[0] < 0 < far.interval[1]
    assert far.verdict == "cannot_tell"
    both = ask(offers, outcome=outcome, intervention={lever: 31}, versus={lever: 30}, negligible=1)
    assert (both.verdict, both.interval) == ("cannot_tell", None)


@pytest.mark.parametrize("seed", [20038, 20045])
def test_a_chance_that_is_put_near_0_keeps_the_doubt_of_its_log_odds(seed):
    """The price does nothing. By the fit, the low one ends churn at tenures that never had it."""
    churn = draw_world("churn", seed)
    found = ask(fit(churn.spec, churn.table), intervention={"x": churn.change})
    assert found.interval[0] < 0 < found.interval[1]


def test_a_formula_holds_at_any_distance(offers):
    found = ask(offers, outcome="paid", intervention={"fee": 30})
    assert found.interval == pytest.approx((found.delta, found.delta))
