import io

import polars as pl
import pytest

from cfaas.client import Explanation
from tests.support import shop
from tests.support.api import ok, refused

WEEK = {"start": "2024-06-03", "end": "2024-06-09"}
ANCHORS = "/v1/contexts/shop/anchors"


def post(api, path="explanations", **fields):
    return api.call("POST", f"/v1/{path}", {"business_context": "shop"} | fields)


def test_an_explanation_is_quoted_charged_stored_and_drawn(tenant):
    asked = {"window": WEEK, "against": {"window": {"end": "2024-01-31"}}}
    quoted = ok(post(tenant, "quotes", **asked))
    found = ok(post(tenant, **quoted["interpreted"]))
    assert quoted["cost"] == found["credits"]["charged"] == 20
    assert tenant.get(f"/v1/counterfactuals/{found['id']}") == found
    assert tenant.get("/v1/audit", kind="explanation")["items"][0]["answer_id"] == found["id"]

    table = pl.read_csv(io.BytesIO(shop.table()))
    sides = table.filter(pl.col("day").is_between(*map(pl.lit, WEEK.values()))), table.head(31)
    moves = {n: sides[0][n].mean() - sides[1][n].mean() for n in ("price", "ads", "temp", "units")}
    assert found["gap"] == pytest.approx(moves["units"])
    deltas = {cause["name"]: cause["delta"] for cause in found["causes"]}
    for name, slope in {"price": shop.PRICE, "ads": shop.ADS, "temp": 1}.items():
        assert deltas[name] == pytest.approx(slope * moves[name], abs=0.1)

    shown = Explanation(**found)
    assert shown.to_polars()["delta"].sum() == pytest.approx(found["gap"])
    last = shown.plot().axes[0].patches[-1]
    assert last.get_x() + last.get_width() == pytest.approx(found["actual"])
    assert ok(post(tenant, window=WEEK, language="zh"))["summary"].count("。") == 2


def test_what_cannot_be_explained_is_refused_for_nothing(tenant):
    past, ahead = tenant.ask(), ok(post(tenant, "counterfactuals", horizon=3))
    balance = tenant.get("/v1/usage")["balance"]
    refused(post(tenant), 422, "no_reference")
    refused(post(tenant, window=WEEK, intervention={"price": 5}), 422)
    refused(post(tenant, window=WEEK, query="raise price by 1"), 422)
    refused(post(tenant, window={"start": "2024-08-01", "end": "2024-09-15"}), 422, "not_arrived")
    refused(post(tenant, window=WEEK, against={"where": {"price": 99}}), 422, "no_rows")
    refused(post(tenant, answer=past["id"]), 422, "not_a_forecast")
    refused(post(tenant, answer=ahead["id"]), 422, "not_arrived")
    refused(post(tenant, answer=ahead["id"], window=WEEK), 422)
    refused(post(tenant, answer="ans_unknown"), 404)
    assert tenant.get("/v1/usage")["balance"] == balance


def test_a_forecasts_miss_is_split_into_assumptions_memory_and_surprises(operator):
    """The price is 3 above the plan, the fair does not recur, and a strike takes 70 on one day."""
    table, row = pl.read_csv(io.BytesIO(shop.table())), pl.int_range(pl.len())
    fairs = {"2024-02-10": 40, "2024-04-13": 103, "2024-06-08": 159}
    ahead = row >= shop.ROWS - 7
    table = table.with_columns(
        price=pl.when(ahead).then(8.0).otherwise("price"),
        units=pl.col("units")
        + ahead * shop.PRICE * (8 - pl.col("price"))
        + 42 * row.is_in(list(fairs.values()))
        - 70 * (row == shop.ROWS - 2),
    )
    tenant = operator.new_tenant()
    ok(tenant.call("PUT", "/v1/contexts/shop", shop.SPEC))
    for start in [*fairs, "2024-08-23"]:
        fair = {"name": f"fair of {start}", "type": "fair", "start": start, "shape": "spike"}
        fair = ok(tenant.call("POST", ANCHORS, fair))
    tenant.finish(tenant.upload(table.head(-7).write_csv().encode()))
    came = table.tail(7)
    assume = {"price": 5, "ads": came["ads"].to_list()}
    forecast = ok(post(tenant, "counterfactuals", horizon=7, assume=assume))
    tenant.finish(tenant.upload(came.write_csv().encode(), method="POST", accept_drift=True))

    found = ok(post(tenant, **ok(post(tenant, "quotes", answer=forecast["id"]))["interpreted"]))
    assert found["reference"] == forecast["baseline"]
    assert (found["actual"], found["unusual"]) == (pytest.approx(came["units"].mean()), True)
    assert sum(cause["delta"] for cause in found["causes"]) == pytest.approx(found["gap"])
    price, strike, memory = found["causes"][:3]
    assert [one["reason"] for one in (price, strike, memory)] == [
        "assumption",
        "unknown_event",
        "remembered_event",
    ]
    assert [one["delta"] for one in (price, strike, memory)] == pytest.approx([-18, -10, -6], abs=1)
    deltas = {cause["name"]: cause["delta"] for cause in found["causes"]}
    assert deltas["temp"] == pytest.approx(
        came["temp"].mean() - forecast["assumed"]["temp"]["mean"], abs=0.1
    )
    assert "ads" not in deltas
    assert memory["anchor"] == fair["id"]
    assert ok(tenant.call("PATCH", f"{ANCHORS}/{memory['anchor']}", {"muted": True}))["muted"]

    # With its anchor muted, the strike is unexplained, and the reply offers one in its place.
    ok(tenant.call("PATCH", f"{ANCHORS}/{strike['anchor']}", {"muted": True}))
    again = ok(post(tenant, window={"start": "2024-08-26", "end": "2024-08-26"}))
    assert again["causes"][0]["kind"] == "unexplained"
    assert "declare an event" in again["summary"]
    assert again["declare"] == {
        "start": "2024-08-26",
        "end": "2024-08-26",
        "shape": "spike",
        "outcome": "units",
    }
