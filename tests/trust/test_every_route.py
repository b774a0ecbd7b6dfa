"""Every route of the OpenAPI schema, with no key, each role and other tenants' keys."""

import json
import re
from dataclasses import replace
from importlib.resources import files

import pytest

from cfaas.examples import offers
from cfaas_tenants import Identity
from tests.support import shop
from tests.support.api import ok, refused

ROLES = ["viewer", "editor", "admin"]
OPEN = {"GET /healthz", "GET /readyz", "GET /auth", "GET /auth/start", "POST /auth/sessions"}
CONTEXT = "/v1/contexts/{name}"
ANCHOR = CONTEXT + "/anchors/{anchor_id}"
SCENARIO = CONTEXT + "/scenarios/{scenario_id}"
SAVED = {"name": "dearer", "request": shop.question()}
SEARCH = {"business_context": "shop", "levers": ["price"]}
TRIAL = json.loads((files(offers) / "spec.json").read_text())
ROW = b'{"day": "2024-01-01", "region": "north", "price": 5, "ads": 5, "temp": 9, "units": 89}'
EVENT = {"name": "the fair", "start": "2024-03-01", "shape": "spike"}

# Each route's least role, and a body that it accepts. Routes that destroy come last.
ROUTES = {
    "GET /v1/usage": ("viewer", None),
    "GET /v1/contexts": ("viewer", None),
    f"GET {CONTEXT}": ("viewer", None),
    f"GET {CONTEXT}/catalog": ("viewer", None),
    f"GET {CONTEXT}/series": ("viewer", None),
    f"GET {CONTEXT}/health": ("viewer", None),
    f"GET {CONTEXT}/digest": ("viewer", None),
    f"GET {CONTEXT}/anchors": ("viewer", None),
    f"GET {ANCHOR}": ("viewer", None),
    f"GET {ANCHOR}/history": ("viewer", None),
    "GET /v1/jobs/{job_id}": ("viewer", None),
    "GET /v1/counterfactuals/{answer_id}": ("viewer", None),
    "POST /v1/specs": ("editor", shop.table()),
    "POST /v1/specs/checks": ("editor", shop.SPEC),
    "POST /v1/quotes": ("viewer", shop.question()),
    "POST /v1/counterfactuals": ("viewer", shop.question()),
    "POST /v1/questions": ("viewer", {"business_context": "shop", "query": "price up 5%"}),
    "POST /v1/explorations": ("viewer", SEARCH),
    "POST /v1/contributions": ("viewer", SEARCH),
    "POST /v1/sweeps": ("viewer", {"business_context": "shop", "grid": {"price": [4, 5]}}),
    "POST /v1/optimizations": ("viewer", SEARCH | {"goal": "max"}),
    "POST /v1/backtests": ("viewer", {"business_context": "shop", "horizon": 2, "origins": 1}),
    "POST /v1/explanations": (
        "viewer",
        {"business_context": "shop", "window": {"end": "2024-01-07"}},
    ),
    "POST /v1/effects": ("editor", shop.question()),
    "GET /v1/effects/{scores_id}": ("editor", None),
    "POST /v1/policies": ("viewer", {"business_context": "trial", "lever": "offer"}),
    f"GET {CONTEXT}/questions": ("viewer", None),
    f"GET {CONTEXT}/scenarios": ("viewer", None),
    f"GET {SCENARIO}": ("viewer", None),
    f"POST {SCENARIO}/run": ("viewer", None),
    "POST /v1/reports": (
        "viewer",
        lambda ids: {
            "business_context": "shop",
            "scenarios": [ids["scenario_id"]],
            "format": "html",
        },
    ),
    f"POST {CONTEXT}/scenarios": ("editor", SAVED),
    f"PATCH {SCENARIO}": ("editor", {"watch": True}),
    f"PUT {CONTEXT}": ("editor", shop.SPEC),
    f"POST {ANCHOR}/feedback": ("editor", lambda ids: {"answer": ids["answer_id"], "useful": True}),
    f"PATCH {ANCHOR}": ("editor", {"pinned": True}),
    f"POST {ANCHOR}/rollback": ("editor", {"version": 1}),
    f"POST {CONTEXT}/anchors": ("editor", EVENT | {"name": "another", "start": "2024-04-01"}),
    f"PUT {CONTEXT}/data": ("editor", shop.table()),
    f"POST {CONTEXT}/data": ("editor", shop.table()),
    f"POST {CONTEXT}/rollback": ("editor", {"parts": ["spec"]}),
    f"POST {CONTEXT}/stream": ("editor", ROW),
    f"GET {CONTEXT}/alerts": ("viewer", None),
    f"GET {CONTEXT}/export": ("admin", None),
    "GET /v1/keys": ("admin", None),
    "POST /v1/keys": ("admin", {"name": "new", "role": "viewer"}),
    "GET /v1/people": ("admin", None),
    "GET /v1/audit": ("admin", None),
    "GET /v1/erasures": ("admin", None),
    "GET /v1/erasures/{erasure_id}": ("admin", None),
    "POST /v1/tenants": ("operator", {"name": "new"}),
    "GET /v1/tenants": ("operator", None),
    "GET /v1/tenants/{tenant_id}": ("operator", None),
    "PATCH /v1/tenants/{tenant_id}": ("operator", {"name": "renamed"}),
    "POST /v1/tenants/{tenant_id}/keys": ("operator", {"name": "new", "role": "admin"}),
    "GET /v1/tenants/{tenant_id}/erasures": ("operator", None),
    "DELETE /v1/jobs/{job_id}": ("editor", None),
    "DELETE /v1/session": ("viewer", None),
    "DELETE /v1/people/{person_id}/sessions": ("admin", None),
    "DELETE /v1/keys/{key_id}": ("admin", None),
    f"DELETE {SCENARIO}": ("editor", None),
    f"DELETE {ANCHOR}": ("editor", None),
    f"POST {CONTEXT}/erasures": ("admin", {"where": {"region": "west"}}),
    f"DELETE {CONTEXT}": ("editor", None),
    "DELETE /v1/tenants/{tenant_id}": ("operator", None),
}


class Owner:
    """A tenant that has one of everything."""

    def __init__(self, operator):
        self.api = api = operator.new_tenant()
        ok(api.call("PUT", "/v1/contexts/shop", shop.SPEC | {"constraints": []}))
        api.load()
        api.load("trial", TRIAL, (files(offers) / "data.csv").read_bytes())
        self.keys = {role: api.new_key(role) for role in ROLES} | {"operator": operator}
        ok(api.call("PUT", "/v1/contexts/gone", shop.SPEC))
        receipt = api.call("DELETE", "/v1/contexts/gone").headers["Location"]
        anchor = api.finish(api.call("POST", "/v1/contexts/shop/anchors", EVENT))
        people = operator.http.app.state.service.store.tenant(api.tenant_id).people
        self.ids = {
            "person_id": people.admit(Identity("issuer", "subject", "analyst"), "viewer").id,
            "tenant_id": api.tenant_id,
            "key_id": ok(api.call("POST", "/v1/keys", {"name": "spare", "role": "viewer"}))["id"],
            "erasure_id": receipt.rpartition("/")[2],
            "anchor_id": anchor["id"],
            "scores_id": ok(api.call("POST", "/v1/effects", shop.question()))["id"],
            "scenario_id": ok(api.call("POST", "/v1/contexts/shop/scenarios", SAVED))["id"],
            "job_id": anchor["job"],
            "answer_id": api.ask(without=[anchor["id"]])["id"],
        }

    def request(self, route):
        method, path = route.split()
        body = ROUTES[route][1]
        return (
            method,
            path.format(name="shop", **self.ids),
            body(self.ids) if callable(body) else body,
        )

    def changes(self):
        trail = self.api.get("/v1/audit", limit=1000)["items"]
        return [entry["id"] for entry in trail if entry["kind"] != "refusal"]


def test_the_walk_knows_every_route(app):
    paths = ok(app.get("/openapi.json"))["paths"]
    described = {
        f"{verb.upper()} {path}": paths[path][verb] for path in paths for verb in paths[path]
    }
    assert described.keys() == ROUTES.keys() | OPEN, "Give each new route a line in ROUTES."
    assert {route for route, operation in described.items() if "security" not in operation} == OPEN


def test_each_route_serves_its_roles_and_nobody_else(operator):
    owner = Owner(operator)
    revoked = owner.api.new_key("admin")
    revoked.ask()
    ok(owner.api.call("DELETE", f"/v1/keys/{owner.api.get('/v1/keys')['items'][-1]['id']}"))
    stranger, namesake = operator.new_tenant(), operator.new_tenant().load()
    before = owner.changes()
    for route, (least, _) in ROUTES.items():
        method, path, body = request = owner.request(route)
        refused(operator.http.request(method, path), 401)
        refused(revoked.call(*request), 401)
        for role in owner.keys.keys() - allowed(least):
            refused(owner.keys[role].call(*request), 403)
        if least == "operator":
            refused(stranger.call(*request), 403)
        elif re.search(r"{\w+_id}|reports", route):
            refused(stranger.call(*request), 404)
            refused(namesake.call(*request), 404)
        else:
            if route != f"PUT {CONTEXT}" and re.search("shop|trial", f"{path}{body}"):
                refused(stranger.call(*request), 404)
            if method == "GET":
                seen = ok(namesake.call(*request))
                # A refusal repeats the id that its own caller sent.
                seen = str(
                    [one for one in seen.get("items", [seen]) if one.get("kind") != "refusal"]
                )
                assert not [one for one in owner.ids.values() if one in seen], route
    assert owner.changes() == before

    for route, (least, _) in ROUTES.items():
        if route == "DELETE /v1/jobs/{job_id}":
            refused(owner.keys[least].call(*owner.request(route)), 409, "job_ended")
            continue
        if route == "DELETE /v1/session":
            refused(owner.keys[least].call(*owner.request(route)), 409, "not_a_session")
            continue
        first, *others = (owner.keys[role].call(*owner.request(route)) for role in allowed(least))
        assert first.is_success, (route, first.text)
        for again in others:
            assert again.status_code == (404 if route.startswith("DELETE") else first.status_code)


def allowed(least):
    return ROLES[ROLES.index(least) :] if least in ROLES else [least]


@pytest.fixture
def guesser(operator, service, monkeypatch):
    """Its guesses count against no other test."""
    monkeypatch.setattr(
        service, "auth_throttle", type(service.auth_throttle)(service.settings.admin_key)
    )
    return replace(operator, key="cfaas_a-key-that-was-never-issued")


@pytest.mark.parametrize("request_", [("GET", "/v1/usage"), ("POST", "/v1/counterfactuals", {})])
def test_wrong_keys_are_throttled_and_lock_nobody_out(tenant, guesser, request_, monkeypatch):
    monkeypatch.setattr("cfaas.runtime.throttle.BURST", 5)
    replies = [guesser.call(*request_) for _ in range(20)]
    assert [reply.status_code for reply in replies[:4]] == [401] * 4
    throttled = next(reply for reply in replies if reply.status_code != 401)
    refused(throttled, 429, "too_many_failures")
    assert throttled.headers["Retry-After"]
    assert not any(guesser.key in reply.text for reply in replies)
    assert tenant.ask()["delta"] < 0
