import re
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from cfaas.runtime.throttle import AuthThrottle
from tests.services.cli.test_commands import run
from tests.support import shop
from tests.support.api import Api, ok, refused


def test_a_new_tenant_has_the_default_plan_and_a_full_bucket(operator):
    created = operator.call("POST", "/v1/tenants", {"name": "Acme", "plan": {"credits": 500}})
    assert created.status_code == 201
    usage = Api(operator.http, created.json()["api_key"]).get("/v1/usage")
    assert (usage["balance"], usage["role"]) == (500, "admin")
    assert (usage["plan"]["question_credits"], usage["plan"]["deadline_ms"]) == (100, 200)


def test_every_route_under_v1_wants_a_key(app, service, monkeypatch):
    paths = ok(app.get("/openapi.json"))["paths"]
    routes = [(method, path) for path in paths if path.startswith("/v1") for method in paths[path]]
    assert len(routes) > 15
    for method, path in routes:
        assert paths[path][method]["security"]
        monkeypatch.setattr(service, "auth_throttle", AuthThrottle(service.settings.admin_key))
        for headers in [{}, {"Authorization": "Bearer wrong"}]:
            reply = app.request(method, re.sub(r"{\w+}", "x", path), headers=headers, content="{")
            refused(reply, 401, "unauthorized")


def test_roles(operator, tenant):
    viewer, editor = tenant.new_key("viewer"), tenant.new_key("editor")
    assert viewer.ask()["delta"] < 0
    refused(viewer.call("PUT", "/v1/contexts/new", shop.SPEC), 403)
    refused(viewer.upload(shop.table()), 403)
    ok(editor.call("PUT", "/v1/contexts/new", shop.SPEC))
    refused(editor.call("GET", "/v1/keys"), 403)
    refused(tenant.call("POST", "/v1/tenants", {"name": "mine"}), 403)
    refused(operator.post(shop.question()), 403)


def test_a_revoked_key_stops_at_once_even_on_a_retry(tenant):
    viewer = tenant.new_key("viewer")
    ok(viewer.post(shop.question(), "once"))
    key = tenant.get("/v1/keys")["items"][-1]
    assert "api_key" not in key
    ok(tenant.call("DELETE", f"/v1/keys/{key['id']}"))
    refused(viewer.post(shop.question(), "once"), 401)
    refused(viewer.post(shop.question()), 401)


def test_a_deleted_tenant_is_gone(operator, tenant):
    tenant.ask()
    ok(operator.call("DELETE", f"/v1/tenants/{tenant.tenant_id}"))
    refused(tenant.post(shop.question()), 401)
    refused(operator.call("GET", f"/v1/tenants/{tenant.tenant_id}"), 404)


def test_another_tenant_finds_nothing(operator, tenant):
    answer, job = tenant.ask(), tenant.finish(tenant.upload(shop.table()))["job"]
    other = operator.new_tenant()
    context = [f"/v1/contexts/shop{part}" for part in ("", "/series", "/health", "/catalog")]
    for path in [f"/v1/counterfactuals/{answer['id']}", f"/v1/jobs/{job}", *context]:
        tenant.get(path)
        refused(other.call("GET", path), 404)
    refused(other.post(shop.question()), 404)
    refused(other.upload(shop.table()), 404)
    refused(other.call("DELETE", "/v1/contexts/shop"), 404)


def test_lists_come_a_page_at_a_time(operator):
    tenant = operator.new_tenant()
    for role in ("viewer", "editor"):
        tenant.new_key(role)
    first = tenant.get("/v1/keys", limit=2)
    last = tenant.get("/v1/keys", limit=2, cursor=first["next_cursor"])
    assert [key["role"] for key in first["items"] + last["items"]] == ["admin", "viewer", "editor"]
    assert last["next_cursor"] is None
    assert "limit" in refused(tenant.call("GET", "/v1/keys", limit=0), 422)["detail"]


@pytest.mark.parametrize("plan", [{"credits": -1}, {"credit": 5}, {"deadline_ms": 0}])
def test_a_bad_plan_is_refused(operator, plan):
    problem = refused(operator.call("POST", "/v1/tenants", {"name": "a", "plan": plan}), 422)
    assert problem["errors"][0]["pointer"] == f"/plan/{next(iter(plan))}"


def admin_key(tenant, days=None):
    ends = days and (datetime.now(UTC) + timedelta(days)).isoformat()
    return ok(tenant.call("POST", "/v1/keys", {"name": "a", "role": "admin", "expires_at": ends}))


def test_the_last_admin_key_stays_even_beside_one_that_expires(operator):
    tenant = operator.new_tenant()
    first = f"/v1/keys/{tenant.get('/v1/keys')['items'][0]['id']}"
    tenant.new_key("editor")
    refused(tenant.call("DELETE", first), 409, "last_admin_key")
    passing = admin_key(tenant, days=30)
    refused(tenant.call("DELETE", first), 409, "last_admin_key")
    ok(tenant.call("DELETE", f"/v1/keys/{passing['id']}"))
    second = admin_key(tenant)
    ok(tenant.call("DELETE", first))
    last = Api(operator.http, second["api_key"])
    refused(last.call("DELETE", f"/v1/keys/{second['id']}"), 409, "last_admin_key")


def test_the_operator_gives_a_tenant_a_key_in_its_sight(signed_in, operator, monkeypatch):
    monkeypatch.setenv("CFAAS_ADMIN_KEY", operator.key)
    made = run("tenants", "key", signed_in.tenant_id, "rescue", "--expires=2099-01-31")
    entry = Api(operator.http, made.stdout.strip()).get("/v1/audit")["items"][0]
    assert (entry["kind"], entry["person"]) == ("key.created", "operator")
    assert (entry["request"]["name"], entry["request"]["role"]) == ("rescue", "admin")
    assert entry["request"]["expires_at"].startswith("2099-01-31T23:59:59")
    assert "2099-01-31" in run("keys", "list").stdout
    refused(operator.call("POST", "/v1/tenants/ten_0/keys", {"name": "a", "role": "admin"}), 404)


def test_a_key_stops_when_it_expires(operator, monkeypatch):
    tenant = operator.new_tenant()
    passing = Api(operator.http, admin_key(tenant, days=1)["api_key"])
    assert [key["expired"] for key in passing.get("/v1/keys")["items"]] == [False, False]
    later = SimpleNamespace(time=lambda: time.time() + 86_401)
    monkeypatch.setattr("cfaas_tenants.keys.time", later)
    assert "expired" in refused(passing.call("GET", "/v1/usage"), 401)["detail"]
    assert [key["expired"] for key in tenant.get("/v1/keys")["items"]] == [False, True]


@pytest.mark.parametrize("ends", ["2020-01-01", "9999-12-31", "2099-01-01T00:00:00", "soon", 30])
def test_a_bad_expiry_is_refused(operator, ends):
    new = {"name": "a", "role": "viewer", "expires_at": ends}
    problem = refused(operator.new_tenant().call("POST", "/v1/keys", new), 422)
    assert problem["errors"][0]["pointer"] == "/expires_at"
