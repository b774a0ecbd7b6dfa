"""What a spec may know beyond its table, against the generators' own equations."""

from functools import cache

import numpy as np
import polars as pl
import pytest

from benchmarks.asking import ask, fit, search
from benchmarks.explanations import explain
from benchmarks.knowledge import shelves, trials
from cfaas import engine
from cfaas.errors import InvalidInput
from cfaas.schemas.parsing import validate
from cfaas.schemas.searches import Optimization
from cfaas.schemas.spec import Spec

LEVER, CONDITION, OUTCOME = {"role": "lever"}, {"role": "condition"}, {"role": "outcome"}
INSTRUMENT = {"role": "instrument"}
ONE_MORE = {"shift": 1}


def holds(finding, truth, width):
    low, high = finding.interval
    assert low <= truth <= high
    assert high - low < width


def checks(fitted, name):
    return [one for one in fitted.checks if one["check"] == name]


def codes(finding):
    return {one.code for one in finding.warnings}


@cache
def market():
    """Unrecorded demand lifts both prices and both sales. Waves move one price, and wind hardly."""
    rng = np.random.default_rng(0)
    demand, waves, wind, toll, *noise = rng.normal(size=(9, 2000))
    price, fare = 10 + 0.8 * waves + demand + noise[0], 10 + 0.03 * wind + demand + noise[1]
    rent = 10 + waves + toll + noise[4]
    columns = {"waves": waves, "wind": wind, "toll": toll, "price": price, "fare": fare}
    columns |= {"fish": 50 - 2 * price + 4 * demand + noise[2], "rent": rent}
    columns |= {"trips": 50 - fare + 4 * demand + noise[3], "lets": 50 - rent + 2 * toll + demand}
    variables = dict.fromkeys(("waves", "wind", "toll"), INSTRUMENT)
    for lever, outcome, instruments in (
        ("price", "fish", ["waves"]),
        ("fare", "trips", ["wind"]),
        ("rent", "lets", ["waves", "toll"]),
    ):
        variables[lever] = LEVER | {"instruments": instruments}
        variables[outcome] = OUTCOME | {"parents": [lever]}
    variables["margin"] = OUTCOME | {"formula": "(price - waves) * fish"}
    fitted = fit({"variables": variables}, pl.DataFrame(columns))
    return engine.load_model(engine.save_model(fitted)), columns


def test_an_instrument_gives_what_two_stage_least_squares_does():
    fitted, columns = market()
    z, x, y = (columns[name] - columns[name].mean() for name in ("waves", "price", "fish"))
    slope = z @ y / (z @ x)
    error = np.linalg.norm(z * (y - slope * x)) / abs(z @ x)
    assert x @ y / (x @ x) > -0.6  # A regression is far off.
    found = ask(fitted, outcome="fish", intervention={"price": ONE_MORE})
    assert found.delta == pytest.approx(slope, abs=error / 2)
    assert np.ptp(found.interval) == pytest.approx(3.92 * error, rel=0.35)
    strength = next(one for one in checks(fitted, "instrument") if one["lever"] == "price")
    correlation = np.corrcoef(z, x)[0, 1]
    assert strength["value"] == pytest.approx(2000 / (correlation**-2 - 1), rel=0.15)


def test_a_weak_instrument_cannot_tell_and_says_what_would():
    found = ask(market()[0], outcome="trips", intervention={"fare": ONE_MORE})
    assert found.verdict == "cannot_tell"
    assert "weak_instrument" in codes(found)
    assert found.trial.levers == ["fare"]


def test_instruments_that_disagree_are_named():
    (failed,) = [one for one in checks(market()[0], "independence") if one["status"] == "red"]
    assert (failed["outcome"], failed["variables"]) == ("lets", ["toll", "waves"])


def test_an_instrument_reaches_through_a_follower_and_past_a_cap():
    rng = np.random.default_rng(0)
    demand, waves, *noise = rng.normal(size=(5, 2000))
    price = 10 + waves + demand + 0.3 * noise[0]
    wanted = 50 - 2 * price + 4 * demand + noise[1]
    columns = {"waves": waves, "price": price, "sold": np.minimum(wanted, 31)}
    columns["visits"] = 90 - 3 * price + 4 * demand + noise[2]
    variables = {"waves": INSTRUMENT, "price": LEVER | {"instruments": ["waves"]}}
    variables["gross"] = LEVER | {"formula": "1.5 * price"}
    variables["sold"] = OUTCOME | {"parents": ["price"], "capped_by": 31}
    variables["visits"] = OUTCOME | {"parents": ["gross"]}
    fitted, dearer = fit({"variables": variables}, pl.DataFrame(columns)), {"price": ONE_MORE}
    holds(ask(fitted, outcome="visits", intervention=dearer), -3, 0.6)
    truth = np.mean(np.minimum(wanted - 2, 31) - columns["sold"])
    holds(ask(fitted, outcome="sold", intervention=dearer), truth, 0.5)


def test_an_explanation_leaves_what_no_column_records_unexplained():
    fitted, columns = market()
    found = explain(fitted, outcome="fish", where={"price": {"gt": 11}})
    dear = columns["price"] > 11
    truth = -2 * (columns["price"][dear].mean() - columns["price"][~dear].mean())
    causes = {one.name: one for one in found.causes}
    assert set(causes) == {"price", "unexplained"}
    holds(causes["price"], truth, 3)


def trial(lever, delta, error):
    measured = {"delta": delta, "interval": [delta - 1.96 * error, delta + 1.96 * error]}
    return {"outcome": "sales", "intervention": {lever: ONE_MORE}, "aggregate": "mean"} | measured


@cache
def campaign():
    """TV follows an unrecorded demand. Radio is random, and a poster goes up when demand is low."""
    rng = np.random.default_rng(1)
    demand, *noise = rng.normal(size=(6, 1500))
    tv, radio, poster = 20 + 3 * demand + 2 * noise[0], 20 + noise[1], 20 + noise[2]
    slump = rng.normal(size=1500)
    sales = 200 + tv + 2 * radio + 10 * demand - 4 * slump + noise[3]
    table = pl.DataFrame({"tv": tv, "radio": radio, "poster": poster + slump, "sales": sales})
    variables = {"tv": LEVER, "radio": LEVER, "poster": LEVER | {"direction": "up"}}
    spec = {"variables": variables | {"sales": OUTCOME}}
    results = [trial("tv", 1.1, 0.2), trial("tv", 0.9, 0.2), trial("radio", 2.2, 0.15)]
    return fit(spec | {"experiments": results}, table)


def test_a_trial_that_contradicts_the_table_wins():
    first, second, _ = checks(campaign(), "experiment")
    assert first["table"] > 2.5
    assert first["status"] == second["status"] == "amber"
    found = ask(campaign(), intervention={"tv": ONE_MORE})
    assert found.delta == pytest.approx(1, abs=0.05)
    assert np.ptp(found.interval) == pytest.approx(3.92 * 0.2 / 2**0.5, rel=0.3)


def test_a_trial_that_agrees_is_weighed_with_the_table():
    check = checks(campaign(), "experiment")[2]
    assert check["status"] == "green"
    found = ask(campaign(), intervention={"radio": ONE_MORE})
    assert min(check["table"], 2.2) < found.delta < max(check["table"], 2.2)
    assert np.ptp(found.interval) < 3.92 * 0.15 * 1.1


def test_each_arm_of_a_trial_counts_and_an_untried_one_is_in_doubt():
    rng = np.random.default_rng(0)
    demand, choice, noise = rng.normal(size=(3, 1500))
    arm = np.digitize(demand + choice, [-0.9, 0, 0.9])
    sales = 10 + np.array([0, 2, 1, 0])[arm] + 3 * demand + noise
    results = [
        trial("offer", delta, 0.1) | {"intervention": {"offer": its}, "versus": {"offer": "a"}}
        for its, delta in (("b", 2), ("c", 1))
    ]
    spec = {"variables": {"offer": LEVER, "sales": OUTCOME}, "experiments": results}
    fitted = fit(spec, pl.DataFrame({"offer": np.array([*"abcd"])[arm], "sales": sales}))
    holds(ask(fitted, intervention={"offer": "c"}, versus={"offer": "b"}), -1, 0.8)
    assert np.ptp(ask(fitted, intervention={"offer": "d"}, versus={"offer": "a"}).interval) > 4


def test_a_trial_beyond_the_tables_range_leaves_no_confident_bias():
    rng = np.random.default_rng(27)
    world = trials(rng, int(rng.integers(300, 1500)))
    fitted = fit(world.spec, world.table)
    holds(ask(fitted, **world.question), world.truth, 6 * abs(world.truth))
    assert "a bend in the curve" in checks(fitted, "experiment")[0]["detail"]


def test_a_direction_holds_against_the_table_and_health_says_so():
    found = ask(campaign(), intervention={"poster": ONE_MORE}, negligible=100)
    assert found.delta >= -1e-9
    assert (found.verdict, "against_direction" in codes(found)) == ("cannot_tell", True)
    assert [one["status"] for one in checks(campaign(), "direction")] == ["amber"]


@cache
def discounts(**net):
    rng = np.random.default_rng(2)
    discount = rng.choice([0, 0.1, 0.2, 0.3], 1200)
    listed, rain = rng.uniform(9.5, 10.5, 1200), rng.normal(size=1200)
    columns = {"discount": discount, "listed": listed, "net": listed * (1 - discount), "rain": rain}
    columns["units"] = 300 - 15 * columns["net"] - 3 * rain + rng.normal(0, 3, 1200)
    follows = {key: list(its) if key == "parents" else its for key, its in net.items()}
    variables = {"discount": LEVER, "listed": LEVER, "net": LEVER | follows, "rain": CONDITION}
    variables["units"] = OUTCOME | {"parents": ["net"] if net else ["net", "discount"]}
    return fit({"variables": variables}, pl.DataFrame(columns)), -15 * np.mean(listed * discount)


@pytest.mark.parametrize(
    "net", [{"formula": "listed * (1 - discount)"}, {"parents": ("listed", "discount")}]
)
def test_a_lever_follows_its_causes_unless_it_is_set_too(net):
    fitted, truth = discounts(**net)
    holds(ask(fitted, intervention={"discount": 0}), truth, 2.5)
    both, alone = (ask(fitted, intervention={"net": 9} | its) for its in ({"discount": 0}, {}))
    assert both.delta == pytest.approx(alone.delta)


def test_a_summary_names_a_close_tie_that_was_held():
    assert "net" in ask(discounts()[0], intervention={"discount": 0}).summary


def test_health_finds_a_cause_that_the_spec_denies():
    (check,) = checks(discounts()[0], "independence")
    assert (check["status"], check["variables"]) == ("amber", ["rain"])
    assert "'parents' of units" in check["detail"]


@cache
def shelf(spills=True):
    spec, table, units = shelves(np.random.default_rng(0), 4, 3, 80)
    if not spills:
        del spec["variables"]["units"]["spillover"]
    fitted = engine.load_model(engine.save_model(fit(spec, table)))
    return fitted, table["price"].to_numpy().reshape(80, 3, 4), units


CHEAPER = {"price": {"scale": 0.9, "where": {"product": 0}}}


@pytest.mark.parametrize("method", ["auto", "exact"])
def test_a_total_counts_the_rivals_losses(method):
    fitted, price, units = shelf()
    moves = units(price * [0.9, 1, 1, 1]) - units(price)
    others = ask(fitted, intervention=CHEAPER, where={"product": [1, 2, 3]}, method=method)
    holds(others, moves[..., 1:].sum(), 0.6 * moves[..., 0].sum())
    assert others.delta < 0
    holds(ask(fitted, intervention=CHEAPER, method=method), moves.sum(), moves[..., 0].sum())


def test_health_has_the_elasticities():
    fitted, price, units = shelf()
    logs = [np.log(units(price * np.exp(0.01 * its)) / units(price))[0, 0] for its in np.eye(4)]
    (check,) = checks(fitted, "spillover")
    assert check["elasticities"] == pytest.approx(100 * np.transpose(logs), abs=0.35)


def test_spillover_reaches_forecasts_searches_and_explanations():
    fitted = shelf()[0]
    ahead = ask(fitted, intervention=CHEAPER, where={"product": [1, 2, 3]}, horizon=4)
    assert ahead.interval[1] < 0
    best = search(fitted, Optimization, levers=["price"], goal="max")
    assert best["settings"]["price"] < np.quantile(shelf()[1], 0.05)
    found = explain(fitted, where={"product": 1}, window={"start": 70, "end": 70})
    assert {"price", "rivals' price"} <= {one.name for one in found.causes}


def test_a_change_cannot_start_from_what_an_assumption_moves():
    with pytest.raises(InvalidInput, match="'units' follows 'price'"):
        ask(
            shelf()[0],
            horizon=2,
            assume={"price": 3},
            intervention={"price": {"formula": "units / 50"}},
        )


def test_without_spillover_a_rivals_change_cannot_be_told():
    found = ask(shelf(False)[0], intervention=CHEAPER, where={"product": 1})
    assert found.verdict == "cannot_tell"
    assert "spillover_unmodelled" in codes(found)


def test_the_trial_proposed_has_the_power_to_settle_the_sign():
    rng = np.random.default_rng(3)
    x = rng.normal(10, 1, 100)
    table = pl.DataFrame({"x": x, "y": 0.8 * x + rng.normal(0, 8, 100)})
    found = ask(fit({"variables": {"x": LEVER, "y": OUTCOME}}, table), intervention={"x": ONE_MORE})
    assert found.verdict == "cannot_tell"
    assert found.trial.detail in found.summary
    error = 2 * 8 / np.sqrt(found.trial.entities) / np.ptp(found.trial.settings)
    assert 2.5 < 0.8 / error < 12


def test_a_trial_longer_than_history_comes_with_the_way_round_it():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"x": rng.integers(0, 2, 400), "y": rng.normal(0, 1, 400)})
    fitted = fit({"variables": {"x": LEVER, "y": OUTCOME}}, table)
    change = {"intervention": {"x": 1}, "versus": {"x": 0}}
    assert "give the question a 'negligible'" in ask(fitted, **change).summary
    assert ask(fitted, **change, negligible=0.5).verdict == "no_effect"


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"y": OUTCOME | {"parents": ["x", "z"]}}, "instrument"),
        ({"x": LEVER}, "'instruments'"),
        ({"x": LEVER | {"instruments": ["z"], "parents": ["z"]}}, "follows others"),
        ({"x": LEVER | {"instruments": ["z"], "direction": {"z": "up"}}}, "no learned outcome"),
        ({"y": OUTCOME | {"spillover": {"across": "x", "levers": ["x"]}}}, "Spillover needs"),
    ],
)
def test_a_claim_that_does_not_fit_the_graph_is_refused(variables, said):
    sound = {"z": INSTRUMENT, "x": LEVER | {"instruments": ["z"]}, "y": OUTCOME}
    validate(Spec, {"variables": sound})
    with pytest.raises(InvalidInput, match=said):
        validate(Spec, {"variables": sound | variables})
