from itertools import product

import numpy as np
import pytest

from benchmarks.asking import ask, fit, search
from cfaas.engine import searches
from cfaas.errors import InvalidInput
from cfaas.schemas.searches import Optimization
from cfaas.usecases import pricing
from tests.support import markets

PLAIN = {"display": "none", "flyer": 0}
BOOSTED = {"display": "end_cap", "flyer": 1}
ALL = ["price", "display", "flyer"]


@pytest.fixture(scope="module")
def demand():
    return fit(markets.DEMAND, markets.demand())


@pytest.fixture(scope="module")
def channels():
    return fit(markets.CHANNELS, markets.channels())


def optimize(fitted, levers, goal="max", **fields):
    return search(fitted, Optimization, levers=levers, goal=goal, **fields)


def test_linear_demand_gives_the_monopoly_price_and_its_exact_answer(demand):
    found = optimize(demand, ["price"], intervention=PLAIN)
    best = (markets.INTERCEPT / markets.SLOPE + markets.COST) / 2
    assert (found["status"], found["settings"]) == ("optimal", {"price": pytest.approx(best, 0.02)})
    exact = ask(demand, intervention=PLAIN | found["settings"], method="exact")
    assert (found["answer"]["method"], found["answer"]["delta"]) == ("exact", exact.delta)
    assert exact.intervention == pytest.approx(markets.profit(best, **PLAIN), rel=0.02)
    assert found["gain"]["sure"]


@pytest.mark.parametrize("vary", ["shift", "scale"])
def test_a_shift_or_scale_of_recorded_prices_has_its_own_optimum(demand, vary):
    price, a, b, c = markets.demand()["price"].to_numpy(), markets.INTERCEPT, markets.SLOPE, 2
    best = (a / b + c) / 2 * price.mean() / (price**2).mean()
    if vary == "shift":
        best = (a / b + c) / 2 - price[price > 7.5].mean()
    where = {"price": {"gt": 7.5}} if vary == "shift" else {"price": {"gt": 0}}
    found = optimize(demand, ["price"], vary=vary, intervention=PLAIN, where=where)
    # The spec's floor on price stops a scale short.
    floor = (1.5 * markets.demand()["cost"].to_numpy() / price).max() if vary == "scale" else -99
    assert found["settings"]["price"] == pytest.approx(max(best, floor), rel=0.02)


@pytest.mark.parametrize("relation", ["<=", "=="])
def test_a_budget_is_split_where_the_channels_marginal_returns_are_equal(channels, relation):
    weekly, weeks = 290, 600
    rule = f"sum(tv) + sum(search) + sum(radio) {relation} {weekly * weeks}"
    found = optimize(channels, list(markets.RETURNS), constraints=[rule])
    squares = {name: size**2 for name, size in markets.RETURNS.items()}
    best = {name: weekly * square / sum(squares.values()) for name, square in squares.items()}
    assert (found["status"], found["settings"]) == ("optimal", pytest.approx(best, rel=0.02))
    assert weekly - 0.01 < sum(found["settings"].values()) <= weekly * (1 + 1e-8)


@pytest.mark.parametrize(
    ("goal", "constraints", "allowed"),
    [
        ("max", [], lambda price, display, flyer: True),
        ("min", ["price >= 5"], lambda price, display, flyer: price >= 5),
        ("max", ["price <= 5"], lambda price, display, flyer: price <= 5),
        ("max", ["mean(units) >= 150"], lambda *setting: markets.units(*setting) >= 150),
        ("max", ["flyer == 0 or price <= 4"], lambda price, _, flyer: not flyer or price <= 4),
        (
            "max",
            ["not (display != 'none' and flyer == 1)"],
            lambda _, display, flyer: display == "none" or not flyer,
        ),
    ],
)
def test_mixed_problems_match_brute_force_on_the_true_world(demand, goal, constraints, allowed):
    settings = product(np.arange(3.21, 11, 0.005), markets.BOOSTS, (0, 1))
    pick = max if goal == "max" else min
    best = pick((s for s in settings if allowed(*s)), key=lambda s: markets.profit(*s))
    found = optimize(demand, ALL, goal, constraints=constraints)
    assert found["status"] == "optimal"
    assert list(found["settings"].values()) == [pytest.approx(best[0], rel=0.02), *best[1:]]


def test_the_specs_constraints_hold_on_every_row_where_a_search_is_let_out_of_range(demand):
    floor = 1.5 * markets.demand()["cost"].max()
    kept = optimize(demand, ["price"], outcome="units", intervention=PLAIN)
    assert kept["settings"]["price"] == pytest.approx(markets.demand()["price"].min(), abs=1e-3)
    let_out = optimize(
        demand,
        ["price"],
        outcome="units",
        intervention=PLAIN,
        constraints=["price >= 0"],
        extrapolate=True,
    )
    assert floor - 1e-9 <= let_out["settings"]["price"] < floor + 1e-3


def test_a_constraint_on_an_outcome_holds_on_its_tightest_row(demand):
    found = optimize(demand, ["price"], outcome="units", intervention=BOOSTED)
    assert 170 < found["answer"]["intervention"] / found["answer"]["rows"] < 180
    bolder = BOOSTED | found["settings"] | {"price": found["settings"]["price"] - 0.01}
    with pytest.raises(InvalidInput, match="units <= 180"):
        ask(demand, intervention=bolder, method="exact")


def test_a_target_is_reached_or_is_infeasible_with_the_nearest_settings(demand):
    aim = {"outcome": "units", "aggregate": "mean", "intervention": PLAIN}
    reached = optimize(demand, ["price"], {"target": 100}, **aim)
    assert reached["status"] == "optimal"
    assert reached["answer"]["intervention"] == pytest.approx(100, rel=1e-4)
    assert reached["settings"]["price"] == pytest.approx(100 / markets.SLOPE, rel=0.02)
    missed = optimize(demand, ["price"], {"target": 500}, **aim)
    assert missed["status"] == "infeasible"
    assert missed["settings"]["price"] == pytest.approx(missed["bounds"]["price"][0], abs=1e-3)


@pytest.mark.parametrize(
    "constraints", [["price >= 8", "price <= 6"], ["price <= 2"], ["mean(units) >= 400"]]
)
def test_constraints_that_cannot_be_met_give_no_settings(demand, constraints):
    found = optimize(demand, ALL, constraints=constraints)
    assert (found["status"], found["settings"], found["answer"]) == ("infeasible", None, None)
    assert "breaks '" in found["detail"]


def test_a_search_that_runs_out_of_steps_says_so(demand, monkeypatch):
    monkeypatch.setattr(pricing, "STEPS_FOR_EACH_LEVER", 1)
    monkeypatch.setattr(searches, "FEWEST_STEPS", 12)
    found = optimize(demand, ALL)
    assert found["status"] == "not_converged"
    assert found["steps"] <= 12
    assert found["answer"]["method"] == "exact"


@pytest.mark.parametrize("step", [2, 0.75])
def test_a_lever_with_a_step_gets_the_best_multiple_of_it(demand, step, monkeypatch):
    price = demand.spec.variables["price"].model_copy(update={"step": step})
    monkeypatch.setitem(demand.spec.variables, "price", price)
    multiples = step * np.arange(np.ceil(4 / step), 9 / step)
    best = max(multiples, key=lambda price: markets.profit(price, **PLAIN))
    assert optimize(demand, ["price"], intervention=PLAIN)["settings"] == {"price": best}
