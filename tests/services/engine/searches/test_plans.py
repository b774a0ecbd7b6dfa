"""Settings for each group, against optima that are known or that the kernels find."""

import json
from functools import cache
from importlib.resources import files

import numpy as np
import polars as pl
import pytest
from scipy.optimize import brentq

from benchmarks.asking import ask, fit, search
from cfaas import engine
from cfaas.engine import searches
from cfaas.engine.searches import planning
from cfaas.errors import InvalidInput
from cfaas.examples import shelf
from cfaas.schemas.searches import Optimization, question_of
from tests.support import models

COST, ELASTICITY, _ = shelf.demand()
SPEC = json.loads((files(shelf) / "spec.json").read_text())
PRICES = {"levers": ["price"], "goal": "max", "outcome": "profit", "per": ["product"]}


@cache
def products():
    return fit(SPEC, shelf.generate())


@cache
def rivals():
    units = SPEC["variables"]["units"] | {"spillover": {"across": "product", "levers": ["price"]}}
    table = shelf.generate(products=4).with_columns(
        units=pl.col("units")
        * ((pl.col("price").log().sum().over("week") - pl.col("price").log()) / 2).exp()
    )
    return fit(SPEC | {"variables": SPEC["variables"] | {"units": units}}, table)


def settings(found, lever="price"):
    return np.array([one["settings"][lever] for one in found["plan"]])


def profits(prices):
    return (prices - COST) * shelf.expected_units(prices)


def codes(found):
    return {warning["code"] for warning in found["warnings"]}


def test_each_product_gets_its_own_best_price_and_the_plan_can_be_posted():
    found = search(products(), Optimization, **PRICES)
    assert (found["status"], found["gain"]["sure"]) == ("optimal", True)
    assert (profits(settings(found)) > 0.99 * profits(COST * ELASTICITY / (1 + ELASTICITY))).all()
    assert settings(found).tolist() == settings(found).round(2).tolist()
    posted = ask(products(), intervention=found["intervention"], method="exact")
    assert posted.delta == pytest.approx(found["answer"]["delta"])


def test_a_shared_constraint_has_one_shadow_price():
    def prices(shadow):
        return np.maximum((COST - shadow) * ELASTICITY / (1 + ELASTICITY), 1.3 * COST)

    wanted = 1.15 * shelf.expected_units(prices(0)).sum()
    shadow = brentq(lambda its: shelf.expected_units(prices(its)).sum() - wanted, 0, 1)
    rules = [f"sum(units) >= {shelf.WEEKS * wanted}", "price >= 1.3 * cost"]
    found = search(products(), Optimization, **PRICES, constraints=rules)
    assert found["status"] == "optimal"
    assert profits(settings(found)).sum() == pytest.approx(profits(prices(shadow)).sum(), rel=0.005)
    assert (settings(found) >= 1.3 * COST - 1e-9).all()
    sold = ask(products(), outcome="units", intervention=found["intervention"], method="exact")
    assert 1 <= sold.intervention / shelf.WEEKS / wanted < 1.005
    found = search(products(), Optimization, **PRICES, constraints=["sum(units) >= 1e9"])
    assert (found["status"], found["plan"]) == ("infeasible", [])


def test_one_price_for_all_is_not_called_optimal_without_a_word():
    found = search(products(), Optimization, **PRICES | {"per": None, "group_by": "product"})
    assert {"shared_settings", "worse_than_baseline"} <= codes(found)
    assert "does better by" in found["detail"]


@pytest.mark.parametrize(
    ("world", "asked"),
    [
        (rivals, PRICES | {"vary": "scale"}),
        (models.media, {"levers": ["spend"], "goal": "max", "per": ["city", "day"], "every": "1mo"}
         | {"vary": "total", "window": {"start": "2023-02-01", "end": "2023-03-31"}}),
    ],
)  # fmt: skip
def test_the_gradient_through_rivals_and_lags_is_the_kernels(world, asked):
    fitted, asked = world(), Optimization(business_context="here", **asked)
    plan = engine.resolve(fitted, question_of(asked))
    grouped = searches.GroupedProblem.read(searches.SearchProblem.read(plan, asked), asked)
    _, solver = planning.trials_of(grouped, 10, bool)
    point = grouped.levers[0].home[None] * 1.03
    tried = solver.at(point)
    slopes, step = solver.slopes(tried, [(tried.loss, np.ones(()))]), point * 1e-4
    step[0, ::2] *= -3

    def gain(its):
        fields = plan.interpreted | {"intervention": grouped.intervention(its), "method": "exact"}
        found = ask(fitted, **fields)
        return found.delta + (found.afterwards.delta if found.afterwards else 0)

    assert not grouped.is_separable
    assert gain(point + step) - gain(point - step) == pytest.approx(
        -2 * (slopes * step).sum(), rel=1e-3
    )


def test_a_budget_is_shared_by_city_and_month():
    window = {"start": "2023-02-01", "end": "2023-03-31"}
    asked = {"levers": ["spend"], "goal": "max", "per": ["city", "day"], "every": "1mo"}
    found = search(models.media(), Optimization, **asked, vary="total", budget=880, window=window)
    assert found["status"] == "optimal"
    assert found["plan"][1]["key"] == {"city": "a", "day": "2023-03-01"}
    assert found["detail"].startswith("No small change")
    assert 878 < settings(found, "spend").sum() <= 880


def test_levels_are_shared_under_a_limit():
    asked = {"levers": ["coupon"], "goal": "max", "outcome": "units", "per": ["store"]}
    found = search(models.stores(), Optimization, **asked, constraints=["sum(coupon) <= 240"])
    sizes = models.stores_table().group_by("store").agg(pl.col("units").sum()).sort("units")
    chosen = {one["key"]["store"] for one in found["plan"] if one["settings"]["coupon"] == "yes"}
    assert (found["status"], chosen) == ("optimal", set(sizes["store"][-3:]))


def test_the_best_of_many_levels_is_found_in_few_steps():
    rng, design = np.random.default_rng(0), np.arange(600) % 120
    worth = rng.normal(size=120)
    columns = {
        "design": np.char.add("d", design.astype(str)),
        "y": worth[design] + rng.normal(0, 0.01, 600),
    }
    asked = {"levers": ["design"], "goal": "max", "constraints": [f"design != 'd{worth.argmax()}'"]}
    found = search(fit(*models.flat(["design"], **columns)), Optimization, **asked)
    assert found["settings"] == {"design": f"d{worth.argsort()[-2]}"}
    assert found["steps"] < 30


@pytest.mark.parametrize(
    ("each", "refusal"),
    [
        ([{"key": {"product": "p01"}, "set": 2}] * 2, "listed twice"),
        ([{"key": {"product": "p99"}, "set": 2}], "no level"),
        (
            [{"key": {"product": "p01"}, "set": 2}, {"key": {"product": "p02"}, "shift": 1}],
            "same kind",
        ),
        ([{"key": {"product": "p01"}, "shift": -50}], "would take"),
    ],
)
def test_a_faulty_price_list_is_refused(each, refusal):
    with pytest.raises(InvalidInput, match=refusal):
        ask(products(), intervention={"price": {"each": each}})


def test_a_price_list_leaves_other_products_alone():
    listed = {"price": {"each": [{"key": {"product": "p02"}, "scale": 1.1}]}}
    groups = ask(products(), outcome="units", intervention=listed, group_by="product").groups
    assert [group.delta_pct for group in groups] == pytest.approx(
        [0, 100 * (1.1 ** ELASTICITY[1] - 1), *[0] * 10], rel=0.1
    )


def test_a_setting_on_the_last_step_of_its_range_is_at_its_limit():
    found = search(products(), Optimization, **PRICES | {"outcome": "units"}, max_change=0.02)
    assert all(one["at_limit"] == ["price"] for one in found["plan"])


def test_a_price_that_only_other_products_have_had_is_no_sure_gain():
    found = search(products(), Optimization, **PRICES | {"outcome": "units"}, extrapolate=True)
    assert ("extrapolation" in codes(found), found["gain"]["sure"]) == (True, False)


@pytest.mark.parametrize("limit", [{"budget": 240}, {"max_change": 0.1}])
def test_a_limit_that_no_lever_would_heed_is_refused(limit):
    asked = {"levers": ["coupon"], "goal": "max", "outcome": "units", "per": ["store"]}
    with pytest.raises(InvalidInput, match="only levers that are numbers"):
        search(models.stores(), Optimization, **asked, **limit)


@pytest.mark.parametrize("per", [["region"], None])
def test_under_privacy_no_setting_or_bound_is_one_subjects_extreme(per):
    private = models.respecified(models.stores(), privacy={"subject": "store", "min_group": 3})
    found = search(private, Optimization, levers=["price"], goal="max", outcome="units", per=per)
    price, (low, high) = pl.col("price"), found["bounds"]["price"]
    for beyond in (price <= low + 1e-9, price >= high - 1e-9):
        assert models.stores_table().filter(beyond)["store"].n_unique() >= 3


@pytest.mark.parametrize("per", [None, ["half"]])
def test_under_privacy_no_setting_is_a_level_that_few_have_had(per):
    rng, deal = np.random.default_rng(0), np.array(["none", "usual"] * 98 + ["secret"] * 4)
    sales = (deal == "usual") + 20 * (deal == "secret") + rng.normal(0, 1, 200)
    rows = {"deal": deal, "who": range(200), "half": ["a", "a", "b", "b"] * 50, "sales": sales}
    roles = {"deal": "lever", "who": "label", "half": "label", "sales": "outcome"}
    spec = {"variables": {name: {"role": role} for name, role in roles.items()}}
    private = fit(spec | {"privacy": {"subject": "who"}}, pl.DataFrame(rows))
    asked = {"levers": ["deal"], "goal": "max", "per": per}
    with pytest.raises(InvalidInput, match="too few subjects"):
        search(private, Optimization, **asked)
    found = search(private, Optimization, **asked, constraints=["deal != 'secret'"])
    assert "usual" in str(found["intervention"])
