"""Answers against closed forms and the worlds that made the data."""

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter
from scipy.special import expit

from benchmarks.asking import ask, fit
from benchmarks.coverage import PLAIN, trial
from tests.support.models import (
    CARRY,
    ELASTICITY,
    KEPT,
    LIFT,
    STORES,
    codes,
    flat,
    media,
    media_table,
    stores,
    stores_table,
)


@pytest.mark.parametrize("method", ["jacobian", "exact"])
def test_a_linear_model_gives_least_squares_and_its_interval(method):
    rng = np.random.default_rng(3)
    z, own, noise = rng.normal(size=(3, 2000))
    x = z + own
    y = 2 * x - 3 * z + noise
    design = np.column_stack([x, z, np.ones(len(x))])
    (slope, _, _), (squares,), *_ = np.linalg.lstsq(design, y)
    error = np.sqrt(squares / (len(x) - 3) * np.linalg.inv(design.T @ design)[0, 0])
    fitted = fit(*flat({"x"}, x=x, z=z, y=y))
    for change, moved in (({"shift": 0.5}, x + 0.5), ({"set": 1}, 1), ({"scale": 0.8}, 0.8 * x)):
        found, step = ask(fitted, intervention={"x": change}, method=method), np.mean(moved - x)
        assert found.method == method
        assert found.baseline == pytest.approx(y.mean())
        assert found.delta == pytest.approx(slope * step, rel=1e-4)
        if "scale" not in change:
            assert np.ptp(found.interval) / 2 == pytest.approx(2 * error * abs(step), rel=0.25)


def test_a_panel_gives_the_true_effect_of_each_kind_of_lever():
    table = stores_table()
    units, price, cost = (table[name].to_numpy() for name in ("units", "price", "cost"))
    lift = table["display"].replace_strict(LIFT).to_numpy()
    cheaper = units * 0.9**ELASTICITY
    truths = [
        ("units", {"price": {"scale": 0.9}}, cheaper - units),
        ("units", {"display": "end_cap"}, units * np.expm1(LIFT["end_cap"] - lift)),
        ("units", {"coupon": "yes"}, units * np.expm1(0.15 * (table["coupon"] == "no").to_numpy())),
        (
            "profit",
            {"price": {"scale": 0.9}},
            (0.9 * price - cost) * cheaper - (price - cost) * units,
        ),
    ]
    for outcome, intervention, moves in truths:
        found = ask(stores(), outcome=outcome, intervention=intervention)
        assert abs(found.delta - moves.sum()) < np.ptp(found.interval) < 0.5 * abs(moves.sum())


def test_a_change_in_march_shows_in_april():
    spend = media_table()["spend"].to_numpy().reshape(-1, 3)
    march = (np.arange(len(spend)) >= 59) & (np.arange(len(spend)) < 90)
    moves = lfilter(CARRY, [1, -KEPT], 0.2 * spend * march[:, None], axis=0)
    change = {"scale": 1.2, "window": {"start": "2023-03-01", "end": "2023-03-31"}}
    april = {"start": "2023-04-01", "end": "2023-04-30"}
    found = ask(media(), intervention={"spend": change}, window=april)
    assert found.delta == pytest.approx(moves[90:120].sum(), rel=0.06)
    assert ask(media(), intervention={"spend": change}, window={"end": "2023-02-28"}).delta == 0
    assert "effect_continues" not in codes(found)
    within = ask(media(), intervention={"spend": {"scale": 1.2}}, window=change["window"])
    assert "effect_continues" in codes(within)


def test_a_binary_mediator_passes_its_change_of_chance_on():
    rng = np.random.default_rng(4)
    offer, z = rng.uniform(0, 2, 4000), rng.normal(size=4000)
    bought = rng.random(4000) < expit(offer + z - 1)
    spent = 20 + 10 * bought + z + rng.normal(size=4000)
    spec, table = flat({"offer"}, offer=offer, z=z, bought=bought * 1, y=spent)
    spec["variables"] |= {
        "bought": {"role": "outcome"},
        "y": {"role": "outcome", "parents": ["bought", "z"]},
    }
    fitted, chance = fit(spec, table), np.mean(expit(offer + z - 0.5) - expit(offer + z - 1))
    more = {"offer": {"shift": 0.5}}
    assert ask(fitted, outcome="bought", intervention=more).delta == pytest.approx(chance, rel=0.2)
    assert ask(fitted, intervention=more).delta == pytest.approx(10 * chance, rel=0.2)
    for extreme in (0, 50):
        assert 0 <= ask(fitted, outcome="bought", intervention={"offer": extreme}).intervention <= 1
    cut_off = ask(fitted, intervention=more | {"bought": 1})
    assert cut_off.delta == pytest.approx(10 * (1 - bought.mean()), rel=0.03)


def test_counts_and_shares_stay_in_their_range():
    rng = np.random.default_rng(5)
    x = rng.normal(size=600)
    counts = fit(*flat({"x"}, x=x, y=rng.poisson(np.exp(0.5 + 0.6 * x))))
    assert ask(counts, intervention={"x": -30}).intervention >= 0
    spec, table = flat({"x"}, x=x, y=np.clip(50 + 10 * x + rng.normal(size=600), 0, 100))
    spec["variables"]["y"] |= {"min": 0, "max": 100}
    assert 90 < ask(fit(spec, table), intervention={"x": 30}).intervention <= 100


def test_gaps_are_handled_and_reported():
    rng, table = np.random.default_rng(6), stores_table()
    late = (pl.col("store") == "s3") & (pl.col("week").dt.year() == 2022)
    table = table.filter(rng.random(len(table)) > 0.1).filter(~late)
    for name in ("temp", "units"):
        table = table.with_columns(table[name].scatter(rng.choice(len(table), 40), None))
    fitted = fit(STORES, table)
    found = ask(fitted, outcome="units", intervention={"price": {"scale": 0.9}})
    assert found.rows == len(table)
    assert found.baseline == pytest.approx(table["units"].mean() * len(table), rel=0.01)
    assert found.delta_pct == pytest.approx(100 * (0.9**ELASTICITY - 1), rel=0.05)
    reported = {check["check"] for check in fitted.checks}
    assert {"missing_values", "gaps", "unequal_lengths"} <= reported


def test_excluded_rows_do_not_teach_the_model():
    rng = np.random.default_rng(7)
    x, odd = rng.normal(size=300), np.arange(300) >= 200
    spec, table = flat({"x"}, x=x, odd=odd * 1, y=np.where(odd, -5, 2) * x + rng.normal(size=300))
    spec["variables"]["odd"] = {"role": "label"}
    fitted = fit(spec | {"exclude": [{"where": {"odd": 1}}]}, table)
    assert ask(fitted, intervention={"x": {"shift": 1}}).delta == pytest.approx(2, abs=0.25)


def test_a_sample_of_worlds_is_covered():
    trials = [trial(kind, 1001) for kind in PLAIN.split()]
    # Honest intervals fail each of these two bounds about once in 200 samples of this size.
    assert sum(found["holds"] for found in trials) >= 5
    assert np.mean([found["error / se"] ** 2 for found in trials]) < 2.9
    assert np.median([found["width"] for found in trials]) < 1
