"""Requests made up from our own OpenAPI schema, valid and not. Each reply must match it."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.api import ADMIN_KEY, Api
from tests.trust.test_every_route import ROUTES, Owner

CONFORMANCE = [status_code_conformance, content_type_conformance, response_schema_conformance]
EXAMPLES = int(os.environ.get("EXAMPLES", 8))
"""For each route and each of the two modes."""

schemathesis.serializer.alias("application/x-ndjson", "application/json")


@pytest.fixture(scope="module")
def schema(app):
    return schemathesis.openapi.from_dict(app.get("/openapi.json").json())


@pytest.fixture(scope="module")
def owner(app):
    operator = Api(app, ADMIN_KEY)
    owner = Owner(operator)
    operator.change_plan(owner.api, credits=10**9)
    return owner


@pytest.mark.parametrize("route", ROUTES)
def test_no_request_is_a_fault_of_the_service(schema, owner, site, route):
    method, path = route.split()
    operation, key = schema[path][method], owner.keys[ROUTES[route][0]].key
    cases = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]
    real = owner.ids | {"name": "shop"}

    @settings(
        max_examples=2 * EXAMPLES,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of(cases), st.booleans())
    def send(case, aimed):
        # Made-up names find nothing, so half of the requests are pointed at what exists.
        if aimed and method not in ("DELETE", "PUT"):
            case.path_parameters = {name: real[name] for name in case.path_parameters or ()}
        if aimed and isinstance(case.body, dict) and "business_context" in case.body:
            case.body["business_context"] = "shop"
        if isinstance(wait := (case.query or {}).get("wait"), int | float) and wait <= 60:
            case.query["wait"] = min(wait, 0.1)
        reply = case.call(base_url=site, headers={"Authorization": f"Bearer {key}"})
        assert reply.status_code != 500, (case.as_curl_command(), reply.text)
        case.validate_response(reply, checks=CONFORMANCE)

    send()


def test_what_each_route_accepts_gets_a_reply_of_its_schema(schema, operator):
    owner = Owner(operator)
    for route, (least, _) in ROUTES.items():
        method, path = route.split()
        reply = owner.keys[least].call(*owner.request(route))
        schema[path][method].validate_response(reply)
