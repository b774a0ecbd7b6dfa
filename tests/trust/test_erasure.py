"""An erasure, followed to everything that could still hold the subject."""

import struct

import polars as pl
import pytest

from tests.support import shop
from tests.support.api import ok, refused
from tests.support.remains import places_holding

NAME, UNITS = "Quillon-Zarathin", 73.219_473
MARKERS = NAME, repr(UNITS), struct.pack("d", UNITS)
SPEC = {
    "time": "day",
    "entity": "region",
    "variables": {name: part for name, part in shop.SPEC["variables"].items() if name != "region"},
}
ANCHORS = "/v1/contexts/shop/anchors"
WHY = {
    "business_context": "shop",
    "window": {"start": "2024-01-14", "end": "2024-01-14"},
    "against": {"where": {"region": NAME}},
}
FIGURES = ("baseline", "intervention", "delta", "interval", "rows")


@pytest.fixture
def rows():
    his = pl.int_range(pl.len()) % 4 == 3
    return pl.read_csv(shop.table()).with_columns(
        day=pl.date(2024, 1, 1) + pl.duration(days=pl.int_range(pl.len()) // 4),
        region=pl.when(his).then(pl.lit(NAME)).otherwise("region"),
        units=pl.when(pl.int_range(pl.len()) == 3).then(UNITS).otherwise("units"),
    )


@pytest.fixture
def holder(operator, service, rows):
    """A tenant with the subject in two tables, an anchor, answers and a refusal."""
    tenant = operator.new_tenant().load(spec=SPEC, table=rows.head(200).write_csv().encode())
    tenant.finish(tenant.upload(rows.tail(-200).write_csv().encode(), method="POST"))
    event = {"name": "a visit", "start": "2024-01-14", "where": {"region": NAME}}
    tenant.finish(tenant.call("POST", "/v1/contexts/shop/anchors", event))
    tenant.ask(where={"region": NAME})
    tenant.ask(group_by="region")
    ok(tenant.call("POST", "/v1/explanations", WHY))
    ok(tenant.call("POST", "/v1/effects", shop.question(per=["region"])))
    refused(tenant.post(shop.question(where={"region": NAME}, outcome="nothing")), 422)
    kinds = {place.split()[0] for place in places_holding(service.settings, *MARKERS)}
    assert kinds == {"file", "object", "table", "record"}
    yield tenant
    operator.call("DELETE", f"/v1/tenants/{tenant.tenant_id}")


def test_erased_rows_are_nowhere_and_answers_are_those_of_a_fresh_fit(
    holder, operator, service, rows, fits
):
    erasure = {"where": {"region": NAME}}
    receipt = holder.finish(holder.call("POST", "/v1/contexts/shop/erasures", erasure))
    receipt = holder.get(f"/v1/erasures/{receipt['id']}")
    assert (receipt["state"], receipt["rows"]) == ("done", shop.ROWS // 4)
    assert places_holding(service.settings, *MARKERS) == []

    others = rows.filter(pl.col("region") != NAME).write_csv().encode()
    fits.clear()  # Or the fresh fit would be the very one that followed the erasure.
    erased, fresh = holder.ask(), operator.new_tenant().load(spec=SPEC, table=others).ask()
    assert [erased[name] for name in FIGURES] == [fresh[name] for name in FIGURES]
    assert service.store.tenant(holder.tenant_id).audit.verify().erased >= 3


def test_an_erasure_takes_only_what_names_its_subject(holder, service):
    def declare(name, **fields):
        event = {"name": name, "start": "2024-02-01"} | fields
        return ok(holder.call("POST", ANCHORS, event))["id"]

    declare("a strike", where={"region": ["north", NAME, "east"]}, note=f"{NAME} began it")
    declare("roadworks", where={"region": "north"}, note="The north road, at a price of 4")
    declare(f"{NAME.upper()} complains")
    holder.ask(where={"region": "north"})
    where = {"region": NAME, "price": {"gt": 0}}
    holder.finish(holder.call("POST", "/v1/contexts/shop/erasures", {"where": where}))

    left = {one["name"]: one for one in holder.get(ANCHORS, origin="declared")["items"]}
    assert left.keys() == {"a strike", "roadworks"}
    assert left["a strike"]["where"] == {"region": ["north", "east"]}
    assert left["roadworks"]["note"] == "The north road, at a price of 4"
    asked = holder.get("/v1/audit", kind="counterfactual", order="oldest")["items"]
    assert [entry["result"] for entry in asked] == [None] * 3
    assert [entry["erased"] for entry in asked] == [True, False, False]
    assert asked[2]["request"]["where"] == {"region": "north"}
    refused(holder.call("GET", f"/v1/counterfactuals/{asked[2]['id']}"), 404)
    assert places_holding(service.settings, *MARKERS) == []
    service.store.tenant(holder.tenant_id).audit.verify()


def test_an_erasure_takes_the_subjects_aliases_too(holder, service):
    region = {"role": "label", "levels": {NAME: ["Acme Holdings"]}}
    ok(
        holder.call(
            "PUT", "/v1/contexts/shop", SPEC | {"variables": SPEC["variables"] | {"region": region}}
        )
    )
    ok(holder.call("POST", ANCHORS, {"name": "Acme Holdings' party", "start": "2024-02-01"}))
    erasure = {"where": {"region": "Acme Holdings"}}
    holder.finish(holder.call("POST", "/v1/contexts/shop/erasures", erasure))
    assert places_holding(service.settings, "Acme Holdings", NAME) == []


def test_a_filter_that_matches_no_row_changes_nothing(holder):
    def state():
        asked = holder.get("/v1/audit", kind="counterfactual")
        return asked, holder.get("/v1/contexts/shop"), holder.get(ANCHORS)

    before = state()
    reply = holder.call("POST", "/v1/contexts/shop/erasures", {"where": {"region": NAME[:-1]}})
    receipt = holder.get(reply.headers["Location"])
    assert (receipt["rows"], receipt["job"], receipt["state"]) == (0, None, "done")
    assert "No row matched" in ok(reply)["note"]
    assert state() == before


def test_a_deleted_event_takes_only_its_citations(holder, service):
    (event,) = holder.get(ANCHORS, origin="declared")["items"]
    answers = [holder.ask(where={"region": NAME}), holder.ask(without=["a visit"])]
    assert all(event["id"] in [one["id"] for one in answer["anchors"]] for answer in answers)
    (explained,) = holder.get("/v1/audit", kind="explanation")["items"]
    assert event["id"] in [one["anchor"] for one in explained["result"]["causes"]]
    holder.finish(holder.call("DELETE", f"{ANCHORS}/{event['id']}"))

    cited, removed = (holder.get(f"/v1/counterfactuals/{answer['id']}") for answer in answers)
    others = [one for one in answers[0]["anchors"] if one["id"] != event["id"]]
    assert cited == answers[0] | {"anchors": others}
    assert removed["delta"] == answers[1]["delta"]
    assert not any(entry["erased"] for entry in holder.get("/v1/audit")["items"])
    assert places_holding(service.settings, "a visit", event["id"]) == []
    service.store.tenant(holder.tenant_id).audit.verify()


def test_a_deleted_context_is_nowhere(holder, service):
    ok(holder.call("DELETE", "/v1/contexts/shop"))
    assert places_holding(service.settings, *MARKERS) == []
    assert service.store.tenant(holder.tenant_id).audit.verify().erased


def test_a_deleted_tenant_is_nowhere(holder, operator, service):
    ok(operator.call("DELETE", f"/v1/tenants/{holder.tenant_id}"))
    assert places_holding(service.settings, *MARKERS) == []
