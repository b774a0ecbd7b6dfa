"""Changes to a spec and its table lose nothing, and never leave the wrong model answering."""

import json
from threading import Event

import polars as pl
import pytest

from cfaas import engine
from cfaas.errors import InvalidInput
from tests.support import shop
from tests.support.api import eventually, ok, refused

PATH = "/v1/contexts/shop"


def with_variables(**variables):
    changed = shop.SPEC["variables"] | variables
    return shop.SPEC | {"variables": {name: part for name, part in changed.items() if part}}


def put_both(tenant, spec, table, name="shop"):
    headers = {"Authorization": f"Bearer {tenant.key}"}
    files = {"spec": json.dumps(spec).encode(), "table": table}
    return tenant.http.put(f"/v1/contexts/{name}/data", files=files, headers=headers)


@pytest.fixture
def stuck(monkeypatch, tenant):
    """From here on, a fit runs until it is stopped."""
    ended = Event()

    def endless(spec, table, progress, **_):
        while not ended.wait(0.05):
            progress(0.5, "Fitting")
        raise InvalidInput("The test has ended.")

    monkeypatch.setattr(engine, "fit_model", endless)
    yield
    ended.set()


def test_a_spec_that_names_a_dropped_column_stops_the_answers(tenant):
    assert ok(tenant.call("PUT", PATH, with_variables(rain={"role": "condition"})))["job"] is None
    assert refused(tenant.post(shop.question()), 409, "needs_data")["columns"] == ["rain"]
    tenant.finish(tenant.call("PUT", PATH, shop.SPEC))
    assert tenant.ask()["delta"] == pytest.approx(shop.PRICE, rel=0.02)


def test_a_change_whose_fit_fails_stops_the_answers_until_one_succeeds(tenant, monkeypatch):
    def failing(*_, **__):
        raise InvalidInput("Too few rows.")

    with monkeypatch.context() as broken:
        broken.setattr(engine, "fit_model", failing)
        tenant.wait(ok(tenant.upload(shop.table()))["job"])
    assert "Too few rows." in refused(tenant.post(shop.question()), 409, "no_model")["detail"]
    tenant.finish(tenant.call("PUT", PATH, shop.SPEC))
    assert tenant.ask()["model_version"] == 2


def test_an_append_keeps_a_column_that_the_spec_has_let_go(tenant):
    before = tenant.ask(intervention={"temp": {"shift": 1}})
    ok(tenant.call("PUT", PATH, with_variables(temp=None)))
    ok(tenant.upload(shop.table(), method="POST"))
    tenant.finish(tenant.call("PUT", PATH, shop.SPEC))
    assert tenant.ask(intervention={"temp": {"shift": 1}})["delta"] == pytest.approx(
        before["delta"]
    )


def test_a_spec_and_its_table_are_put_together_or_not_at_all(tenant):
    before = tenant.get(PATH)
    for name in ("shop", "new"):
        spec = with_variables(rain={"role": "condition"})
        refused(put_both(tenant, spec, shop.table(), name), 422, "missing_column")
    assert tenant.get("/v1/contexts")["items"] == [before]
    tenant.finish(put_both(tenant, shop.SPEC, shop.table(), "new"))
    assert tenant.ask(business_context="new")["rows"] == shop.ROWS


def test_rows_in_another_unit_are_held_until_they_are_accepted(tenant):
    rows = pl.read_csv(shop.table(270)).tail(30).with_columns(pl.col("units") / 1000)
    rows, before = rows.write_csv().encode(), tenant.get(PATH)
    assert refused(tenant.upload(rows, method="POST"), 409, "drift")["columns"] == ["units"]
    assert tenant.get(PATH) == before
    reply = ok(tenant.call("POST", f"{PATH}/data", rows, accept_drift=True))
    assert reply["report"]["rows"] == 30
    tenant.call("DELETE", f"/v1/jobs/{reply['job']}")


def test_added_rows_follow_the_date_order_that_the_first_upload_proved(operator):
    days = [f"{day:02}/07/2024,{day}" for day in range(1, 32)]
    spec = {"time": "day", "variables": {"y": {"role": "outcome"}}}
    tenant = operator.new_tenant()
    ok(put_both(tenant, spec, "\n".join(["day,y", *days]).encode()))
    tenant.finish(tenant.upload(b"day,y\n01/08/2024,32", method="POST"))
    assert tenant.get(f"{PATH}/catalog")["timeline"]["last"] == "2024-08-01"


def test_a_fit_can_be_cancelled(tenant, stuck):
    job = ok(tenant.upload(shop.table()))["job"]
    eventually(lambda: tenant.get(f"/v1/jobs/{job}")["stage"] == "Fitting")
    assert ok(tenant.call("DELETE", f"/v1/jobs/{job}"))["error_code"] == "cancelled"
    assert tenant.get("/v1/audit", kind="job.cancelled")["items"]


def test_a_fit_has_a_time_limit(operator, tenant, stuck):
    operator.change_plan(tenant, max_fit_seconds=0.2)
    assert tenant.wait(ok(tenant.upload(shop.table()))["job"])["error_code"] == "fit_too_slow"


def test_a_full_audit_trail_stops_what_adds_to_it_but_not_an_erasure(operator, tenant):
    before = tenant.get("/v1/usage")["audit_bytes"]
    ok(
        tenant.call(
            "POST", "/v1/counterfactuals", json.dumps(shop.question()).encode() + b" " * 10**6
        )
    )
    used = tenant.get("/v1/usage")["audit_bytes"]
    assert used < before + 5000
    operator.change_plan(tenant, max_audit_bytes=used)
    refused(tenant.post(shop.question()), 422, "quota_exceeded")
    refused(tenant.upload(shop.table()), 422, "quota_exceeded")
    tenant.finish(tenant.call("POST", f"{PATH}/erasures", {"where": {"region": "west"}}))
