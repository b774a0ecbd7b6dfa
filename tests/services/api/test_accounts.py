import re

import pytest

from tests.support import shop
from tests.support.api import Api, ok, refused


def test_a_new_tenant_has_the_default_plan_and_a_full_bucket(operator):
    created = operator.call("POST", "/v1/tenants", {"name": "Acme", "plan": {"credits": 500}})
    assert created.status_code == 201
    usage = Api(operator.http, created.json()["api_key"]).get("/v1/usage")
    assert (usage["balance"], usage["role"]) == (500, "admin")
    assert (usage["plan"]["question_credits"], usage["plan"]["deadline_ms"]) == (100, 200)


def test_every_route_under_v1_wants_a_key(app):
    paths = ok(app.get("/openapi.json"))["paths"]
    routes = [(method, path) for path in paths if path.startswith("/v1") for method in paths[path]]
    assert len(routes) > 15
    for method, path in routes:
        assert paths[path][method]["security"]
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
