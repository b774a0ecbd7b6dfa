import json
import time

import polars as pl
import pytest
from typer.testing import CliRunner

import cfaas
from cfaas.cli import app as command_line
from cfaas_tenants.previous import KEPT_SECONDS
from tests.support import shop
from tests.support.api import ok, refused

SHOP = "/v1/contexts/shop"
LOOSE = shop.SPEC | {"constraints": []}
RISING = shop.table(price_effect=3)


@pytest.fixture
def unfitted(operator, service, monkeypatch):
    """A tenant with the context `shop`, whose fits end at once with no model."""
    monkeypatch.setattr("cfaas.runtime.jobs._has_rows_to_fit", lambda *_: False)
    return operator.new_tenant().load()


def roll_back(tenant, *parts, headers=None):
    return tenant.call("POST", f"{SHOP}/rollback", {"parts": parts} if parts else {}, headers)


def way_back(tenant):
    return tenant.get(SHOP)["status"]["rollback"]


def tables(service, tenant):
    return sorted(service.settings.data_dir.glob(f"objects/{tenant.tenant_id}/*/table-*"))


def without(**values):
    rows = pl.read_csv(shop.table()).remove(**values)
    return rows.write_csv().encode()


def test_an_upload_is_undone_and_done_again(tenant, service):
    before = tenant.ask()["delta"]
    assert way_back(tenant) is None
    refused(roll_back(tenant), 409, "no_previous_version")
    tenant.finish(tenant.upload(RISING))
    kept = way_back(tenant)
    assert (kept["parts"], kept["spec"], kept["table"]["rows"]) == (["table"], None, shop.ROWS)
    refused(roll_back(tenant, "spec", "table"), 409, "no_previous_version")
    refused(roll_back(tenant, headers={"If-Match": '"another"'}), 412)

    assert tenant.finish(roll_back(tenant))["status"]["table_version"] == 3
    assert tenant.ask()["delta"] == pytest.approx(before)
    tenant.finish(roll_back(tenant))
    assert tenant.ask()["delta"] == pytest.approx(3, rel=0.1)
    assert len(tables(service, tenant)) == 2
    records = tenant.get("/v1/audit", kind="context.rolled_back")["items"]
    assert [record["request"] for record in records] == [{"parts": ["table"]}] * 2


def test_each_part_goes_back_alone_and_a_form_goes_back_whole(unfitted):
    def state():
        context = unfitted.get(SHOP)
        return context["constraints"], context["status"]["rows"]

    ok(unfitted.upload_form(LOOSE, shop.table(200)))
    assert way_back(unfitted)["parts"] == ["spec", "table"]
    ok(roll_back(unfitted))
    assert state() == (["price >= 1"], shop.ROWS)
    ok(roll_back(unfitted, "spec"))
    assert (state(), way_back(unfitted)["parts"]) == (([], shop.ROWS), ["spec"])
    ok(roll_back(unfitted, "table"))
    assert state() == ([], 200)


def test_sending_the_same_table_again_keeps_the_way_back(unfitted):
    for _ in range(2):
        ok(unfitted.upload(shop.table(200)))
    assert ok(roll_back(unfitted))["status"]["rows"] == shop.ROWS


def test_a_rollback_that_would_leave_the_spec_without_its_columns_is_refused(unfitted):
    variables = {name: its for name, its in shop.SPEC["variables"].items() if name != "temp"}
    ok(unfitted.upload_form(shop.SPEC | {"variables": variables}, shop.table()))
    before = unfitted.get(SHOP)["status"]["etag"]
    assert refused(roll_back(unfitted, "spec"), 409, "needs_data")["columns"] == ["temp"]
    assert unfitted.get(SHOP)["status"]["etag"] == before
    assert "temp" in ok(roll_back(unfitted))["variables"]


def test_a_rollback_is_held_to_the_plan(operator, unfitted):
    ok(unfitted.upload(shop.table(100)))
    operator.change_plan(unfitted, max_rows=100)
    refused(roll_back(unfitted), 422, "quota_exceeded")


def test_an_undone_upload_takes_its_warnings_of_drift_with_it(unfitted, service):
    store = service.store.tenant(unfitted.tenant_id)
    cents = pl.read_csv(shop.table()).with_columns(pl.col("price") * 100).write_csv().encode()
    assert ok(unfitted.upload(cents, accept_drift=True))["warnings"]
    ok(roll_back(unfitted))
    assert store.anchors.notes(store.contexts.find("shop").id)["drift"] == []
    refused(unfitted.upload(cents), 409, "drift")


@pytest.mark.parametrize("current", [shop.table(200), without(region="west")], ids=["both", "old"])
def test_erased_rows_cannot_be_brought_back(unfitted, service, current):
    ok(unfitted.upload_form(LOOSE, current))
    unfitted.finish(unfitted.call("POST", f"{SHOP}/erasures", {"where": {"region": "west"}}))
    assert way_back(unfitted) is None
    refused(roll_back(unfitted), 409, "no_previous_version")
    (left,) = tables(service, unfitted)
    assert "west" not in pl.read_parquet(left)["region"]


def test_an_erasure_that_finds_nothing_keeps_only_a_table_that_it_could_search(unfitted, service):
    ok(unfitted.upload(shop.table(200)))
    erase = "POST", f"{SHOP}/erasures", {"where": {"region": "nowhere"}}
    assert ok(unfitted.call(*erase))["job"] is None
    assert way_back(unfitted)["table"]["version"] == 1
    tables(service, unfitted)[0].write_bytes(b"who knows")
    refused(roll_back(unfitted), 409, "table_damaged")
    assert ok(unfitted.call(*erase))["job"] is None
    assert (way_back(unfitted), len(tables(service, unfitted))) == (None, 1)


def test_previous_versions_expire(unfitted, service):
    ok(unfitted.upload_form(LOOSE, shop.table(200)))
    previous = service.store.tenant(unfitted.tenant_id).previous
    previous.expire(time.time() + KEPT_SECONDS - 3600)
    assert (way_back(unfitted)["parts"], len(tables(service, unfitted))) == (["spec", "table"], 2)
    previous.expire(time.time() + KEPT_SECONDS + 1)
    assert (way_back(unfitted), len(tables(service, unfitted))) == (None, 1)


def test_the_client_and_the_command_roll_back(signed_in):
    signed_in.finish(signed_in.upload(RISING))
    with cfaas.Client() as client:
        assert client.roll_back("shop").status.rollback.table.version == 2
    assert signed_in.ask()["delta"] == pytest.approx(shop.PRICE, rel=0.02)
    command = ["contexts", "rollback", "shop", "--table", "--json"]
    printed = CliRunner().invoke(command_line, command, catch_exceptions=False).stdout
    assert json.loads(printed)["status"]["table_version"] == 4
    assert signed_in.ask()["delta"] == pytest.approx(3, rel=0.1)
