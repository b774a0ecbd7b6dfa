"""Every route, format and breakdown gives one answer, and the sample stands for all the rows."""

import numpy as np
import polars as pl
import pytest

from benchmarks.asking import ask, fit, search
from benchmarks.questions import draw_question, relative_error
from cfaas import engine
from cfaas.engine.searches import objective, sweeping
from cfaas.schemas.answer import Finding
from cfaas.schemas.question import Question
from cfaas.schemas.searches import Optimization, Sweep
from tests.support.models import (
    CARRY,
    KEPT,
    chain_of_stores,
    chain_table,
    many_cities,
    media,
    stores,
)
from tests.support.oracles import standard_errors

WORLDS = [
    (media, "sales"),
    (stores, "profit"),
    (chain_of_stores, "revenue"),
    (chain_of_stores, "return"),
    (many_cities, "sales"),
]
CHEAPER = {"price": {"scale": 0.9}}


def half(found):
    return (found.interval[1] - found.interval[0]) / 2


@pytest.mark.parametrize(("world", "outcome"), WORLDS)
def test_random_questions_are_served_within_their_stated_error_of_exact(world, outcome):
    fitted, rng, served = world(), np.random.default_rng(0), 0
    for _ in range(60):
        question = draw_question(fitted, rng) | {"outcome": outcome}
        quick, exact = ask(fitted, **question), ask(fitted, **question, method="exact")
        served += quick.method == "jacobian"
        assert relative_error(quick, exact) < min(2 * quick.approximation_error + 1e-4, 0.01), (
            question
        )
        assert (quick.rows, quick.baseline) == (
            exact.rows,
            pytest.approx(exact.baseline, rel=1e-11),
        )
    assert served >= 54


@pytest.mark.parametrize(("world", "outcome"), WORLDS)
def test_no_format_breakdown_or_method_changes_the_interval(world, outcome):
    fitted, rng = world(), np.random.default_rng(1)
    condition = fitted.spec.named("condition")[-1]
    for trial in range(8):
        question = draw_question(fitted, rng) | {"outcome": outcome}
        if trial % 2:
            middle = float(np.median(fitted.factual.values[condition]))
            question |= {"window": None, "where": {condition: {"gt": middle}}}
        plain = ask(fitted, **question)
        for shown in (
            {"output_format": "full"},
            {"group_by": fitted.spec.entities, "every": "1mo"},
            {"method": "exact"},
        ):
            found = ask(fitted, **question, **shown)
            # The interval of a ratio, or of an extrapolation, also moves with its own estimate.
            moves = outcome == "return" or "extrapolation" in {its.code for its in plain.warnings}
            assert half(found) == pytest.approx(half(plain), rel=1e-2 if moves else 1e-9)
            assert relative_error(found, plain) < 0.01
            assert (found.verdict, found.warnings) == (plain.verdict, plain.warnings)


@pytest.mark.parametrize(
    ("change", "rows", "test"),
    [
        (CHEAPER, {}, pl.lit(True)),
        ({"ads": 1.2}, {"window": {"start": "2024-02-01"}}, pl.col("day") >= pl.date(2024, 2, 1)),
        (CHEAPER | {"staff": {"shift": 1}}, {}, pl.lit(True)),
        (CHEAPER, {"where": {"temp": {"gt": 0}}}, pl.col("temp") > 0),
        ({"price": {"scale": 0.9, "where": {"temp": {"gt": 2}}}}, {}, pl.col("temp") > 2),
        ({"price": {"formula": "if(temp > 2, 0.9 * price, price)"}}, {}, pl.col("temp") > 2),
    ],
)
def test_a_sampled_interval_is_that_of_all_the_rows(change, rows, test):
    fitted = chain_of_stores()
    acted = (
        chain_table()
        .sort("day", "store")
        .select(pl.col("temp").is_not_null() & test)
        .to_series()
        .to_numpy()
    )
    found = ask(fitted, outcome="units", intervention=change, **rows)
    (error,) = standard_errors(
        fitted, "units", moved(fitted, change, acted), np.zeros(len(acted), int)
    )
    assert half(found) == pytest.approx(2 * error, rel=0.06)


def moved(fitted, change, acted):
    values = {name: its[: len(acted)] for name, its in fitted.factual.values.items()}
    after = {"price": 0.9 * values["price"], "ads": 1.2, "staff": values["staff"] + 1}
    return {name: np.where(acted, after[name], values[name]) for name in change}


@pytest.mark.parametrize(("census_rows", "within"), [(10**6, 0.02), (0, 0.15)])
def test_each_groups_interval_is_that_of_its_rows(monkeypatch, census_rows, within):
    monkeypatch.setattr("cfaas_compute.effects.sampling.CENSUS_ROWS", census_rows)
    fitted, table = chain_of_stores(), chain_table().sort("day", "store")
    found = ask(fitted, outcome="units", intervention=CHEAPER, group_by=["region"], every="1mo")
    keys = table.select("region", month=pl.col("day").dt.truncate("1mo"))
    codes = keys.select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy().astype(int) - 1
    errors = standard_errors(
        fitted, "units", moved(fitted, CHEAPER, np.ones(len(table), bool)), codes
    )

    expected = [
        {"region": region, "day": str(month)}
        for region, month in keys.unique().sort(pl.all()).rows()
    ]
    assert [group.key for group in found.groups] == expected
    assert [group.baseline for group in found.groups] == pytest.approx(
        np.bincount(codes, table["units"])
    )
    assert list(map(half, found.groups)) == pytest.approx(2 * errors, rel=within)


@pytest.mark.parametrize("where", [None, {"rain": {"gt": 0}}])
def test_blocks_of_lagged_rows_give_the_interval_of_all_of_them(where):
    change = {"spend": {"scale": 0.8, "window": {"start": "2023-02-01", "end": "2023-05-31"}}}
    found = ask(many_cities(), intervention=change, where=where)
    # A breakdown of so few rows takes every one, and this has a single group.
    (whole,) = ask(many_cities(), intervention=change, where=where, every="1y").groups
    assert half(found) != half(whole)
    # Which blocks are sampled moves the width by about 8%.
    assert half(found) == pytest.approx(half(whole), rel=0.2)


def test_a_window_is_summed_without_reading_its_rows_and_adds_up_row_for_row():
    fitted, window = chain_of_stores(), {"start": "2024-01-09", "end": "2024-03-03"}
    for outcome in ("units", "revenue", "return"):
        question = {"outcome": outcome, "intervention": CHEAPER, "window": window}
        assert engine.resolve(fitted, Question(business_context="here", **question)).cells == 0
        summed, by_rows = ask(fitted, **question), ask(fitted, **question, every="1y")
        assert summed.baseline == pytest.approx(by_rows.baseline, rel=1e-12)
        assert summed.delta == pytest.approx(by_rows.delta, rel=1e-4)
        assert engine.resolve(
            fitted, Question(business_context="here", **question, every="1y")
        ).cells


def test_a_power_law_that_explodes_near_zero_does_not_spoil_the_stored_draws():
    rng = np.random.default_rng(0)
    price = np.exp(rng.uniform(-1, 2, 4200))
    table = pl.DataFrame({"price": price, "units": 100 / price**3 * rng.gamma(20, 0.05, 4200)})
    fitted = fit({"variables": {"price": {"role": "lever"}, "units": {"role": "outcome"}}}, table)
    for change in ({"scale": 1.05}, {"shift": 0.05}):
        stored = ask(fitted, intervention={"price": change})
        sampled = ask(fitted, intervention={"price": change}, where={"price": {"lt": price.max()}})
        assert half(stored) == pytest.approx(half(sampled), rel=0.15)


def test_a_move_far_outside_the_history_goes_exact():
    assert ask(media(), intervention={"spend": 6}).method == "jacobian"
    far = ask(stores(), outcome="units", intervention={"temp": 400})
    exact = ask(stores(), outcome="units", intervention={"temp": 400}, method="exact")
    assert far.method == "exact"
    assert relative_error(far, exact) < 0.01


@pytest.mark.parametrize("at_once", [1, 4])
@pytest.mark.parametrize(
    ("world", "outcome", "grid"),
    [
        (
            stores,
            "profit",
            {"price": [3, {"scale": 1.1}, {"formula": "cost * 2"}], "coupon": [0, 1]},
        ),
        (chain_of_stores, "units", {"price": [{"scale": k} for k in (0.8, 1, 1.1, 1.2, 2.9)]}),
        (many_cities, "sales", {"spend": [{"shift": 1}, 5, {"scale": 0.5}]}),
    ],
)
def test_a_sweep_gives_each_scenario_its_own_answer(monkeypatch, at_once, world, outcome, grid):
    monkeypatch.setattr(sweeping, "scenarios_at_once", lambda: at_once)
    reply = search(world(), Sweep, outcome=outcome, grid=grid, every="1q")
    for found in map(Finding.model_validate, reply["scenarios"]):
        alone = ask(world(), **found.interpreted)
        assert (found.method, found.warnings) == (alone.method, alone.warnings)
        for one, other in zip([found, *found.groups], [alone, *alone.groups], strict=True):
            assert one.interval == pytest.approx(other.interval, rel=1e-5)


def test_an_optimum_is_the_same_with_many_points_at_once(monkeypatch):
    asked = {
        "outcome": "profit",
        "levers": ["price"],
        "goal": "max",
        "constraints": ["sum(units) >= 150000"],
    }
    alone = search(stores(), Optimization, **asked)
    monkeypatch.setattr(objective, "scenarios_at_once", lambda: 4)
    together = search(stores(), Optimization, **asked)
    assert together["settings"] == pytest.approx(alone["settings"], rel=1e-4)


def test_the_health_check_gives_the_true_marginal_effect():
    (margin,) = (check for check in media().checks if check["check"] == "marginal_effect")
    assert margin["at_once"] == pytest.approx(CARRY[0], rel=0.05)
    assert margin["value"] == pytest.approx(CARRY.sum() / (1 - KEPT), rel=0.05)


def test_a_stored_model_gives_the_same_figures():
    for fitted, change in ((media(), {"spend": {"scale": 1.1}}), (chain_of_stores(), CHEAPER)):
        reread = engine.load_model(engine.save_model(fitted))
        for rest in ({}, {"horizon": 5, "output_format": "full"}):
            assert ask(reread, intervention=change, **rest) == ask(
                fitted, intervention=change, **rest
            )
