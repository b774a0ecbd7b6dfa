"""Who may call the tools, and what a call leaves behind."""

import json
import subprocess
import sys

import pytest
from mcp import MCPError
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.support import shop
from tests.support.api import ok, refused
from tests.support.assistant import connected

WRITERS = {"declare_event", "save_scenario"}
ACCEPT = {"Accept": "application/json, text/event-stream"}
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def calling(tool, arguments):
    return LIST | {"method": "tools/call", "params": {"name": tool, "arguments": arguments}}


@pytest.mark.parametrize("transport", ["http", "handshake", "stdio"])
def test_two_tenants_are_answered_charged_and_audited_apart(site, operator, tenant, transport):
    other = operator.new_tenant(refill_per_second=0).load("theirs")
    viewer, direct = other.new_key("viewer"), tenant.ask()
    with connected(site, tenant.key, transport) as ours:
        tools = ours.tools()
        assert {name for name in tools if not tools[name].annotations.read_only_hint} == WRITERS
        answer = ours.call("what_if", **shop.question())
        ours.refused("what_if", "invalid_input", **shop.question(horizon=0))
        with pytest.raises(MCPError, match="Did you mean 'what_if'"):
            ours.call("whatif")
    assert answer["interval"][0] < shop.PRICE < answer["interval"][1]
    assert answer["link"].startswith(f"{site}/#/ask?context=shop&")
    price, balance = direct["credits"].values()
    assert answer["credits"] == {"charged": price, "remaining": balance - price}
    trail = tenant.get("/v1/audit", limit=1000)["items"]
    (entry,) = (entry for entry in trail if entry["answer_id"] == answer["id"])
    assert (entry["kind"], entry["trace_id"]) == ("counterfactual", answer["trace_id"])
    assert [entry["kind"] for entry in trail].count("refusal") == 1

    with connected(site, viewer.key, transport) as theirs:
        assert theirs.tools() == {name: tools[name] for name in tools.keys() - WRITERS}
        assert [one["name"] for one in theirs.call("list_contexts")["contexts"]] == ["theirs"]
        assert "list_contexts" in theirs.refused("what_if", "not_found", **shop.question())["mend"]
        theirs.refused("describe_context", "not_found", business_context="shop")
        theirs.refused("list_events", "not_found", business_context="shop")
        theirs.refused("read_more", "not_found", id=answer["id"], part="groups", start=0)
        named = {"business_context": "theirs", "name": "mine"}
        theirs.refused("declare_event", "forbidden", **named, start="2024-03-01")
        theirs.refused("save_scenario", "forbidden", **named, tool="what_if", request={})
    assert other.get("/v1/usage")["spent"] == 0


def test_only_a_tenants_live_key_is_served(app, operator):
    tenant = operator.new_tenant()
    viewer = tenant.new_key("viewer")
    served = viewer.call("POST", "/mcp", LIST, ACCEPT)
    assert ok(served)["result"]["tools"]
    assert "mcp-session-id" not in served.headers
    ok(tenant.call("DELETE", f"/v1/keys/{tenant.get('/v1/keys')['items'][-1]['id']}"))
    refused(viewer.call("POST", "/mcp", LIST, ACCEPT), 401)
    refused(app.post("/mcp", json=LIST, headers=ACCEPT), 401)
    refused(operator.call("POST", "/mcp", LIST, ACCEPT), 403)
    refused(tenant.call("GET", "/mcp", headers=ACCEPT), 405)
    refused(tenant.call("POST", "/mcp", b" " * (2**20 + 1), ACCEPT), 413)
    broken = tenant.call("POST", "/mcp", b"{", ACCEPT | {"Content-Type": "application/json"})
    assert (broken.status_code, broken.json()["error"]["code"]) == (400, -32700)


def test_a_page_is_served_only_if_its_origin_is_listed(operator, service, monkeypatch):
    tenant = operator.new_tenant()

    def from_page(origin):
        return tenant.call("POST", "/mcp", LIST, ACCEPT | {"Origin": origin})

    refused(from_page("https://bi.example.com"), 403, "origin_not_allowed")
    listing = service.settings.model_copy(update={"cors_origins": ["https://bi.example.com"]})
    monkeypatch.setattr(service, "settings", listing)
    ok(from_page("https://bi.example.com"))
    for origin in ("https://bi.example.com:8443", "null", "http://testserver"):
        refused(from_page(origin), 403, "origin_not_allowed")


def test_an_empty_bucket_refuses_questions_and_a_full_trail_still_lets_it_read(
    site, operator, tenant
):
    with connected(site, tenant.key) as assistant:
        operator.change_plan(tenant, credits=tenant.ask()["credits"]["charged"])
        assistant.call("what_if", **shop.question())
        assert assistant.refused("what_if", "credits_exhausted", **shop.question())["balance"] == 0
        operator.change_plan(tenant, max_audit_bytes=1)
        assistant.refused("what_if", "quota_exceeded", **shop.question())
        assert assistant.call("list_contexts")["contexts"]


def test_a_call_is_one_trace_that_holds_none_of_the_callers_text(tenant):
    exporter, trace_id = InMemorySpanExporter(), "ef" * 16
    trace.set_tracer_provider(TracerProvider())
    trace.get_tracer_provider().add_span_processor(SimpleSpanProcessor(exporter))
    headers = ACCEPT | {"traceparent": f"00-{trace_id}-{'cd' * 8}-01"}
    reply = ok(tenant.call("POST", "/mcp", calling("what_if", shop.question()), headers))
    ok(tenant.call("POST", "/mcp", calling("shop", {}), headers))
    exporter.shutdown()
    assert reply["result"]["structuredContent"]["trace_id"] == trace_id
    spans = exporter.get_finished_spans()
    assert not any(text in span.to_json() for span in spans for text in ("shop", tenant.key))
    names = {span.context.span_id: span.name for span in spans}
    parents = {span.name: names.get(span.parent.span_id) for span in spans if span.parent}
    assert parents["estimate"] == "POST /v1/counterfactuals"
    assert parents["POST /v1/counterfactuals"] == "tools/call what_if"
    assert parents["tools/call what_if"] == "POST /mcp"


def test_neither_a_server_nor_a_command_imports_the_sdk_at_its_start():
    code = "import json, sys, cfaas.api, cfaas.cli; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert {"cfaas.api.routes.mcp", "cfaas.cli.mcp"} <= set(loaded)
    assert not {"mcp", "mcp_types", "cfaas.assistants"} & set(loaded)
