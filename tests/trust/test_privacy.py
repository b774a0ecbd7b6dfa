"""Forty customers over thirty days. One of them, alone in a region, is like no other."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tests.support.api import ADMIN_KEY, Api, ok, refused

CUSTOMERS, DAYS, MIN_GROUP = 40, 30, 10
LONER, HIS_REGION, HIS_PLAN, HIS_AGE = "aardvark", "atlantis", "antique", 117
SPEC = {
    "time": "day",
    "entity": "customer",
    "variables": {
        "discount": {"role": "lever"},
        "age": {"role": "condition"},
        "plan": {"role": "condition"},
        "region": {"role": "label"},
        "spend": {"role": "outcome", "parents": ["discount", "age"]},
    },
    "privacy": {"subject": "customer", "min_group": MIN_GROUP},
}
QUESTION = {"business_context": "club", "intervention": {"discount": {"shift": 1}}}
CONTEXT = "/v1/contexts/club"


def table():
    """Only the loner has a row on the last day, and only he spends wildly in mid-month."""
    rng, rows = np.random.default_rng(0), []
    for number in range(CUSTOMERS):
        who = [f"c{number}", ("north", "south")[number % 2], ("basic", "plus")[number < 20]]
        who, age = (who, 20 + number) if number else ([LONER, HIS_REGION, HIS_PLAN], HIS_AGE)
        for day in range(DAYS + (number == 0)):
            discount = rng.uniform(0, 10)
            spree = 80 * (number == 0 and 14 <= day <= 16)
            spend = 50 + 2 * discount + spree + rng.normal()
            rows.append([date(2024, 1, 1) + timedelta(day), *who, age, discount, spend])
    names = ["day", "customer", "region", "plan", "age", "discount", "spend"]
    return pl.DataFrame(rows, names, orient="row").write_csv(float_precision=2).encode()


@pytest.fixture(scope="module")
def club(app):
    return Api(app, ADMIN_KEY).new_tenant().load("club", SPEC, table())


def assert_silent_on_the_loner(document):
    text = json.dumps(document)
    for trait in (
        LONER,
        HIS_REGION,
        HIS_PLAN,
        f" {HIS_AGE}.0",
        f" {HIS_AGE})",
        f" {HIS_AGE} ",
        f" {HIS_AGE}.",
    ):
        assert trait not in text


@pytest.mark.parametrize(
    "fields",
    [
        {"where": {"customer": LONER}},
        {"where": {"customer": [f"c{number}" for number in range(1, MIN_GROUP)]}},
        {"where": {"age": {"gt": 100}}},
        {"where": {"region": HIS_REGION}, "horizon": 3},
        {"window": {"start": "2024-01-31"}},
        {"group_by": ["customer"]},
        {"group_by": ["region"]},
        {"every": "1d"},
        {"intervention": {"discount": {"shift": 1, "where": {"customer": LONER}}}},
        {"versus": {"discount": {"shift": 2, "where": {"region": HIS_REGION}}}},
    ],
)
def test_too_few_subjects_are_refused_on_every_route_that_takes_a_question(club, fields):
    for path in ("/v1/counterfactuals", "/v1/quotes"):
        refused(club.call("POST", path, QUESTION | fields), 422, "group_too_small")


@pytest.mark.parametrize(
    ("path", "search"),
    [
        ("explorations", {}),
        ("sweeps", {"grid": {"discount": [1, 2]}}),
        ("optimizations", {"levers": ["discount"], "goal": "max"}),
        ("effects", {"intervention": {"discount": 1}, "per": ["region"]}),
        ("policies", {"lever": "discount", "options": [1, 2]}),
        ("backtests", {"horizon": 1, "origins": 1}),
        ("explanations", {"window": {"start": "2024-01-15", "end": "2024-01-15"}}),
    ],
)
def test_a_search_is_held_to_the_same_size(club, path, search):
    search = search | {"business_context": "club", "where": {"customer": LONER}}
    refused(club.call("POST", f"/v1/{path}", search), 422, "group_too_small")


def test_effects_and_plans_are_only_for_large_groups(club):
    def post(path, **fields):
        return club.call("POST", f"/v1/{path}", {"business_context": "club"} | fields)

    large = QUESTION | {"where": {"region": ["north", "south"]}}
    assert len(ok(post("effects", **large, per=["region"]))["items"]) == 2
    for asked in (large, large | {"per": ["customer"]}, QUESTION | {"per": ["region"]}):
        refused(post("effects", **asked), 422, "group_too_small")
    rows = [{"customer": "c1", "discount": 1, "region": "north"}] * 2 * MIN_GROUP
    refused(post("effects", **QUESTION, rows=rows, per=["region"]), 422, "group_too_small")
    plan = {"levers": ["discount"], "goal": "max", "per": ["region"]}
    refused(post("optimizations", **plan), 422, "group_too_small")


def test_an_explanation_names_no_subject_and_compares_with_no_small_group(club):
    spree = {"business_context": "club", "window": {"start": "2024-01-15", "end": "2024-01-17"}}
    found = ok(club.call("POST", "/v1/explanations", spree))
    assert found["gap"] > 1
    assert_silent_on_the_loner(found)
    assert not any("customer" in one["where"] for one in found["segments"])
    alone = spree | {"against": {"where": {"customer": LONER}}}
    refused(club.call("POST", "/v1/explanations", alone), 422, "group_too_small")


def test_exactly_enough_subjects_are_answered(club):
    enough = {"customer": [f"c{number + 1}" for number in range(MIN_GROUP)]}
    assert ok(club.post(QUESTION | {"where": enough}))["delta"] == pytest.approx(2, rel=0.15)
    others = {"where": {"region": ["north", "south"]}, "group_by": ["region"]}
    assert len(ok(club.post(QUESTION | others))["groups"]) == 2


def test_a_series_leaves_out_the_steps_that_few_subjects_have(club):
    answer = ok(club.post(QUESTION | {"output_format": "full"}))
    assert len(answer["series"]) == len(club.get(f"{CONTEXT}/series")["points"]) == DAYS
    assert_silent_on_the_loner(answer)
    alone = json.dumps({"customer": LONER})
    refused(club.call("GET", f"{CONTEXT}/series", where=alone), 422, "group_too_small")


@pytest.mark.parametrize("part", ["", "/catalog", "/health", "/digest", "/anchors"])
def test_nothing_that_describes_the_context_singles_him_out(club, part):
    assert_silent_on_the_loner(club.get(CONTEXT + part))


@pytest.mark.parametrize(
    "fields",
    [
        {"intervention": {"age": 500}},
        {"where": {"customer": LONER[:-1]}},
        {"where": {"region": HIS_REGION[:-1]}},
        {"where": {"plan": HIS_PLAN[:-1]}},
        {"intervention": {"discount": {"formula": "discount + region"}}},
        {"intervention": {"discount": {"formula": "discount + customer"}}},
        {"query": f"what if discount rises by 1 in {HIS_REGION[:-1]}"},
        {"query": f"what if discount rises by 1 for {LONER[:-1]}"},
        {"query": "what if plan changes"},
    ],
)
def test_no_warning_or_hint_quotes_his_values(club, fields):
    reply = club.post(QUESTION | fields)
    assert reply.status_code in (200, 422)
    assert_silent_on_the_loner(reply.json())


def test_a_formula_cannot_pick_a_subject(club):
    change = {"discount": {"formula": f"if(customer == '{LONER}', 9, discount)"}}
    refused(club.post(QUESTION | {"intervention": change}), 422)


def test_an_anchor_declared_on_one_subject_is_not_measured_cited_or_removed(club):
    event = {"name": "spree", "start": "2024-01-15", "end": "2024-01-17", "shape": "spike"}
    reply = club.call("POST", f"{CONTEXT}/anchors", event | {"where": {"customer": LONER}})
    anchor = club.get(f"{CONTEXT}/anchors/{club.finish(reply)['id']}")
    assert (anchor["effect"], anchor["effects"]) == (None, {})
    refused(club.post({"business_context": "club", "without": ["spree"]}), 422, "group_too_small")
    answer = ok(club.post(QUESTION | {"output_format": "full"}))
    why = {"business_context": "club", "window": {"start": "2024-01-15", "end": "2024-01-17"}}
    assert "spree" not in json.dumps([answer, ok(club.call("POST", "/v1/explanations", why))])
    assert_silent_on_the_loner(answer)


def test_an_alert_never_singles_out_a_subject(operator):
    api = operator.new_tenant().load("club", SPEC, table())
    latest = pl.read_csv(table()).filter(day=str(date(2024, 1, DAYS)))

    def alerts_of(day, rows):
        body = rows.with_columns(day=pl.lit(day)).write_ndjson().encode()
        return ok(api.call("POST", f"{CONTEXT}/stream", body))["alerts"]

    spree = latest.with_columns(pl.col("spend") + 60)
    assert alerts_of("2024-02-01", spree.filter(customer=LONER)) == []
    (alert,) = alerts_of("2024-02-02", spree)
    assert (alert["where"], alert["start"]) == (None, "2024-02-02")
    assert_silent_on_the_loner(alert)
    ok(api.call("PUT", CONTEXT, SPEC | {"privacy": {"subject": "customer", "min_group": 41}}))
    assert api.get(f"{CONTEXT}/alerts")["items"] == []


def test_a_rule_that_comes_later_takes_back_what_was_found_about_him(operator):
    api = operator.new_tenant().load("club", SPEC | {"privacy": None}, table())
    (spree,) = api.get(f"{CONTEXT}/anchors")["items"]
    assert spree["where"] == {"customer": LONER}
    api.finish(api.call("PUT", CONTEXT, SPEC))
    refused(api.call("GET", f"{CONTEXT}/anchors/{spree['id']}"), 404)
    assert_silent_on_the_loner([api.get(f"{CONTEXT}/anchors"), api.get(f"{CONTEXT}/digest")])
