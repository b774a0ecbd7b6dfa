"""Spread, peaks, caps and weights, against the generators' own counterfactuals."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy import stats

from benchmarks.asking import ask, fit, search
from benchmarks.explanations import explain
from cfaas import engine
from cfaas.engine.answer.simulated import estimator_for
from cfaas.engine.backtests import backtest
from cfaas.errors import InvalidInput
from cfaas.schemas.backtests import Backtest
from cfaas.schemas.question import Question
from cfaas.schemas.searches import Optimization, Sweep
from cfaas.usecases.pricing import backtesting
from tests.support import models

LEVER, CONDITION, OUTCOME = {"role": "lever"}, {"role": "condition"}, {"role": "outcome"}
ROWS = 3000


def near(finding, truth, width):
    low, high = finding.interval
    assert low <= truth <= high
    assert high - low < width


@cache
def packs():
    """A lever that halves the spread, one that skews it, and counts with many zeros."""
    rng = np.random.default_rng(0)
    steady, skewed, rank = rng.integers(2, size=ROWS), rng.integers(2, size=ROWS), rng.random(ROWS)

    def outcomes(steady=steady, skewed=skewed):
        noise = np.where(skewed, stats.expon.ppf(rank) - 1, stats.norm.ppf(rank))
        return 500 + noise * np.where(steady, 2, 4), stats.poisson.ppf(rank, 2 - steady)

    grams, faults = outcomes()
    variables = {"steady": LEVER, "skewed": LEVER, "grams": OUTCOME, "faults": OUTCOME}
    variables |= {"light": OUTCOME | {"formula": "grams < 496"}, "line": {"role": "label"}}
    variables |= {"clean": OUTCOME | {"formula": "faults == 0"}}
    columns = {"steady": steady, "skewed": skewed, "grams": grams, "faults": faults}
    table = pl.DataFrame(columns | {"line": np.arange(ROWS) % 3})
    return engine.load_model(engine.save_model(fit({"variables": variables}, table))), outcomes


@pytest.mark.parametrize("change", [{"steady": 1}, {"skewed": 1}])
def test_a_lever_that_leaves_the_mean_alone_moves_the_share_under_a_limit(change):
    fitted, outcomes = packs()
    truth = np.mean(outcomes(**change)[0] < 496) - np.mean(outcomes()[0] < 496)
    assert truth < -0.03
    near(ask(fitted, outcome="light", intervention=change), truth, 0.03)


def test_counts_stay_whole_and_keep_their_zeros():
    fitted, outcomes = packs()
    truth = np.mean(outcomes(steady=1)[1] == 0) - np.mean(outcomes()[1] == 0)
    near(ask(fitted, outcome="clean", intervention={"steady": 1}), truth, 0.08)


@pytest.mark.parametrize(
    ("aggregate", "level"), [({"quantile": 0.95}, 0.95), ("min", 0), ("max", 1)]
)
def test_peaks_start_from_the_record(aggregate, level):
    fitted, outcomes = packs()
    before, after = (np.quantile(outcomes(**its)[0], level) for its in ({}, {"steady": 1}))
    found = ask(fitted, outcome="grams", intervention={"steady": 1}, aggregate=aggregate)
    assert found.baseline == pytest.approx(before)
    near(found, after - before, abs(after - before))
    assert ask(fitted, **found.interpreted).interval == found.interval


@pytest.mark.parametrize("asked", [{"outcome": "light"}, {"outcome": "faults", "aggregate": "max"}])
def test_a_change_of_nothing_is_exactly_nothing(asked):
    found = ask(packs()[0], intervention={"steady": 1}, where={"steady": 1}, **asked)
    assert (found.delta, found.interval) == (0, (0, 0))


def test_rows_chosen_by_their_outcome_keep_their_rank():
    fitted, outcomes = packs()
    light = outcomes()[0] < 496
    found = ask(fitted, outcome="grams", intervention={"steady": 1}, where={"light": 1})
    near(found, np.mean((outcomes(steady=1)[0] - outcomes()[0])[light]), 1.5)


def test_breakdowns_add_up_and_change_no_figure():
    asked = {"outcome": "light", "intervention": {"steady": 1}, "aggregate": "sum"}
    plain = ask(packs()[0], **asked)
    full = ask(packs()[0], **asked, group_by="line", output_format="full", also=["grams"])
    assert (full.delta, full.interval) == (plain.delta, plain.interval)
    assert sum(group.delta for group in full.groups) == pytest.approx(plain.delta)
    shape = full.distribution
    assert shape.outcome == "grams"
    assert shape.baseline[0] < shape.intervention[0] < shape.intervention[-1] < shape.baseline[-1]
    swept = search(packs()[0], Sweep, outcome="light", aggregate="sum", grid={"steady": [0, 1]})
    assert swept["scenarios"][1]["delta"] == plain.delta


@cache
def loads():
    rng = np.random.default_rng(1)
    booked, heat = rng.uniform(80, 110, 500), rng.normal(size=500)
    columns = {"day": np.datetime64("2022-01-01") + np.arange(500), "booked": booked, "heat": heat}
    table = pl.DataFrame(columns | {"load": booked + 6 * heat + 8 * rng.normal(size=500)})
    over = OUTCOME | {"formula": "load > 115", "aggregate": "sum"}
    variables = {"booked": LEVER, "heat": CONDITION, "load": OUTCOME, "over": over}
    return fit({"time": "day", "variables": variables}, table)


def test_a_forecast_draws_the_noise_and_the_weather():
    found = ask(loads(), horizon=90, intervention={"booked": 105}, versus={"booked": 100})
    before, after = 90 * stats.norm.sf([1.5, 1.0])
    near(found, after - before, 16)
    assert found.baseline == pytest.approx(before, abs=2)
    assert found.baseline_interval[0] < before < found.baseline_interval[1] < 25
    calm = ask(loads(), horizon=90, assume={"booked": 100, "heat": 0})
    assert calm.baseline == pytest.approx(90 * stats.norm.sf(15 / 8), abs=1.5)


@pytest.mark.parametrize("rule", ["mean(load > 115) <= 0.05", "load <= 115"])
def test_a_constraint_is_a_chance(rule):
    goal = {"outcome": "load", "levers": ["booked"], "goal": "max", "horizon": 10}
    found = search(loads(), Optimization, **goal, constraints=[rule])
    assert found["status"] == "optimal"
    assert 0.01 < stats.norm.sf((115 - found["settings"]["booked"]) / 10) < 0.07


def test_a_backtest_scores_the_simulated_forecast():
    asked = Backtest(business_context="here", outcome="over", horizon=100, origins=1)
    (origin,) = backtest(backtesting(asked, lambda its: engine.resolve(loads(), its))).origins
    assert origin.forecast == pytest.approx(100 * stats.norm.sf(20 / np.hypot(10, 8.7)), abs=3)


@pytest.mark.parametrize(
    ("model", "asked"),
    [
        (models.media, {"outcome": "sales", "intervention": {"spend": {"shift": 1}}}),
        (models.stores, {"outcome": "profit", "intervention": {"price": {"scale": 1.1}}}),
        (models.many_cities, {"outcome": "sales", "intervention": {"spend": {"shift": 1}}}),
        (models.stores, {"outcome": "units", "intervention": {"coupon": "yes"}, "horizon": 8}),
    ],
)
def test_simulated_means_are_the_kernels(model, asked):
    def estimates(is_simulated):
        plan = engine.resolve(model(), Question(business_context="a", **asked))
        plan.__dict__["is_simulated"] = is_simulated
        (found,) = estimator_for(plan, [plan.arms[1]]).measure("exact")
        return plan.aggregation.estimates(found.totals)

    exact, simulated = estimates(False), estimates(True)
    assert simulated.delta == pytest.approx(exact.delta, rel=0.02)
    assert 0.6 < simulated.errors.item() / exact.errors.item() < 2


@cache
def bakery(declared):
    """The baker orders more when she expects more, by a sign that no column holds."""
    rng = np.random.default_rng(2)
    price, sign = rng.uniform(2, 4, ROWS), rng.normal(0, 10, ROWS)
    stock, noise = np.rint(100 + sign + rng.normal(0, 12, ROWS)), rng.normal(0, 12, ROWS)
    demand = np.rint(130 - 10 * price + sign + noise)
    sold = OUTCOME | ({"capped_by": "stock"} if declared else {})
    table = pl.DataFrame({"price": price, "stock": stock, "sold": np.minimum(demand, stock)})
    return fit({"variables": {"price": LEVER, "stock": LEVER, "sold": sold}}, table), demand, stock


@pytest.mark.parametrize("declared", [True, False])
def test_a_cap_hides_demand(declared):
    fitted, demand, stock = bakery(declared)
    found = ask(fitted, intervention={"stock": {"shift": 10}})
    near(found, np.mean(np.minimum(demand, stock + 10) - np.minimum(demand, stock)), 0.6)
    low, high = found.lost.baseline_interval
    assert low < np.maximum(demand - stock, 0).sum() < high < 1.5 * low
    assert found.lost.delta == pytest.approx(-found.delta * ROWS)
    cheaper = np.mean(np.minimum(demand + 3, stock) - np.minimum(demand, stock))
    near(ask(fitted, intervention={"price": {"shift": -0.3}}), cheaper, 0.8)


def test_a_capped_outcome_is_explained_by_its_cap_and_its_causes():
    fitted, _, stock = bakery(True)
    found = explain(fitted, where={"stock": {"lt": 85}})
    causes = {one.name: one.delta for one in found.causes}
    assert set(causes) == {"stock", "price", "unexplained"}
    assert stock[stock < 85].mean() - stock[stock >= 85].mean() < causes["stock"] < found.gap / 2
    with pytest.raises(InvalidInput, match="a mean or a sum"):
        explain(fitted, where={"stock": {"lt": 85}}, aggregate="max")


def test_a_capped_outcome_has_events_under_its_own_name():
    rng = np.random.default_rng(0)
    price, stock, day = rng.uniform(8, 12, 300), rng.integers(95, 130, 300), np.arange(300)
    calm = 200 - 10 * price + rng.normal(0, 4, 300)
    sold = np.minimum(calm - 50 * (day // 10 == 15), stock)
    spec = {"time": "day", "variables": {"price": LEVER, "stock": LEVER, "sold": OUTCOME}}
    fitted = fit(spec, pl.DataFrame({"day": day, "price": price, "stock": stock, "sold": sold}))
    assert fitted.frame.caps == {"sold": "stock"}
    assert list(fitted.events[0].effects) == ["sold"]
    assert explain(fitted, window={"start": 150, "end": 159}).causes[0].variable == "sold"


def test_a_list_price_is_a_cause_and_no_cap():
    rng = np.random.default_rng(0)
    listed = rng.uniform(50, 150, ROWS).round()
    table = pl.DataFrame({"listed": listed, "paid": listed * rng.choice([1, 0.9, 0.8], ROWS)})
    fitted = fit({"variables": {"listed": LEVER, "paid": OUTCOME}}, table)
    found = ask(fitted, intervention={"listed": {"scale": 0.95}})
    assert found.delta_pct == pytest.approx(-5, abs=0.1)


def test_a_record_above_its_cap_is_refused():
    spec, table = models.flat(["x"], x=np.arange(50.0), y=np.arange(50.0))
    spec["variables"]["y"]["capped_by"] = 45
    with pytest.raises(InvalidInput, match="above its cap, 45, on 4 rows"):
        fit(spec, table)


def test_weights_count_in_the_fit_and_in_means():
    rng = np.random.default_rng(3)
    x, weight = rng.integers(2, size=ROWS), rng.choice([1.0, 9.0], ROWS)
    y = np.where(weight > 1, 10 + 4 * x, -2 * x) + rng.normal(size=ROWS)
    spec, table = models.flat(["x"], x=x, y=y)
    fitted = fit(spec | {"weight": "w"}, table.with_columns(w=weight))
    means = [np.average(y[x == side], weights=weight[x == side]) for side in (0, 1)]
    found = ask(fitted, intervention={"x": 1}, versus={"x": 0})
    assert found.delta == pytest.approx(means[1] - means[0], abs=0.02)
    assert found.method == "jacobian"
    assert ask(fitted).baseline == pytest.approx(np.average(y, weights=weight))
    median = np.quantile(y, 0.5, weights=weight, method="inverted_cdf")
    assert ask(fitted, aggregate={"quantile": 0.5}).baseline == pytest.approx(median)


def test_privacy_hides_the_ends_of_a_distribution():
    spec, table = models.flat(["x"], x=np.arange(100.0) % 7, y=np.arange(100.0))
    fitted = fit(spec | {"privacy": {"subject": "who"}}, table.with_row_index("who"))
    shown = ask(fitted, aggregate={"quantile": 0.9}, output_format="full").distribution
    assert (shown.levels[0], shown.levels[-1]) == (0.1, 0.9)
    for aggregate in ("max", {"quantile": 0.05}):
        with pytest.raises(InvalidInput) as refusal:
            ask(fitted, aggregate=aggregate)
        assert refusal.value.code == "group_too_small"
