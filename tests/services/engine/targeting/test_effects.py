"""Expected effects and policies, against the truth of generated tables."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

from benchmarks.asking import ask, fit
from benchmarks.targeting import effects, policy
from cfaas import engine
from cfaas.engine import targeting
from cfaas.engine.formulas import read_formula
from cfaas.errors import InvalidInput
from cfaas.schemas.targeting import Effects
from tests.support import models

SWITCH = {"intervention": {"z": 1}, "versus": {"z": 0}, "outcome": "y"}


@pytest.fixture(scope="module")
def sharp():
    """Only one corner of three columns gains, and the lever is confounded."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (6, 2500)).round(2)
    z, truth = rng.random(2500) < 0.5 + 0.25 * x[0], 4.0 * (x[1] > 0.2) * (x[2] < 0) - 1
    y = 2 * x[0] + z * truth + rng.normal(size=2500)
    spec, table = models.flat("z", **dict(zip("abcdef", x, strict=True)), z=z * 1, y=y)
    spec["variables"] |= {"id": {"role": "label"}, "high": {"role": "outcome", "formula": "y > 1"}}
    table = table.with_row_index("id")
    return engine.load_model(engine.save_model(fit(spec, table))), table, truth


def test_rules_find_a_sharp_difference_and_health_names_it(sharp):
    fitted, _, truth = sharp
    found = effects(fitted, **SWITCH)
    assert np.sqrt(np.mean((found["delta"].to_numpy() - truth) ** 2)) < 0.45
    checks = {check["check"]: check for check in fitted.checks}
    assert checks["held_out_error"]["families"]["rules"] > 0.5
    assert set(checks["effect_varies"]["by"]) >= {"b", "c"}


def test_a_row_has_the_same_effect_in_the_table_and_out_of_it(sharp):
    fitted, table, _ = sharp
    inside, backwards = effects(fitted, **SWITCH), table.drop("y", "z").reverse()
    outside = effects(fitted, backwards, **SWITCH)
    assert outside["id"].to_list() == backwards["id"].to_list()
    assert outside.reverse().to_numpy() == pytest.approx(inside.to_numpy())


def test_an_unknown_cell_gives_the_mean_effect_and_an_interval_that_holds_both(sharp):
    known = dict.fromkeys("abcdef", 0.6) | {"c": -0.5}
    whole, blank = effects(sharp[0], rows=[known, known | {"c": None}], **SWITCH).to_dicts()
    assert (whole["guessed"], blank["guessed"]) == (None, "c")
    assert whole["delta_low"] > 2 > blank["delta"] > 0 > -1 > blank["delta_low"]
    assert blank["delta_high"] > 3


def test_a_threshold_has_the_effect_on_its_chance(sharp):
    fitted, table, truth = sharp
    usual = 2 * table["a"].to_numpy()
    found = effects(fitted, **SWITCH | {"outcome": "high"})["delta"].to_numpy()
    assert np.abs(found - norm.sf(1 - usual - truth) + norm.sf(1 - usual)).mean() < 0.04


def test_a_policy_keeps_its_capacity_and_its_gain_is_true(sharp):
    fitted, table, truth = sharp
    found = policy(fitted, lever="z", outcome="y", capacity=300, where={"d": {"gt": -0.8}})
    chosen = np.zeros(len(truth), bool)
    for rule in found.rules:
        for name, test in rule.where.items():
            low = test.get("gte", test.get("gt", -9) + 1e-9)
            table = table.with_columns(
                pl.col(name).is_between(low, test.get("lt", 9), "left").alias(f"in {name}")
            )
        chosen |= (
            table.select(pl.all_horizontal(f"in {n}" for n in rule.where)).to_series().to_numpy()
        )
    assert 250 < chosen.sum() == sum(rule.rows for rule in found.rules) <= 300
    inside = table["d"].to_numpy() > -0.8
    assert found.gain.sure
    (point,) = (one for one in found.curve if one.capacity == 300)
    assert sum(rule.delta * rule.rows for rule in found.rules) == pytest.approx(
        point.delta * inside.sum()
    )
    assert found.gain.interval[0] < truth[chosen].sum() / inside.sum() < found.gain.interval[1]
    posted = ask(
        fitted, **SWITCH | {"intervention": found.intervention, "where": {"d": {"gt": -0.8}}}
    )
    assert posted.delta == pytest.approx(truth[chosen].sum() / inside.sum(), rel=0.15)


def test_no_gain_is_claimed_where_all_gain_alike(sharp):
    found = policy(sharp[0], lever="z", outcome="y", where={"c": {"gt": 0.1}}, goal="min")
    assert (found.gain.sure, found.gain.over) == (False, 1)
    assert found.summary.startswith("No rule was shown to beat z = 1 for all.")


@pytest.mark.parametrize(
    ("world", "asked"),
    [
        (models.stores, {"outcome": "profit", "intervention": {"price": {"scale": 1.1}}}),
        (models.stores, {"outcome": "margin", "intervention": {"price": {"shift": 0.5}}}),
        (models.stores, {"outcome": "units", "intervention": {"coupon": "yes"}, "horizon": 3}),
        (
            models.media,
            {"intervention": {"spend": {"shift": 1}}, "window": {"start": "2023-06-01"}},
        ),
    ],
)
def test_groups_agree_with_a_question(world, asked, monkeypatch):
    monkeypatch.setattr("cfaas.engine.targeting.expecting.CHUNK_ROWS", 50)
    fitted, column = world(), world().spec.entities[0]
    found, groups = (
        effects(fitted, per=[column], **asked),
        ask(fitted, group_by=column, **asked).groups,
    )
    assert found[column].to_list() == [group.key[column] for group in groups]
    assert found["delta"].to_list() == pytest.approx([group.delta for group in groups], rel=0.1)
    widths = [group.interval[1] - group.delta for group in groups]
    assert (found["delta_high"] - found["delta"]).to_list() == pytest.approx(
        widths, rel=0.3, abs=1e-3
    )


def test_what_other_rows_would_decide_is_declined():
    with pytest.raises(InvalidInput, match="depends on other rows"):
        effects(models.media(), rows=[{"spend": 1, "rain": 0}], intervention={"spend": 2})
    with pytest.raises(InvalidInput, match="acts on other rows"):
        policy(models.media(), lever="spend", options=[2, 8])


@pytest.fixture(scope="module")
def awkward():
    """`z` goes by `x` alone, and all gain alike from it. `w` is a trial, and suits job a."""
    rng, rows = np.random.default_rng(0), 900
    x, v = rng.uniform(-1, 1, (2, rows))
    z, w, job = x + rng.normal(0, 0.1, rows) > 0, rng.random(rows) < 0.5, rng.choice([*"ab"], rows)
    job[:6] = [*"cdefgh"]
    y = 2 * np.sin(3 * x) * (1 + x * v) + z + w * (4 * (job == "a") - 2 + 2 * v)
    columns = {"x": x, "v": v, "job": job, "z": z * 1, "w": w * 1, "y": y + rng.normal(size=rows)}
    spec, table = models.flat("zw", **columns)
    spec["variables"] |= {"id": {"role": "label"}, "club": {"role": "label"}}
    table = table.with_row_index("id").with_columns(
        v=pl.when(pl.col("id") % 10 < 9).then("v"), club=pl.col("id") % 3
    )
    return fit(spec, table), table


def warnings_of(fitted, **fields):
    asked = Effects(business_context="here", **fields)
    plan = targeting.EffectsPlan.read(asked, partial(engine.resolve, fitted))
    return {one.code for one in targeting.score(plan, bool).warnings}


def test_a_new_row_far_outside_the_table_gets_no_interval():
    fitted, row = models.stores(), models.stores_table().row(0, named=True)
    row = {name: row[name] for name in ("store", "display", "coupon", "temp", "price", "cost")}
    rows = [row, row | {"temp": 10**4}, row | {"cost": -(10**4)}]
    change = {"outcome": "profit", "intervention": {"price": {"shift": 0.1}}}
    asked = Effects(business_context="here", rows=rows, **change)
    plan = targeting.EffectsPlan.read(asked, partial(engine.resolve, fitted))
    # The cost is in a formula alone, which holds at any distance.
    lows = targeting.score(plan, bool).figures["delta_low"]
    assert lows.is_null().to_list() == [False, True, False]


def test_a_number_may_come_as_text_and_a_word_is_named(sharp):
    fitted, table, _ = sharp
    rows = table.drop("y", "z").head(3).to_dicts()
    plain = effects(fitted, rows=rows, **SWITCH)
    rows[1]["b"] = str(rows[1]["b"])
    assert effects(fitted, rows=rows, **SWITCH).equals(plain)
    rows[2]["b"] = "high"
    with pytest.raises(InvalidInput, match="'high' is not"):
        effects(fitted, rows=rows, **SWITCH)


def test_no_gain_is_sure_where_only_the_model_has_seen_both_options(awkward):
    found = policy(awkward[0], lever="z", capacity=300)
    assert not found.gain.sure
    assert "give it to some of them at random" in found.summary
    assert all(rule.interval[0] < 0 < rule.interval[1] for rule in found.rules)
    assert policy(awkward[0], lever="w").gain.sure


def test_too_few_clusters_to_judge_a_rule_are_declined(awkward):
    with pytest.raises(InvalidInput, match="only 3 clusters"):
        policy(models.respecified(awkward[0], cluster="club"), lever="w")


def test_under_privacy_no_rule_or_score_tells_of_a_rare_level(awkward):
    private = models.respecified(awkward[0], privacy={"subject": "id"})
    found = policy(private, lever="w", using=["job"])
    assert [rule.where for rule in found.rules] == [{"job": "a"}]
    rows = [{"id": at, "x": 0, "v": 0, "z": 0, "job": "c"} for at in range(10)]
    found = effects(private, rows=rows, per=["z"], intervention={"w": 1}, versus={"w": 0})
    assert found["guessed"].to_list() == ["job"]


def test_an_empty_cell_in_the_table_is_as_unknown_as_in_a_new_row(awkward):
    (fitted, table), asked = awkward, {"intervention": {"w": 1}, "versus": {"w": 0}}
    inside = effects(fitted, where={"id": [8, 9]}, **asked).sort("id")
    outside = effects(fitted, table[8:10], **asked)
    assert inside["guessed"].to_list() == [None, "v"]
    assert inside.drop("guessed").to_numpy() == pytest.approx(outside.drop("guessed").to_numpy())
    assert "missing_values" in warnings_of(fitted, per=["club"], **asked)


@pytest.mark.parametrize(
    ("price", "change", "expected"),
    [
        (4, {"shift": 0.1}, set()),
        (4, {"set": 8.9}, {"extrapolation"}),
        (8.9, {"shift": 0.2}, {"extrapolation", "clipped"}),
        (2.6, {"shift": -0.1}, {"constraint_violated"}),
    ],
)
def test_a_change_is_checked_on_the_new_rows_themselves(price, change, expected, monkeypatch):
    fitted, row = models.stores(), models.stores_table().row(0, named=True)
    rule = read_formula(fitted.frame, "price >= cost", "")
    monkeypatch.setitem(vars(fitted), "constraints", {"price >= cost": rule})
    row = {name: row[name] for name in ("store", "display", "coupon", "temp")}
    rows = [row | {"price": price, "cost": 2 if price > 3 else price}]
    found = warnings_of(fitted, outcome="profit", rows=rows, intervention={"price": change})
    assert found - {"poor_overlap"} >= expected
    assert expected or not found


@pytest.mark.parametrize(
    ("rows", "refusal"),
    [
        ([{}], "no columns"),
        ([dict.fromkeys("abcdef", 0) | {"a": a} for a in (0, "low")], "'low' is not"),
        ([dict.fromkeys("abcdef", 0) | {"a": a} for a in (0, True)], "'true' is not"),
    ],
)
def test_faulty_new_rows_are_refused_by_the_faulty_cell(sharp, rows, refusal):
    with pytest.raises(InvalidInput, match=refusal):
        effects(sharp[0], rows=rows, **SWITCH)
