from datetime import date
from urllib.parse import quote

import pytest
import yaml

from cfaas import engine
from cfaas.errors import InvalidInput
from cfaas_tenants import ContextChange
from tests.support import shop
from tests.support.api import ok, refused

SHOP = "/v1/contexts/shop"


def with_variables(**variables):
    return shop.SPEC | {"variables": shop.SPEC["variables"] | variables}


def test_a_spec_in_yaml_under_a_chinese_name_reads_back_and_can_be_sent_again(operator):
    tenant, path = operator.new_tenant(), "/v1/contexts/风电场A"
    text = yaml.safe_dump(shop.SPEC).encode()
    assert ok(tenant.call("PUT", path, text, {"Content-Type": "application/yaml"}))["job"] is None
    stored = tenant.get(path)
    assert {part: stored[part] for part in shop.SPEC} == shop.SPEC
    assert ok(tenant.call("PUT", path, stored)) == stored
    assert [item["name"] for item in tenant.get("/v1/contexts")["items"]] == ["风电场A"]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (with_variables(units={"role": "outcome", "parents": ["units"]}), "cycle"),
        (with_variables(units={"role": "outcome", "parents": ["prise"]}), "'price'"),
        (shop.SPEC | {"constraint": []}, "'constraints'"),
        (b"time: [", "YAML"),
        (b"", "object"),
    ],
)
def test_a_bad_spec_is_refused_with_its_cause(operator, spec, cause):
    assert cause in refused(operator.new_tenant().call("PUT", SHOP, spec), 422)["detail"]


@pytest.mark.parametrize(
    "value",
    [
        *(f'!!{tag} ""' for tag in ("int", "float", "bool", "timestamp", "set", "omap", "pairs")),
        *("!!int 0x", "!!binary é", "!!binary /w==", "!!timestamp {=: x}", "2024-13-45"),
        *("1" + ":1" * 400 + ".0", "9" * 5000, "{[1]: 2}", "{<<: 1}", "*nothing", "!!set {a}"),
    ],
    ids=lambda value: value[:20],
)
def test_yaml_that_cannot_be_built_is_refused(operator, value):
    tenant = operator.new_tenant()
    for document in ("a: {}", "variables: {}", "variables: {{x: {{role: lever, min: {} }} }}"):
        refused(tenant.call("PUT", SHOP, document.format(value).encode()), 422)


def test_if_none_match_creates_and_never_replaces(operator):
    tenant, new = operator.new_tenant(), {"If-None-Match": "*"}
    ok(tenant.call("PUT", SHOP, shop.SPEC, new))
    before, other = tenant.get(SHOP), shop.SPEC | {"constraints": []}
    refused(tenant.call("PUT", SHOP, other, new), 412, "precondition_failed")
    refused(tenant.upload_form(other, shop.table(), headers=new), 412, "precondition_failed")
    assert tenant.get(SHOP) == before
    tenant.finish(tenant.upload_form(shop.SPEC, shop.table(), "another", new))


def test_if_none_match_holds_when_the_name_is_taken_during_the_upload(
    operator, service, monkeypatch
):
    tenant, run = operator.new_tenant(), service.sandbox.run
    contexts = service.store.tenant(tenant.tenant_id).contexts

    def overtaken(*work, **options):
        if not contexts.find("shop"):
            contexts.revise(contexts.blank("shop"), ContextChange(shop.SPEC))
        return run(*work, **options)

    monkeypatch.setattr(service.sandbox, "run", overtaken)
    refused(tenant.upload_form(shop.SPEC, shop.table(), headers={"If-None-Match": "*"}), 412)
    assert tenant.get(SHOP)["status"]["rows"] == 0


def test_a_refused_form_changes_nothing_and_creates_nothing(operator, tenant, service):
    def stored():
        files = service.settings.data_dir.glob(f"objects/{tenant.tenant_id}/*/*")
        return tenant.get("/v1/contexts")["items"], sorted(files)

    before, other = stored(), shop.SPEC | {"constraints": []}
    bad_cell = shop.table().replace(b"2024-01-05", b"someday")
    for name in ("shop", "new"):
        refused(tenant.upload_form(other, bad_cell, name), 422, "bad_cell")
        refused(tenant.upload_form({"variables": {}}, shop.table(200), name), 422)
    operator.change_plan(tenant, max_bytes=1)  # This one is refused inside the transaction.
    for name in ("shop", "new"):
        refused(tenant.upload_form(other, shop.table(200), name), 422, "quota_exceeded")
    assert stored() == before


@pytest.mark.parametrize("name", [" ", "\u3000\xa0", "\u200b"])
def test_a_blank_name_is_refused(operator, tenant, name):
    for reply in [
        tenant.call("PUT", f"/v1/contexts/{quote(name)}", shop.SPEC),
        tenant.upload_form(shop.SPEC, shop.table(), quote(name)),
        tenant.call("POST", "/v1/keys", {"name": name, "role": "viewer"}),
        tenant.call("POST", f"{SHOP}/anchors", {"name": name, "start": "2024-03-01"}),
        operator.call("POST", "/v1/tenants", {"name": name}),
        operator.call("PATCH", f"/v1/tenants/{tenant.tenant_id}", {"name": name}),
    ]:
        assert "blank" in refused(reply, 422)["detail"]


def test_a_context_without_a_table_has_no_model(operator):
    tenant = operator.new_tenant()
    ok(tenant.call("PUT", SHOP, shop.SPEC))
    assert "/data" in refused(tenant.post(shop.question()), 409, "no_model")["detail"]


def test_writes_honour_if_match(operator):
    tenant = operator.new_tenant()
    refused(tenant.call("PUT", SHOP, shop.SPEC, {"If-Match": "*"}), 412)
    read = {"If-Match": tenant.call("PUT", SHOP, shop.SPEC).headers["ETag"]}
    ok(tenant.call("PUT", SHOP, shop.SPEC | {"constraints": []}, read))
    refused(tenant.call("PUT", SHOP, shop.SPEC, read), 412)
    refused(tenant.call("PUT", f"{SHOP}/data", shop.table(), read), 412)
    refused(tenant.call("DELETE", SHOP, headers=read), 412)


def test_a_new_table_gives_a_new_version_once_its_job_is_done(tenant):
    assert tenant.ask()["model_version"] == 1
    upload = tenant.upload(shop.table(price_effect=3))
    assert upload.status_code == 202
    tenant.finish(upload)
    answer = tenant.ask()
    assert (answer["model_version"], answer["delta"]) == (2, pytest.approx(3, rel=0.1))


def test_added_rows_replace_those_of_the_same_time(tenant):
    overlapping = shop.table(rows=20, first=date(2024, 8, 18))
    tenant.finish(tenant.upload(overlapping, method="POST"))
    assert tenant.ask()["rows"] == shop.ROWS + 10


def test_a_refused_table_leaves_the_model_answering(operator, tenant):
    before = tenant.ask()
    assert "price" in refused(tenant.upload(shop.table().replace(b"price", b"x")), 422)["detail"]
    refused(tenant.upload(b""), 422)
    operator.change_plan(tenant, max_rows=10)
    refused(tenant.upload(shop.table()), 422, "quota_exceeded")
    assert tenant.get(SHOP)["status"]["table_version"] == 1
    assert tenant.ask()["delta"] == before["delta"]


@pytest.mark.parametrize(
    ("fault", "shown"), [(InvalidInput("Too few rows."), "Too few"), (KeyError("7.25"), "KeyError")]
)
def test_a_failed_fit_says_why_and_stops_the_answers(tenant, monkeypatch, fault, shown):
    def fail(*_, **__):
        raise fault

    monkeypatch.setattr(engine, "fit_model", fail)
    job = tenant.wait(ok(tenant.upload(shop.table()))["job"])
    assert job["state"] == "failed"
    assert shown in job["error"]
    assert "7.25" not in job["error"]
    assert shown in tenant.get(SHOP)["status"]["notice"]
    assert shown in refused(tenant.post(shop.question()), 409, "no_model")["detail"]


def test_a_context_made_again_under_a_deleted_name_keeps_nothing(tenant):
    answer = tenant.ask()
    ok(tenant.call("DELETE", SHOP))
    refused(tenant.call("GET", f"/v1/counterfactuals/{answer['id']}"), 404)
    tenant.load(table=shop.table(price_effect=3))
    assert tenant.ask()["delta"] == pytest.approx(3, rel=0.1)


def test_a_model_describes_itself(tenant):
    health = tenant.get(f"{SHOP}/health")
    assert (health["model_version"], health["rows"]) == (1, shop.ROWS)
    assert health["checks"]
    assert "north" in tenant.get(f"{SHOP}/catalog")["columns"]["region"]["levels"]
    assert tenant.get(f"{SHOP}/series", outcome="units")["outcome"] == "units"
    refused(tenant.call("GET", f"{SHOP}/series", where="{"), 422)


def test_a_drafted_spec_is_not_stored_and_can_be_used_as_it_is(operator):
    tenant = operator.new_tenant()
    draft = ok(tenant.call("POST", "/v1/specs", shop.table()))
    assert (draft["time"], tenant.get("/v1/contexts")["items"]) == ("day", [])
    assert ok(tenant.call("PUT", SHOP, draft))["variables"] == draft["variables"]
