"""Outcomes that end their entities, against the true hazard and the Kaplan-Meier curve."""

from functools import cache
from importlib.resources import files

import numpy as np
import polars as pl
import pytest
from scipy import stats

from benchmarks.asking import ask, fit, search
from benchmarks.explanations import explain
from cfaas import engine
from cfaas.errors import InvalidInput
from cfaas.examples import subscriptions
from cfaas.schemas.parsing import load_json
from cfaas.schemas.searches import Optimization

SPEC = load_json((files(subscriptions) / "spec.json").read_bytes())
TABLE = subscriptions.generate().with_columns(tenure=pl.int_range(1, pl.len() + 1).over("customer"))
LIVES = TABLE.group_by("customer", maintain_order=True).last()


def staying(price, tenures):
    return np.cumprod(1 - subscriptions.hazard(price, np.asarray(tenures)), axis=0)


@cache
def by_month():
    return engine.load_model(engine.save_model(fit(SPEC, TABLE)))


@cache
def by_customer():
    cancelled = {"role": "outcome", "ends": "entity", "duration": "tenure"}
    value = {"role": "outcome", "formula": "price * (tenure - cancelled)", "aggregate": "sum"}
    variables = {"price": {"role": "lever"}, "cancelled": cancelled, "revenue": value}
    return engine.load_model(engine.save_model(fit({"variables": variables}, LIVES)))


BOTH = pytest.mark.parametrize("model", [by_month, by_customer])
DEARER = {"intervention": {"price": 24}, "versus": {"price": 16}}


@BOTH
def test_retention_completes_censored_lives_as_kaplan_and_meier_do(model):
    data = stats.CensoredData.right_censored(LIVES["tenure"], LIVES["cancelled"] == 0)
    found, curve = ask(model(), within=18), stats.ecdf(data).sf
    assert found.rows == subscriptions.CUSTOMERS
    assert found.baseline == pytest.approx(1 - curve.evaluate(18), abs=0.02)
    shares = [point.baseline for point in found.survival]
    assert shares == pytest.approx(curve.evaluate(np.arange(19)), abs=0.02)


@BOTH
def test_a_price_moves_retention_and_lifetime_value(model):
    year = range(1, 13)
    low, high = ask(model(), within=12, **DEARER).interval
    assert 0 < low < staying(16, year)[-1] - staying(24, year)[-1] < high
    low, high = ask(model(), outcome="revenue", within=12, aggregate="mean", **DEARER).interval
    assert low < 24 * staying(24, year).sum() - 16 * staying(16, year).sum() < high < low + 70


@BOTH
def test_a_total_counts_the_months_that_a_lower_price_would_add(model):
    months = np.arange(1, 25)[:, None]
    followed = months <= 24 - (TABLE.filter(tenure=1)["month"].dt.month().to_numpy() - 1)
    truth = ((14 * staying(14, months) - 26 * staying(26, months)) * followed).sum()
    found = ask(model(), outcome="revenue", intervention={"price": 14}, versus={"price": 26})
    assert 0 < found.interval[0] < truth < found.interval[1]
    assert ask(model(), outcome="revenue", intervention={"price": {"shift": 0}}).interval == (0, 0)


@BOTH
def test_a_horizon_follows_those_who_are_left(model):
    left = LIVES.filter(cancelled=0)
    ahead = left["tenure"].to_numpy() + np.arange(1, 4)[:, None]
    truth = (left["price"].to_numpy() * staying(left["price"].to_numpy(), ahead)).sum()
    found = ask(model(), outcome="revenue", horizon=3)
    assert found.rows == len(left)
    assert found.baseline_interval[0] < truth < found.baseline_interval[1] < 1.2 * truth
    assert [one.code for one in ask(model(), horizon=24).warnings] == ["extrapolation"]


def test_the_best_price_allows_for_who_leaves():
    found = search(
        by_month(), Optimization, levers=["price"], goal="max", within=18, outcome="revenue"
    )
    values = {price: price * staying(price, range(1, 19)).sum() for price in range(12, 29)}
    assert values[found["settings"]["price"]] > 0.95 * max(values.values())


def test_a_rate_of_leaving_is_explained_and_a_censored_record_is_not():
    dear = {"outcome": "cancelled", "where": {"price": {"gt": 20}}}
    found = explain(by_month(), **dear, against={"where": {"price": {"lte": 20}}})
    assert found.causes[0].name == "price"
    assert found.causes[0].delta == pytest.approx(found.gap, rel=0.4)
    with pytest.raises(InvalidInput, match="watched for different times"):
        explain(by_customer(), **dear)


def test_an_end_that_is_not_declared_is_followed_or_declined():
    variables = SPEC["variables"] | {
        "cancelled": {"role": "outcome"},
        "customer": {"role": "label"},
    }
    counted = fit({"variables": variables | {"tenure": {"role": "condition"}}}, TABLE)
    assert ask(counted, intervention={"price": 28}).verdict == "decrease"
    with pytest.raises(InvalidInput) as refusal:
        ask(fit({"variables": variables}, TABLE), intervention={"price": 28})
    assert refusal.value.code == "lifetime_undeclared"


def test_a_total_is_declined_where_rows_stop_sooner_at_a_higher_price():
    paid = {"role": "outcome", "formula": "price", "aggregate": "sum"}
    fitted = fit(SPEC | {"variables": {"price": {"role": "lever"}, "paid": paid}}, TABLE)
    with pytest.raises(InvalidInput, match="How long an entity's rows last"):
        ask(fitted, **DEARER)
    assert ask(fitted, **DEARER, aggregate="mean").delta == pytest.approx(8)


def test_rows_after_a_declared_end_are_refused():
    with pytest.raises(InvalidInput, match="none after it happens"):
        fit(SPEC, TABLE.with_columns(cancelled=pl.col("tenure") % 2))
